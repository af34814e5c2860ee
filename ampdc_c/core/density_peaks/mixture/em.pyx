"""Expectation-maximization for every mixture family.

A fixed, heavy-tailed background takes the rows that belong to no diagonal component, so that they
cannot bias one.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memmove, memset

from ampdc_c.core.density_peaks.mixture.component cimport (
    DIAGONAL,
    FULL,
    compute_stride,
    count_parameters,
    count_statistics,
    estimate_components,
    set_mixture_pointers,
    update_shared_parameters,
)
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture, MixtureKernels
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport get_row_categories, get_row_numbers
from ampdc_c.core.density_peaks.parameters cimport LIGHT_TAIL_THRESHOLD, ROWS_PER_PARAMETER
from ampdc_c.core.density_peaks.preprocessing cimport count_categories, get_min_variance
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.fast_math cimport approximate_log
from ampdc_c.core.runtime.kernels cimport TILE, SimdKernels
from ampdc_c.core.runtime.parallel cimport run_parallel_for


cdef enum:
    # The chunks depend on the table alone, so sums are added in one order on any thread count.
    WORK_PER_CHUNK = 500_000
    MAX_CHUNKS = 64

cdef struct EStepArgs:
    EmState* em
    const SimdKernels* kernels
    int64_t n_chunks
    bint is_hard  # Whether `em.labels` gives the responsibilities.


cdef void allocate_em(
    ExecutionContext* context, int capacity, int64_t max_chunks, EmState* em
) noexcept nogil:
    cdef MixtureState* state = &em.state
    cdef int64_t stride = compute_stride(capacity), d = state.n_dimensions
    if context.status:
        return
    cdef int64_t size = count_statistics(state) * stride, n_pooled = d
    if state.covariance_type != DIAGONAL:
        n_pooled = d * d if state.covariance_type == FULL else capacity * (capacity + 1)
    # Many categories make a chunk's statistics large, so bound their total at 2^24 floats.
    em.max_chunks = max(<int64_t>1, min(max_chunks, state.tiles.n_tiles, (1 << 24) // size))
    state.mixture.nll_offsets = <float*>scratch_calloc(context, size, sizeof(float))
    state.statistics = <float*>scratch_calloc(context, size, sizeof(float))
    state.pooled = <double*>scratch_calloc(context, n_pooled, sizeof(double))
    em.labels = <int32_t*>scratch_calloc(context, state.tiles.n_tiles * TILE, sizeof(int32_t))
    em.chunk_statistics = <float*>scratch_calloc(context, size * em.max_chunks, sizeof(float))
    em.chunk_log_likelihoods = <double*>scratch_calloc(context, em.max_chunks, sizeof(double))
    em.nll = <float*>scratch_calloc(
        context, TILE * stride * min(context.n_threads, em.max_chunks), sizeof(float)
    )


cdef void init_serial_em(
    ExecutionContext* context, const MixtureState* family, int capacity, EmState* em
) noexcept nogil:
    """Allocate another mixture of the same `family`, for a task that has one thread."""
    memset(em, 0, sizeof(EmState))
    em.state = family[0]
    allocate_em(context, capacity, 1, em)


cdef void set_sample(MixtureState* state, const SampleTiles* tiles) noexcept nogil:
    state.tiles, state.n_categories = tiles[0], count_categories(tiles.preprocessor)
    state.mixture.n_categorical = tiles.preprocessor.n_categorical


cdef void init_diagonal_em(
    ExecutionContext* context,
    const SampleTiles* tiles,
    double n_table_rows,
    int capacity,
    EmState* em,
) noexcept nogil:
    """Allocate for up to `capacity` components. `n_table_rows` is the whole table's weight."""
    memset(em, 0, sizeof(EmState))
    set_sample(&em.state, tiles)
    em.state.n_dimensions = em.state.mixture.n_numeric = tiles.n_features
    em.min_component_weight = tiles.effective_size * min(
        0.05, 3 * ROWS_PER_PARAMETER / n_table_rows
    )
    allocate_em(context, capacity, MAX_CHUNKS, em)


cdef void add_quadratic_features(ExecutionContext* context, MixtureState* state) noexcept nogil:
    """Extend the tiles with y[i] y[j], on which a FULL component's NLL is linear."""
    cdef const Whitening* whitening = state.whitening
    cdef int d = state.n_dimensions, i, j, k
    cdef int64_t tile
    cdef const float* source
    cdef float* out
    state.tiles.n_features = state.mixture.n_linear = d + d * (d + 1) // 2
    state.tiles.numbers = <float*>scratch_calloc(
        context, state.tiles.n_tiles * TILE * state.tiles.n_features, sizeof(float)
    )
    state.min_covariance = <double*>scratch_calloc(context, d * d, sizeof(double))
    if context.status:
        return
    for tile in range(state.tiles.n_tiles):
        source = get_row_numbers(&whitening.tiles, tile * TILE)
        out = get_row_numbers(&state.tiles, tile * TILE)
        memcpy(out, source, d * TILE * sizeof(float))
        out += d * TILE
        for i in range(d):
            for j in range(i + 1):
                for k in range(TILE):
                    out[k] = source[i * TILE + k] * source[j * TILE + k]
                out += TILE
    for i in range(d * d):
        for k in range(d):
            state.min_covariance[i] += (
                whitening.matrix[i // d * d + k]
                * whitening.matrix[i % d * d + k]
                * get_min_variance(state.tiles.preprocessor, whitening.columns[k])
            )


cdef void init_covariance_em(
    ExecutionContext* context,
    const Whitening* whitening,
    int covariance_type,
    int capacity,
    EmState* em,
) noexcept nogil:
    """Allocate a TIED or FULL mixture of up to `capacity` components."""
    memset(em, 0, sizeof(EmState))
    em.state.covariance_type, em.state.whitening = covariance_type, whitening
    set_sample(&em.state, &whitening.tiles)
    em.state.n_dimensions = em.state.mixture.n_linear = whitening.n_columns
    if covariance_type == FULL:
        add_quadratic_features(context, &em.state)
    allocate_em(context, capacity, MAX_CHUNKS, em)


cdef void remove_component(MixtureState* state, int component) noexcept nogil:
    """Replace a component by the last one, and narrow the block if a smaller stride fits."""
    cdef int64_t stride = state.mixture.stride, row
    cdef int last = state.mixture.n_components - 1
    set_mixture_pointers(&state.mixture, last)
    for row in range(count_statistics(state)):
        state.statistics[row * stride + component] = state.statistics[row * stride + last]
        if state.mixture.stride < stride:
            memmove(
                state.statistics + row * state.mixture.stride,
                state.statistics + row * stride,
                state.mixture.stride * sizeof(float),
            )


cdef void run_m_step(MixtureState* state) noexcept nogil:
    update_shared_parameters(state)
    estimate_components(state, state.statistics, &state.mixture)


cdef void run_e_step_chunk(void* task_args, int64_t chunk, int thread) noexcept nogil:
    cdef const EStepArgs* args = <EStepArgs*>task_args
    cdef EmState* em = args.em
    cdef const MixtureKernels* kernels = &args.kernels.mixture
    cdef const SampleTiles* tiles = &em.state.tiles
    cdef const Mixture* mixture = &em.state.mixture
    cdef int64_t size = count_parameters(&em.state) * mixture.stride, first, tile
    cdef float* statistics = em.chunk_statistics + chunk * size
    cdef float* nll = em.nll + thread * TILE * mixture.stride
    cdef const float* numbers
    cdef const int32_t* categories
    cdef float min_nll[TILE]
    cdef float totals[TILE]
    cdef double log_likelihood = 0
    cdef int count, i
    memset(statistics, 0, size * sizeof(float))
    for tile in range(
        chunk * tiles.n_tiles // args.n_chunks, (chunk + 1) * tiles.n_tiles // args.n_chunks
    ):
        first = tile * TILE
        count = min(<int64_t>TILE, tiles.n_rows - first)
        numbers, categories = get_row_numbers(tiles, first), get_row_categories(tiles, first)
        memcpy(totals, tiles.background_nll + first, sizeof(totals))
        memset(min_nll, 0, sizeof(min_nll))
        if args.is_hard:
            for i in range(count * mixture.stride):
                nll[i] = INFINITY
            for i in range(count):
                totals[i] = 0  # An unlabeled row belongs to the background.
                if em.labels[first + i] >= 0:
                    nll[i * mixture.stride + em.labels[first + i]], totals[i] = 0, INFINITY
        else:
            kernels.compute_component_nll(
                mixture, numbers, categories, count, nll, min_nll, em.labels + first
            )
            for i in range(count):
                em.labels[first + i] |= -(totals[i] < min_nll[i])
                min_nll[i] = min(min_nll[i], totals[i])
        kernels.accumulate_responsibilities(
            mixture,
            numbers,
            categories,
            tiles.weights + first,
            min_nll,
            count,
            nll,
            totals,
            statistics,
        )
        for i in range(count):
            totals[i] = tiles.weights[first + i] * (approximate_log(totals[i]) - min_nll[i])
        for i in range(count):
            log_likelihood += totals[i]
    em.chunk_log_likelihoods[chunk] = log_likelihood


cdef double estimate_e_step_work(const MixtureState* state, int n_components) noexcept nogil:
    cdef const Mixture* mixture = &state.mixture
    return (
        state.tiles.n_rows
        * (compute_stride(n_components) + 16.0)
        * (mixture.n_numeric + 0.5 * mixture.n_linear + mixture.n_categorical + 8)
    )


cdef void run_e_step(ExecutionContext* context, EmState* em, bint is_hard) noexcept nogil:
    """Recompute the statistics, labels and log-likelihood under the current parameters."""
    cdef EStepArgs args = EStepArgs(em, context.kernels, 1, is_hard)
    cdef const Mixture* mixture = &em.state.mixture
    cdef float* statistics = em.state.statistics
    cdef int64_t size = count_parameters(&em.state) * mixture.stride, chunk, i
    cdef double work = estimate_e_step_work(&em.state, mixture.n_components)
    while 2 * args.n_chunks <= min(<double>em.max_chunks, work / <double>WORK_PER_CHUNK):
        args.n_chunks *= 2
    run_parallel_for(
        context, "refining", run_e_step_chunk, &args, args.n_chunks, work / args.n_chunks
    )
    memset(statistics, 0, size * sizeof(float))
    em.log_likelihood = -em.state.shared_nll
    for chunk in range(args.n_chunks):
        em.log_likelihood += em.chunk_log_likelihoods[chunk]
        for i in range(size):
            statistics[i] += em.chunk_statistics[chunk * size + i]


cdef void accumulate_statistics(
    ExecutionContext* context, EmState* em, int n_components
) noexcept nogil:
    """Restart from the hard partition in `em.labels`."""
    set_mixture_pointers(&em.state.mixture, n_components)
    run_e_step(context, em, True)


cdef inline int get_tail_side(const MixtureState* state, int64_t column, int k) noexcept nogil:
    """Return 1 or -1 if the mean of component `k` is in that tail of `column`, and otherwise 0."""
    cdef const float* sums = state.statistics + (1 + 3 * column) * state.mixture.stride + k
    cdef double total = sums[state.mixture.stride]
    cdef double limit = LIGHT_TAIL_THRESHOLD * (state.statistics[k] - sums[0]) + 1e-3
    return (total > limit) - (total < -limit)


cdef bint is_outlier_component(const EmState* em, int component) noexcept nogil:
    """Return whether the component is in a tail whose components are too light even together.

    A small cluster starts as several components, none of which has the minimum weight alone.
    """
    cdef const MixtureState* state = &em.state
    cdef double weight
    cdef int64_t column
    cdef int side, k
    if state.statistics[component] >= em.min_component_weight:
        return False
    for column in range(state.mixture.n_numeric):
        side, weight = get_tail_side(state, column, component), 0
        if side and state.tiles.preprocessor.weights[column] > 0:
            for k in range(state.mixture.n_components):
                weight += state.statistics[k] * (get_tail_side(state, column, k) == side)
            if weight < em.min_component_weight:
                return True
    return False


cdef bint prune_components(EmState* em) noexcept nogil:
    """Remove components that are outliers or label no row; return whether there were any."""
    cdef const int32_t* labels = em.labels
    cdef float* is_used = em.nll + 1  # Index -1 is the background.
    cdef int count = em.state.mixture.n_components, k
    cdef int64_t row
    memset(is_used, 0, count * sizeof(float))
    for row in range(em.state.tiles.n_rows):
        is_used[labels[row]] = 1
    for k in range(count):
        is_used[k] = is_used[k] and not is_outlier_component(em, k)
    for k in reversed(range(count)):
        if em.state.mixture.n_components > 1 and not is_used[k]:
            remove_component(&em.state, k)
    return em.state.mixture.n_components < count


cdef void run_em(
    ExecutionContext* context, EmState* em, int max_steps, double tolerance, bint may_prune
) noexcept nogil:
    """Iterate from the statistics until a step gains under `tolerance` per row, or `max_steps`."""
    cdef double previous = -INFINITY, min_gain = tolerance * em.state.tiles.effective_size
    while not context.status:
        run_m_step(&em.state)
        run_e_step(context, em, False)
        max_steps -= 1
        if may_prune and prune_components(em):
            previous = -INFINITY
        elif max_steps <= 0 or em.log_likelihood - previous < min_gain:
            return
        else:
            previous = em.log_likelihood
