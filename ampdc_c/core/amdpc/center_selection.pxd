from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum CenterRule:
    INFLECTIONS  # The paper's automatic rule.
    LARGEST_GAMMA  # The `count` points with the largest rho * delta.
    THRESHOLDS  # The points above `min_rho` and `min_delta`.
    GIVEN  # The `count` points in `points`.

cdef struct CenterSelection:
    CenterRule rule
    int64_t count
    const int32_t* points
    double min_rho
    double min_delta

cdef struct GraphClustering:
    int64_t n_clusters
    int32_t* centers  # (n_clusters,), by descending gamma.
    int32_t* labels  # (n_points,)
    uint8_t* outliers  # (n_points,)

cdef extern GraphClustering cluster_graph(
    ExecutionContext* context, Arena* arena, const DecisionGraph* graph, CenterSelection selection
) noexcept nogil
