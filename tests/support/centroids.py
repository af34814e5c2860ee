"""Fixtures for the centroid methods."""

import numpy as np
import pandas as pd

from ampdc import KPrototypes


def make_random_table(seed, n_rows=300, n_numeric=3, n_levels=(2, 3, 7), missing=0.0):
    """Return random numbers and codes, and the same table as a DataFrame."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(n_rows, n_numeric)) * 3.0 ** np.arange(n_numeric)
    codes = (rng.random((n_rows, len(n_levels))) * n_levels).astype(int)
    numbers[:, 1:][rng.random(numbers[:, 1:].shape) < missing] = np.nan
    codes[:, 1:][rng.random(codes[:, 1:].shape) < missing] = -1
    columns = {f"x{i}": column for i, column in enumerate(numbers.T)}
    for i, column in enumerate(codes.T):
        columns[f"c{i}"] = pd.Categorical.from_codes(column, list("abcdefg"))
    return numbers, codes, pd.DataFrame(columns)


def get_cost(model):
    return model.cost_ if isinstance(model, KPrototypes) else model.inertia_
