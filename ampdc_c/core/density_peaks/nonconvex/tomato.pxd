from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.distance.knn_graph cimport KnnGraph
from ampdc_c.core.runtime.context cimport ExecutionContext


# The modes of a density on a nearest-neighbor graph, in scratch memory.
cdef struct Modes:
    int64_t n_points
    int64_t n_modes
    int n_neighbors
    int32_t* peaks  # (n_modes,): in descending order of prominence.
    double* prominences  # (n_points,): for a peak, sqrt(mass above its saddle) times its depth.
    double* depths  # (n_points,): for a peak, its points' mean log density above its saddle.
    int32_t* parents  # (n_points,): where the label comes from; -1 for a peak that meets no other.

cdef extern Modes find_modes(
    ExecutionContext* context, KnnGraph knn_graph, int64_t n_points, int n_neighbors, int n_columns
) noexcept nogil
cdef extern void label_modes(const Modes* modes, int n_clusters, int32_t* labels) noexcept nogil
