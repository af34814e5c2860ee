"""`count_column_bins` against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ampdc_c import Columns, count_column_bins


@pytest.mark.parametrize("row_count", [0, 7, 8, 100_003])
@pytest.mark.parametrize("edge_count", [0, 1, 31, 32])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_counts_equal_numpy(row_count, edge_count, is_weighted):
    rng = np.random.default_rng(0)
    numbers = rng.choice([*range(-2, 40), 2.5, np.nan, np.inf, -np.inf], (2, row_count))
    codes = rng.integers(-1, 4, row_count)
    weights = rng.integers(4, size=row_count) if is_weighted else None
    edges = [np.arange(edge_count, dtype=float), np.array([2.5])]
    bins = [
        np.where(np.isnan(values), len(each) + 1, each.searchsorted(values, "right"))
        for values, each in zip(numbers, edges, strict=True)
    ]
    found = count_column_bins(Columns(row_count, numbers, [codes], [3], None, weights), edges, 2)
    for counts, indices, length in zip(
        found, [*bins, codes % 5], [edge_count + 2, 3, 5], strict=True
    ):
        assert_array_equal(counts, np.bincount(indices, weights, length))


def test_edges_must_match_the_numeric_columns():
    with pytest.raises(ValueError, match="edges"):
        count_column_bins(Columns(1, [[0.0]]), [])
