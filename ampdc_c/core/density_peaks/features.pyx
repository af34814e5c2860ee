"""Convert between the caller's columns and the features that the model reads."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ampdc_c.core.density_peaks.redundancy cimport reduce_table
from ampdc_c.core.distance.metric cimport allocate_metric, fit_range_scale, multiply_scale
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN


cdef void* extend_array(
    ExecutionContext* context, const void* items, int64_t count, int64_t n_added, size_t size
) noexcept nogil:
    cdef void* extended = scratch_calloc(context, count + n_added, size)
    if extended != NULL and items != NULL:
        memcpy(extended, items, count * size)
    return extended


cdef void make_feature_table(
    ExecutionContext* context, const FeatureMap* feature_map, const Table* table, Table* out
) noexcept nogil:
    """Build the feature table in scratch memory; it borrows the unchanged columns of `table`."""
    cdef int n_added = feature_map.n_indicators, column, i
    cdef int32_t* codes
    cdef int64_t row
    out[0] = table[0]
    if not context.status:
        reduce_table(context, &context.scratch, &feature_map.redundancy, table, out)
    if context.status or not n_added:
        return
    cdef int n_categorical = out.n_categorical, n_columns = out.n_numeric + n_categorical
    out.codes = <int32_t**>extend_array(context, out.codes, n_categorical, n_added, sizeof(void*))
    out.n_levels = <int32_t*>extend_array(
        context, out.n_levels, n_categorical, n_added, sizeof(int32_t)
    )
    out.column_weights = <double*>extend_array(
        context, out.column_weights, n_columns, n_added, sizeof(double)
    )
    out.n_categorical += n_added
    for i in range(n_added):
        codes = <int32_t*>scratch_calloc(context, table.n_rows, sizeof(int32_t))
        if context.status:
            return
        column = feature_map.indicator_columns[i]
        for row in range(table.n_rows):
            if column < table.n_numeric:
                codes[row] = table.numbers[column][row] != table.numbers[column][row]
            else:
                codes[row] = table.codes[column - table.n_numeric][row] < 0
        out.codes[n_categorical + i], out.n_levels[n_categorical + i] = codes, 2
        if table.column_weights != NULL:
            out.column_weights[n_columns + i] = table.column_weights[column]


cdef int32_t* list_input_columns(
    ExecutionContext* context, const FeatureMap* feature_map, const Table* table
) noexcept nogil:
    """Return the input column of each feature, in scratch memory."""
    cdef const Redundancy* redundancy = &feature_map.redundancy
    cdef int count = table.n_numeric + table.n_categorical, i
    if redundancy.n_redundant:
        count = redundancy.n_reduced_numeric + redundancy.n_reduced_categorical
    cdef int32_t* columns = <int32_t*>scratch_calloc(
        context, count + feature_map.n_indicators, sizeof(int32_t)
    )
    for i in range(0 if context.status else count + feature_map.n_indicators):
        if i >= count:
            columns[i] = feature_map.indicator_columns[i - count]
        else:
            columns[i] = redundancy.input_columns[i] if redundancy.n_redundant else i
    return columns


cdef void build_input_metric(
    ExecutionContext* context,
    Arena* arena,
    const Redundancy* redundancy,
    const FittedMetric* feature_metric,
    const Table* sample,
    FittedMetric* metric,
) noexcept nogil:
    """Express `feature_metric` on the input columns, for the silhouette and the cluster map."""
    cdef int n_numeric = sample.n_numeric, column, feature
    cdef double mismatch
    cdef double bounds[2]
    allocate_metric(context, arena, sample, EUCLIDEAN, metric)
    metric.log_thresholds = <double*>arena_calloc(context, arena, n_numeric, sizeof(double))
    for column in range(0 if context.status else n_numeric + sample.n_categorical):
        feature = redundancy.reduced_columns[column] if redundancy.n_redundant else column
        if feature < 0:
            continue
        if feature < feature_metric.n_numeric:
            metric.scales[column] = feature_metric.scales[feature]
            metric.log_thresholds[column] = feature_metric.log_thresholds[feature]
            continue
        mismatch = feature_metric.mismatch[feature - feature_metric.n_numeric]
        if redundancy.n_redundant and redundancy.groups[column] >= 0:
            mismatch /= 2  # Two members of a one-hot group differ between any two levels.
        if column < n_numeric:
            metric.scales[column] = fit_range_scale(context.kernels, sample, column, 0, bounds)
            multiply_scale(&metric.scales[column], sqrt(mismatch))
            metric.log_thresholds[column] = sqrt(mismatch)
        else:
            metric.mismatch[column - n_numeric] = mismatch
