"""Convert row weights to counts of independent observations, so that copies make no cluster."""

import numpy as np

from ampdc.reference.distance import Floats
from ampdc.reference.peaks.parameters import MIN_EFFECTIVE_SIZE, ROWS_PER_PARAMETER
from ampdc.reference.peaks.preprocessing import ColumnDiscretization
from ampdc.reference.peaks.sampling import Table


def compute_lower_quantile(values: Floats, n_parts: int) -> float:
    """Return the 1 / `n_parts` quantile of `values`, or 1 if that is larger."""
    descending = np.sort(values)[::-1]
    return max(1.0, float(descending[len(values) * (n_parts - 1) // n_parts]))


def compute_effective_weights(
    sample: Table, discretization: ColumnDiscretization, max_size: int, discount_duplicates: bool
) -> Floats:
    """Divide by the median ratio of a row's weight to its count under independent columns."""
    weights, is_used = sample.weights, sample.column_weights > 0
    has_continuous = discretization.is_continuous[is_used].any()
    expected_counts = weights.sum() * discretization.value_frequencies[is_used].prod(axis=0)
    # If most probable rows are absent and yet no row is rare, the weights have a unit above 1.
    is_sparse = expected_counts.sum() < weights.sum() / 2
    unit = compute_lower_quantile(weights, 10) if is_sparse else 1.0
    min_size = MIN_EFFECTIVE_SIZE
    if unit > 1 and len(weights) >= 2 * ROWS_PER_PARAMETER:
        min_size = min(min_size, len(weights))
    allowances = 1 + expected_counts / unit
    factor = compute_lower_quantile(weights / allowances, 2) if discount_duplicates else 1.0
    if has_continuous and discount_duplicates:
        weights = np.minimum(weights, 2 * factor * allowances)
    total = float(weights.sum())
    design_effect = float(weights @ weights) / total
    factor = max(factor, min(factor**2, design_effect))
    return weights / max(1.0, total / max_size, min(factor, total / min_size))
