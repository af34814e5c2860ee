"""Measure each column's mutual information with the clusters."""

from libc.math cimport log
from libc.stdint cimport int64_t

from ampdc_c.core.density_peaks.mixture.component cimport get_category_row
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor, get_min_variance


cdef double compute_numeric_information(const MixtureState* state, int column) noexcept nogil:
    """Return the log-likelihood gain of a Gaussian per cluster, less its chance value."""
    cdef int64_t stride = state.mixture.stride, k
    cdef const float* sums = state.statistics + (1 + 3 * column) * stride
    cdef double floor = get_min_variance(state.tiles.preprocessor, column)
    cdef double total_weight = 1e-9, total = 0, squares = 0, gain = 1, weight, variance
    for k in range(state.mixture.n_components):
        weight = state.statistics[k] - sums[k]
        if weight > 1e-3:
            variance = max(0.0, sums[2 * stride + k] / weight - (sums[stride + k] / weight) ** 2)
            gain -= 0.5 * weight * log(variance + floor) + 1
            total_weight += weight
            total += sums[stride + k]
            squares += sums[2 * stride + k]
    variance = max(0.0, squares / total_weight - (total / total_weight) ** 2)
    return gain + 0.5 * total_weight * log(variance + floor)


cdef double compute_categorical_information(const MixtureState* state, int column) noexcept nogil:
    cdef const Preprocessor* preprocessor = state.tiles.preprocessor
    cdef int64_t stride = state.mixture.stride, category, k
    cdef const float* counts = state.statistics + get_category_row(&state.mixture) * stride
    cdef double gain = 0, weight, count, n_levels = 0
    for k in range(state.mixture.n_components):
        weight = n_levels = 0
        for category in range(
            preprocessor.category_offsets[column], preprocessor.category_offsets[column + 1]
        ):
            count = counts[category * stride + k]
            n_levels += preprocessor.marginal_frequencies[category] > 0
            if preprocessor.marginal_frequencies[category] > 0 and count > 0:
                gain += count * log(count / preprocessor.marginal_frequencies[category])
                weight += count
        gain -= weight * log(weight) if weight > 0 else 0
    return gain - 0.5 * (n_levels - 1) * (state.mixture.n_components - 1)


cdef void compute_importances(
    const MixtureState* state, const int32_t* input_columns, double* importances
) noexcept nogil:
    """Add each feature's fraction to its input column's, from DIAGONAL statistics."""
    cdef const Preprocessor* preprocessor = state.tiles.preprocessor
    cdef int n_numeric = preprocessor.n_numeric, column, repeat
    cdef double total = 0, gain
    for repeat in range(2):  # The first pass computes the total.
        for column in range(n_numeric + preprocessor.n_categorical):
            if column < n_numeric:
                gain = compute_numeric_information(state, column)
            else:
                gain = compute_categorical_information(state, column - n_numeric)
            gain = preprocessor.weights[column] * max(1e-9, gain)
            if repeat == 0:
                total += gain
            elif total > 0:
                importances[input_columns[column]] += gain / total
