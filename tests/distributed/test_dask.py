import pickle
import subprocess
import sys
from dataclasses import replace

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from support.clusterers import CLUSTERERS, make_customers, make_estimator
from support.partitions import get_cluster_sizes, make_town_table, split_frame

import ampdc
from ampdc import DensityPeaks
from ampdc.distributed.partitions import WeightedPartitions
from ampdc.distributed.schema import infer_partitioned_schema
from ampdc.table import infer_schema

SIZE = 500


@pytest.fixture(autouse=True)
def use_synchronous_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def table():
    return make_town_table(20_000)[0]


@pytest.fixture(scope="module")
def fitted(table):
    with dask.config.set(scheduler="synchronous"):
        return DensityPeaks(sample_size=SIZE).fit(split_frame(table, 3000, 11_000))


@pytest.mark.parametrize(
    ("order", "cuts"),
    [
        ("entry", []),
        ("town", [2000, 8000, 12_000]),
        ("x", [0, 1, 1, *range(2000, 20_001, 2000)]),
    ],
)
def test_any_split_gives_the_clusters_found_in_memory(table, fitted, order, cuts):
    rows = table.sort_values(order)
    model = DensityPeaks(sample_size=SIZE).fit(split_frame(rows, *cuts))
    in_memory = DensityPeaks(sample_size=SIZE).fit(rows)
    assert model.n_clusters_ == in_memory.n_clusters_ == 4
    np.testing.assert_array_equal(model.labels_.compute(), in_memory.labels_)
    assert model.schema_ == in_memory.schema_
    assert sorted(rows["entry"].iloc[model.sample_indices_]) == fitted.sample_indices_.tolist()
    np.testing.assert_array_equal(model.outlier_score(table), fitted.outlier_score(table))


def test_sizes_and_positions_are_those_of_the_whole_table(table, fitted):
    labels = fitted.labels_.compute().to_numpy()
    assert (
        get_cluster_sizes(fitted)
        == sorted(np.bincount(labels), reverse=True)
        == list(np.bincount(labels))
    )
    assert labels[fitted.center_indices_].tolist() == [0, 1, 2, 3]
    for cluster in fitted.describe():
        assert cluster.exemplar["x"] == table["x"][cluster.exemplar_row]


def test_a_short_table_gives_exactly_the_model_found_in_memory():
    rows = pd.concat([make_customers(), make_customers()[:20]])
    model, in_memory = DensityPeaks().fit(split_frame(rows, 7, 95)), DensityPeaks().fit(rows)
    assert model.describe().to_dict() == in_memory.describe().to_dict()
    np.testing.assert_array_equal(model.sample_indices_, in_memory.sample_indices_)
    np.testing.assert_array_equal(model.rho_, in_memory.rho_)


def test_columns_get_the_kinds_of_the_whole_table():
    n = 24_000
    rng = np.random.default_rng(0)
    row, draws = rng.permutation(n), rng.integers(10**6, size=n)
    text = draws.astype(str).astype(object)
    frame = pd.DataFrame(
        {
            "entry": row,
            "entry_as_text": row.astype(str),
            "near_entry": np.r_[0, n - 1, rng.integers(n, size=n - 2)],
            "account_no": 10**17 + 3 * row,
            "store_id": draws % 800,
            "user_id": draws % 1200,
            "zip": draws % 12_000,
            "ref_code": np.where(row == 5, 0.5, draws),
            "token": [f"t{i}" for i in row],
            "ticket": [f"t{i}" for i in draws % 60_000],
            "street": np.where(row % 6, [f"s{i}" for i in row], "Main"),
            "product": [f"p{i}" for i in draws % 11_000],
            "rare": np.where(row == 9, "b", "a"),
            "flag": row == 9,
            "nearly_two": np.where(row == 9, 2, row % 2),
            "same": np.where(row < 50, np.nan, 1.0),
            "gaps": np.where(row % 7, text, np.where(row % 2, "NA", " ")),
            "stray": np.where(row == 9, "V57", text),
            "answer": np.array(["NA", "yes", None, ""])[row % 4],
            "late": np.where(np.arange(n) < 10_000, None, "x" + pd.Series(row % 3).astype(str)),
            "when": pd.to_datetime(draws, unit="m").where(row % 9 > 0),
            "day": pd.to_datetime(draws % 20_000, unit="D").astype(str),
            "grade": pd.Categorical.from_codes(row % 3, ["S", "M", "L", "XL"], ordered=True),
            "floor": pd.Categorical(row % 5),
            "tags": [[1]] * n,
        }
    )
    with dask.config.set({"dataframe.convert-string": False}):
        partitions = WeightedPartitions(split_frame(frame, 10_000, 10_000), None)
        found, _ = infer_partitioned_schema(partitions, {})
    for column, whole in zip(found.columns, infer_schema(frame)[0].columns, strict=True):
        # The reason for ignoring a column may give an estimate of its distinct value count.
        loose = {"reason": whole.reason} if whole.name in ("ticket", "stray") else {}
        assert replace(column, **loose) == whole


def test_duplicates_are_counted_across_partitions(table):
    copies = pd.DataFrame({"x": [50.0], "y": 50.0, "z": 90.0, "town": "Kobe"}).iloc[[0] * 30_000]
    rows = pd.concat([table.drop(columns="entry"), copies]).sample(frac=1, random_state=0)
    model = DensityPeaks(sample_size=SIZE).fit(split_frame(rows, *range(5000, 50_000, 5000)))
    sample = model.model_.compiled.get_sample()
    assert sample.row_weights.max() / sample.row_weights.sum() == pytest.approx(0.6, abs=0.03)
    assert get_cluster_sizes(model)[0] == 30_000


def test_sample_weight_equals_repeated_rows(table):
    rows = table.drop(columns="entry")[:6000].assign(w=np.arange(6000) % 3)
    rows.loc[rows["w"] == 0, "town"] = "Nowhere"
    frame = split_frame(rows, 1, 2500)
    weighted = DensityPeaks(sample_size=SIZE).fit(frame.drop(columns="w"), sample_weight=frame["w"])
    copies = rows.iloc[np.arange(6000).repeat(rows["w"])].drop(columns="w")
    repeated = DensityPeaks(sample_size=SIZE).fit(split_frame(copies, 1000))
    assert get_cluster_sizes(weighted) == get_cluster_sizes(repeated)
    np.testing.assert_array_equal(weighted.outlier_score(rows), repeated.outlier_score(rows))
    assert rows["w"].iloc[weighted.sample_indices_].all()
    assert len(weighted.labels_) == 6000


def test_parquet_with_unknown_categories_and_a_column_of_weights(table, tmp_path):
    rows = table.sort_values("town").assign(w=0.25, spare=1)
    for i in range(4):
        part = rows[5000 * i : 5000 * (i + 1)].astype({"town": "category"})
        part.to_parquet(tmp_path / f"{i}.parquet", index=False)
    frame = dd.read_parquet(tmp_path)
    assert not frame["town"].cat.known
    used = ["x", "y", "town"]
    model = DensityPeaks(sample_size=SIZE).fit(frame[used], sample_weight=frame["w"])
    assert model.schema_ == infer_schema(rows[used].astype({"town": "category"}))[0]
    assert get_cluster_sizes(model) == rows["town"].value_counts().tolist()
    labeled = frame.assign(cluster=model.labels_).compute()
    np.testing.assert_array_equal(labeled["cluster"], model.predict(rows))


def test_results_are_lazy_and_keep_the_index(table, fitted):
    rows, reads = table[::-7], []

    def read_partition(i):
        reads.append(i)
        return [rows[:100], rows[:0], rows[100:]][i]

    frame = dd.from_map(read_partition, range(3), meta=rows[:0])
    methods = fitted.predict, fitted.predict_proba, fitted.outlier_score, fitted.transform
    results = [method(frame) for method in methods]
    assert not reads
    for method, result in zip(methods, results, strict=True):
        computed = result.compute()
        assert computed.index.equals(rows.index)
        np.testing.assert_array_equal(computed.to_numpy(), method(rows), strict=True)
    np.testing.assert_array_equal(fitted.outliers_.compute(), fitted.outlier_score(table) > 0)


def test_workers_get_one_small_model(table, fitted):
    def measure_graph_size(n_partitions):
        frame = dd.from_map(make_town_table, range(n_partitions), meta=table[:0])
        return len(cloudpickle.dumps(dict(fitted.predict(frame).dask)))

    assert measure_graph_size(1) < 100_000
    assert measure_graph_size(50) < 150_000


@pytest.mark.parametrize("is_weighted", [False, True])
def test_drift_equals_that_measured_in_memory(table, fitted, is_weighted):
    rows = table[:3000].assign(x=table["x"] + 3, w=table["entry"] % 3)
    frame = split_frame(rows, 0, 1, 2000)
    report = fitted.measure_drift(frame, frame["w"] if is_weighted else None)
    expected = fitted.measure_drift(rows, rows["w"] if is_weighted else None)
    assert report.has_drift
    assert report.to_records() == expected.to_records()


def test_methods_that_need_rows_in_memory_raise_without_computing(table, fitted):
    frame = dd.from_map(pytest.fail, ["computed"], meta=table[:0])
    for call in (
        fitted.score,
        fitted.explain_rows,
        fitted.extract_rules,
        lambda X: fitted.compare_outcomes(X, "entry"),
        lambda X: fitted.align_labels(fitted, X),
    ):
        with pytest.raises(TypeError, match="rows that fit in memory"):
            call(frame)


def test_recut(table, fitted):
    for cut in fitted.recut(2), fitted.recut(centers=fitted.center_indices_[:3]):
        labels = cut.labels_.compute()
        assert get_cluster_sizes(cut) == np.bincount(labels).tolist()
        assert labels[cut.center_indices_].tolist() == list(range(cut.n_clusters_))
    assert cut.recut().describe().to_dict() == fitted.describe().to_dict()


def test_save_and_pickle_omit_the_frame(table, fitted, tmp_path):
    fitted.save(tmp_path / "model", include_rows=True)
    assert len(pickle.dumps(fitted)) < 200_000
    for model in ampdc.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted)):
        assert not hasattr(model, "labels_")
        assert model.describe().to_dict() == fitted.describe().to_dict()
        np.testing.assert_array_equal(model.center_indices_, fitted.center_indices_)
        np.testing.assert_array_equal(model.predict(split_frame(table, 5)), fitted.predict(table))
        assert model.recut(2).n_clusters_ == 2


def test_the_decision_graph_needs_no_rows(fitted):
    assert ampdc.plot.decision_graph(fitted).collections


def test_invalid_input_is_named(table, fitted, monkeypatch):
    rows = table[:300]
    frame, model = split_frame(rows, 100), DensityPeaks()
    infinite = split_frame(rows.assign(x=rows["x"].where(rows["entry"] != 150, np.inf)), 100)
    changing = frame.map_partitions(
        lambda part: part.assign(x=np.random.default_rng().random(len(part)))
    )
    for call, message in [
        (lambda: model.fit(split_frame(rows[:0], 0)), "empty"),
        (lambda: model.fit(infinite), "'x' has inf, which is infinity"),
        (lambda: model.fit(changing), "persist"),
        (lambda: model.fit(frame["x"]), "not a Dask Series"),
        (lambda: model.fit(frame, sample_weight=np.ones(300)), "must be a Dask Series"),
        (lambda: model.fit(rows, sample_weight=frame["entry"]), "but X is not"),
        (lambda: model.fit(frame, sample_weight=-frame["entry"]), "not negative"),
        (lambda: model.fit(frame, sample_weight=0 * frame["entry"]), "zero"),
        (lambda: model.fit(frame, sample_weight=split_frame(rows, 99)["entry"]), "same partitions"),
        (lambda: fitted.predict(frame[["x", "y", "z"]]), "missing columns.*'town'"),
        (lambda: fitted.predict(infinite).compute(), "inf in row 50 of partition 1"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    monkeypatch.setattr("ampdc.distributed.schema.MAX_LEVELS", 9000)
    with pytest.raises(ValueError, match="'entry' has over 9,000 levels"):
        DensityPeaks(categorical=["entry"]).fit(split_frame(table))


@pytest.mark.parametrize("method", [m for m in CLUSTERERS if m is not DensityPeaks])
def test_other_estimators_raise_without_computing(method):
    frame = dd.from_map(pytest.fail, ["computed"], meta=make_customers()[:0])
    for call in (
        make_estimator(method).fit,
        make_estimator(method).fit(make_customers()).predict,
        ampdc.MixedEncoder().fit,
    ):
        with pytest.raises(TypeError, match="only DensityPeaks"):
            call(frame)


def test_dask_is_imported_only_for_a_dask_frame():
    code = (
        "import ampdc, sys; ampdc.DensityPeaks().fit([[1], [2]]); sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
