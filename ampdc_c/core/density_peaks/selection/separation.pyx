"""Test whether valleys in the density separate the components of a mixture.

The rows of two components are projected on their log-likelihood ratio. The histogram of that ratio
is smoothed over the largest step that one column can take, so that neither the gaps between
integers nor the levels of a single category count as a valley.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ampdc_c.core.density_peaks.mixture.component cimport (
    DIAGONAL,
    FULL,
    MixtureState,
    compute_precision,
    get_category_row,
)
from ampdc_c.core.density_peaks.mixture.em cimport run_m_step
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport (
    SampleTiles,
    get_row_categories,
    get_row_numbers,
)
from ampdc_c.core.density_peaks.mixture.whitening cimport Whitening
from ampdc_c.core.density_peaks.parameters cimport MAX_TIED_COLUMNS, MIN_VARIANCE
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.fast_math cimport get_max_float
from ampdc_c.core.runtime.kernels cimport TILE, SimdKernels
from ampdc_c.core.runtime.parallel cimport run_parallel_for


cdef enum:
    SPAN = 16  # Bins between the two components' means. Half as many lie beyond each mean.
    BINS = 2 * SPAN
    WINDOW = SPAN // 4

cdef struct SeparationArgs:
    const SimdKernels* kernels
    const MixtureState* state
    float* nll  # (rows, stride)
    float* min_nll
    int32_t* labels
    int32_t* rows  # Grouped by label.
    int64_t* offsets  # (k + 2,): component a has rows[offsets[a]:offsets[a + 1]].
    float* margins  # (k, k): at [a, b], the mean excess NLL of a's rows under b.
    float* scales  # (k, k): bins per unit of the ratio.
    float* counts  # (k, k, BINS + 1): a's rows along the ratio with b, and an overflow bin.


cdef double compute_whitened_step(const MixtureState* state, int a, int b) noexcept nogil:
    """Return the largest change of the ratio, midway between the means, per column resolution."""
    cdef const Whitening* whitening = state.whitening
    cdef const float* coefficients = state.mixture.coefficients
    cdef double gradient[MAX_TIED_COLUMNS]
    cdef double midpoint[MAX_TIED_COLUMNS]
    cdef int64_t stride = state.mixture.stride, d = state.n_dimensions, feature = d, i, j
    cdef double step = 0, slope, resolution
    compute_precision(state, state.statistics + a, midpoint, NULL)
    compute_precision(state, state.statistics + b, gradient, NULL)
    for i in range(d):
        midpoint[i] = (midpoint[i] + gradient[i]) / 2
        gradient[i] = coefficients[i * stride + a] - coefficients[i * stride + b]
    for i in range(d if state.covariance_type == FULL else 0):
        for j in range(i + 1):
            slope = coefficients[feature * stride + a] - coefficients[feature * stride + b]
            gradient[i] += slope * midpoint[j]
            gradient[j] += slope * midpoint[i]
            feature += 1
    for j in range(d):
        resolution, slope = state.tiles.preprocessor.resolutions[whitening.columns[j]], 0
        for i in range(d if resolution**2 > MIN_VARIANCE else 0):
            slope += gradient[i] * whitening.matrix[i * d + j]
        step = max(step, fabs(slope) * resolution)
    return step


cdef double compute_max_step(const MixtureState* state, int a, int b) noexcept nogil:
    """Return the largest change of the log-likelihood ratio that one step of one column makes."""
    cdef const Preprocessor* preprocessor = state.tiles.preprocessor
    cdef const Mixture* mixture = &state.mixture
    cdef const float* counts = state.statistics + get_category_row(mixture) * mixture.stride
    cdef double step = 0, slope, weight_a, weight_b, sum_a, sum_b
    cdef int64_t column, category, index
    if state.covariance_type != DIAGONAL:
        step = compute_whitened_step(state, a, b)
    for column in range(mixture.n_numeric):
        index = column * mixture.stride
        slope = (
            mixture.sqrt_half_precisions[index + a] ** 2
            + mixture.sqrt_half_precisions[index + b] ** 2
        )
        slope *= fabs(mixture.means[index + a] - mixture.means[index + b])
        step = max(step, slope * preprocessor.resolutions[column])
    # A categorical column's step is its symmetric Kullback-Leibler divergence.
    for column in range(mixture.n_categorical):
        weight_a = weight_b = 1e-9
        sum_a = sum_b = 0
        for category in range(
            preprocessor.category_offsets[column], preprocessor.category_offsets[column + 1]
        ):
            if preprocessor.marginal_frequencies[category] > 0:
                index = category * mixture.stride
                slope = mixture.category_nll[index + a] - mixture.category_nll[index + b]
                weight_a, sum_a = weight_a + counts[index + a], sum_a + counts[index + a] * slope
                weight_b, sum_b = weight_b + counts[index + b], sum_b + counts[index + b] * slope
        step = max(step, sum_b / weight_b - sum_a / weight_a)
    return step


cdef Separation measure_valley(const float* counts, int radius) noexcept nogil:
    """Measure the deepest valley of a histogram (BINS,), after a moving average of this radius."""
    cdef float smoothed[BINS]
    cdef float windows[BINS]
    cdef float left = 0, right = 0
    cdef int bottom = SPAN // 2, n_empty = 0, max_empty = 0, i, j
    for i in range(BINS):
        smoothed[i] = windows[i] = 0
        for j in range(max(0, i - radius), min(<int>BINS, i + radius + 1)):
            smoothed[i] += counts[j]
        smoothed[i] /= 2 * radius + 1
        for j in range(max(0, i - WINDOW + 1), i + 1):
            windows[j] += smoothed[i]
    for i in range(SPAN // 2, SPAN // 2 + SPAN):
        n_empty = n_empty + 1 if smoothed[i] == 0 else 0
        max_empty = max(max_empty, n_empty)
        if i + WINDOW <= SPAN // 2 + SPAN and windows[i] < windows[bottom]:
            bottom = i
    for i in range(BINS):
        left = max(left, windows[i]) if i <= bottom else left
        right = max(right, windows[i]) if i >= bottom else right
    cdef double low = windows[bottom], high = min(left, right)
    return Separation(
        (low + 0.5) / (high + 0.5),
        max((high - low) / sqrt(high + low + 1), sqrt(high * max_empty / <double>WINDOW)),
    )


cdef void compute_tile_nll(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef SeparationArgs* args = <SeparationArgs*>task_args
    cdef const SampleTiles* tiles = &args.state.tiles
    cdef int64_t first = tile * TILE
    args.kernels.mixture.compute_component_nll(
        &args.state.mixture,
        get_row_numbers(tiles, first),
        get_row_categories(tiles, first),
        min(<int64_t>TILE, tiles.n_rows - first),
        args.nll + first * args.state.mixture.stride,
        args.min_nll + first,
        args.labels + first,
    )
    cdef int64_t row
    for row in range(first, min(first + TILE, tiles.n_rows)):
        args.labels[row] |= -(args.min_nll[row] > tiles.background_nll[row])


cdef void group_rows(SeparationArgs* args) noexcept nogil:
    """Sort the labeled rows by label."""
    cdef int64_t n_rows = args.state.tiles.n_rows, row, a
    for row in range(n_rows):
        if args.labels[row] >= 0:
            args.offsets[args.labels[row] + 2] += 1
    for a in range(args.state.mixture.n_components):
        args.offsets[a + 2] += args.offsets[a + 1]
    for row in range(n_rows):
        if args.labels[row] >= 0:
            args.rows[args.offsets[args.labels[row] + 1]] = row
            args.offsets[args.labels[row] + 1] += 1


cdef void compute_margins(void* task_args, int64_t a, int thread) noexcept nogil:
    cdef const SeparationArgs* args = <SeparationArgs*>task_args
    cdef int64_t count = args.state.mixture.n_components, index, row, b
    cdef float margins[MAX_TESTED_CLUSTERS]
    cdef float total = 1e-9, weight, min_nll
    cdef const float* nll
    memset(margins, 0, count * sizeof(float))
    for index in range(args.offsets[a], args.offsets[a + 1]):
        row = args.rows[index]
        weight, min_nll = args.state.tiles.weights[row], args.min_nll[row]
        nll, total = args.nll + row * args.state.mixture.stride, total + weight
        for b in range(count):
            margins[b] += weight * (nll[b] - min_nll)
    for b in range(count):
        args.margins[a * count + b] = margins[b] / total


cdef void count_ratio_bins(void* task_args, int64_t a, int thread) noexcept nogil:
    cdef const SeparationArgs* args = <SeparationArgs*>task_args
    cdef int64_t count = args.state.mixture.n_components, index, row, b
    cdef float* counts = args.counts + a * count * (BINS + 1)
    cdef float* scales = args.scales + a * count
    cdef float shifts[MAX_TESTED_CLUSTERS]
    cdef int bins[MAX_TESTED_CLUSTERS]
    cdef float weight, min_nll, position
    cdef const float* nll
    for b in range(count):
        shifts[b] = args.margins[b * count + a]
        scales[b] = <float>SPAN / (args.margins[a * count + b] + shifts[b] + 1e-6)
    for index in range(args.offsets[a], args.offsets[a + 1]):
        row = args.rows[index]
        weight, min_nll = args.state.tiles.weights[row], args.min_nll[row]
        nll = args.nll + row * args.state.mixture.stride
        for b in range(count):
            position = (nll[b] - min_nll + shifts[b]) * scales[b] + <float>(SPAN // 2)
            bins[b] = <int>get_max_float(position if position < <float>BINS else <float>BINS, 0)
        for b in range(count):
            counts[b * (BINS + 1) + bins[b]] += weight


cdef Separation compute_min_separation(ExecutionContext* context, EmState* em) noexcept nogil:
    """Estimate the mixture from its statistics, relabel the rows, and test every pair."""
    cdef void* checkpoint = context.scratch.last
    cdef const MixtureState* state = &em.state
    cdef const SampleTiles* tiles = &state.tiles
    cdef int64_t count = state.mixture.n_components, stride = state.mixture.stride, a, b, i
    cdef SeparationArgs args = SeparationArgs(
        context.kernels,
        state,
        <float*>scratch_calloc(context, (tiles.n_rows + 7) * stride, sizeof(float)),
        <float*>scratch_calloc(context, tiles.n_rows, sizeof(float)),
        em.labels,
        <int32_t*>scratch_calloc(context, tiles.n_rows, sizeof(int32_t)),
        <int64_t*>scratch_calloc(context, count + 2, sizeof(int64_t)),
        <float*>scratch_calloc(context, count * count, sizeof(float)),
        <float*>scratch_calloc(context, count * count, sizeof(float)),
        <float*>scratch_calloc(context, count * count * (BINS + 1), sizeof(float)),
    )
    cdef Separation worst = Separation(0, 1e9), valley
    cdef float* counts
    cdef float step
    if context.status:
        return worst
    run_m_step(&em.state)
    cdef double work = <double>TILE * stride * (tiles.n_features + state.mixture.n_categorical + 24)
    run_parallel_for(context, "separation", compute_tile_nll, &args, tiles.n_tiles, work)
    if context.status:
        return worst
    group_rows(&args)
    run_parallel_for(context, "separation", compute_margins, &args, count, 20.0 * tiles.n_rows)
    run_parallel_for(context, "separation", count_ratio_bins, &args, count, 60.0 * tiles.n_rows)
    for a in range(count):
        for b in range(a):
            counts = args.counts + (a * count + b) * (BINS + 1)
            for i in range(BINS):
                counts[i] += args.counts[(b * count + a) * (BINS + 1) + BINS - 1 - i]
            step = compute_max_step(state, a, b) * args.scales[a * count + b]
            valley = measure_valley(
                counts, <int>step // 2 if -1 < step < 1.5 * SPAN else 3 * SPAN // 4
            )
            worst.overlap = max(worst.overlap, valley.overlap)
            worst.dip_z_score = min(worst.dip_z_score, valley.dip_z_score)
    arena_rewind(&context.scratch, checkpoint)
    return worst
