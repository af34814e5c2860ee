"""Migrations between versions of the model file format, each from one version to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ampdc._typing import NamedArrays
from ampdc.persistence.arrays import get_saved_array
from ampdc.table import migrate_schema

type Record = dict[str, Any]


def _merge_version_1_candidates(arrays: NamedArrays) -> None:
    """Join the lists of mixture and mode partitions; a mode partition has precedence at its k."""
    n_points = int(get_saved_array(arrays, "n_points", np.int64).item())
    by_size = {}
    for prefix, kind in ("compact", 0), ("shapes", 3):
        sizes = get_saved_array(arrays, f"{prefix}_sizes", np.int32)
        scores = get_saved_array(arrays, f"{prefix}_scores", np.float64)
        overlaps = get_saved_array(arrays, f"{prefix}_overlaps", np.float64)
        labels = get_saved_array(arrays, f"{prefix}_labels", np.uint8).reshape(len(sizes), n_points)
        if prefix == "compact":  # A mixture partition with no overlap was not listed.
            scores = np.where(overlaps >= 0, scores, np.nan)
        for size, *values in zip(sizes, scores, overlaps, labels, strict=True):
            by_size[size] = size, kind, *values
    rows = [by_size[size] for size in sorted(by_size)]
    dtypes = np.int32, np.int32, np.float64, np.float64, np.uint8
    for index, name in enumerate(["sizes", "kinds", "scores", "overlaps", "labels"]):
        arrays[f"candidate_{name}"] = np.array([row[index] for row in rows], dtypes[index]).ravel()
    arrays["n_candidates"] = np.array([len(rows)], np.int64)
    arrays["candidate_min_fractions"] = np.full(len(rows), np.nan)
    arrays["candidate_is_separated"] = np.zeros(len(rows), np.uint8)


def _migrate_version_1_peaks(arrays: NamedArrays) -> None:
    """Express the classifier as a diagonal one with no masking and uncalibrated outlier scores."""
    _merge_version_1_candidates(arrays)
    n_numeric = len(get_saved_array(arrays, "steps", np.float64))
    n_columns = len(get_saved_array(arrays, "weights", np.float64))
    for name in "n_indicators", "gaussian_n_columns", "structure":
        arrays[name] = np.zeros(1, np.int64)
    # Version 1 covered a non-convex partition with several training rows for each cluster.
    counts = [get_saved_array(arrays, name, np.int64) for name in ("n_components", "n_clusters")]
    arrays |= {
        "components_are_rows": (counts[0] > counts[1]).astype(np.int64),
        "indicator_columns": np.zeros(0, np.int32),
        "extreme_bounds": np.tile(np.array([-np.inf, np.inf], np.float32), n_numeric),
        "outlier_threshold": np.zeros(1),
        "outlier_tail_scale": np.zeros(1),
        "unseen_nll": np.log([1e4]),
        "importances": np.zeros(n_columns),
        "covariance_columns": np.zeros(n_columns, np.uint8),
    }


def _migrate_from_version_1(record: Record, arrays: NamedArrays) -> None:
    """Version 2 adds cluster names, a label permutation, and the k of each elbow cost.

    The text parsing options of "reading" move into the schema. The drift baseline stays absent:
    a model that has training rows computes one from them.
    """
    record |= {"cluster_names": [], "label_map": None}
    record["schema"] = migrate_schema(record["schema"], record.pop("reading", None))
    if "own_n_clusters" in arrays:
        _migrate_version_1_peaks(arrays)
    if "elbow" in arrays:
        arrays["elbow_n_clusters"] = np.arange(1, len(arrays["elbow"]) + 1, dtype=np.int64)
        # Version 1 wrote a table of initial centers as a list of its rows or its column names.
        if not isinstance(record["parameters"]["init"], str):
            record["parameters"]["init"] = "k-means++"


_MIGRATIONS: tuple[Callable[[Record, NamedArrays], None], ...] = (_migrate_from_version_1,)
FORMAT_VERSION = len(_MIGRATIONS) + 1


def migrate_model(version: int, record: Record, arrays: NamedArrays) -> None:
    """Update the `record` and `arrays` of a file of this `version` to the current format."""
    for migrate in _MIGRATIONS[version - 1 :]:
        migrate(record, arrays)
