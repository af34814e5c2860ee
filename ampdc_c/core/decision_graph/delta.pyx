"""Each point's nearest denser point, and the distance to it."""

from libc.math cimport INFINITY

from ampdc_c.core.distance.radius_search cimport (
    INDICES,
    find_candidate_groups,
    make_scanners,
    reset_scanner,
    scan_groups,
    scan_tile,
)
from ampdc_c.core.distance.tiles cimport estimate_scan_work
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.runtime.kernels cimport BLOCK, GROUP, TILE, NeighborBuffer
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef struct DeltaArgs:
    Scanner* scanners
    const NeighborCache* caches
    DecisionGraph* graph
    double unit


cdef void allocate_graph(
    ExecutionContext* context, Arena* arena, int64_t n_points, DecisionGraph* graph
) noexcept nogil:
    graph.n_points = n_points
    graph.rho = <double*>arena_calloc(context, arena, n_points, sizeof(double))
    graph.delta = <double*>arena_calloc(context, arena, n_points, sizeof(double))
    graph.parent = <int32_t*>arena_calloc(context, arena, n_points, sizeof(int32_t))
    graph.order = <int32_t*>arena_calloc(context, arena, n_points, sizeof(int32_t))
    graph.rank = <int32_t*>arena_calloc(context, arena, n_points, sizeof(int32_t))


cdef void rank_points(ExecutionContext* context, DecisionGraph* graph) noexcept nogil:
    cdef int64_t i
    if context.status:
        return
    for i in range(graph.n_points):
        graph.order[i] = i
    argsort_descending(context, graph.rho, graph.order, graph.n_points)
    for i in range(graph.n_points):
        graph.rank[graph.order[i]] = i


cdef void restore_graph(
    ExecutionContext* context, Arena* arena, DecisionGraph* graph
) noexcept nogil:
    """Rank a saved graph, whose parents are in range, and check that it is a tree."""
    cdef int64_t point
    cdef int32_t parent
    graph.order = <int32_t*>arena_calloc(context, arena, graph.n_points, sizeof(int32_t))
    graph.rank = <int32_t*>arena_calloc(context, arena, graph.n_points, sizeof(int32_t))
    rank_points(context, graph)
    for point in range(0 if context.status else graph.n_points):
        parent = graph.parent[point]
        if graph.rank[point] > 0 if parent < 0 else graph.rank[parent] >= graph.rank[point]:
            set_invalid_argument(
                context, "the parent of point %lld is not a denser point", point, 0
            )


cdef inline void update_match(
    Match* match,
    const float* distances,
    const int32_t* rows,
    int64_t count,
    const int32_t* rank,
    int32_t rank_limit,
) noexcept nogil:
    """Update `match` to the nearest of `rows` ranked before `rank_limit`; ties to the denser."""
    cdef Match best = match[0]
    cdef int32_t best_rank = rank_limit if best.point < 0 else rank[best.point]
    cdef int64_t i
    for i in range(count):
        if (distances[i] <= best.distance) & (
            rank[rows[i]] < (rank_limit if distances[i] < best.distance else best_rank)
        ):
            best, best_rank = Match(distances[i], rows[i]), rank[rows[i]]
    match[0] = best


cdef inline void search_groups(
    Scanner* scanner,
    int64_t tile,
    int groups,
    int64_t query,
    const int32_t* rank,
    int32_t rank_limit,
    Match* match,
) noexcept nogil:
    cdef NeighborBuffer* neighbors = &scanner.lists[0]
    neighbors.count = 0
    scan_groups(scanner, tile, groups, query, match.distance, neighbors)
    if neighbors.count:
        scanner.kernels.finalize_distances(neighbors, scanner.points.metric.kind)
        update_match(
            match, neighbors.values, <int32_t*>neighbors.payloads, neighbors.count, rank, rank_limit
        )


cdef void improve_matches(
    Scanner* scanner,
    int64_t first,
    int count,
    int64_t first_point,
    float searched_radius,
    float radius,
    const int32_t* rank,
    const int32_t* rank_limits,
    Match* matches,
) noexcept nogil:
    """Search the groups within `radius` of up to BLOCK queries, outward from `first_point`.

    Input `rank_limits` and input-output `matches` (count,). A match within `searched_radius` is
    final.
    """
    cdef int64_t n_tiles = ceil_div(scanner.points.n_points, TILE), tile = first_point // TILE, step
    cdef float bounds[BLOCK]
    cdef int groups[BLOCK]
    cdef int pending = 0, i
    for i in range(BLOCK):
        bounds[i] = 0
        if i < count and matches[i].distance > searched_radius:
            bounds[i] = min(radius, matches[i].distance)
            pending |= 1 << i
    for step in range(n_tiles if pending else 0):
        tile += -step if step % 2 else step
        tile += n_tiles if tile < 0 else -n_tiles if tile >= n_tiles else 0
        if find_candidate_groups(scanner, tile, first, count, bounds, groups):
            for i in range(count):
                if groups[i] and pending >> i & 1:
                    search_groups(
                        scanner, tile, groups[i], first + i, rank, rank_limits[i], &matches[i]
                    )
                    bounds[i] = min(radius, matches[i].distance)


cdef float find_max_distance(Scanner* scanner, int64_t query) noexcept nogil:
    cdef NeighborBuffer* neighbors = &scanner.lists[0]
    cdef float max_distance = 0
    cdef int64_t tile, i
    for tile in range(ceil_div(scanner.points.n_points, TILE)):
        neighbors.count = 0
        scan_tile(scanner, tile, query, INFINITY, neighbors)
        scanner.kernels.finalize_distances(neighbors, scanner.points.metric.kind)
        for i in range(neighbors.count):
            if (<int32_t*>neighbors.payloads)[i] != scanner.points.indices[query]:
                max_distance = max(max_distance, neighbors.values[i])
    return max_distance


cdef void link_block(void* task_args, int64_t block, int thread) noexcept nogil:
    cdef DeltaArgs* args = <DeltaArgs*>task_args
    cdef Scanner* scanner = &args.scanners[thread]
    cdef DecisionGraph* graph = args.graph
    cdef int64_t first = block * BLOCK
    cdef const int32_t* rows = scanner.points.indices + first
    cdef int count = min(<int64_t>BLOCK, graph.n_points - first), i
    cdef int own_group = 1 << first % TILE // GROUP
    cdef const NeighborCache* cache
    cdef int32_t ranks[BLOCK]
    cdef Match cached[BLOCK]
    cdef Match matches[BLOCK]
    for i in range(BLOCK):
        ranks[i] = graph.rank[rows[min(i, count - 1)]]
    for i in range(count):
        cached[i] = matches[i] = Match(INFINITY, -1)
        if args.caches != NULL:
            cache = &args.caches[first + i]
            update_match(&cached[i], cache.distances, cache.rows, cache.count, graph.rank, ranks[i])
        if cached[i].point >= 0:
            matches[i].distance = -1  # Excludes the query from the search.
        else:  # A match in the point's own group prunes most other groups.
            search_groups(
                scanner, first // TILE, own_group, first + i, graph.rank, ranks[i], &matches[i]
            )
    improve_matches(scanner, first, count, first, -1, INFINITY, graph.rank, ranks, matches)
    for i in range(count):
        if cached[i].point >= 0:
            matches[i] = cached[i]
        elif ranks[i] == 0:
            matches[i].distance = find_max_distance(scanner, first + i)
        graph.parent[rows[i]] = matches[i].point
        graph.delta[rows[i]] = matches[i].distance * args.unit


cdef void link_parents_with_cache(
    ExecutionContext* context,
    const Points* points,
    const NeighborCache* caches,
    double unit,
    DecisionGraph* graph,
) noexcept nogil:
    """As link_parents. A point with a denser row in its entry of `caches` needs no search."""
    cdef void* checkpoint = context.scratch.last
    cdef int64_t n_blocks = ceil_div(points.n_points, BLOCK)
    cdef double work = BLOCK * estimate_scan_work(points) / 2
    cdef int n_threads = choose_thread_count(context, n_blocks, work), thread
    cdef DeltaArgs args = DeltaArgs(make_scanners(context, n_threads, 1, TILE), caches, graph, unit)
    rank_points(context, graph)
    if context.status:
        return
    for thread in range(n_threads):
        reset_scanner(&args.scanners[thread], points, points, INDICES)
    run_parallel_for(context, "delta", link_block, &args, n_blocks, work)
    arena_rewind(&context.scratch, checkpoint)


cdef void link_parents(
    ExecutionContext* context, const Points* points, double unit, DecisionGraph* graph
) noexcept nogil:
    """Compute the order, rank, parent and delta of `graph` from its rho."""
    link_parents_with_cache(context, points, NULL, unit, graph)
