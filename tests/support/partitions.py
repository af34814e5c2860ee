"""Fixtures for the Dask tests."""

from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd

CLUSTER_FRACTIONS = [0.4, 0.3, 0.2, 0.1]


def make_town_table(n_rows, seed=0, first_row=0):
    rng = np.random.default_rng(seed)
    groups = rng.choice(4, n_rows, p=CLUSTER_FRACTIONS)
    frame = pd.DataFrame(
        {
            "entry": np.arange(n_rows) + first_row,
            "x": rng.normal(groups % 2 * 14.0),
            "y": rng.normal(groups // 2 * 14.0),
            "z": np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(groups * 9.0)),
            "town": np.array(["Oslo", "Bern", "Lima", "Pune"])[groups],
        }
    )
    return frame, groups


def split_frame(frame, *cuts):
    bounds = [0, *cuts, len(frame)]
    parts = [frame.iloc[start:stop] for start, stop in pairwise(bounds)]
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=frame.iloc[:0])


def get_cluster_sizes(model):
    return [cluster.size for cluster in model.describe()]
