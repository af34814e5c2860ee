import datetime as dt
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from sklearn.exceptions import NotFittedError
from support.clusterers import CLUSTERERS, make_estimator
from support.explaining import HALVES, describe_table, summarize_table

import ampdc
from ampdc.explain.description import Description
from ampdc.explain.formatting import decode_values, format_value
from ampdc.explain.summary import Summary
from ampdc.table import Column


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    sizes = pd.CategoricalDtype(["S", "M", "L"], ordered=True)
    days = pd.to_timedelta(rng.integers(300, size=200) + 3000 * HALVES, "D")
    return pd.DataFrame(
        {
            "plan": np.where(HALVES, "pro", "free"),
            "noise": rng.normal(size=200),
            "age": rng.integers(20, 30, 200) + 30 * HALVES,
            "joined": pd.Timestamp("2010-01-01") + days,
            "seen": pd.Timestamp("2010-01-01 08:30", tz="Europe/Oslo") + days,
            "wait": days,
            "size": pd.Series(np.where(HALVES, "L", rng.choice(["S", "M"], 200)), dtype=sizes),
            "income": np.where(HALVES, rng.normal(size=200), np.nan),
        }
    )


def test_traits_keep_names_types_and_units(customers):
    first, second = describe_table(customers, top=None)
    traits = {trait.column: trait for trait in second.traits}
    assert (first.size, first.share) == (100, 0.5)
    assert second.traits[-1].column == "noise"
    assert (traits["plan"].levels, traits["plan"].share) == (("pro",), 1)
    assert traits["plan"].table_share == 0.5
    assert traits["age"].median == np.sort(customers.age[100:])[49]
    assert type(traits["age"].median) is int
    assert traits["joined"].difference == "later"
    assert pd.Timestamp(traits["joined"].median) == np.sort(customers.joined[100:])[49]
    assert traits["seen"].low == customers.seen[100:].sort_values().iloc[9]
    assert isinstance(traits["wait"].median, dt.timedelta)
    assert (traits["size"].median, traits["size"].difference) == ("L", "higher")
    assert (traits["income"].levels, traits["income"].difference) == ((None,), "less often")
    assert list(first.exemplar) == list(customers)
    assert first.exemplar["income"] is None


@pytest.mark.parametrize("method", CLUSTERERS)
def test_exemplars_are_real_members(method, customers):
    model = make_estimator(method, 2).fit(customers)
    for cluster in model.describe():
        row = cluster.exemplar_row
        assert model.labels_[row] == cluster.label
        assert cluster.size == (model.labels_ == cluster.label).sum()
        for name in ("plan", "noise", "age", "seen", "size"):
            assert cluster.exemplar[name] == customers[name][row]


def test_conversions(customers):
    description = describe_table(customers, top=None)
    record = description.to_dict()
    assert json.loads(json.dumps(record, allow_nan=False)) == record
    frame = description.to_frame()
    assert frame.shape[0] == 2 * customers.shape[1]
    assert frame.groupby("cluster").score.is_monotonic_decreasing.all()
    assert list(frame["column"]) == [t["column"] for c in record["clusters"] for t in c["traits"]]


def test_extreme_values_do_not_change_the_scores():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"outlier": rng.normal(size=200), "real": rng.normal(size=200) + 3 * HALVES}
    )
    frame.loc[[0, 1], "outlier"] = 1e300, 1.7e308
    frame.loc[2, "real"] = 1e300
    frame["huge"] = frame.real.clip(-9, 9) * 1e300
    description = describe_table(frame)
    assert {t.column: t.difference for t in description[0].traits if t.score > 0.3} == {
        "real": "lower",
        "huge": "lower",
    }
    assert max(map(len, str(description).splitlines())) < 120


def test_shapes_of_difference():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(
        {
            "ring": rng.normal(size=200) + np.where(HALVES, rng.choice([-9, 9], 200), 0),
            "town": np.where(HALVES, rng.choice(list("abcdefghijkl"), 200), "capital"),
        }
    )
    inner, outer = ({t.column: t for t in cluster.traits} for cluster in describe_table(frame))
    assert inner["ring"].difference == "mid-range"
    assert (outer["town"].difference, outer["town"].levels) == ("less often", ("capital",))


@pytest.mark.parametrize(
    ("sign", "expected"), [(1, ("higher", "over 0 in 40%")), (-1, ("lower", "under 0 in 40%"))]
)
def test_equal_medians_give_a_threshold(sign, expected):
    (trait,) = describe_table(pd.DataFrame({"gain": sign * (np.arange(200.0) - 159).clip(0)}))[
        1
    ].traits
    assert (trait.difference, trait.in_cluster, trait.in_table) == (*expected, "20%")


def test_time_resolution_follows_the_spread():
    seconds = pd.to_timedelta(np.arange(200) + 0.25, "s")
    start = pd.Timestamp("2020-01-01")
    frame = pd.DataFrame({"a": seconds, "b": start + seconds, "c": start + seconds * 86_400})
    medians = [trait.in_cluster.split(" (")[0] for trait in describe_table(frame)[0].traits]
    assert medians == ["0:00:49", "2020-01-01 00:00:49", "2020-02-19"]


def test_close_numbers_far_from_zero_are_printed_differently():
    frame = pd.DataFrame({"latitude": 59.91 + np.linspace(0, 1e-4, 200)})
    first, second = describe_table(frame)
    assert first.traits[0].in_cluster != second.traits[0].in_cluster


@pytest.mark.parametrize("method", CLUSTERERS)
def test_weights_equal_copies_in_any_row_order(method, customers):
    rng = np.random.default_rng(3)
    copies = rng.integers(0, 4, 200)
    rows = rng.permutation(np.arange(200).repeat(copies))
    weighted = make_estimator(method).fit(customers, sample_weight=copies).describe(None)
    repeated = make_estimator(method).fit(customers.iloc[rows]).describe(None)
    for one, other in zip(weighted, repeated, strict=True):
        assert (one.size, one.exemplar, one.traits) == (other.size, other.exemplar, other.traits)


def test_description_survives_recut_save_and_pickle(customers, tmp_path):
    model = ampdc.AMDPC(2).fit(customers)
    before = model.describe().to_dict()
    other = model.recut(4)
    other.save(tmp_path / "model", include_rows=True)
    expected = ampdc.AMDPC(4).fit(customers).describe().to_dict()
    for each in (other, ampdc.load(tmp_path / "model"), pickle.loads(pickle.dumps(other))):
        assert each.describe().to_dict() == expected
    assert model.describe().to_dict() == before


def test_saved_arrays_are_validated(customers):
    schema, summary = summarize_table(customers)
    arrays = summary.to_arrays(include_rows=True)
    restored = Description(schema, Summary.from_arrays(arrays, schema, 2))
    assert restored.to_dict() == Description(schema, summary).to_dict()
    for name, array in arrays.items():
        for corrupt in (array[1:], np.full_like(array, -7)):
            with pytest.raises(ValueError, match="summary"):
                Summary.from_arrays(arrays | {name: corrupt}, schema, 2)


@pytest.mark.parametrize("weight", [1, 2500])
def test_arrays_without_rows_hold_no_exemplar_and_no_small_cluster(weight):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(203, 2)), columns=["a", "b"])
    frame.loc[200:] += 50
    labels = np.append(HALVES, [2, 2, 2])
    schema, summary = summarize_table(frame, labels, np.full(203, weight))
    arrays = summary.to_arrays(include_rows=False)
    content = np.concatenate(list(arrays.values()))
    assert np.isin(frame.loc[200:], summary.numbers).all()
    assert not np.isin(frame.loc[200:], content).any()
    assert not np.isin(frame.loc[[0, 100]], content).all(axis=1).any()
    loaded = Description(schema, Summary.from_arrays(arrays, schema, 3), top=None)
    assert loaded[0].traits == Description(schema, summary, top=None)[0].traits
    assert (loaded[2].size, loaded[2].traits, loaded[0].exemplar) == (3 * weight, (), {})
    assert "include_rows=True" in str(loaded)


@pytest.mark.parametrize(
    ("structure", "headline", "title"),
    [
        ("separated", "2 separated clusters in 200 rows", "Cluster 1"),
        ("overlapping", "2 overlapping segments in 200 rows", "Segment 1"),
        (None, "2 clusters in 200 rows", "Cluster 1"),
    ],
)
def test_the_verdict_comes_first(customers, structure, headline, title):
    description = Description(*summarize_table(customers), structure=structure)
    assert str(description).splitlines()[0] == headline
    assert title in str(description)
    assert title in description._repr_html_()
    assert description.to_dict()["structure"] == structure


def test_unused_columns_are_listed_without_their_cells(customers):
    description = describe_table(customers.assign(note="classified", flat=1), ignore=["note"])
    assert list(description.to_dict()["unused_columns"]) == ["note", "flat"]
    for text in (str(description), description._repr_html_()):
        assert "note (declared ignored)" in text
        assert "classified" not in text


def test_level_shares_count_only_rows_with_a_value():
    answers = ["yes"] * 80 + ["no"] * 20 + ["yes"] * 16 + ["no"] * 64 + [None] * 20
    (trait,) = describe_table(pd.DataFrame({"answer": answers}))[1].traits
    assert (trait.share, trait.table_share) == pytest.approx((64 / 80, 84 / 180))


def test_equal_values_get_equal_shades():
    labels = np.arange(300) // 100
    counts = np.concatenate([np.arange(100) < count for count in (5, 40, 90)]) * 2.5
    (contrast,) = describe_table(pd.DataFrame({"x": counts}), labels, numeric=["x"]).contrasts
    first, second, third = map(contrast.get_cell, range(3))
    assert first == second
    assert third.shade > first.shade


@pytest.mark.parametrize("timezone", [None, "Europe/Berlin", "-08:00"])
@pytest.mark.parametrize("sentinel", [dt.datetime.min, dt.datetime.max])
def test_sentinel_dates_of_a_format_1_summary_are_decoded(sentinel, timezone):
    column = Column("valid_to", "datetime", "", origin=1_600_000_000, unit="us", timezone=timezone)
    seconds = (sentinel - dt.datetime(1970, 1, 1)).total_seconds() - column.origin
    (value,) = decode_values(column, np.array([seconds]))
    assert format_value(value).startswith(f"{sentinel.year:04}-")


@pytest.mark.parametrize("numeric_options", [False, True])
def test_a_multilabel_column_is_described_by_its_options(numeric_options):
    rng = np.random.default_rng(0)
    tags = np.where(HALVES, "jazz;", "rock;") + rng.choice(["live", "studio"], 200)
    description = describe_table(
        pd.DataFrame({"tags": tags}), multilabel=["tags"], numeric_options=numeric_options
    )
    (trait,) = description[1].traits
    assert (trait.column, trait.levels, trait.share, trait.table_share) == (
        "tags",
        ("jazz",),
        1,
        0.5,
    )
    assert description.names == ["tags: rock", "tags: jazz"]
    assert "jazz" in description[1].exemplar["tags"]


def test_a_text_column_is_described_by_its_terms():
    rng = np.random.default_rng(0)
    topics = np.array([["goal", "match", "league", "coach"], ["oven", "flour", "sugar", "dough"]])
    notes = [" ".join(rng.choice([*topics[label], "today", "great"], 6)) for label in HALVES]
    schema, summary = summarize_table(pd.DataFrame({"note": notes}), text=["note"])
    loaded = Summary.from_arrays(summary.to_arrays(include_rows=False), schema, 2)
    for cluster, terms in zip(Description(schema, loaded), topics, strict=True):
        assert set(cluster.traits[0].levels[:4]) == set(terms)
    assert "note[" not in str(Description(schema, summary))


def test_a_time_of_day_range_may_span_midnight():
    minutes = np.where(HALVES, 12 * 60, 0) + np.tile(np.arange(-50, 50), 2)
    times = [dt.time(*divmod(minute % 1440, 60)) for minute in minutes.tolist()]
    description = describe_table(pd.DataFrame({"call": times}))
    assert description[0].traits[0].in_cluster == "23:59 (23:19 to 00:39)"
    assert description.names == ["call around 23:59", "call around 11:59"]


def test_importing_loads_no_heavy_library():
    code = "import sys, ampdc.explain.description, ampdc.explain.outcomes; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "sklearn", "scipy", "jinja2", "matplotlib"} & set(modules)


def test_one_cluster():
    same = pd.DataFrame({"a": [1.5] * 5, "b": ["x"] * 5})
    assert "No cluster structure" in str(ampdc.AMDPC().fit(same).describe())
    requested = ampdc.AMDPC(1).fit(same).describe()
    assert str(requested).startswith("1 cluster in 5 rows")
    assert requested.to_frame()["size"].tolist() == [5]


def test_user_text_stays_text():
    frame = pd.DataFrame({"<b>名前\n": np.where(HALVES, "<script>", "\x1b[31m"), "x": HALVES * 1.5})
    description = describe_table(frame)
    assert "&lt;script&gt;" in description._repr_html_()
    assert "<script" not in description._repr_html_()
    assert "<b>名" not in description._repr_html_()
    assert "\x1b" not in str(description)
    rows = [line for line in str(description).splitlines() if "more often" in line]
    assert len({cell_len(line.split("more often")[0]) for line in rows}) == 1


def test_output_is_bounded():
    rows = np.arange(140_000)
    frame = pd.DataFrame({"shop": rows // 2, "x": np.sqrt(rows)})
    schema, summary = summarize_table(frame, rows // 70, categorical=["shop"])
    assert sum(array.nbytes for array in summary.to_arrays(include_rows=True).values()) < 1e6
    text = str(Description(schema, summary))
    assert "1,950 smaller clusters" in text
    assert len(text) < 30_000


def test_errors(customers):
    with pytest.raises(NotFittedError):
        ampdc.AMDPC().describe()
    with pytest.raises(ValueError, match="top"):
        ampdc.AMDPC(2).fit(customers).describe(0)
