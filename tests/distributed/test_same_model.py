"""A Dask fit gives the sample and the model of a fit in memory."""

import dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.partitions import get_cluster_sizes, split_frame

from ampdc import DensityPeaks

SIZE = 400
N_ROWS = 6000


@pytest.fixture(autouse=True)
def configure_dask():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def make_overlapping_table(n_rows=N_ROWS):
    """The clusters overlap, so that another sample would change some labels."""
    rng = np.random.default_rng(0)
    groups = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    regions = np.where(rng.random(n_rows) < 0.7, groups, rng.integers(4, size=n_rows))
    return pd.DataFrame(
        {
            "x": rng.normal(3.5 * groups),
            "y": rng.normal(3.5 * (groups == 1)),
            "z": np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows)),
            "region": np.array(["east", "north", "south", "west"])[regions],
        }
    )


def add_redundant_columns(table):
    encoded = pd.get_dummies(table, columns=["region"])
    return encoded.assign(x_cubed=table["x"] ** 3, is_positive=table["y"] > 0)


def repeat_rows(table):
    return table.iloc[np.random.default_rng(0).zipf(1.15, 2 * len(table)) % len(table)]


TRANSFORMS = {
    "plain": lambda table: table,
    "redundant": add_redundant_columns,
    "duplicates": repeat_rows,
    "redundant duplicates": lambda table: repeat_rows(add_redundant_columns(table)),
    "redundant short": lambda table: add_redundant_columns(table)[:SIZE],
}
WEIGHTS = {
    "unweighted": lambda rng, n_rows: None,
    "counts": lambda rng, n_rows: rng.integers(4, size=n_rows),
    "fractions": lambda rng, n_rows: rng.lognormal(-3, 1.5, n_rows),
}


def fit_both(table, weights=None, **parameters):
    cuts = 1, 150, len(table) // 2
    weight_series = None
    if weights is not None:
        weight_series = split_frame(table.assign(weight=weights), *cuts)["weight"]
    estimators = [DensityPeaks(sample_size=SIZE, **parameters) for _ in range(2)]
    return (
        estimators[0].fit(split_frame(table, *cuts), sample_weight=weight_series),
        estimators[1].fit(table, sample_weight=weights),
    )


def assert_same_model(model, expected):
    assert model.schema_ == expected.schema_
    assert_array_equal(model.sample_indices_, expected.sample_indices_)
    compiled, expected_compiled = model.model_.compiled, expected.model_.compiled
    assert_allclose(
        compiled.get_sample().row_weights, expected_compiled.get_sample().row_weights, rtol=1e-5
    )
    assert compiled.rows_per_weight == pytest.approx(expected_compiled.rows_per_weight)
    assert_array_equal(model.labels_.compute(), expected.labels_)
    assert_array_equal(model.center_indices_, expected.center_indices_)
    assert_allclose(get_cluster_sizes(model), get_cluster_sizes(expected), rtol=1e-6)


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_labels_equal_those_of_a_fit_in_memory(transform, weighting):
    table = TRANSFORMS[transform](make_overlapping_table()).reset_index(drop=True)
    model, expected = fit_both(table, WEIGHTS[weighting](np.random.default_rng(0), len(table)))
    assert expected.n_clusters_ > 1
    assert_same_model(model, expected)


def test_redundant_columns_do_not_change_the_sample():
    table = make_overlapping_table()
    model, _ = fit_both(add_redundant_columns(table))
    assert_array_equal(model.sample_indices_, fit_both(table)[1].sample_indices_)


def join_words(rng, groups, vocabulary_size, word_count, separator):
    letters = np.array(list("bcdfghjklmnpqrstvwxz"))
    indices = rng.integers(vocabulary_size, size=(len(groups), word_count))
    indices += vocabulary_size * groups[:, None]
    words = letters[indices // 20] + "oo" + letters[indices % 20]
    return [separator.join(sorted(set(row))) for row in words]


def make_options(rng, groups):
    """Most cells are distinct, and ten options have one row each."""
    cells = join_words(rng, groups, 20, 6, ";")
    cells[:10] = [f"{cell};rare{index}" for index, cell in enumerate(cells[:10])]
    return cells


def make_times(rng, groups):
    seconds = rng.normal(3600 * 4 * groups, 3600).astype(int) % 86400
    return pd.to_datetime(seconds, unit="s").strftime("%H:%M:%S")


@pytest.mark.parametrize(
    ("kind", "make_cells", "n_rows"),
    [
        ("multilabel", make_options, 10_000),
        ("multilabel", lambda rng, groups: join_words(rng, groups, 100, 4, ";"), 10_000),
        ("text", lambda rng, groups: join_words(rng, groups, 60, 12, " "), 10_000),
        ("vector", lambda rng, groups: list(rng.normal(groups, size=(5, len(groups))).T), 22_000),
        ("time", make_times, 14_000),
    ],
)
def test_column_kinds_with_more_distinct_values_than_one_sketch(kind, make_cells, n_rows):
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=n_rows)
    table = pd.DataFrame({"x": rng.normal(4.0 * groups), "cells": make_cells(rng, groups)})
    model, expected = fit_both(
        table, **({kind: ["cells"]} if kind in ("text", "multilabel") else {})
    )
    assert model.schema_.columns[1].kind == kind
    assert_same_model(model, expected)
