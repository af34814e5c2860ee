"""The features that DensityPeaks reads, as in the core's `features.pyx` and `redundancy.pyx`."""

from dataclasses import dataclass

import numpy as np

from ampdc._typing import IndexArray, NamedArrays
from ampdc.sql.arithmetic import count_true, format_number, scale_number, sum_terms
from ampdc.sql.inputs import EncodedColumns
from ampdc.sql.pipeline import Pipeline

_FIRST_REMOVED_KIND = 3  # REDUNDANCY_CATEGORY in the core.
_ROUNDER = format_number(1.5 * 2**36)  # Adding it rounds to a multiple of 2^-16.


@dataclass(frozen=True)
class CategoryFeature:
    """A column of codes, and the model's category for each code from -1."""

    code: str
    categories: IndexArray


def build_features(
    pipeline: Pipeline, arrays: NamedArrays, columns: EncodedColumns
) -> tuple[list[str], list[CategoryFeature]]:
    """Return the scaled numbers, with NULL for missing and extreme cells, and the categories."""
    names, numeric_count = columns.numbers + columns.codes, len(columns.numbers)
    kinds = arrays.get("redundancy_kinds", np.zeros(len(names)))
    groups = arrays.get("redundancy_groups", np.full(len(names), -1))
    retained = np.flatnonzero(kinds < _FIRST_REMOVED_KIND).tolist()
    ungrouped = [index for index in retained if groups[index] < 0]

    # Each entry is a column of codes, its level count, and the input column of its masked levels.
    coded = [
        (names[index], arrays["n_levels"][index - numeric_count], index)
        for index in ungrouped
        if index >= numeric_count
    ]
    for index in retained:
        if groups[index] == index:
            members = np.flatnonzero(groups == index).tolist()
            code = _decode_one_hot(pipeline, arrays, columns, members)
            coded.append((code, len(members) + 1, index))
    for index in arrays["indicator_columns"].tolist():
        is_missing = f"{names[index]} {'IS NULL' if index < numeric_count else '< 0'}"
        coded.append((pipeline.define_column("indicator", count_true([is_missing])), 2, -1))

    masked_levels = arrays.get("redundancy_masked_levels", np.empty(0, np.int32)).reshape(-1, 2)
    features, start = [], 0
    for code, level_count, index in coded:
        categories = arrays["slot_of"][start : start + level_count + 2].astype(np.intp)
        categories[masked_levels[masked_levels[:, 0] == index, 1] + 1] = categories[0]
        features.append(CategoryFeature(code, categories))
        start += level_count + 2
    numbers = [names[index] for index in ungrouped if index < numeric_count]
    return _mask_extreme_cells(
        pipeline, arrays, _scale_numbers(pipeline, arrays, numbers)
    ), features


def _decode_one_hot(
    pipeline: Pipeline, arrays: NamedArrays, columns: EncodedColumns, members: list[int]
) -> str:
    """Define the code: i + 1 if only member i is set, 0 if all are unset, and otherwise -1."""
    set_conditions, missing_conditions = [], []
    for index in members:
        if index < len(columns.numbers):
            name, threshold = columns.numbers[index], arrays["redundancy_thresholds"][index]
            set_conditions.append(f"{name} > {format_number(threshold)}")
            missing_conditions.append(f"{name} IS NULL")
        else:
            name = columns.codes[index - len(columns.numbers)]
            set_conditions.append(f"{name} = 1")
            missing_conditions.append(f"{name} NOT IN (0, 1)")
    member_code = sum_terms(
        f"CASE WHEN {condition} THEN {code} ELSE 0 END"
        for code, condition in enumerate(set_conditions, 1)
    )
    unset_code = f"CASE {count_true(missing_conditions)} WHEN 0 THEN 0 ELSE -1 END"
    return pipeline.define_column(
        "code",
        f"CASE {count_true(set_conditions)} WHEN 1 THEN {member_code}"
        f" WHEN 0 THEN {unset_code} ELSE -1 END",
    )


def _scale_numbers(pipeline: Pipeline, arrays: NamedArrays, numbers: list[str]) -> list[str]:
    """Define the results of the core's `apply_log_tail_scaling`."""
    scales, results = arrays["feature_scales"].reshape(-1, 4), []
    for number, scale, threshold in zip(numbers, scales, arrays["feature_knees"], strict=True):
        linear = pipeline.define_column("linear", scale_number(number, scale))
        limit = format_number(threshold)
        growth = f"{pipeline.dialect.least_function}(8, 1 + LN(ABS({linear}) / {limit}))"
        compressed = (
            f"CASE WHEN ABS({linear}) > {limit} THEN SIGN({linear}) * {limit} * {growth}"
            f" ELSE {linear} END"
        )
        results.append(pipeline.define_column("scaled", f"{compressed} + {_ROUNDER} - {_ROUNDER}"))
    return results


def _mask_extreme_cells(pipeline: Pipeline, arrays: NamedArrays, numbers: list[str]) -> list[str]:
    """Make extreme cells NULL, in rows where they are at most half of the used columns."""
    bounds = arrays["extreme_bounds"].astype(np.float64).reshape(-1, 2)
    conditions = {
        name: f"{name} NOT BETWEEN {' AND '.join(map(format_number, limits.clip(-1e30, 1e30)))}"
        for name, limits in zip(numbers, bounds, strict=True)
        if np.isfinite(limits).any()
    }
    extreme_count = pipeline.define_column("extremes", count_true(conditions.values()))
    is_maskable = f"{extreme_count} <= {np.count_nonzero(arrays['mixture_weights'] > 0) // 2}"
    masked = {
        name: pipeline.define_column(
            "x", f"CASE WHEN {is_maskable} AND {condition} THEN NULL ELSE {name} END"
        )
        for name, condition in conditions.items()
    }
    return [masked.get(name, name) for name in numbers]
