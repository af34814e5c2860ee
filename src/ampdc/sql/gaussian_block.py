"""Gaussians with covariances, as in the core's `gaussian_block.pyx`.

A component with factor F and center c adds |F r - c|^2 / 2 to the cost of the residuals r, which
are 0 where missing. With P = F'F and b = F'c, that is r'Pr / 2 - b'r + |c|^2 / 2. Marginalizing the
missing columns M adds (log det P[M, M] - g' P[M, M]^-1 g) / 2, where g = (P r - b)[M]. If all
components share F, the terms r'Pr and log det P[M, M] are equal for all and are omitted.
"""

import numpy as np

from ampdc._typing import FloatArray, NamedArrays
from ampdc.sql.arithmetic import (
    format_number,
    look_up_code,
    multiply_terms,
    select_label,
    sum_terms,
)
from ampdc.sql.features import CategoryFeature
from ampdc.sql.pipeline import Pipeline

MAX_GAUSSIAN_COLUMNS = 64  # The length of the elimination is cubic in the column count.


def assign_gaussians(
    pipeline: Pipeline,
    arrays: NamedArrays,
    numbers: list[str],
    features: list[CategoryFeature],
    terms: list[list[str]],
    labels: list[int],
) -> str:
    """Return the expression of a row's label; `terms` are each component's other costs."""
    numbers = [numbers[index] for index in arrays["gaussian_columns"]]
    if (size := len(numbers)) > MAX_GAUSSIAN_COLUMNS:
        raise ValueError(
            f"The model has a covariance of {size} numeric columns, and the limit for SQL is "
            f"{MAX_GAUSSIAN_COLUMNS}; fit fewer numeric columns, or use KPrototypes."
        )
    residuals = _define_residuals(pipeline, arrays, numbers, features)
    factors = arrays["gaussian_factors"].astype(np.float64).reshape(-1, size, size)
    centers = arrays["gaussian_centers"].astype(np.float64).reshape(len(factors), -1, size)
    precisions, linear_parts = factors.mT @ factors, centers @ factors
    is_tied = len(factors) == 1

    costs = []
    for index, (center, linear_part) in enumerate(
        zip(centers.reshape(-1, size), linear_parts.reshape(-1, size), strict=True)
    ):
        cost_terms = [*terms[index], format_number(center @ center / 2)]
        cost_terms += multiply_terms(-linear_part, residuals)
        if not is_tied:
            halves = np.tril(precisions[index]) - np.diag(precisions[index].diagonal()) / 2
            for name, row in zip(residuals, halves, strict=True):
                cost_terms.append(f"{name} * {sum_terms(multiply_terms(row, residuals))}")
        costs.append(pipeline.define_column("nll", sum_terms(cost_terms)))
    is_missing = [pipeline.define_column("m", f"{name} IS NULL") for name in numbers]

    def marginalize_rows(nested: Pipeline) -> str:
        corrections = []
        for precision, component_parts in zip(precisions, linear_parts, strict=True):
            pivots, forms = _eliminate_missing(
                nested, precision, component_parts, residuals, is_missing
            )
            log_determinant = sum_terms([] if is_tied else [f"LN({pivot})" for pivot in pivots])
            corrections += [f"({log_determinant} - {form}) / 2" for form in forms]
        pairs = zip(costs, corrections, strict=True)
        return select_label(nested, [f"{cost} + {change}" for cost, change in pairs], labels)

    complete_label = select_label(pipeline, costs, labels)
    return pipeline.branch_on(" OR ".join(is_missing), marginalize_rows, complete_label)


def _define_residuals(
    pipeline: Pipeline, arrays: NamedArrays, numbers: list[str], features: list[CategoryFeature]
) -> list[str]:
    """Define each number less the effects of the row's categories, with 0 for a missing one."""
    effects = np.zeros((arrays["first_slots"][-1], len(numbers)))
    effects[arrays["gaussian_effect_categories"]] = arrays["gaussian_effects"].reshape(
        -1, len(numbers)
    )
    residuals = []
    for number, column_effects in zip(numbers, effects.T.astype(np.float32), strict=True):
        shift = sum_terms(
            look_up_code(pipeline.dialect, feature.code, values)
            for feature in features
            if (values := column_effects[feature.categories]).any()
        )
        residuals.append(pipeline.define_column("r", f"COALESCE({number} - {shift}, 0)"))
    return residuals


def _eliminate_missing(
    pipeline: Pipeline,
    precision: FloatArray,
    linear_parts: FloatArray,
    residuals: list[str],
    is_missing: list[str],
) -> tuple[list[str], list[str]]:
    """Return the pivots of P[M, M], and g' P[M, M]^-1 g for each b in `linear_parts`.

    This is a left-looking LDL' factorization, with each g appended as a row. An observed column has
    the row and column of the identity matrix, so one sequence of stages serves every M.
    """
    size = len(precision)
    rows: list[list[str]] = [[] for _ in range(size + len(linear_parts))]  # Of L times D.
    pivots: list[str] = []
    for column, is_column_missing in enumerate(is_missing):
        product = sum_terms(multiply_terms(precision[column], residuals))
        product = pipeline.define_column("g", f"CASE WHEN {is_column_missing} THEN {product} END")
        pivot_row = rows[column].copy()
        for index in range(column, len(rows)):
            condition = is_column_missing
            if index >= size:
                entry = f"{product} - {format_number(linear_parts[index - size, column])}"
            else:
                entry = format_number(precision[index, column])
                condition += f" AND {is_missing[index]}" if index > column else ""
            update = _sum_ratios(rows[index], pivot_row, pivots)
            identity_entry = pipeline.dialect.cast_double("1" if index == column else "0")
            expression = f"CASE WHEN {condition} THEN {entry} - {update} ELSE {identity_entry} END"
            rows[index].append(pipeline.define_column("u", expression))
        pivots.append(rows[column][column])
    return pivots, [_sum_ratios(row, row, pivots) for row in rows[size:]]


def _sum_ratios(left: list[str], right: list[str], pivots: list[str]) -> str:
    return sum_terms(f"{a}*{b}/{pivot}" for a, b, pivot in zip(left, right, pivots, strict=True))
