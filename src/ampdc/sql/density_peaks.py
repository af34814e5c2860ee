"""The most likely component of a DensityPeaks model, as in the core's `predict.pyx`."""

import numpy as np

from ampdc._typing import LabelArray, NamedArrays
from ampdc.sql.arithmetic import (
    format_number,
    is_constant_by_component,
    look_up_code,
    select_label,
    sum_terms,
)
from ampdc.sql.features import build_features
from ampdc.sql.gaussian_block import assign_gaussians
from ampdc.sql.inputs import EncodedColumns
from ampdc.sql.pipeline import Pipeline

_MAX_NLL = np.float32(1e30)  # Replaces infinity, which has no literal.


def assign_components(
    pipeline: Pipeline, arrays: NamedArrays, columns: EncodedColumns, label_map: LabelArray
) -> str:
    """Return the expression of a row's label."""
    numbers, features = build_features(pipeline, arrays, columns)
    labels = label_map[arrays["clusters"]].tolist()
    row_count = 1 + 3 * len(numbers) + arrays["first_slots"][-1]
    parameters = np.minimum(arrays["mixture"].reshape(row_count, -1)[:, : len(labels)], _MAX_NLL)
    offsets, numeric_parameters, category_nll = np.split(parameters, [1, 1 + 3 * len(numbers)])
    has_block = bool(arrays["gaussian_n_columns"].item())
    if has_block:
        offsets = np.minimum(arrays["gaussian_offsets"][: len(labels)], _MAX_NLL)

    terms = [[format_number(offset)] for offset in offsets.ravel()]
    for feature in features:
        if not is_constant_by_component(nll := category_nll[feature.categories]):
            for component_terms, values in zip(terms, nll.T, strict=True):
                component_terms.append(look_up_code(pipeline.dialect, feature.code, values))
    if has_block:
        return assign_gaussians(pipeline, arrays, numbers, features, terms, labels)

    by_column = numeric_parameters.reshape(3, len(numbers), len(labels)).swapaxes(0, 1)
    for number, column_parameters in zip(numbers, by_column, strict=True):
        if is_constant_by_component(column_parameters):
            continue
        for component_terms, (mean, scale, missing) in zip(terms, column_parameters.T, strict=True):
            error = f"({number} - {format_number(mean)})"
            square = f"{error} * {error} * {format_number(scale * scale)}"
            component_terms.append(f"COALESCE({square}, {format_number(missing)})")
    return select_label(pipeline, list(map(sum_terms, terms)), labels)
