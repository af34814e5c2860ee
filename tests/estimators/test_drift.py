"""`measure_drift`, and the warning of `predict` about an unusable column."""

import json
import logging
import pickle

import numpy as np
import pandas as pd
import pytest
from support.clusterers import CLUSTERERS, make_estimator
from support.generate_model_fixtures import FIXTURE_DIRECTORY, make_mixed_dtype_table
from support.markdown import run_python_blocks

import ampdc


def draw_rows(row_count, seed, shares=(0.5, 0.3, 0.2)):
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, row_count, p=shares)
    is_typical = rng.random(row_count) < 0.8
    return pd.DataFrame(
        {
            "age": rng.normal(30 + 15 * groups, 3).round(),
            "income": rng.lognormal(10 + groups / 2, 0.2),
            "gains": np.where(rng.random(row_count) < 0.8, 0, rng.lognormal(8, 0.3, row_count)),
            "rating": np.where(
                rng.random(row_count) < 0.2, np.nan, rng.integers(5, size=row_count)
            ),
            "town": np.array(["Oslo", "Bern", "Lima"])[np.where(is_typical, groups, 2 - groups)],
            "size": pd.Categorical.from_codes(rng.integers(3, size=row_count), list("SML"), True),
            "shop": np.char.add("shop ", rng.zipf(1.8, row_count).clip(max=200).astype(str)),
        }
    )


@pytest.fixture(scope="module", params=CLUSTERERS)
def model(request):
    return make_estimator(request.param).fit(draw_rows(2000, seed=0))


def get_drifted_names(model, rows):
    report = model.measure_drift(rows)
    frame = report.to_frame()
    assert report.has_drift == frame["has_drift"].any()
    return frame["name"][frame["has_drift"]].tolist()


def test_fresh_samples_rarely_raise_an_alarm(model):
    assert sum(model.measure_drift(draw_rows(200, seed)).has_drift for seed in range(1, 41)) <= 1
    assert not model.measure_drift(draw_rows(50_000, seed=1)).has_drift
    assert not model.measure_drift(draw_rows(1, seed=1)).has_drift


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("age", lambda values: values * 12),
        ("income", lambda values: values / 1.6),
        ("gains", lambda values: values * 100),
        ("gains", lambda values: values / 1000),
        ("town", lambda values: values.replace("Bern", "Berne")),
        ("size", lambda values: values.cat.rename_categories({"M": "Medium"})),
        ("rating", lambda values: np.nan),
        ("town", lambda values: None),
    ],
)
def test_fault_is_detected_in_its_column_only(model, name, change):
    rows = draw_rows(200, seed=1)
    drifted = get_drifted_names(model, rows.assign(**{name: change(rows[name])}))
    assert set(drifted) & set(rows) == {name}


def test_cluster_shares_and_outlier_rate(model):
    assert "cluster shares" in get_drifted_names(model, draw_rows(500, 1, shares=(0.1, 0.1, 0.8)))
    rows = draw_rows(500, seed=1)
    rows.loc[::4, ["age", "income"]] = [400, 5e6]
    assert "outlier rate" in get_drifted_names(model, rows)


def test_report_states_the_event_and_both_rates(model):
    rows = draw_rows(200, seed=1)
    report = model.measure_drift(rows.assign(town=rows["town"].replace("Oslo", "OSL")))
    record = json.loads(json.dumps(report.to_records(), allow_nan=False))[
        2 + list(rows).index("town")
    ]
    assert record["event"] == "unseen levels"
    assert record["statistic"] == record["batch_rate"] == (rows["town"] == "Oslo").mean()
    assert f"town: unseen levels: 0.0% in training, {record['batch_rate']:.1%} now" in str(report)
    with pytest.raises(ValueError, match="no rows"):
        model.measure_drift(rows[:0])


def test_batches_weights_files_and_pickles_give_the_same_report(model, tmp_path):
    rows = draw_rows(300, seed=1, shares=(0.2, 0.3, 0.5))
    copies = np.random.default_rng(0).integers(3, size=300)
    repeated = rows.loc[rows.index.repeat(copies)]
    expected = model.measure_drift(repeated)
    assert model.measure_drift(rows, sample_weight=copies) == expected
    fitted = model.model_
    first, second = (fitted.count_drift(fitted.encode(x)) for x in (repeated[:70], repeated[70:]))
    assert fitted.test_drift(first + second) == expected
    model.save(tmp_path / "model", include_rows=isinstance(model, ampdc.AMDPC))
    for other in ampdc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert other.measure_drift(repeated) == expected


@pytest.mark.parametrize("is_weighted", [False, True])
def test_sampled_baseline_is_independent_of_row_order(is_weighted):
    table, rows = draw_rows(20_000, seed=0), draw_rows(20_000, seed=1)
    weights = pd.Series(np.arange(20_000) % 3)
    reports = [
        ampdc.KPrototypes(3, 1)
        .fit(each, sample_weight=weights[each.index] if is_weighted else None)
        .measure_drift(rows)
        for each in (table, table.sort_values("age"))
    ]
    assert reports[0] == reports[1]
    assert not reports[0].has_drift


def test_format_1_has_a_baseline_only_if_it_has_rows():
    rows = make_mixed_dtype_table(seed=1)
    for name in "AMDPC", "DensityPeaks":
        model = ampdc.load(FIXTURE_DIRECTORY / "v1" / f"{name}.ampdc")
        assert not model.measure_drift(rows).has_drift
        assert "age" in get_drifted_names(model, rows.assign(age=rows["age"] * 12))
    with pytest.raises(ValueError, match=r"format 1.*fit it again"):
        ampdc.load(FIXTURE_DIRECTORY / "v1" / "KPrototypes.ampdc").measure_drift(rows)


def test_predict_warns_about_missing_and_unseen_columns(model, caplog):
    rows = draw_rows(100, seed=1)
    faulty = rows.assign(age=np.nan, rating=None, town="Quito")
    with caplog.at_level(logging.WARNING, "ampdc"):
        model.predict(rows)
        model.predict(faulty[:5])
        model.predict(pd.concat([faulty, rows.dropna()[:1]]))
        assert not caplog.messages
        model.predict(faulty)
    missing, unseen = caplog.messages
    assert missing.startswith("Columns 'age', 'rating' have only missing values in all 100 rows")
    assert unseen.startswith("Column 'town' has no level that the fit saw")


def test_predict_does_not_warn_about_a_column_that_is_usually_missing(caplog):
    table = draw_rows(2000, seed=0)
    table.loc[20:, "income"] = np.nan
    ampdc.KPrototypes(3).fit(table).predict(table[100:200])
    assert not caplog.messages


def test_text_projection_raises_no_alarm_on_fresh_rows(data_dir):
    table = pd.read_csv(data_dir / "jobs" / "netflix.csv.gz").sample(frac=1, random_state=0)
    model = ampdc.KPrototypes(4, 1, text=["description"]).fit(table[["description"]][:1000])
    fresh = table[1000:]
    assert not model.measure_drift(fresh).has_drift
    assert "description" in get_drifted_names(
        model, fresh[fresh["listed_in"].str.contains("Stand")]
    )


def test_monitoring_page():
    namespace = run_python_blocks("monitoring.md")
    assert "plan: unseen levels" in str(namespace["report"])
    assert namespace["reasons"].nlargest(1, "contribution")["value"].tolist() == [900]
