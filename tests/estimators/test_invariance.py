"""Property tests: row order, sample weights as copies, and units, on arbitrary small tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support.clusterers import CLUSTERERS, make_estimator

pytestmark = pytest.mark.parametrize("method", CLUSTERERS)

KINDS = {"numeric": ["x", "y"], "categorical": ["kind"]}
# Few distinct values, so that tables have duplicates, tied distances and missing cells.
ROWS = st.tuples(
    st.integers(-20, 20), st.none() | st.integers(0, 3), st.sampled_from(["a", "b", "c", None])
)
FIXED_ROWS = [(-21, 0, "a"), (21, 3, "b"), (22, 1, "c")]  # Every table has three distinct rows.
TABLES = st.lists(ROWS, min_size=3, max_size=50).map(
    lambda rows: pd.DataFrame(FIXED_ROWS + rows, columns=["x", "y", "kind"]).astype({"y": float})
)
CLUSTER_COUNTS = st.sampled_from([None, 2, 3])


def fit(method, table, n_clusters, sample_weight=None):
    return make_estimator(method, n_clusters, **KINDS).fit(table, sample_weight=sample_weight)


@given(table=TABLES, n_clusters=CLUSTER_COUNTS, data=st.data())
def test_labels_are_independent_of_row_order(method, table, n_clusters, data):
    order = data.draw(st.permutations(range(len(table))))
    expected = fit(method, table, n_clusters).labels_[order]
    assert_array_equal(fit(method, table.iloc[order], n_clusters).labels_, expected)


@given(table=TABLES, n_clusters=CLUSTER_COUNTS, data=st.data())
def test_sample_weight_equals_repeated_rows(method, table, n_clusters, data):
    count = len(table) - len(FIXED_ROWS)
    copies = [1, 2, 1, *data.draw(st.lists(st.integers(0, 3), min_size=count, max_size=count))]
    rows = np.arange(len(table)).repeat(copies)
    expected = fit(method, table.iloc[rows], n_clusters).labels_
    assert_array_equal(fit(method, table, n_clusters, copies).labels_[rows], expected)


@given(
    table=TABLES,
    n_clusters=CLUSTER_COUNTS,
    exponent=st.integers(-20, 20),
    offset=st.integers(-1000, 1000),
)
def test_labels_are_independent_of_units(method, table, n_clusters, exponent, offset):
    # A power of two converts exactly. Other factors round, which can break an exact tie.
    converted = table.assign(x=(table["x"] + offset) * 2.0**exponent)
    expected = fit(method, table, n_clusters).labels_
    assert_array_equal(fit(method, converted, n_clusters).labels_, expected)
