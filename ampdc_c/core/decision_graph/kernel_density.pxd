from libc.stdint cimport int32_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern float compute_distance_quantile(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double quantile,
) noexcept nogil
cdef extern void compute_kernel_density(
    ExecutionContext* context, const Points* points, float cutoff, bint is_gaussian, double* rho
) noexcept nogil
cdef extern void find_halo(
    ExecutionContext* context,
    const Points* points,
    float cutoff,
    const double* rho,
    const int32_t* labels,
    uint8_t* halo,
) noexcept nogil
