"""Convert row weights to counts of independent observations, so that copies make no cluster."""


from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport sum_row_weights
from ampdc_c.core.density_peaks.parameters cimport MIN_EFFECTIVE_SIZE, ROWS_PER_PARAMETER
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef double compute_lower_quantile(
    ExecutionContext* context, const double* values, int64_t count, int n_parts
) noexcept nogil:
    """Return the 1 / `n_parts` quantile of `values`, or 1 if that is larger."""
    cdef int32_t* order = <int32_t*>scratch_calloc(context, count, sizeof(int32_t))
    cdef int64_t i
    for i in range(0 if context.status else count):
        order[i] = i
    argsort_descending(context, values, order, count)
    return 1 if context.status else max(1.0, values[order[count * (n_parts - 1) // n_parts]])


cdef double* compute_effective_weights(
    ExecutionContext* context,
    Arena* arena,
    const Table* sample,
    const ColumnDiscretization* discretization,
    double max_size,
    bint discount_duplicates,
) noexcept nogil:
    """Return each row's effective weight; their sum is at most `max_size`.

    The duplication factor is the median ratio of a row's weight to its expected count under
    independent columns.
    """
    cdef int64_t n_rows = sample.n_rows, row, column
    cdef double* weights = <double*>arena_calloc(context, arena, n_rows, sizeof(double))
    cdef double* expected_counts = <double*>scratch_calloc(context, n_rows, sizeof(double))
    cdef double total = 0, squares = 0, unit = 1, min_size = MIN_EFFECTIVE_SIZE
    cdef const float* frequencies
    cdef bint has_continuous = False
    if context.status:
        return NULL
    cdef double sample_weight = sum_row_weights(sample)
    for row in range(n_rows):
        expected_counts[row] = sample_weight
    for column in range(sample.n_numeric + sample.n_categorical):
        if sample.column_weights[column] > 0:
            has_continuous |= column < sample.n_numeric and discretization.is_continuous[column] > 0
            frequencies = discretization.value_frequencies + column * n_rows
            for row in range(n_rows):
                expected_counts[row] = max(1e-9, expected_counts[row] * frequencies[row])
    for row in range(n_rows):
        total += expected_counts[row]
    # If most probable rows are absent and yet no row is rare, the weights have a unit above 1.
    if total < 0.5 * sample_weight:
        unit = compute_lower_quantile(context, sample.row_weights, n_rows, 10)
    # A few distinct rows that repeat are more likely exact clusters than copies.
    if unit > 1 and n_rows >= 2 * ROWS_PER_PARAMETER:
        min_size = min(min_size, <double>n_rows)
    for row in range(n_rows):
        expected_counts[row] /= unit
        weights[row] = sample.row_weights[row] / (1 + expected_counts[row])
    cdef double factor = compute_lower_quantile(context, weights, n_rows, 2)
    total = 0
    for row in range(n_rows):
        weights[row] = sample.row_weights[row]
        # Duplicate rows are expected in categorical data, but not with a continuous column.
        if has_continuous and discount_duplicates:
            weights[row] = min(weights[row], 2 * factor * (1 + expected_counts[row]))
        total += weights[row]
        squares += weights[row] ** 2
    # Uneven duplication raises the factor, up to Kish's design effect.
    factor = max(factor, min(factor * factor, squares / total)) if discount_duplicates else 1
    factor = max(1.0, total / max_size, min(factor, total / min_size))
    for row in range(n_rows):
        weights[row] /= factor
    return weights
