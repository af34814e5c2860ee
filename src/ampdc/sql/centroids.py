"""The nearest center of k-prototypes or encoded k-means, as in the core's `centroids.pyx`."""

import numpy as np

from ampdc._typing import LabelArray, NamedArrays
from ampdc.sql.arithmetic import (
    format_number,
    is_constant_by_component,
    look_up_code,
    scale_number,
    select_label,
    sum_terms,
)
from ampdc.sql.inputs import EncodedColumns
from ampdc.sql.pipeline import Pipeline

_MEANS, _MANHATTAN_MEANS = 1, 2  # Values of the core's `CenterKind`.


def assign_centroids(
    pipeline: Pipeline, arrays: NamedArrays, columns: EncodedColumns, label_map: LabelArray
) -> str:
    """Return the expression of a row's label."""
    kind, cluster_count = arrays["kind"].item(), len(label_map)
    terms: list[list[str]] = [[] for _ in label_map]
    scales, means = arrays["scales"].reshape(-1, 4), arrays["means"].reshape(-1, cluster_count)
    for number, scale, centers in zip(columns.numbers, scales, means, strict=True):
        imputed = f"COALESCE({scale_number(number, scale)}, {format_number(scale[2])})"
        scaled = pipeline.define_column("scaled", imputed)
        for cluster_terms, center in zip(terms, centers.astype(np.float32), strict=True):
            error = f"({scaled} - {format_number(center)})"
            cluster_terms.append(
                f"ABS{error}" if kind == _MANHATTAN_MEANS else f"{error} * {error}"
            )
    stops = np.cumsum(arrays["n_levels"] + 2)
    frequencies = np.split(arrays["shares"].reshape(-1, cluster_count), stops)[:-1]
    for code, step, shares in zip(columns.codes, arrays["steps"], frequencies, strict=True):
        offsets = (1 + (shares**2).sum(axis=0)) / 2 if kind == _MEANS else 1
        costs = np.maximum(0, step * (offsets - shares)).astype(np.float32)
        if not is_constant_by_component(costs):
            for cluster_terms, values in zip(terms, costs.T, strict=True):
                cluster_terms.append(look_up_code(pipeline.dialect, code, values))
    return select_label(pipeline, list(map(sum_terms, terms)), label_map.tolist())
