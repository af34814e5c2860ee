"""A table with every column kind that the C library encodes."""

import datetime as dt

import numpy as np
import pyarrow as pa

from ampdc.models import fit_model

METHODS = ["DensityPeaks", "AMDPC", "KPrototypes", "EncodedKMeans"]


def make_export_table(seed, row_count=240):
    """Return the table for Python, and its cells as the numbers and strings that C takes."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(3, size=row_count)

    def choose_texts(texts, extra):
        is_typical = rng.random(row_count) < 0.7
        others = rng.choice(np.array([*texts, *extra], object), row_count)
        return np.where(is_typical, np.array(texts, object)[groups % len(texts)], others).tolist()

    def make_numbers(start, step):
        return start + np.rint(step * (groups + rng.normal(0, 0.3, row_count)))

    unseen = ["Lima", " OSLO ", "zu\u0308rich"] if seed else []
    cells = {
        "spend": np.where(rng.random(row_count) < 0.1, -999, make_numbers(50, 40) / 8),
        "town": choose_texts(["Oslo", "Zürich", "New York"], [None, "?", *unseen]),
        "size": choose_texts(["S", "M", "L"], [None]),
        "joined": make_numbers(1.6e9, 3e7),
        "alarm": make_numbers(22 * 3600, 7200) % 86_400,
        "member": choose_texts(["yes", "no"], [None]),
        "newsletter": choose_texts(["x", None], []),
    }
    cells["spend"][::17] = np.nan
    cells["joined"][::19] = dt.datetime(9999, 12, 31, 5, tzinfo=dt.UTC).timestamp()
    times = {
        "joined": pa.array(cells["joined"].astype(np.int64), pa.timestamp("s")),
        "alarm": pa.array(cells["alarm"].astype(np.int32), pa.time32("s")),
    }
    return pa.table(cells | times), cells


def fit_export_model(method):
    return fit_model(
        method,
        make_export_table(seed=0)[0],
        n_clusters=3,
        ordinal={"size": ["S", "M", "L"]},
        missing={"spend": [-999], "joined": ["9999-12-31"]},
    )
