"""Helpers for tests that run on every clusterer."""

import numpy as np
import pandas as pd

from ampdc.estimators.loading import ESTIMATOR_TYPES

CLUSTERERS = list(ESTIMATOR_TYPES.values())


def make_estimator(method, n_clusters=3, **options):
    """Return a deterministic estimator."""
    estimator = method(n_clusters=n_clusters, **options)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator


def make_blobs(n_rows=4000, n_columns=6):
    noise = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    return noise + 9 * (np.arange(n_rows) % 3)[:, None]


def make_customers(seed=0):
    """Return 90 rows of three separated clusters; row i belongs to cluster i % 3."""
    rng = np.random.default_rng(seed)
    groups = np.arange(90) % 3
    return pd.DataFrame(
        {
            "town": np.array(["Oslo", "Bern", "Lima"])[groups],
            "salary": rng.normal(30_000 + 30_000 * groups, 2_000).round(2),
            "member": groups == 1,
            "age": rng.normal(65 - 20 * groups, 1.5).round(1),
        }
    )
