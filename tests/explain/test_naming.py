import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.explaining import HALVES, summarize_table

from ampdc.explain.naming import generate_names


def name_clusters(columns, labels=HALVES):
    return generate_names(*summarize_table(pd.DataFrame(columns), labels))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.sqrt(np.arange(200)), ["low x", "high x"]),
        (HALVES * np.sqrt(np.arange(200)), ["no x", "high x"]),
        (HALVES > 0, ["no x", "x"]),
        (np.where(HALVES, "pro", "free"), ["x: free", "x: pro"]),
        (np.where(HALVES, np.sqrt(np.arange(200)), np.nan), ["x missing", "x present"]),
        ((18_000 + np.arange(200) // 3).astype("M8[D]"), ["early x", "late x"]),
    ],
)
def test_a_name_states_a_direction(values, expected):
    assert name_clusters({"x": values}) == expected


def test_a_minority_level_is_qualified():
    towns = np.where(HALVES & (np.arange(200) % 10 < 3), "Oslo", "Bern")
    assert name_clusters({"town": towns})[1] == "town: more often Oslo"


def test_a_name_includes_the_column_that_distinguishes_similar_clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    columns = {name: rng.normal(9 * (labels > 0)) for name in ("a", "b", "c")}
    names = name_clusters(columns | {"d": rng.normal(np.array([0, -1.5, 1.5])[labels])}, labels)
    assert "low d" in names[1]
    assert "high d" in names[2]


def test_clusters_with_the_same_direction_are_named_by_value():
    labels = np.arange(500) // 100
    names = name_clusters({"x": 10.5 * labels}, labels)
    assert names[2:] == ["medium x", "x around 31.5", "x around 42"]


def test_a_small_cluster_is_not_named_by_its_values():
    labels = np.append(HALVES, [2, 3])
    names = name_clusters({"town": np.array(["Oslo", "Bern", "Lima", "Kyiv"])[labels]}, labels)
    assert names == ["town: Oslo", "town: Bern", "small group", "small group (2)"]


@given(st.integers(1, 12), st.integers(0, 1000))
def test_names_are_distinct(n_clusters, seed):
    rng = np.random.default_rng(seed)
    labels = np.arange(120) % n_clusters
    columns = {"x": rng.normal(labels // 2), "y": rng.choice(["p", "q"], 120)}
    assert len(set(name_clusters(columns, labels))) == n_clusters
