"""The radius search of every stage: the distances to all points within a bound of a query."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from ampdc_c.core.distance.tiles cimport BOXES, estimate_scan_work, get_row_block
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport GROUP, STEP, RowBlock, Tile
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for


cdef struct RadiusQueryArgs:
    Scanner* scanners
    const float* bounds
    float bound
    NeighborVisitor visit
    void* args


cdef Scanner* make_scanners(
    ExecutionContext* context, int n_threads, int n_lists, int64_t capacity
) noexcept nogil:
    # An odd number of cache lines keeps the lists from all falling into one cache set.
    cdef int64_t stride = (ceil_div(capacity + STEP, 16) | 1) * 16
    cdef Scanner* scanners = <Scanner*>scratch_calloc(context, n_threads, sizeof(Scanner))
    cdef float* storage = <float*>scratch_calloc(
        context, stride * (3 * n_lists + 4) * n_threads, sizeof(float)
    )
    cdef int thread, i
    if context.status:
        return NULL
    for thread in range(n_threads):
        scanners[thread].kernels = context.kernels
        for i in range(n_lists):
            scanners[thread].lists[i] = NeighborBuffer(
                storage, storage + stride, storage + 2 * stride, 0
            )
            storage += 3 * stride
        for i in range(2):
            scanners[thread].partition_buffers[i] = NeighborBuffer(
                storage, NULL, storage + stride, 0
            )
            storage += 2 * stride
    return scanners


cdef void reset_scanner(
    Scanner* scanner, const Points* points, const Points* queries, Payload payload
) noexcept nogil:
    """Start a search. Call it again whenever the queries' contents change."""
    scanner.points = points
    scanner.queries = queries
    scanner.payload = payload
    scanner.tile = -1


cdef inline int count_groups(const Points* points, int64_t tile) noexcept nogil:
    return ceil_div(min(<int64_t>TILE, points.n_points - tile * TILE), GROUP)


cdef inline Tile get_tile(Scanner* scanner, int64_t tile) noexcept nogil:
    cdef const Points* points = scanner.points
    cdef Tile rows = Tile(get_row_block(points, tile * TILE), &scanner.mismatches[0], NULL)
    if scanner.payload == INDICES:
        rows.payloads = points.indices + tile * TILE
    else:
        rows.payloads = points.weights + tile * TILE
    return rows


cdef bint find_candidate_groups(
    const Scanner* scanner, int64_t tile, int64_t first, int count, const float* bounds, int* groups
) noexcept nogil:
    """Mark the groups of a tile that may be within each query's bound; False if none is.

    The queries are up to BLOCK consecutive points. Input `bounds` and output `groups` (BLOCK,).
    """
    cdef const Points* points = scanner.points
    cdef const float* numbers = points.number_bounds + 2 * BOXES * tile * points.metric.n_numeric
    cdef const int32_t* codes = points.code_bounds + 2 * BOXES * tile * points.metric.n_categorical
    cdef RowBlock queries = get_row_block(scanner.queries, first)
    cdef int n_groups = count_groups(points, tile), any_groups = 0, i
    scanner.kernels.prune_boxes(numbers, codes, 1, &queries, bounds, count, groups)
    for i in range(count):
        any_groups |= groups[i]
    if any_groups:
        numbers += 2 * points.metric.n_numeric
        codes += 2 * points.metric.n_categorical
        scanner.kernels.prune_boxes(numbers, codes, n_groups, &queries, bounds, count, groups)
    return any_groups


cdef void scan_groups(
    Scanner* scanner,
    int64_t tile,
    int groups,
    int64_t query,
    float bound,
    NeighborBuffer* neighbors,
) noexcept nogil:
    """Append the points of `groups` within `bound`, and a few beyond, for finalize_distances."""
    cdef const Points* points = scanner.points
    cdef int64_t first = tile * TILE
    cdef RowBlock query_row = get_row_block(scanner.queries, query)
    cdef Tile rows = get_tile(scanner, tile)
    if scanner.tile != tile or scanner.pattern != scanner.queries.patterns[query]:
        scanner.tile = tile
        scanner.pattern = scanner.queries.patterns[query]
        scanner.cached_groups = 0 if points.metric.n_categorical else -1
    if scanner.payload == OTHER_WEIGHTS and query // TILE == tile:
        memcpy(scanner.weights, points.weights + first, sizeof(scanner.weights))
        scanner.weights[query - first] = max(<float>0, points.weights[query] - <float>1)
        rows.payloads = scanner.weights
    scanner.kernels.screen_rows(&rows, groups, ~scanner.cached_groups, &query_row, bound, neighbors)
    scanner.cached_groups |= groups


cdef void scan_tile(
    Scanner* scanner, int64_t tile, int64_t query, float bound, NeighborBuffer* neighbors
) noexcept nogil:
    """As scan_groups, for a whole tile."""
    cdef int n_groups = count_groups(scanner.points, tile)
    scan_groups(scanner, tile, (1 << n_groups) - 1, query, bound, neighbors)


cdef void query_radius(
    Scanner* scanner, int64_t first, int count, const float* bounds, NeighborBuffer* lists
) noexcept nogil:
    """Search for up to BLOCK consecutive queries. Input `bounds` and output `lists` (count,)."""
    cdef const Points* points = scanner.points
    cdef RowBlock queries = get_row_block(scanner.queries, first)
    cdef const int32_t* patterns = scanner.queries.patterns + first
    cdef float padded_bounds[BLOCK]
    cdef float min_bound = INFINITY
    cdef int groups[BLOCK]
    cdef int64_t tile
    cdef Tile rows
    cdef int i
    for i in range(BLOCK):
        padded_bounds[i] = bounds[min(i, count - 1)]
    for i in range(count):
        lists[i].count = 0
        min_bound = min(min_bound, bounds[i])
    for tile in range(ceil_div(points.n_points, TILE)):
        if min_bound == INFINITY:
            for i in range(count):
                groups[i] = (1 << count_groups(points, tile)) - 1
        elif not find_candidate_groups(scanner, tile, first, count, padded_bounds, groups):
            continue
        if count > 1 and not (scanner.payload == OTHER_WEIGHTS and first // TILE == tile):
            rows = get_tile(scanner, tile)
            scanner.kernels.screen_rows_for_block(
                &rows, groups, &queries, patterns, padded_bounds, count, lists
            )
            continue
        for i in range(count):
            if groups[i]:
                scan_groups(scanner, tile, groups[i], first + i, bounds[i], &lists[i])
    for i in range(count):
        scanner.kernels.finalize_distances(&lists[i], scanner.points.metric.kind)


cdef void visit_block(void* args, int64_t block, int thread) noexcept nogil:
    cdef RadiusQueryArgs* query_args = <RadiusQueryArgs*>args
    cdef Scanner* scanner = &query_args.scanners[thread]
    cdef int64_t first = block * BLOCK
    cdef int count = min(<int64_t>BLOCK, scanner.queries.n_points - first), i
    cdef float bounds[BLOCK]
    for i in range(BLOCK):
        bounds[i] = (
            query_args.bounds[first + i] if query_args.bounds and i < count else query_args.bound
        )
    query_radius(scanner, first, count, bounds, scanner.lists)
    for i in range(count):
        query_args.visit(query_args.args, scanner, first + i, &scanner.lists[i], thread)


cdef int count_visitor_threads(
    const ExecutionContext* context, const Points* points
) noexcept nogil:
    """Return the thread count of visit_neighbors when the points are their own queries."""
    return choose_thread_count(
        context, ceil_div(points.n_points, BLOCK), BLOCK * estimate_scan_work(points)
    )


cdef void visit_neighbors(
    ExecutionContext* context,
    const char* stage,
    const Points* points,
    const Points* queries,
    Payload payload,
    const float* bounds,
    float bound,
    NeighborVisitor visit,
    void* args,
) noexcept nogil:
    """Visit each query with the points within its own bound or, if `bounds` is NULL, `bound`."""
    if context.status:
        return
    cdef void* checkpoint = context.scratch.last
    cdef int64_t n_blocks = ceil_div(queries.n_points, BLOCK)
    cdef double work = BLOCK * estimate_scan_work(points)
    cdef int n_threads = choose_thread_count(context, n_blocks, work), thread
    cdef Scanner* scanners = make_scanners(context, n_threads, BLOCK, points.n_points)
    cdef RadiusQueryArgs query_args = RadiusQueryArgs(scanners, bounds, bound, visit, args)
    if context.status:
        return
    for thread in range(n_threads):
        reset_scanner(&scanners[thread], points, queries, payload)
    run_parallel_for(context, stage, visit_block, &query_args, n_blocks, work)
    arena_rewind(&context.scratch, checkpoint)
