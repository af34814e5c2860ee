from libc.math cimport copysign, fabs, log

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.runtime.kernels cimport MetricKind, Scale, SimdKernels


# A fitted distance.
cdef struct FittedMetric:
    MetricKind kind
    int n_numeric
    int n_categorical
    Scale* scales
    double* log_thresholds  # NULL, or the scaled values beyond which growth is logarithmic.
    double* mismatch  # The cost of unequal codes, for each categorical column.
    double unit  # The factor from a kernel's distance to the user's.

cdef extern void allocate_metric(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    MetricKind kind,
    FittedMetric* metric,
) noexcept nogil
cdef extern Scale fit_range_scale(
    const SimdKernels* kernels, const Table* table, int column, double rounder, double* bounds
) noexcept nogil
cdef extern void center_scale(Scale* scale, const Table* table, int column) noexcept nogil
cdef extern void multiply_scale(Scale* scale, double factor) noexcept nogil
cdef extern double* sum_level_weights(
    ExecutionContext* context, const Table* table, int column
) noexcept nogil
cdef extern void fit_amdpc_metric(
    ExecutionContext* context, Arena* arena, const Table* table, FittedMetric* metric
) noexcept nogil
cdef extern void fit_euclidean_metric(
    ExecutionContext* context, Arena* arena, const Table* table, FittedMetric* metric
) noexcept nogil


cdef inline double apply_scale(const Scale* scale, double value) noexcept nogil:
    return (0.5 * value - scale.half_origin) * scale.scale_factor


cdef inline double scale_or_impute(const Scale* scale, double value) noexcept nogil:
    return apply_scale(scale, value) if value == value else scale.imputed_mean


cdef inline double apply_log_tail_scaling(
    const Scale* scale, double log_threshold, double value
) noexcept nogil:
    """Scale linearly up to `log_threshold`; the grid absorbs the rounding of a unit change."""
    cdef double rounder = 103079215104.0  # 1.5 * 2^36: adding it rounds to a multiple of 2^-16.
    value = apply_scale(scale, value)
    if fabs(value) > log_threshold:
        value = copysign(log_threshold * min(8.0, 1 + log(fabs(value) / log_threshold)), value)
    return value + rounder - rounder
