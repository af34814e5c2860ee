"""The compiled sampler: parity with the reference, invariance, lack of bias and stability."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.tables import load_labelled

from ampdc._columns import encode_training_rows
from ampdc.reference.peaks import sampling as reference
from ampdc_c import Columns, _sampling

SIZE = 500
N_ROWS = 6000


def make_table(numbers=(), codes=(), weights=None):
    n_rows = len([*numbers, *codes][0])
    return reference.Table(
        np.array(numbers, float).reshape(-1, n_rows).T,
        np.array(codes, int).reshape(-1, n_rows).T,
        np.ones(n_rows) if weights is None else np.asarray(weights, float),
        np.ones(len(numbers) + len(codes)),
    )


def take_rows(table, rows):
    cells = {"numbers": table.numbers[rows], "codes": table.codes[rows]}
    return replace(table, **cells, weights=table.weights[rows])


def to_columns(table):
    n_levels = table.codes.max(axis=0) + 1
    cells = table.numbers.T, table.codes.T, n_levels
    return Columns(len(table.weights), *cells, table.column_weights, table.weights)


def draw_sample(table, size=SIZE, n_threads=0):
    return _sampling.draw_sample(to_columns(table), size, n_threads)


def assert_same_sample(table, sample, other_table, other_sample):
    assert_array_equal(table.numbers[sample[0]], other_table.numbers[other_sample[0]])
    assert_array_equal(table.codes[sample[0]], other_table.codes[other_sample[0]])
    assert_array_equal(sample[1], other_sample[1])
    assert sample[2] == other_sample[2]


def generate_tables():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(40, N_ROWS))
    codes = rng.integers(5, size=(8, N_ROWS))
    incomplete = np.where(rng.random((3, N_ROWS)) < 0.1, np.nan, normal[:3])
    incomplete_codes = np.where(rng.random((2, N_ROWS)) < 0.1, -1, codes[:2])
    extreme = normal[:2].copy()
    extreme[0, :3], extreme[1, 3] = (-1e300, 1e300, 1e300), 1e30
    mixed = make_table(incomplete, incomplete_codes)
    return {
        "one column": make_table(normal[:1]),
        "wide": make_table(normal),
        "skewed": make_table(np.exp(2 * normal[:2])),
        "zero-inflated": make_table(np.maximum(normal[:4], 0)),
        "extreme values": make_table(extreme),
        "colliding keys": make_table([np.r_[normal[0], -1e300, -2e300, 1e300, 3e300]]),
        "integers": make_table(np.rint(3 * normal[:4]).clip(-6, 6)),
        "categorical": make_table(codes=codes),
        "many levels": make_table(codes=[codes[0], rng.integers(3000, size=N_ROWS)]),
        "sparse": make_table(codes=rng.random((200, N_ROWS)) < 0.01),
        "constant columns": make_table(
            [normal[0], 0 * normal[0], np.nan * normal[0]], [0 * codes[0]]
        ),
        "mixed": mixed,
        "weighted": replace(mixed, weights=rng.geometric(0.2, N_ROWS) * 1.0),
        "duplicates": take_rows(mixed, rng.zipf(1.2, 3 * N_ROWS) % N_ROWS),
        "few distinct": take_rows(mixed, rng.integers(SIZE, size=N_ROWS)),
        "short": take_rows(mixed, rng.integers(200, size=SIZE)),
        "identical": take_rows(mixed, np.zeros(N_ROWS, int)),
    }


TABLES = generate_tables()


@pytest.fixture(params=TABLES)
def table(request):
    return TABLES[request.param]


def test_sample_equals_the_reference(table):
    rows, weights, rows_per_weight = draw_sample(table)
    expected = reference.draw_sample(table, SIZE)
    assert_array_equal(rows, expected.rows)
    assert_array_equal(weights, expected.weights)
    assert rows_per_weight * weights.sum() == pytest.approx(expected.table_weight)


@pytest.mark.parametrize("n_distinct", [SIZE - 1, SIZE, SIZE + 1])
def test_a_table_is_taken_whole_up_to_the_sample_size(n_distinct):
    rows, weights, rows_per_weight = draw_sample(make_table([np.arange(3 * n_distinct) // 3]))
    assert len(rows) == min(SIZE, n_distinct)
    if n_distinct <= SIZE:
        assert_array_equal(rows, 3 * np.arange(n_distinct))
        assert (set(weights), rows_per_weight) == ({3}, 1)
    else:
        assert (set(weights), rows_per_weight) == ({1}, 3 * n_distinct / SIZE)


def test_row_order_does_not_change_the_sample(table):
    shuffled = take_rows(table, np.random.default_rng(1).permutation(len(table.weights)))
    assert_same_sample(table, draw_sample(table), shuffled, draw_sample(shuffled))


@pytest.mark.parametrize(("scale", "shift"), [(100, 0), (1.8, 32), (1e-9, 0), (0.3048, -1000)])
def test_unit_and_origin_do_not_change_the_sample(table, scale, shift):
    converted = replace(table, numbers=table.numbers * scale + shift)
    assert_same_sample(table, draw_sample(table), table, draw_sample(converted))


def test_weights_equal_repeated_rows(table):
    counts = np.arange(len(table.weights)) % 4
    weighted = replace(table, weights=counts * 1.0)
    repeated = take_rows(table, np.arange(len(counts)).repeat(counts))
    repeated = replace(repeated, weights=np.ones(counts.sum()))
    assert_same_sample(weighted, draw_sample(weighted), repeated, draw_sample(repeated))


def test_a_column_of_weight_zero_is_ignored():
    table = TABLES["duplicates"]
    numbers = np.c_[np.arange(len(table.weights)), table.numbers]
    extended = replace(table, numbers=numbers, column_weights=np.r_[0, table.column_weights])
    assert_same_sample(table, draw_sample(table), table, draw_sample(extended))


def test_a_long_table_gives_one_sample_for_any_thread_count():
    rng = np.random.default_rng(0)
    table = make_table(rng.normal(size=(2, 300_000)).round(2), rng.integers(3, size=(1, 300_000)))
    expected = reference.draw_sample(table, SIZE)
    for n_threads in 1, 3:
        assert_array_equal(draw_sample(table, n_threads=n_threads)[0], expected.rows)


def test_stages_on_partitions_give_the_same_sample(table):
    columns = to_columns(table)
    parts = [columns.take(rows) for rows in np.split(np.arange(columns.n_rows), [0, 1, 300])]
    extremes = _sampling.merge_extremes([_sampling.find_extremes(part) for part in parts])
    sketches = reduce(np.minimum, [_sampling.sketch_key_prefixes(p, extremes) for p in parts])
    fingerprints = np.concatenate(
        [_sampling.compute_fingerprints(part, extremes, sketches) for part in parts]
    )
    shortlists = []
    for remainder in range(3):
        rows = np.flatnonzero((fingerprints >> 32) % 3 == remainder)
        indices, weights = _sampling.build_shortlist(fingerprints[rows], table.weights[rows], SIZE)
        shortlists.append((rows[indices], weights))
    rows, weights = map(np.concatenate, zip(*shortlists, strict=True))
    shortlisted = to_columns(replace(take_rows(table, rows), weights=weights))
    sample = _sampling.select_sample(shortlisted, fingerprints[rows], SIZE, table.weights.sum())
    assert_same_sample(table, draw_sample(table), take_rows(table, rows), sample)


def test_weights_estimate_each_group_without_bias():
    """The groups have one row of 3,000 copies, 100 rows of 20, 1,000 of 3 and 2,000 of 1."""
    groups = np.repeat([0, 1, 2, 3], [1, 100, 1000, 2000])
    counts = np.array([3000, 20, 3, 1])[groups]
    estimates = []
    for seed in range(100):
        values = np.random.default_rng(seed).normal(size=len(groups))
        rows, weights, rows_per_weight = draw_sample(make_table([values], weights=counts), 200)
        assert weights.mean() == pytest.approx(1)
        estimates.append(np.bincount(groups[rows], weights) * rows_per_weight)
    assert_allclose(np.mean(estimates, axis=0), [3000, 2000, 3000, 2000], rtol=0.04)
    assert_allclose(np.array(estimates)[:, 0], 3000, rtol=0.15)


def measure_overlaps(table, size, n_trials):
    """Return the fraction of the sample that remains after each random deletion of 1% of rows."""
    sampled, overlaps = draw_sample(table, size)[0], []
    for seed in range(n_trials):
        kept = np.flatnonzero(np.random.default_rng(seed).random(len(table.weights)) > 0.01)
        overlaps.append(np.isin(sampled, kept[draw_sample(take_rows(table, kept), size)[0]]).mean())
    return np.array(overlaps)


@pytest.mark.parametrize(
    "name", ["one column", "wide", "skewed", "extreme values", "integers", "categorical", "mixed"]
)
def test_deleting_rows_changes_few_sampled_rows(name):
    assert np.quantile(measure_overlaps(TABLES[name], SIZE, 40), 0.15) > 0.96


def test_adding_an_extreme_value_changes_few_sampled_rows():
    table = TABLES["one column"]
    extended = make_table([np.r_[table.numbers[:, 0], -1e300, 1e12]])
    assert np.isin(draw_sample(table)[0], draw_sample(extended)[0]).mean() > 0.99


def test_the_sample_of_adult_is_stable(data_dir):
    _, columns = encode_training_rows(load_labelled(data_dir, "adult").frame)
    assert measure_overlaps(make_table(columns.numeric, columns.codes), 8192, 10).min() > 0.97


def test_invalid_arguments_are_rejected():
    columns = to_columns(TABLES["mixed"])
    extremes = _sampling.find_extremes(columns)
    with pytest.raises(ValueError, match="size must be positive"):
        _sampling.draw_sample(columns, 0)
    with pytest.raises(ValueError, match="extremes has shape"):
        _sampling.sketch_key_prefixes(columns, extremes[1:])
    with pytest.raises(ValueError, match="sketches has shape"):
        _sampling.compute_fingerprints(columns, extremes, np.zeros(3, np.uint32))
