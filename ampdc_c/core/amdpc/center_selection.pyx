"""Select centers and outliers from a decision graph, and label its points."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from ampdc_c.core.decision_graph.assign cimport propagate_labels
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_parameter
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef enum:
    # The number of leading values searched for an inflection. Over a whole sequence, the slope
    # ratio of gamma and delta has its maximum in the tail.
    WINDOW = 30


cdef int32_t* argsort_points(
    ExecutionContext* context, const DecisionGraph* graph, const double* values
) noexcept nogil:
    """Return the points by descending value, with ties by descending density."""
    cdef int32_t* order = <int32_t*>scratch_calloc(context, graph.n_points, sizeof(int32_t))
    if not context.status:
        memcpy(order, graph.order, graph.n_points * sizeof(int32_t))
        argsort_descending(context, values, order, graph.n_points)
    return order


cdef double find_inflection(
    const double* values, const int32_t* order, int64_t count, double fallback
) noexcept nogil:
    """Return the value after which the slope is steepest, relative to the mean slope before it."""
    cdef double maximum = values[order[0]], tolerance = 1e-6 * maximum, max_ratio = 0
    cdef double threshold = fallback, value, drop
    cdef int64_t i
    for i in range(1, count - 1):
        value = values[order[i]]
        drop = value - values[order[i + 1]]
        if min(maximum - value, drop) > tolerance and drop * i / (maximum - value) > max_ratio:
            max_ratio = drop * i / (maximum - value)
            threshold = value - tolerance
    return threshold


cdef void mark_centers(
    ExecutionContext* context,
    const DecisionGraph* graph,
    CenterSelection selection,
    uint8_t* is_center,
    uint8_t* outliers,
    int32_t** gamma_order,
) noexcept nogil:
    """Output `is_center` and `outliers` (n_points,), and the points by descending gamma."""
    cdef int64_t n_points = graph.n_points, window = min(n_points, <int64_t>WINDOW), i
    cdef double* delta = <double*>scratch_calloc(context, n_points, sizeof(double))
    cdef double* gamma = <double*>scratch_calloc(context, n_points, sizeof(double))
    cdef double min_gamma, min_rho, min_delta
    if context.status:
        return
    # The densest point's delta is a convention, so it is capped at the largest other delta.
    for i in range(1, n_points):
        delta[graph.order[i]] = graph.delta[graph.order[i]]
        delta[graph.order[0]] = max(delta[graph.order[0]], delta[graph.order[i]])
    for i in range(n_points):
        gamma[i] = graph.rho[i] * delta[i]
    gamma_order[0] = argsort_points(context, graph, gamma)
    cdef int32_t* delta_order = argsort_points(context, graph, delta)
    if context.status:
        return
    min_delta = find_inflection(delta, delta_order, window, INFINITY)
    for i in range(n_points):
        outliers[i] = delta[i] >= min_delta

    if selection.rule == THRESHOLDS:
        for i in range(n_points):
            outliers[i] = graph.delta[i] > selection.min_delta
            is_center[i] = outliers[i] and graph.rho[i] > selection.min_rho
    elif selection.rule == GIVEN:
        for i in range(selection.count):
            if is_center[selection.points[i]]:
                set_invalid_parameter(
                    context,
                    "centers",
                    "has the same row twice, or an identical one, at index %lld",
                    i,
                    0,
                )
            is_center[selection.points[i]] = True
    elif selection.rule == LARGEST_GAMMA:
        for i in range(selection.count):
            is_center[gamma_order[0][i]] = True
    else:
        min_gamma = find_inflection(gamma, gamma_order[0], window, INFINITY)
        min_rho = find_inflection(graph.rho, graph.order, n_points, 0)
        for i in range(n_points):
            is_center[i] = (
                gamma[i] >= min_gamma
                and graph.rho[i] >= min_rho
                and (outliers[i] or min_delta == INFINITY)
            )
    is_center[graph.order[0]] = True  # The densest point has no parent.


cdef GraphClustering cluster_graph(
    ExecutionContext* context, Arena* arena, const DecisionGraph* graph, CenterSelection selection
) noexcept nogil:
    """Return the clustering that `selection` gives, with its arrays in `arena`."""
    cdef int64_t n_points = graph.n_points, i
    cdef int32_t* order = NULL
    if selection.rule == LARGEST_GAMMA and not 1 <= selection.count <= n_points:
        set_invalid_parameter(
            context,
            "n_clusters",
            "is %lld, but there are %lld distinct rows",
            selection.count,
            n_points,
        )
    cdef GraphClustering result = GraphClustering(
        0,
        <int32_t*>arena_calloc(context, arena, n_points, sizeof(int32_t)),
        <int32_t*>arena_calloc(context, arena, n_points, sizeof(int32_t)),
        <uint8_t*>arena_calloc(context, arena, n_points, sizeof(uint8_t)),
    )
    cdef void* checkpoint = context.scratch.last
    cdef uint8_t* is_center = <uint8_t*>scratch_calloc(context, n_points, sizeof(uint8_t))
    mark_centers(context, graph, selection, is_center, result.outliers, &order)
    if context.status:
        return result
    for i in range(n_points):
        if is_center[order[i]]:
            result.centers[result.n_clusters] = order[i]
            result.outliers[order[i]] = False
            result.n_clusters += 1
    propagate_labels(graph, result.centers, result.n_clusters, result.labels)
    arena_rewind(&context.scratch, checkpoint)
    return result
