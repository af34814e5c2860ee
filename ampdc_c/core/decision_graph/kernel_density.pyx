"""Classic density peaks: the cutoff distance d_c, the densities built on it, and the halo."""

from libc.math cimport INFINITY, exp, frexp, ldexp
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset

from ampdc_c.core.data.table cimport sum_row_weights, take_rows
from ampdc_c.core.distance.radius_search cimport (
    INDICES,
    OTHER_WEIGHTS,
    Scanner,
    count_visitor_threads,
    query_radius,
    visit_neighbors,
)
from ampdc_c.core.distance.tiles cimport make_points
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport NeighborBuffer, PartitionSums


cdef enum:
    BINS = 1 << 14
    PILOT = 512

# A histogram of pair distances over their bit patterns, which sort as positive floats do. Pair
# weights are integers, so the threads' histograms add up to the same total in any order.
cdef struct PairHistogram:
    uint32_t low
    uint32_t high
    int shift
    double weight_scale
    int64_t* bins  # For each thread: pairs below `low`, then BINS bins.

cdef struct KernelDensityArgs:
    float cutoff
    bint is_gaussian
    double min_density  # A Gaussian density above which the omitted terms are negligible.
    double* rho

cdef struct BorderArgs:
    float cutoff
    const double* rho
    const int32_t* labels
    double* border


cdef inline float get_strict_cutoff(float cutoff) noexcept nogil:
    """Pairs that equal d_c but for rounding must all fall on the same side of it."""
    return cutoff * <float>(1 - 1e-5)


cdef inline float convert_bits_to_float(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, sizeof(float))
    return value


cdef inline uint32_t convert_float_to_bits(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(float))
    return bits


cdef void count_pairs(
    void* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    cdef PairHistogram histogram = (<PairHistogram*>args)[0]
    cdef int64_t* bins = histogram.bins + thread * (BINS + 1)
    cdef double weight_scale = histogram.weight_scale * scanner.queries.weights[query]
    cdef int64_t i, weight_below = 0, weight
    cdef uint32_t bits
    for i in range(neighbors.count):
        bits = convert_float_to_bits(neighbors.values[i])
        weight = <int64_t>(weight_scale * (<float*>neighbors.payloads)[i])
        weight_below += weight if bits < histogram.low else 0
        if bits - histogram.low <= histogram.high - histogram.low:
            bins[1 + ((bits - histogram.low) >> histogram.shift)] += weight
    bins[0] += weight_below


cdef float select_pair_quantile(
    ExecutionContext* context,
    const Table* table,
    const Points* points,
    double quantile,
    float low,
    float high,
) noexcept nogil:
    """Return the `quantile` of the pair distances, of which `low` and `high` are estimates.

    Where that is 0, it is the same quantile of the pairs at positive distance; 0 if there are none.
    """
    cdef int n_threads = count_visitor_threads(context, points), exponent, thread, bin_index
    cdef double total = sum_row_weights(table), pairs = total * total, target_weight
    cdef int64_t cumulative_weight, row
    cdef uint32_t start
    cdef PairHistogram histogram
    cdef bint skipped_zeros = False
    for row in range(table.n_rows):
        pairs -= table.row_weights[row] * min(1.0, table.row_weights[row])
    frexp(total * total, &exponent)
    histogram.weight_scale = ldexp(1.0, 60 - exponent)
    histogram.bins = <int64_t*>scratch_calloc(context, n_threads * (BINS + 1), sizeof(int64_t))
    histogram.low = convert_float_to_bits(low)
    histogram.high = convert_float_to_bits(high)
    pairs *= histogram.weight_scale
    target_weight = quantile * pairs * (1 - 1e-12)
    while not context.status:
        histogram.shift = 0
        while (histogram.high - histogram.low) >> histogram.shift >= BINS:
            histogram.shift += 1
        memset(histogram.bins, 0, n_threads * (BINS + 1) * sizeof(int64_t))
        high = convert_bits_to_float(histogram.high)
        visit_neighbors(
            context, "cutoff", points, points, OTHER_WEIGHTS, NULL, high, count_pairs, &histogram
        )
        cumulative_weight = 0
        for bin_index in range(BINS + 1):
            for thread in range(n_threads):
                cumulative_weight += histogram.bins[thread * (BINS + 1) + bin_index]
            if cumulative_weight >= target_weight and cumulative_weight > 0:
                break
        start = histogram.low + (<uint32_t>(bin_index - 1) << histogram.shift)
        if cumulative_weight < target_weight or cumulative_weight == 0:
            if high == INFINITY:
                break
            histogram.low, histogram.high = histogram.high + 1, convert_float_to_bits(INFINITY)
        elif bin_index == 0:
            histogram.low, histogram.high = 0, histogram.low - 1
        elif histogram.shift > 0:
            histogram.low = start
            histogram.high = min(histogram.high, start + (<uint32_t>1 << histogram.shift) - 1)
        elif start > 0 or skipped_zeros:
            return convert_bits_to_float(start)
        else:
            skipped_zeros = True
            target_weight = cumulative_weight + quantile * (pairs - cumulative_weight) * (1 - 1e-12)
            histogram.low, histogram.high = 1, convert_float_to_bits(INFINITY)
    return 0


cdef float compute_distance_quantile(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double quantile,
) noexcept nogil:
    """Return an exact quantile of all pair distances, in linear memory; 1 if no two rows differ."""
    cdef void* checkpoint = context.scratch.last
    cdef int64_t rows[PILOT]
    cdef float low = 0, high = INFINITY, cutoff
    cdef Table sample
    cdef Points pilot
    cdef int i
    if table.n_rows > 2 * PILOT:
        # A quadratic golden-ratio sequence covers the sorted rows at irregular intervals.
        for i in range(PILOT):
            rows[i] = <int64_t>((i * i * 0.6180339887498949) % 1.0 * table.n_rows)
        take_rows(context, &context.scratch, table, rows, PILOT, &sample)
        make_points(context, &context.scratch, metric, &sample, &pilot)
        if context.status:
            return 0
        low = select_pair_quantile(context, &sample, &pilot, quantile * 0.6, 0, INFINITY)
        high = select_pair_quantile(
            context, &sample, &pilot, min(0.999, quantile * 1.4 + 0.001), 0, INFINITY
        )
    cutoff = select_pair_quantile(context, table, points, quantile, min(low, high), high)
    arena_rewind(&context.scratch, checkpoint)
    return cutoff if cutoff > 0 else 1


cdef void sum_query_kernel(
    void* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    cdef KernelDensityArgs* kernel = <KernelDensityArgs*>args
    cdef int32_t row = scanner.queries.indices[query]
    # Past 9.4 d_c a Gaussian term is below the smallest float32.
    cdef float radius = 9.4 * kernel.cutoff
    cdef PartitionSums sums
    if kernel.is_gaussian:
        kernel.rho[row] = scanner.kernels.sum_gaussian_kernel(neighbors, 1 / kernel.cutoff)
        if kernel.rho[row] < kernel.min_density:
            query_radius(scanner, query, 1, &radius, neighbors)
            kernel.rho[row] = scanner.kernels.sum_gaussian_kernel(neighbors, 1 / kernel.cutoff)
    else:
        scanner.kernels.partition_neighbors(
            neighbors, get_strict_cutoff(kernel.cutoff), NULL, NULL, &sums
        )
        kernel.rho[row] = sums.weight_below


cdef void compute_kernel_density(
    ExecutionContext* context, const Points* points, float cutoff, bint is_gaussian, double* rho
) noexcept nogil:
    cdef double total = 0
    cdef int64_t point
    for point in range(points.n_points):
        total += points.weights[point]
    # All the Gaussian terms past 5 d_c together are below total * exp(-25).
    cdef KernelDensityArgs kernel = KernelDensityArgs(
        cutoff, is_gaussian, total * exp(-25.0) / 6e-8, rho
    )
    cdef float radius = 5 * cutoff if is_gaussian else cutoff
    visit_neighbors(
        context, "density", points, points, OTHER_WEIGHTS, NULL, radius, sum_query_kernel, &kernel
    )


cdef void find_border(
    void* args, Scanner* scanner, int64_t query, NeighborBuffer* neighbors, int thread
) noexcept nogil:
    cdef BorderArgs* border_args = <BorderArgs*>args
    cdef float strict_cutoff = get_strict_cutoff(border_args.cutoff)
    cdef double max_density = 0
    cdef int64_t i
    cdef int32_t row = scanner.queries.indices[query], other
    for i in range(neighbors.count):
        other = (<int32_t*>neighbors.payloads)[i]
        if (
            border_args.labels[other] != border_args.labels[row]
            and neighbors.values[i] < strict_cutoff
        ):
            max_density = max(max_density, 0.5 * (border_args.rho[row] + border_args.rho[other]))
    border_args.border[row] = max_density


cdef void find_halo(
    ExecutionContext* context,
    const Points* points,
    float cutoff,
    const double* rho,
    const int32_t* labels,
    uint8_t* halo,
) noexcept nogil:
    """Mark the points less dense than the border density of their cluster."""
    cdef double* border = <double*>scratch_calloc(context, points.n_points, sizeof(double))
    cdef double* cluster_borders = <double*>scratch_calloc(context, points.n_points, sizeof(double))
    cdef BorderArgs border_args = BorderArgs(cutoff, rho, labels, border)
    cdef int64_t point
    visit_neighbors(
        context, "halo", points, points, INDICES, NULL, cutoff, find_border, &border_args
    )
    if context.status:
        return
    for point in range(points.n_points):
        cluster_borders[labels[point]] = max(cluster_borders[labels[point]], border[point])
    for point in range(points.n_points):
        halo[point] = rho[point] < cluster_borders[labels[point]]
