from libc.stdint cimport int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern void compute_pairwise_distances(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* queries,
    const Table* targets,
    float* distances,
) noexcept nogil
cdef extern void compute_silhouettes(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const int64_t* cluster_ends,
    int64_t n_clusters,
    double* widths,
) noexcept nogil
