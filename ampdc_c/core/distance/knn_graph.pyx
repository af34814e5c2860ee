"""Find the k nearest neighbors of each row."""

from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int64_t

from ampdc_c.core.decision_graph.knn_density cimport estimate_knn_radii
from ampdc_c.core.distance.radius_search cimport INDICES, Scanner, query_radius, visit_neighbors
from ampdc_c.core.distance.tiles cimport Points, make_points
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.kernels cimport NeighborBuffer


cdef enum:
    STRIPES = 64

cdef struct KnnGraphArgs:
    KnnGraph knn_graph
    const float* radii


cdef float find_covering_radius(const NeighborBuffer* neighbors, int count) noexcept nogil:
    """Return a radius that holds more than `count` of the list, and rarely many more.

    It is found among the minima of STRIPES interleaved sublists, with no branch to mispredict.
    """
    cdef float minima[STRIPES]
    cdef int32_t ranks[STRIPES]
    cdef float radius = 0
    cdef int64_t block, i, other
    if neighbors.count < STRIPES or count >= STRIPES:
        return INFINITY
    for i in range(STRIPES):
        minima[i], ranks[i] = neighbors.values[i], 0
    for block in range(1, neighbors.count // STRIPES):
        for i in range(STRIPES):
            minima[i] = min(minima[i], neighbors.values[block * STRIPES + i])
    for other in range(STRIPES):
        for i in range(STRIPES):
            ranks[i] += minima[other] < minima[i]
    for i in range(STRIPES):
        radius = max(radius, minima[i] * (ranks[i] <= count))
    return nextafterf(radius, INFINITY)


cdef bint store_nearest(
    KnnGraph out, int64_t row, const NeighborBuffer* neighbors, float radius
) noexcept nogil:
    """Store the nearest of `row`, ties in list order; False if too few are within `radius`."""
    cdef float* distances = out.distances + row * out.count
    cdef int32_t* rows = out.rows + row * out.count
    cdef int count = 0, index
    cdef int64_t i
    cdef float distance
    radius = min(radius, find_covering_radius(neighbors, out.count))
    for i in range(neighbors.count):
        distance = neighbors.values[i]
        if distance >= radius or (<int32_t*>neighbors.payloads)[i] == row:
            continue
        index = min(count, out.count - 1)
        count = index + 1
        while index > 0 and distances[index - 1] > distance:
            distances[index], rows[index] = distances[index - 1], rows[index - 1]
            index -= 1
        distances[index], rows[index] = distance, (<int32_t*>neighbors.payloads)[i]
        if count == out.count:
            radius = distances[count - 1]
    return count == out.count


cdef void store_query_neighbors(
    void* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    cdef KnnGraphArgs* graph_args = <KnnGraphArgs*>args
    cdef int64_t row = scanner.queries.indices[query]
    cdef float unbounded = INFINITY
    if not store_nearest(graph_args.knn_graph, row, neighbors, graph_args.radii[query]):
        query_radius(scanner, query, 1, &unbounded, neighbors)
        store_nearest(graph_args.knn_graph, row, neighbors, INFINITY)


cdef KnnGraph build_knn_graph(
    ExecutionContext* context, const FittedMetric* metric, const Table* table, int count
) noexcept nogil:
    """The table needs more than `count` rows. The result is in scratch memory."""
    cdef KnnGraphArgs graph_args
    cdef Points points
    graph_args.knn_graph = KnnGraph(
        count,
        <int32_t*>scratch_calloc(context, table.n_rows * count, sizeof(int32_t)),
        <float*>scratch_calloc(context, table.n_rows * count, sizeof(float)),
    )
    make_points(context, &context.scratch, metric, table, &points)
    if not context.status:
        graph_args.radii = estimate_knn_radii(context, metric, table, &points, count)
        visit_neighbors(
            context,
            "neighbors",
            &points,
            &points,
            INDICES,
            graph_args.radii,
            0,
            store_query_neighbors,
            &graph_args,
        )
    return graph_args.knn_graph
