import numpy as np
import pytest

from ampdc.reference.cluster_statistics import compute_level_profile, compute_number_profile
from ampdc_c import Columns, compute_cluster_statistics


def make_edge_case_table(rng, n_rows):
    normal = rng.normal(size=n_rows)
    numbers = [
        normal,
        np.sort(normal),
        np.exp(40 * normal),
        rng.integers(-2, 3, n_rows) * rng.choice([-1.0, 1.0], n_rows),
        rng.choice([-1.7e308, 1.7e308, 5e-324, 0, 1e-310], n_rows),
        np.where(normal > 1, normal, 0),
        np.where(rng.random(n_rows) < 0.4, np.nan, 1e15 + normal),
        np.full(n_rows, np.nan),
    ]
    n_levels = [1, 2, 7, 70_000]
    return numbers, [rng.integers(-1, n, n_rows) for n in n_levels], n_levels


@pytest.mark.parametrize(
    ("n_rows", "k"), [(1, 1), (2, 2), (33, 3), (300, 4), (300, 150), (5000, 1), (30_000, 6)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_profiles_match_the_reference_on_repeated_rows(n_rows, k, weighted):
    rng = np.random.default_rng(n_rows + k)
    numbers, codes, n_levels = make_edge_case_table(rng, n_rows)
    labels = np.r_[np.arange(k), rng.integers(k, size=n_rows - k)]
    copies = np.r_[np.ones(k, int), rng.integers(0, 4, n_rows - k)] if weighted else 1
    columns = Columns(n_rows, numbers, codes, n_levels, None, copies if weighted else None)
    sizes, number_profiles, level_profiles, cells = compute_cluster_statistics(
        columns, labels, np.arange(k)
    )
    labels = labels.repeat(copies)
    np.testing.assert_array_equal(cells, np.array(numbers + codes)[:, :k])
    for cluster in range(k + 1):
        members = (labels == cluster) | (cluster == k)
        assert sizes[cluster] == members.sum()
        for values, actual in zip(numbers, number_profiles[:, cluster], strict=True):
            assert (
                actual.tolist() == compute_number_profile(values.repeat(copies), members).tolist()
            )
        for values, actual in zip(codes, level_profiles[:, cluster], strict=True):
            assert actual.tolist() == compute_level_profile(values.repeat(copies), members).tolist()


def test_result_is_independent_of_row_order_and_threads():
    rng = np.random.default_rng(0)
    n_rows = 40_000
    columns = Columns(n_rows, *make_edge_case_table(rng, n_rows), None, rng.random(n_rows))
    labels, order = rng.integers(5, size=n_rows), rng.permutation(n_rows)
    first = compute_cluster_statistics(columns, labels, order[:5], n_threads=1)
    second = compute_cluster_statistics(
        columns.take(order), labels[order], np.arange(5), n_threads=3
    )
    assert [a.tobytes() for a in first] == [a.tobytes() for a in second]


@pytest.mark.parametrize(
    ("labels", "exemplars", "message"),
    [([0, 1], [0], "label of row 1"), ([0], [0], "labels has shape"), ([0, 0], [2], "no row 2")],
)
def test_invalid_indices_raise(labels, exemplars, message):
    with pytest.raises(ValueError, match=message):
        compute_cluster_statistics(Columns(2, [[1.0, 2.0]]), labels, np.array(exemplars))
