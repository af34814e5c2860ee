"""Redundancy detection: what it finds, what it must keep, and parity with the NumPy reference."""

from itertools import product

import numpy as np
import pytest

from ampdc.reference.exact import find_distinct_rows
from ampdc.reference.peaks import redundancy as reference
from ampdc.reference.peaks.redundancy import Kind
from ampdc_c import Columns
from ampdc_c._redundancy import ColumnReducer

ROW_COUNT = 1000
RNG = np.random.default_rng(0)
X, Y, Z = RNG.normal(size=(3, ROW_COUNT))
STATE = RNG.choice(6, ROW_COUNT, p=[0.1, 0.5, 0.1, 0.1, 0.15, 0.05])
CLUSTER = RNG.integers(3, size=ROW_COUNT)
FLAGS = list(RNG.integers(2, size=(4, ROW_COUNT)))
UNIFORM = RNG.random((3, ROW_COUNT))
DUMMIES = list(np.eye(6, dtype=int)[STATE].T)
ROWS = np.arange(ROW_COUNT)


def make_columns(numbers, codes, **weights):
    n_levels = [max(2, column.max() + 1) for column in codes]
    return Columns(len([*numbers, *codes][0]), numbers, codes, n_levels, **weights)


def stack_arrays(columns):
    numbers = np.array(columns.numeric).reshape(-1, columns.n_rows).T
    return numbers, np.array(columns.codes, dtype=int).reshape(-1, columns.n_rows).T


def assert_tables_equal(actual, expected):
    for actual_array, expected_array in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(actual_array, expected_array)


def find_relations(numbers=(), codes=(), **weights):
    """Return {column: (kind, source)} and the reduced table, checked against the reference."""
    columns = make_columns(numbers, codes, **weights)
    reducer = ColumnReducer(columns)
    kinds, sources, _ = reducer.get_relations()
    reduced = reducer.reduce(columns, round_trip=True)
    numbers, codes = stack_arrays(columns)
    rows, indices = find_distinct_rows(numbers, codes)
    row_weights = np.bincount(indices, columns.row_weights).astype(float)
    expected = reference.find_redundancy(
        numbers[rows], codes[rows], columns.n_levels, row_weights, columns.column_weights
    )
    assert_tables_equal((kinds, sources), (expected.kinds, expected.sources))
    assert_tables_equal(
        (*stack_arrays(reduced), reduced.n_levels),
        reference.reduce_table(expected, numbers, codes, columns.n_levels),
    )
    return {i: (kinds[i], sources[i]) for i in np.flatnonzero(kinds)}, reduced


def mask_values(values, is_missing):
    return np.where(is_missing, np.nan if values.dtype.kind == "f" else -1, values)


def corrupt_rows(values, row_count):
    """Move the first `row_count` values of a balanced binary column to the other level."""
    return values ^ (row_count > ROWS)


@pytest.mark.parametrize("is_numeric", [False, True])
@pytest.mark.parametrize("first_level", [0, 1], ids=["full", "drop-first"])
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_one_hot_group_becomes_the_plain_category(is_numeric, first_level, missing_fraction):
    is_missing = UNIFORM[0] < missing_fraction
    if is_numeric:
        dummies = [mask_values(3.0 * dummy - 1, is_missing) for dummy in DUMMIES[first_level:]]
        relations, reduced = find_relations([X, *dummies])
    else:
        dummies = [mask_values(dummy, is_missing) for dummy in DUMMIES[first_level:]]
        relations, reduced = find_relations([X], dummies)
    assert relations == dict.fromkeys(range(1, len(dummies) + 1), (Kind.ONE_HOT, 1))
    expected_codes = mask_values(STATE + 1 - first_level, is_missing)
    assert_tables_equal([*reduced.numeric, *reduced.codes], [X, expected_codes])


def test_complete_one_hot_groups_may_be_interleaved():
    cluster_dummies = np.eye(3, dtype=int)[CLUSTER].T
    codes = [*DUMMIES[:2], cluster_dummies[0], FLAGS[0], *DUMMIES[2:], *cluster_dummies[1:]]
    _, reduced = find_relations([X], codes)
    assert_tables_equal(reduced.codes, [FLAGS[0], STATE + 1, CLUSTER + 1])


@pytest.mark.parametrize("first_level", [0, 1], ids=["full", "drop-first"])
def test_rare_flag_does_not_join_a_one_hot_group(first_level):
    rare_flag = np.isin(ROWS, np.flatnonzero(STATE == 4)[:1]).astype(int)
    _, reduced = find_relations([X], [rare_flag, *DUMMIES[first_level:]])
    assert_tables_equal(reduced.codes, [rare_flag, STATE + 1 - first_level])


def test_flag_in_the_missing_rows_does_not_join_a_one_hot_group():
    flag = (UNIFORM[0] < 0.05).astype(int)
    dummies = [mask_values(dummy, UNIFORM[0] < 0.1) for dummy in DUMMIES]
    relations, _ = find_relations([X], [*dummies, flag])
    assert set(relations) == set(range(1, 7))


def test_one_hot_group_is_found_among_few_distinct_rows():
    _, reduced = find_relations([], DUMMIES)
    assert_tables_equal(reduced.codes, [STATE + 1])


def test_invalid_one_hot_rows_are_missing_at_prediction():
    reducer = ColumnReducer(make_columns([X], list(np.eye(3, dtype=int)[CLUSTER].T)))
    rows = np.array([[0, 1, 0], [0, 0, 0], [1, 1, 0], [1, 1, 1], [-1, 0, 1], [0, -1, 0], [2, 0, 0]])
    reduced = reducer.reduce(Columns(7, [X[:7]], list(rows.T), [2, 2, 2]))
    assert reduced.codes[0].tolist() == [2, 0, -1, -1, 3, -1, -1]


BANDS = np.digitize(X, [-1, 0, 0.5])
REDUNDANT_TABLES = {
    "relabeled": ([X], [STATE, 5 - STATE], {2: (Kind.CATEGORY, 1)}),
    "coarser first": ([X], [STATE // 2, STATE], {1: (Kind.CATEGORY, 2)}),
    "relabeled with missing": (
        [X],
        [mask_values(STATE, UNIFORM[0] < 0.1), mask_values(5 - STATE, UNIFORM[1] < 0.1)],
        {2: (Kind.CATEGORY, 1)},
    ),
    "category and its dummies": (
        [X],
        [STATE, *DUMMIES],
        dict.fromkeys(range(2, 8), (Kind.CATEGORY, 1)),
    ),
    "bins": ([Y, X], [np.array([2, 0, 3, 1])[BANDS]], {2: (Kind.BINS, 1)}),
    "one-hot bins": (
        [X],
        list(np.eye(4, dtype=int)[BANDS].T),
        dict.fromkeys(range(1, 5), (Kind.BINS, 0)),
    ),
    "numeric flag": ([(X > 0) * 1.0, mask_values(X, UNIFORM[0] < 0.1)], [], {0: (Kind.BINS, 1)}),
    "flag of a count": ([1.0 * STATE, X], [(STATE > 2) * 1], {2: (Kind.BINS, 0)}),
    "flag among correlated": ([X + Y / 10, X], [(X > 0) * 1], {2: (Kind.BINS, 1)}),
    "monotone": ([X, Y, np.exp(X), -(X**3)], [], dict.fromkeys([2, 3], (Kind.MONOTONE, 0))),
    "rounded first": ([X.round(), X], [], {0: (Kind.MONOTONE, 1)}),
    "rounded units": ([(9 * X).round(1), (16.2 * X).round(1)], [], {1: (Kind.MONOTONE, 0)}),
    "monotone with errors": ([X, np.where(ROWS < 4, Y, X)], [], {1: (Kind.MONOTONE, 0)}),
    "total last": ([X, 2 * Y, Z, X + 2 * Y + Z], [], {3: (Kind.LINEAR, 1)}),
    "total first": ([X + 2 * Y, Z, X, 2 * Y], [], {0: (Kind.LINEAR, 3)}),
    "rounded total": ([X, 2 * Y, (X + 2 * Y).round(2)], [], {2: (Kind.LINEAR, 1)}),
    "total with missing": (
        [mask_values(Z, UNIFORM[0] < 0.4), mask_values(X, UNIFORM[1] < 0.1), 2 * Y, X + 2 * Y],
        [],
        {3: (Kind.LINEAR, 2)},
    ),
    "total with errors": ([X, 2 * Y, X + 2 * Y + 5 * (ROWS < 8)], [], {2: (Kind.LINEAR, 1)}),
    "total of flags": ([1.0 * (FLAGS[0] + sum(FLAGS))], FLAGS, {0: (Kind.LINEAR, 1)}),
}


@pytest.mark.parametrize("name", REDUNDANT_TABLES)
def test_redundant_column_is_removed(name):
    numbers, codes, expected = REDUNDANT_TABLES[name]
    relations, reduced = find_relations(numbers, codes)
    assert relations == expected
    remaining = [column for i, column in enumerate([*numbers, *codes]) if i not in expected]
    assert_tables_equal([*reduced.numeric, *reduced.codes], remaining)


@pytest.mark.parametrize("name", REDUNDANT_TABLES)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_result_is_independent_of_row_order_and_units(name, scale):
    numbers, codes, expected = REDUNDANT_TABLES[name]
    rows = np.random.default_rng(1).permutation(ROW_COUNT)
    numbers = [scale * (i + 1) * (column[rows] + 100) for i, column in enumerate(numbers)]
    reducer = ColumnReducer(make_columns(numbers, [column[rows] for column in codes]))
    kinds, sources, _ = reducer.get_relations()
    assert {i: (kinds[i], sources[i]) for i in np.flatnonzero(kinds)} == expected


def test_repeated_level_is_kept_in_the_first_column_only():
    options = [np.where(CLUSTER == 1, 2, flag) for flag in FLAGS]
    options[1] = mask_values(options[1], UNIFORM[0] < 0.05)
    relations, reduced = find_relations([X], [CLUSTER, *options])
    assert relations == dict.fromkeys(range(2, 6), (Kind.REPEATED_LEVEL, 1))
    assert_tables_equal(reduced.codes, [CLUSTER, *(mask_values(o, o == 2) for o in options)])


INFORMATIVE_TABLES = {
    "correlated numbers": ([X, X + Y / 10, X - Z / 10], []),
    "distant clusters": ([X + 1000 * CLUSTER, Y + 1000 * CLUSTER], []),
    "shared outlier": ([np.where(ROWS == 0, 1e9, column) for column in (X, Y)], []),
    "category of separated groups": ([X + 8 * CLUSTER], [CLUSTER]),
    "exclusive amounts": ([np.maximum(X - 1, 0), np.maximum(-X - 1, 0)], []),
    "noise-free clusters": ([X, Y], [(CLUSTER + i) % 3 for i in range(4)]),
    "two agreeing columns alone": ([], [CLUSTER, 2 - CLUSTER]),
    "identifier": ([X], [ROWS // 2, FLAGS[0][ROWS // 2]]),
    "rare flags on one row": ([X], [(ROWS == 0) * 1, FLAGS[0], (ROWS == 0) * 1]),
    "disjoint rare flags": ([X], [(i == ROWS // 5) * 1 for i in range(6)]),
    "mostly missing source": ([X], [mask_values(STATE, UNIFORM[0] < 0.4), STATE // 2]),
    "constant and empty": ([0 * X, np.nan * X, X], [0 * STATE, 0 * STATE - 1]),
}


@pytest.mark.parametrize("name", INFORMATIVE_TABLES)
def test_informative_columns_are_kept(name):
    assert find_relations(*INFORMATIVE_TABLES[name])[0] == {}


@pytest.mark.parametrize(
    ("row_count", "row_weight"), [(1, 1), (2, 1), *product([3, 5, 8, 12, 20, 50], [1, 1000])]
)
def test_small_random_tables_have_no_redundancy(row_count, row_weight):
    for seed in range(50):
        rng = np.random.default_rng(seed)
        numbers = [*rng.normal(size=(20, row_count)), *rng.poisson(0.3, (10, row_count))]
        codes = [rng.integers(level_count, size=row_count) for level_count in [2, 3, 9] * 10]
        columns = make_columns(numbers, codes, row_weights=np.full(row_count, row_weight))
        assert not ColumnReducer(columns).get_relations()[0].any()


@pytest.mark.parametrize(("error_count", "is_removed"), [(4, True), (6, False)])
def test_error_ratio_boundary(error_count, is_removed):
    relations, _ = find_relations([X], [ROWS % 2, corrupt_rows(ROWS % 2, error_count)])
    assert bool(relations) == is_removed


def test_errors_are_weighted():
    codes = [ROWS % 2, corrupt_rows(ROWS % 2, 1)]
    assert find_relations([X], codes, row_weights=np.where(ROWS == 0, 50, 1))[0] == {}


@pytest.mark.parametrize(("missing_count", "is_removed"), [(250, True), (251, False)])
def test_coverage_boundary(missing_count, is_removed):
    codes = [mask_values(STATE, missing_count > ROWS), STATE // 2]
    assert bool(find_relations([X], codes)[0]) == is_removed


@pytest.mark.parametrize(("row_count", "is_removed"), [(10, False), (11, True)])
def test_evidence_boundary(row_count, is_removed):
    assert bool(find_relations([X[:row_count], np.exp(X[:row_count])])[0]) == is_removed


@pytest.mark.parametrize(("gap", "is_removed"), [(5, True), (5.1, False)])
def test_wide_gap_boundary(gap, is_removed):
    is_upper = ROWS >= 500
    assert bool(find_relations([ROWS + (gap - 1) * is_upper], [is_upper * 1])[0]) == is_removed


@pytest.mark.parametrize(("noise", "is_removed"), [(0.01, True), (0.025, False)])
def test_linear_tolerance_boundary(noise, is_removed):
    assert bool(find_relations([X, Y, X + Y + noise * np.sign(Z)])[0]) == is_removed


@pytest.mark.parametrize(("level_size", "is_masked"), [(20, True), (19, False)])
def test_level_fraction_boundary(level_size, is_masked):
    codes = [np.where(level_size > ROWS, 2, flag) for flag in FLAGS[:2]]
    assert bool(find_relations([X], codes)[0]) == is_masked


@pytest.mark.parametrize(("level_size", "is_removed"), [(5, True), (4, False)])
def test_rows_per_level_boundary(level_size, is_removed):
    codes = [ROWS // level_size, FLAGS[0][ROWS // level_size]]
    assert bool(find_relations([X], codes)[0]) == is_removed


@pytest.mark.parametrize(("copies", "numbers", "removed"), [(3, 1, 2), (4, 4, 0), (4, 5, 3)])
def test_agreeing_columns_boundary(copies, numbers, removed):
    relations, _ = find_relations([X, Y, Z, *UNIFORM][:numbers], [CLUSTER] * copies)
    assert len(relations) == removed


@pytest.mark.parametrize(("column_count", "feature_count"), [(2, 1), (3, 1), (4, 2)])
def test_complementary_pair_counts_as_two_agreeing_columns(column_count, feature_count):
    codes = [FLAGS[0], 1 - FLAGS[0], 1 - FLAGS[0], FLAGS[0]]
    _, reduced = find_relations([X], codes[:column_count])
    assert len(reduced.codes) == feature_count


def test_drop_first_pair_counts_as_one_agreeing_column():
    dummies = list(np.eye(3, dtype=int)[CLUSTER].T[1:])
    _, reduced = find_relations([X], [CLUSTER, 2 - CLUSTER, *dummies])
    assert_tables_equal(reduced.codes, [CLUSTER])


def test_column_is_not_replaced_by_one_of_lower_weight():
    relations, reduced = find_relations([X, 2 * X, Y], column_weights=[1, 3, 2])
    assert relations == {0: (Kind.MONOTONE, 1)}
    assert reduced.column_weights.tolist() == [3, 2]


def test_relations_are_found_in_a_wide_table():
    rng = np.random.default_rng(2)
    numbers = list(rng.normal(size=(600, 1)) * rng.normal(size=400) + rng.normal(size=(600, 400)))
    codes = list(rng.integers(4, size=(600, 400)))
    numbers[599], numbers[300] = np.exp(numbers[3]), numbers[270] + numbers[299]
    codes[598], codes[599] = codes[5] // 2, (numbers[7] > 0) * 1
    kinds, _, _ = ColumnReducer(make_columns(numbers, codes)).get_relations()
    expected = {300: Kind.LINEAR, 599: Kind.MONOTONE, 1198: Kind.CATEGORY, 1199: Kind.BINS}
    assert {i: kinds[i] for i in np.flatnonzero(kinds)} == expected


@pytest.mark.parametrize("n_threads", [1, 3])
def test_table_larger_than_the_sample_is_reduced(n_threads):
    rng = np.random.default_rng(3)
    state = rng.integers(6, size=200_001)
    option = np.where(state == 0, 2, rng.integers(2, size=len(state)))
    dummies = np.eye(6)[state].T
    columns = make_columns([rng.normal(size=len(state)), *dummies], [option])
    reducer = ColumnReducer(columns, n_threads=n_threads)
    assert reducer.get_relations()[2].tolist() == [0, 2, 2, 2, 2, 2, 2, 1]
    reduced = reducer.reduce(columns, n_threads)
    assert_tables_equal(reduced.codes, [mask_values(option, option == 2), state + 1])
