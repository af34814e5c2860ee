"""Silhouette widths and the pairwise distance matrix."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ampdc_c.core.data.table cimport get_row_weight
from ampdc_c.core.distance.radius_search cimport (
    BLOCK,
    INDICES,
    OTHER_WEIGHTS,
    Scanner,
    make_scanners,
    reset_scanner,
    scan_tile,
    visit_neighbors,
)
from ampdc_c.core.distance.tiles cimport Points, estimate_scan_work, make_points
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE, NeighborBuffer
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for


cdef enum:
    N_SUMS = 16

cdef struct SilhouetteArgs:
    Scanner* scanners
    const int64_t* cluster_ends
    const double* sizes
    double* widths

# One row's running state while the clusters are scanned in order.
cdef struct MeanDistances:
    double total  # The weighted sum of distances to the current cluster.
    double own  # The mean distance to the row's own cluster; -1 until it is known.
    double nearest  # The smallest mean distance to another cluster.


cdef void store_distances(
    void* args, Scanner* scanner, int64_t row, NeighborBuffer* neighbors, int _
) noexcept nogil:
    cdef float* distances = <float*>args + row * scanner.points.n_points
    cdef int64_t i
    for i in range(neighbors.count):
        distances[(<int32_t*>neighbors.payloads)[i]] = neighbors.values[i]


cdef void compute_pairwise_distances(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* queries,
    const Table* targets,
    float* distances,
) noexcept nogil:
    """Output `distances` (queries.n_rows, targets.n_rows), as multiples of `metric.unit`."""
    cdef Points query_points, target_points
    make_points(context, &context.scratch, metric, queries, &query_points)
    make_points(context, &context.scratch, metric, targets, &target_points)
    visit_neighbors(
        context,
        "distances",
        &target_points,
        &query_points,
        INDICES,
        NULL,
        INFINITY,
        store_distances,
        distances,
    )


cdef inline double sum_weighted_distances(
    const NeighborBuffer* neighbors, int64_t first, int64_t stop
) noexcept nogil:
    """N_SUMS accumulators let the compiler vectorize without reordering an addition."""
    cdef const float* weights = <float*>neighbors.payloads
    cdef const float* values = neighbors.values
    cdef float sums[N_SUMS]
    cdef double total = 0
    cdef int64_t i
    if first + N_SUMS <= stop:
        for i in range(N_SUMS):
            sums[i] = 0
        while first + N_SUMS <= stop:
            for i in range(N_SUMS):
                sums[i] += values[first + i] * weights[first + i]
            first += N_SUMS
        for i in range(4):
            total += (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12])
    for i in range(first, stop):
        total += values[i] * weights[i]
    return total


cdef int64_t accumulate_tile(
    const SilhouetteArgs* args,
    const NeighborBuffer* neighbors,
    int64_t first,
    int64_t cluster,
    int64_t row,
    MeanDistances* means,
) noexcept nogil:
    """Add the distances to a tile that starts in `cluster`; return the next tile's cluster."""
    cdef int64_t start = 0, stop
    while start < neighbors.count:
        stop = args.cluster_ends[cluster] - first
        means.total += sum_weighted_distances(neighbors, start, min(stop, neighbors.count))
        if stop > neighbors.count:
            break
        if row >= args.cluster_ends[cluster] or (
            cluster > 0 and row < args.cluster_ends[cluster - 1]
        ):
            means.nearest = min(means.nearest, means.total / args.sizes[cluster])
        elif args.sizes[cluster] > 1:
            means.own = means.total / (args.sizes[cluster] - 1)
        means.total, start = 0, stop
        cluster += 1
    return cluster


cdef void compute_block_widths(void* pointer, int64_t block, int thread) noexcept nogil:
    cdef SilhouetteArgs* args = <SilhouetteArgs*>pointer
    cdef Scanner* scanner = &args.scanners[thread]
    cdef NeighborBuffer* neighbors = &scanner.lists[0]
    cdef int64_t first = block * BLOCK, cluster = 0, next_cluster = 0, tile
    cdef int count = min(<int64_t>BLOCK, scanner.points.n_points - first), i
    cdef MeanDistances means[BLOCK]
    cdef double denominator
    for i in range(count):
        means[i] = MeanDistances(0, -1, INFINITY)
    for tile in range(ceil_div(scanner.points.n_points, TILE)):
        for i in range(count):
            neighbors.count = 0
            scan_tile(scanner, tile, first + i, INFINITY, neighbors)
            scanner.kernels.finalize_distances(neighbors, scanner.points.metric.kind)
            next_cluster = accumulate_tile(
                args, neighbors, tile * TILE, cluster, first + i, &means[i]
            )
        cluster = next_cluster
    for i in range(count):
        denominator = max(means[i].own, means[i].nearest)
        if means[i].own >= 0 and denominator > 0:
            args.widths[first + i] = (means[i].nearest - means[i].own) / denominator


cdef void compute_silhouettes(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const int64_t* cluster_ends,
    int64_t n_clusters,
    double* widths,
) noexcept nogil:
    """Input `cluster_ends` (n_clusters,). Output `widths` (n_rows,), zeroed by the caller.

    The rows are grouped by cluster, and no cluster is empty. A singleton keeps width 0.
    """
    cdef Points points
    cdef double* sizes = <double*>scratch_calloc(context, n_clusters, sizeof(double))
    cdef int64_t cluster = 0, n_blocks = ceil_div(table.n_rows, BLOCK), row
    make_points(context, &context.scratch, metric, table, &points)
    if context.status:
        return
    cdef double work = BLOCK * estimate_scan_work(&points)
    cdef int n_threads = choose_thread_count(context, n_blocks, work), thread
    cdef SilhouetteArgs args = SilhouetteArgs(
        make_scanners(context, n_threads, 1, TILE), cluster_ends, sizes, widths
    )
    if context.status:
        return
    for row in range(table.n_rows):
        cluster += row == cluster_ends[cluster]
        sizes[cluster] += get_row_weight(table, row)
    for thread in range(n_threads):
        reset_scanner(&args.scanners[thread], &points, &points, OTHER_WEIGHTS)
    run_parallel_for(context, "silhouette", compute_block_widths, &args, n_blocks, work)
