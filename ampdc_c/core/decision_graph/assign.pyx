"""Propagate labels along the decision graph, and match new rows to its points."""

from libc.math cimport INFINITY

from ampdc_c.core.data.deduplicate cimport ColumnOrder, compute_column_order, find_row
from ampdc_c.core.decision_graph.delta cimport Match, improve_matches
from ampdc_c.core.distance.radius_search cimport INDICES, Scanner, make_scanners, reset_scanner
from ampdc_c.core.distance.tiles cimport allocate_points, estimate_scan_work, load_tile
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport BLOCK, TILE
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for


cdef struct MatchArgs:
    const FittedMetric* metric
    const Table* distinct
    const Points* points
    const DecisionGraph* graph
    const Table* queries
    ColumnOrder order
    float initial_radius  # Most rows have a point within it, so it is searched first.
    Scanner* scanners
    Points* tiles  # One tile of queries for each thread.
    int32_t* matches


cdef void propagate_labels(
    const DecisionGraph* graph, const int32_t* centers, int64_t n_centers, int32_t* labels
) noexcept nogil:
    """Give each point its parent's label. The densest point must be among the centers."""
    cdef int64_t i
    cdef int32_t point
    for i in range(graph.n_points):
        labels[i] = -1
    for i in range(n_centers):
        labels[centers[i]] = i
    for i in range(graph.n_points):
        point = graph.order[i]
        if labels[point] < 0:
            labels[point] = labels[graph.parent[point]]


cdef double estimate_search_radius(const DecisionGraph* graph) noexcept nogil:
    """Return the second largest of 8 deltas from the sparser half of the points."""
    cdef double max_delta = 0, second = 0, delta
    cdef int i
    for i in range(8):
        delta = graph.delta[graph.order[graph.n_points * (8 + i) // 16]]
        max_delta, second = max(max_delta, delta), max(second, min(max_delta, delta))
    return second


cdef void match_tile(void* args, int64_t tile, int thread) noexcept nogil:
    cdef MatchArgs* match_args = <MatchArgs*>args
    cdef Scanner* scanner = &match_args.scanners[thread]
    cdef int64_t n_rows = min(<int64_t>TILE, match_args.queries.n_rows - tile * TILE), row, point
    cdef int64_t first = 0
    cdef int32_t rank_limits[BLOCK]
    cdef const int32_t* rank = match_args.graph.rank
    cdef Match matches[BLOCK]
    cdef bint found
    cdef int count, i
    for i in range(BLOCK):
        rank_limits[i] = match_args.graph.n_points
    load_tile(match_args.metric, match_args.queries, tile * TILE, &match_args.tiles[thread], 0)
    reset_scanner(scanner, match_args.points, &match_args.tiles[thread], INDICES)
    while first < n_rows:
        count = min(<int64_t>BLOCK, n_rows - first)
        for i in range(count):
            row = tile * TILE + first + i
            point = find_row(match_args.distinct, match_args.order, match_args.queries, row, &found)
            matches[i] = Match(-1, point) if found else Match(INFINITY, -1)
        improve_matches(
            scanner, first, count, 0, -1, match_args.initial_radius, rank, rank_limits, matches
        )
        improve_matches(
            scanner,
            first,
            count,
            0,
            match_args.initial_radius,
            INFINITY,
            rank,
            rank_limits,
            matches,
        )
        for i in range(count):
            match_args.matches[tile * TILE + first + i] = max(0, matches[i].point)
        first += BLOCK


cdef void match_rows(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* distinct,
    const Points* points,
    const DecisionGraph* graph,
    const Table* queries,
    int32_t* matches,
) noexcept nogil:
    """Output `matches` (queries.n_rows,): the identical point, or else the nearest."""
    if context.status:
        return
    cdef void* checkpoint = context.scratch.last
    cdef int64_t n_tiles = ceil_div(queries.n_rows, TILE)
    cdef double work = TILE * estimate_scan_work(points) / 4
    cdef int n_threads = choose_thread_count(context, n_tiles, work), thread
    cdef MatchArgs match_args = MatchArgs(
        metric,
        distinct,
        points,
        graph,
        queries,
        compute_column_order(context, distinct),
        estimate_search_radius(graph) / metric.unit,
        make_scanners(context, n_threads, 1, TILE),
        <Points*>scratch_calloc(context, n_threads, sizeof(Points)),
        matches,
    )
    for thread in range(0 if context.status else n_threads):
        allocate_points(context, &context.scratch, metric, TILE, &match_args.tiles[thread])
    run_parallel_for(context, "assigning", match_tile, &match_args, n_tiles, work)
    arena_rewind(&context.scratch, checkpoint)
