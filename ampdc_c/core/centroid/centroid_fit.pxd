from libc.stdint cimport int32_t, int64_t, uint64_t

from ampdc_c.core.centroid.centroids cimport Centroids
from ampdc_c.core.centroid.training_data cimport TrainingData
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum InitMethod:
    KMEANS_PLUS_PLUS
    FORGY
    RANDOM_PARTITION

cdef struct CentroidOptions:
    int64_t n_clusters
    InitMethod init_method
    const Table* initial_centers  # Unless NULL, the only start, instead of `init_method`.
    int64_t n_restarts
    int64_t max_iterations
    double tolerance  # The fraction of the weight that may still move; negative for the default.
    uint64_t seed

# The best restart. The caller allocates the arrays.
cdef struct CentroidResult:
    double cost
    int64_t n_iterations
    int32_t* labels  # (rows,), or NULL if not needed.
    int64_t* exemplar_rows  # (n_clusters,): the row nearest to each center.

cdef extern void fit_centroids(
    ExecutionContext* context,
    Arena* arena,
    const TrainingData* training,
    CentroidOptions options,
    Centroids* model,
    CentroidResult* result,
) noexcept nogil
