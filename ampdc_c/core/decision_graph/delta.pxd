from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.distance.radius_search cimport Scanner
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# The decision graph, with one entry for each point.
cdef struct DecisionGraph:
    int64_t n_points
    double* rho
    double* delta
    int32_t* parent
    int32_t* order  # The points by descending rho; ties in content order.
    int32_t* rank  # Each point's index in that order.

cdef enum:
    MAX_CACHED_NEIGHBORS = 31

# Every row within some radius of one point.
cdef struct NeighborCache:
    int count
    float distances[MAX_CACHED_NEIGHBORS]
    int32_t rows[MAX_CACHED_NEIGHBORS]

cdef struct Match:
    float distance
    int32_t point

cdef extern void allocate_graph(
    ExecutionContext* context, Arena* arena, int64_t n_points, DecisionGraph* graph
) noexcept nogil
cdef extern void rank_points(ExecutionContext* context, DecisionGraph* graph) noexcept nogil
cdef extern void restore_graph(
    ExecutionContext* context, Arena* arena, DecisionGraph* graph
) noexcept nogil
cdef extern void improve_matches(
    Scanner* scanner,
    int64_t first,
    int count,
    int64_t first_point,
    float searched_radius,
    float radius,
    const int32_t* rank,
    const int32_t* rank_limits,
    Match* matches,
) noexcept nogil
cdef extern void link_parents_with_cache(
    ExecutionContext* context,
    const Points* points,
    const NeighborCache* caches,
    double unit,
    DecisionGraph* graph,
) noexcept nogil
cdef extern void link_parents(
    ExecutionContext* context, const Points* points, double unit, DecisionGraph* graph
) noexcept nogil
