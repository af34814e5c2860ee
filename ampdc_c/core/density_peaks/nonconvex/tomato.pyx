"""Merge the modes of a density at their saddles, as ToMATo does (Chazal et al., 2013)."""

from libc.math cimport exp, log, sqrt

from ampdc_c.core.density_peaks.parameters cimport MAX_MODE_DEPTH, MUTUAL_LINK_RATIO
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.fast_math cimport approximate_log
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


# Sums over the points that belong to one mode so far.
cdef struct ModeSums:
    double count
    double log_densities
    double inverse_densities


cdef void compute_log_densities(
    KnnGraph knn_graph, int64_t n_points, int n_neighbors, int n_columns, double* out
) noexcept nogil:
    """Estimate -dimension * log(radius), with the dimension from how the radius grows."""
    cdef const float* distances
    cdef float squares, epsilon = 1e-6
    cdef double growth = 0
    cdef int64_t point, i
    for point in range(n_points):
        distances, squares = knn_graph.distances + point * knn_graph.count, epsilon * epsilon
        for i in range(n_neighbors):
            squares += distances[i] * distances[i]
        out[point] = -0.5 * approximate_log(squares)
        growth += approximate_log(
            (distances[n_neighbors - 1] + epsilon) / (distances[n_neighbors // 2 - 1] + epsilon)
        )
    cdef double dimension = min(<double>n_columns, max(1.0, log(2) * n_points / (growth + 1e-9)))
    for point in range(n_points):
        out[point] *= dimension


cdef inline double compute_depth(ModeSums sums, double log_density) noexcept nogil:
    return sums.log_densities / sums.count - log_density


cdef inline double compute_prominence(ModeSums sums, double log_density) noexcept nogil:
    cdef double mass = max(0.0, sums.count - exp(log_density) * sums.inverse_densities)
    return max(1e-9, sqrt(mass) * min(1.0, compute_depth(sums, log_density) / MAX_MODE_DEPTH))


cdef inline int32_t find_root(int32_t* roots, int32_t point) noexcept nogil:
    while roots[point] != point:
        roots[point] = roots[roots[point]]
        point = roots[point]
    return point


cdef void merge_modes(
    KnnGraph knn_graph,
    int n_neighbors,
    const double* log_densities,
    int32_t* roots,
    ModeSums* sums,
    Modes* modes,
) noexcept nogil:
    """Add the points in the order `modes.peaks`; at a saddle, the less prominent mode ends."""
    cdef int32_t point, other, own, root, anchor = 0
    cdef int64_t rank, first, i
    cdef double level, own_prominence, other_prominence
    cdef float radius
    for rank in range(modes.n_points):
        point, own = modes.peaks[rank], -1
        level, first = log_densities[point], <int64_t>point * knn_graph.count
        for i in range(first, first + n_neighbors):
            other = knn_graph.rows[i]
            # A link must be nearly mutual, or a sparse cluster would join a dense one beside it.
            radius = knn_graph.distances[<int64_t>other * knn_graph.count + n_neighbors - 1]
            if roots[other] < 0 or knn_graph.distances[i] > <float>MUTUAL_LINK_RATIO * radius:
                continue
            root = find_root(roots, other)
            if own < 0:
                own, anchor, modes.parents[point] = root, other, other
            elif root != own:
                own_prominence = compute_prominence(sums[own], level)
                other_prominence = compute_prominence(sums[root], level)
                if other_prominence > own_prominence:
                    own, root, anchor = root, own, other
                roots[root], modes.parents[root] = own, anchor
                modes.prominences[root] = min(own_prominence, other_prominence)
                modes.depths[root] = compute_depth(sums[root], level)
                sums[own].count += sums[root].count
                sums[own].log_densities += sums[root].log_densities
                sums[own].inverse_densities += sums[root].inverse_densities
        own = point if own < 0 else own
        roots[point] = own
        sums[own].count += 1
        sums[own].log_densities += level
        sums[own].inverse_densities += exp(-level)


cdef Modes find_modes(
    ExecutionContext* context, KnnGraph knn_graph, int64_t n_points, int n_neighbors, int n_columns
) noexcept nogil:
    """Use the first `n_neighbors` of each point's neighbors."""
    cdef Modes modes = Modes(
        n_points,
        0,
        n_neighbors,
        <int32_t*>scratch_calloc(context, n_points, sizeof(int32_t)),
        <double*>scratch_calloc(context, n_points, sizeof(double)),
        <double*>scratch_calloc(context, n_points, sizeof(double)),
        <int32_t*>scratch_calloc(context, n_points, sizeof(int32_t)),
    )
    cdef double* log_densities = <double*>scratch_calloc(context, n_points, sizeof(double))
    cdef int32_t* roots = <int32_t*>scratch_calloc(context, n_points, sizeof(int32_t))
    cdef ModeSums* sums = <ModeSums*>scratch_calloc(context, n_points, sizeof(ModeSums))
    cdef int64_t point
    if context.status:
        return modes
    compute_log_densities(
        knn_graph, n_points, n_neighbors, n_columns, log_densities
    )
    for point in range(n_points):
        modes.peaks[point], modes.parents[point], roots[point] = point, -1, -1
    argsort_descending(context, log_densities, modes.peaks, n_points)
    merge_modes(knn_graph, n_neighbors, log_densities, roots, sums, &modes)
    cdef double lowest = log_densities[modes.peaks[n_points - 1]]
    for point in range(n_points):
        if roots[point] == point:  # No saddle joins this mode to another.
            modes.prominences[point] = compute_prominence(sums[point], lowest)
            modes.depths[point] = 2 * MAX_MODE_DEPTH
        modes.peaks[modes.n_modes] = point
        modes.n_modes += modes.prominences[point] > 0
    argsort_descending(context, modes.prominences, modes.peaks, modes.n_modes)
    return modes


cdef void label_modes(const Modes* modes, int n_clusters, int32_t* labels) noexcept nogil:
    """Label by the most prominent modes. A point that is linked to none of them gets -1."""
    cdef int32_t pending = -2, top, point, label
    cdef int64_t i
    for i in range(modes.n_points):
        labels[i] = -1 if modes.parents[i] < 0 else pending
    for i in range(n_clusters):
        labels[modes.peaks[i]] = i
    for i in range(modes.n_points):
        top = point = i
        while labels[top] == pending:
            top = modes.parents[top]
        label = labels[top]
        while point != top:
            labels[point], point = label, modes.parents[point]
