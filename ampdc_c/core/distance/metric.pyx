"""Fit a distance to a table: the scale of each number and the cost of each mismatch."""

from libc.math cimport log, sqrt
from libc.stdint cimport int64_t

from ampdc_c.core.data.table cimport get_row_weight, sum_row_weights
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN, SATURATING
from ampdc_c.core.runtime.parallel cimport ceil_div
from ampdc_c.core.runtime.radix_sort cimport SortEntry, make_sort_key, sort_entries


cdef enum:
    MEDIAN_SAMPLE_SIZE = 31


cdef void allocate_metric(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    MetricKind kind,
    FittedMetric* metric,
) noexcept nogil:
    metric.kind = kind
    metric.n_numeric = table.n_numeric
    metric.n_categorical = table.n_categorical
    metric.scales = <Scale*>arena_calloc(context, arena, table.n_numeric, sizeof(Scale))
    metric.mismatch = <double*>arena_calloc(context, arena, table.n_categorical, sizeof(double))
    metric.log_thresholds = NULL
    metric.unit = 1


cdef Scale fit_range_scale(
    const SimdKernels* kernels, const Table* table, int column, double rounder, double* bounds
) noexcept nogil:
    """Return the scale that maps `column` to [0, 1]; scale_factor is 0 for a constant.

    `rounder` is 0 for a table in content order, and otherwise that of the total row weight.
    Output `bounds` (2,): the minimum and the maximum.
    """
    cdef const double* values = table.numbers[column]
    cdef Scale scale = Scale(0, 0, 0, 0)
    cdef double moments[3]
    kernels.find_column_bounds(values, table.row_weights, table.n_rows, bounds)
    bounds[0] += 0.0  # Maps -0 to 0.
    bounds[1] += 0.0
    cdef double half_range = 0.5 * bounds[1] - 0.5 * bounds[0]
    if half_range > 1e-307:
        scale.half_origin, scale.scale_factor = 0.5 * bounds[0], 1 / half_range
        kernels.sum_column_moments(
            values, table.row_weights, table.n_rows, &scale, rounder, moments
        )
        scale.imputed_mean = moments[1] / moments[0]
        scale.imputed_variance = max(0.0, moments[2] / moments[0] - scale.imputed_mean**2)
    return scale


cdef void center_scale(Scale* scale, const Table* table, int column) noexcept nogil:
    """Move the origin to a sample median, so that an outlier costs the others no precision."""
    cdef const double* values = table.numbers[column]
    cdef SortEntry entries[2 * MEDIAN_SAMPLE_SIZE]
    cdef int64_t step = ceil_div(table.n_rows, MEDIAN_SAMPLE_SIZE), count = 0, row, i
    for i in range(ceil_div(table.n_rows, step)):
        row = i * step
        if values[row] == values[row]:
            entries[count] = SortEntry(make_sort_key(values[row]), row)
            count += 1
    if count and scale.scale_factor > 0:
        sort_entries(entries, entries + count, count)
        row = entries[count // 2].item
        scale.imputed_mean -= apply_scale(scale, values[row])
        scale.half_origin = 0.5 * values[row]


cdef Scale fit_centered_scale(
    const ExecutionContext* context, const Table* table, int column
) noexcept nogil:
    cdef double bounds[2]
    cdef Scale scale = fit_range_scale(context.kernels, table, column, 0, bounds)
    center_scale(&scale, table, column)
    return scale


cdef void multiply_scale(Scale* scale, double factor) noexcept nogil:
    scale.scale_factor *= factor
    scale.imputed_mean *= factor
    scale.imputed_variance *= factor * factor


cdef double* sum_level_weights(
    ExecutionContext* context, const Table* table, int column
) noexcept nogil:
    """Return the total row weight of each code from -1 to n_levels, at index code + 1."""
    cdef double* weights = <double*>scratch_calloc(
        context, table.n_levels[column] + 2, sizeof(double)
    )
    cdef int64_t row
    if not context.status:
        for row in range(table.n_rows):
            weights[table.codes[column][row] + 1] += get_row_weight(table, row)
    return weights


cdef void fit_amdpc_metric(
    ExecutionContext* context, Arena* arena, const Table* table, FittedMetric* metric
) noexcept nogil:
    """Numbers scaled by their range; mismatches weighted by entropy over the number of levels."""
    cdef double total = sum_row_weights(table), total_entropy = 0, entropy, weight
    cdef double* weights
    cdef int column, level, n_present
    allocate_metric(context, arena, table, SATURATING, metric)
    for column in range(table.n_categorical):
        weights = sum_level_weights(context, table, column)
        if context.status:
            return
        entropy = 0
        n_present = 0
        for level in range(table.n_levels[column] + 1):
            if weights[level] > 0:
                entropy -= weights[level] / total * log(weights[level] / total)
                n_present += 1
        weight = table.column_weights[table.n_numeric + column]
        metric.mismatch[column] = weight * entropy / n_present
        if weight > 0:
            total_entropy += entropy / n_present
    if context.status:
        return
    if total_entropy > 0:
        for column in range(table.n_categorical):
            metric.mismatch[column] /= total_entropy
    for column in range(table.n_numeric):
        metric.scales[column] = fit_centered_scale(context, table, column)
        multiply_scale(&metric.scales[column], sqrt(table.column_weights[column]))


cdef void fit_euclidean_metric(
    ExecutionContext* context, Arena* arena, const Table* table, FittedMetric* metric
) noexcept nogil:
    """Euclidean distance in the table's own units; a mismatch adds 1 to its square.

    All columns are divided by the widest range, so that single precision cannot overflow.
    """
    cdef double half_unit = 0
    cdef Scale* scale
    cdef int column
    allocate_metric(context, arena, table, EUCLIDEAN, metric)
    if context.status:
        return
    for column in range(table.n_numeric):
        scale = &metric.scales[column]
        scale[0] = fit_centered_scale(context, table, column)
        if scale.scale_factor > 0:
            half_unit = max(half_unit, sqrt(table.column_weights[column]) / scale.scale_factor)
    for column in range(table.n_categorical):
        half_unit = max(half_unit, sqrt(table.column_weights[table.n_numeric + column]) / 2)
    if half_unit > 0:
        metric.unit = min(half_unit, 5e299) * 2
    for column in range(table.n_numeric):
        scale = &metric.scales[column]
        if scale.scale_factor > 0:
            multiply_scale(
                scale, sqrt(table.column_weights[column]) * (2 / metric.unit) / scale.scale_factor
            )
    for column in range(table.n_categorical):
        metric.mismatch[column] = (
            table.column_weights[table.n_numeric + column] / metric.unit / metric.unit
        )
