"""Density from the K nearest rows, with no table of neighbors.

A sample bounds each row's K-th distance, one pass gathers what lies within that bound, and a
selection finds the K nearest there. A row whose bound is too small is searched again.
"""

from libc.math cimport INFINITY, exp, sqrt
from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport get_row_weight, sum_row_weights, take_rows
from ampdc_c.core.decision_graph.delta cimport (
    MAX_CACHED_NEIGHBORS,
    NeighborCache,
    link_parents_with_cache,
)
from ampdc_c.core.distance.radius_search cimport (
    INDICES,
    OTHER_WEIGHTS,
    WEIGHTS,
    Payload,
    count_visitor_threads,
    make_scanners,
    query_radius,
    visit_neighbors,
)
from ampdc_c.core.distance.tiles cimport make_points
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport PartitionSums


cdef enum:
    PROBES = 512
    PIVOT_SAMPLES = 16
    MIN_SAMPLED_LIST = 192

cdef struct RadiusEstimateArgs:
    double rank
    float* radii

cdef struct KnnDensityArgs:
    double n_neighbors
    const float* radii
    double* rho
    # Set only if the neighbors are cached, for which the payloads are indices.
    NeighborCache* caches  # (points,)
    const Table* table
    Scanner* workspaces  # (threads,)


cdef inline float find_median_of_three(const float* values, int64_t count) noexcept nogil:
    cdef float a = values[count // 6], b = values[count // 2], c = values[count * 5 // 6]
    return max(min(a, b), min(max(a, b), c))


cdef float select_sampled_pivot(
    const NeighborBuffer* neighbors, double weight, double total, bint* keep_below
) noexcept nogil:
    """Return a pivot whose smaller side probably holds the target; `keep_below` is that side.

    The list's `total` weight is estimated if it is 0.
    """
    cdef float values[PIVOT_SAMPLES]
    cdef int32_t ranks[PIVOT_SAMPLES]
    cdef float sampled_weight = 0, pivot = 0
    cdef int64_t step = neighbors.count // PIVOT_SAMPLES, i, other
    for i in range(PIVOT_SAMPLES):
        values[i], ranks[i] = neighbors.values[i * step + step // 2], 0
        sampled_weight += (<float*>neighbors.payloads)[i * step + step // 2]
    for other in range(PIVOT_SAMPLES):
        for i in range(PIVOT_SAMPLES):
            ranks[i] += values[other] < values[i]
    cdef double fraction = weight / max(
        weight, total or sampled_weight * neighbors.count / <double>PIVOT_SAMPLES
    )
    keep_below[0] = fraction < 0.5
    cdef int rank = <int>(fraction * <double>PIVOT_SAMPLES + (2.5 if keep_below[0] else -2.5))
    for i in range(PIVOT_SAMPLES):
        pivot = max(pivot, values[i] * (ranks[i] <= rank))
    return pivot


cdef NearestNeighborSums select_nearest_by_weight(
    Scanner* scanner, NeighborBuffer* neighbors, double weight
) noexcept nogil:
    """Quickselect over distances with weights. The list is consumed.

    Copying dominates the time, so a long list is copied only on the side that is probably needed.
    """
    cdef NeighborBuffer remaining = neighbors[0], below = scanner.partition_buffers[0]
    cdef NeighborBuffer above = scanner.partition_buffers[1]
    cdef NearestNeighborSums nearest = NearestNeighborSums(0, 0, False)
    cdef double tolerance = 1e-7 * weight, total = 0
    cdef bint has_below, has_above
    cdef float pivot
    cdef PartitionSums sums
    while remaining.count > 0:
        if remaining.count < MIN_SAMPLED_LIST:
            pivot = find_median_of_three(remaining.values, remaining.count)
            has_below = has_above = True
        else:
            pivot = select_sampled_pivot(&remaining, weight, total, &has_below)
            has_above = not has_below
        scanner.kernels.partition_neighbors(
            &remaining, pivot, &below if has_below else NULL, &above if has_above else NULL, &sums
        )
        if sums.weight_below >= weight:
            if not has_below:
                scanner.kernels.partition_neighbors(&remaining, pivot, &below, NULL, &sums)
            remaining, below, total = below, remaining, sums.weight_below
            continue
        weight -= sums.weight_below
        nearest.squares += sums.squares_below + min(weight, sums.weight_equal) * pivot * pivot
        nearest.radius = pivot
        weight -= sums.weight_equal
        if weight <= tolerance:
            nearest.is_complete = True
            break
        if not has_above:
            scanner.kernels.partition_neighbors(&remaining, pivot, NULL, &above, &sums)
        remaining, above, total = above, remaining, max(
            0.0, total - sums.weight_below - sums.weight_equal
        )
    return nearest


cdef void estimate_query_radius(
    void* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    cdef RadiusEstimateArgs* radius_args = <RadiusEstimateArgs*>args
    radius_args.radii[query] = select_nearest_by_weight(scanner, neighbors, radius_args.rank).radius


cdef float* estimate_knn_radii(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double weight,
) noexcept nogil:
    """Return for each point a radius that probably holds `weight`; infinite for a small table."""
    cdef float* radii = <float*>scratch_calloc(context, points.n_points, sizeof(float))
    cdef void* checkpoint = context.scratch.last
    cdef double total = sum_row_weights(table), fraction = (weight + 1) / total
    cdef double cumulative_weight = 0
    cdef double rank = (
        PROBES * fraction + 1.3 * sqrt(PROBES * fraction * max(0.0, 1 - fraction)) + 2
    )
    cdef RadiusEstimateArgs radius_args = RadiusEstimateArgs(rank, radii)
    cdef int64_t rows[PROBES]
    cdef int64_t row, count = 0
    cdef Table sample
    cdef Points probes
    if context.status:
        return NULL
    if points.n_points <= 2 * PROBES or rank > 0.6 * PROBES:
        for row in range(points.n_points):
            radii[row] = INFINITY
        return radii
    # Even steps through the points stratify the sample.
    for row in range(table.n_rows):
        cumulative_weight += get_row_weight(table, points.indices[row])
        while count < PROBES and (count + 0.5) * total <= cumulative_weight * PROBES:
            rows[count] = points.indices[row]
            count += 1
    take_rows(context, &context.scratch, table, rows, count, &sample)
    sample.row_weights = NULL
    make_points(context, &context.scratch, metric, &sample, &probes)
    visit_neighbors(
        context,
        "bounds",
        &probes,
        points,
        WEIGHTS,
        NULL,
        INFINITY,
        estimate_query_radius,
        &radius_args,
    )
    arena_rewind(&context.scratch, checkpoint)
    return radii


cdef NearestNeighborSums select_and_cache(
    KnnDensityArgs* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    """Select the nearest `neighbors` and, if there are caches, store the selected ones."""
    if args.caches == NULL:
        return select_nearest_by_weight(scanner, neighbors, args.n_neighbors)
    cdef NeighborBuffer* weighted = &args.workspaces[thread].lists[0]
    cdef NeighborCache* cache = &args.caches[query]
    cdef const int32_t* rows = <int32_t*>neighbors.payloads
    cdef int32_t own_row = scanner.queries.indices[query]
    cdef float weight
    cdef int64_t count = 0, i
    weighted.count = neighbors.count
    for i in range(neighbors.count):
        weight = get_row_weight(args.table, rows[i])
        weighted.values[i] = neighbors.values[i]
        (<float*>weighted.payloads)[i] = max(<float>0, weight - <float>(rows[i] == own_row))
    cdef NearestNeighborSums nearest = select_nearest_by_weight(scanner, weighted, args.n_neighbors)
    for i in range(neighbors.count):
        cache.distances[count], cache.rows[count] = neighbors.values[i], rows[i]
        count += neighbors.values[i] <= nearest.radius
        if count == MAX_CACHED_NEIGHBORS:  # A cache must have all the rows within its radius.
            count = 0
            break
    cache.count = count
    return nearest


cdef void compute_query_density(
    void* task_args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    cdef KnnDensityArgs* args = <KnnDensityArgs*>task_args
    cdef NearestNeighborSums nearest = select_and_cache(args, scanner, query, neighbors, thread)
    cdef float radius = args.radii[query], next_radius = radius * <float>1.2
    while radius < INFINITY and (not nearest.is_complete or nearest.radius > radius):
        radius, next_radius = next_radius, INFINITY
        query_radius(scanner, query, 1, &radius, neighbors)
        nearest = select_and_cache(args, scanner, query, neighbors, thread)
    args.rho[scanner.queries.indices[query]] = exp(-nearest.squares / args.n_neighbors)


cdef void run_density_search(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double n_neighbors,
    double* rho,
    NeighborCache* caches,
) noexcept nogil:
    cdef float* radii = estimate_knn_radii(context, metric, table, points, n_neighbors)
    cdef KnnDensityArgs args = KnnDensityArgs(n_neighbors, radii, rho, caches, table, NULL)
    cdef Payload payload = OTHER_WEIGHTS
    if caches != NULL:
        payload = INDICES
        args.workspaces = make_scanners(
            context, count_visitor_threads(context, points), 1, points.n_points
        )
    visit_neighbors(
        context, "density", points, points, payload, radii, 0, compute_query_density, &args
    )


cdef void compute_knn_density(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double n_neighbors,
    double* rho,
) noexcept nogil:
    """Output `rho` (rows,): exp(-mean squared distance to the n_neighbors nearest other rows).

    Distances stay in the kernels' unit, because in large units every rho would underflow to 0.
    """
    run_density_search(context, metric, table, points, n_neighbors, rho, NULL)


cdef void compute_knn_decision_graph(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double n_neighbors,
    DecisionGraph* graph,
) noexcept nogil:
    """Equal to compute_knn_density and then link_parents, with deltas in the user's unit.

    With few neighbors, most parents are among them, and only the other points are searched again.
    """
    cdef void* checkpoint = context.scratch.last
    cdef NeighborCache* caches = NULL
    if n_neighbors < MAX_CACHED_NEIGHBORS - 1:
        caches = <NeighborCache*>scratch_calloc(context, points.n_points, sizeof(NeighborCache))
    run_density_search(context, metric, table, points, n_neighbors, graph.rho, caches)
    link_parents_with_cache(context, points, caches, metric.unit, graph)
    arena_rewind(&context.scratch, checkpoint)
