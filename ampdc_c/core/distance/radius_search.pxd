from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.runtime.kernels cimport BLOCK, TILE, NeighborBuffer, SimdKernels


# What a search returns with each distance.
cdef enum Payload:
    INDICES
    WEIGHTS
    OTHER_WEIGHTS  # For queries that are the points themselves: a row is not its own neighbor.

# One thread's state in a search.
cdef struct Scanner:
    const SimdKernels* kernels
    const Points* points
    const Points* queries
    Payload payload
    int64_t tile  # The tile and pattern that `mismatches` belongs to.
    int32_t pattern
    int cached_groups
    float mismatches[TILE]
    float weights[TILE]
    NeighborBuffer lists[BLOCK]
    NeighborBuffer partition_buffers[2]

# Receives the points near one query, and may overwrite them. `query` indexes `scanner.queries`, and
# its row is `scanner.queries.indices[query]`.
ctypedef void (*NeighborVisitor)(
    void* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil

cdef extern Scanner* make_scanners(
    ExecutionContext* context, int n_threads, int n_lists, int64_t capacity
) noexcept nogil
cdef extern void reset_scanner(
    Scanner* scanner, const Points* points, const Points* queries, Payload payload
) noexcept nogil
cdef extern bint find_candidate_groups(
    const Scanner* scanner, int64_t tile, int64_t first, int count, const float* bounds, int* groups
) noexcept nogil
cdef extern void scan_groups(
    Scanner* scanner,
    int64_t tile,
    int groups,
    int64_t query,
    float bound,
    NeighborBuffer* neighbors,
) noexcept nogil
cdef extern void scan_tile(
    Scanner* scanner, int64_t tile, int64_t query, float bound, NeighborBuffer* neighbors
) noexcept nogil
cdef extern void query_radius(
    Scanner* scanner, int64_t first, int count, const float* bounds, NeighborBuffer* lists
) noexcept nogil
cdef extern int count_visitor_threads(
    const ExecutionContext* context, const Points* points
) noexcept nogil
cdef extern void visit_neighbors(
    ExecutionContext* context,
    const char* stage,
    const Points* points,
    const Points* queries,
    Payload payload,
    const float* bounds,
    float bound,
    NeighborVisitor visit,
    void* args,
) noexcept nogil
