"""Regress the numeric columns on the covariates, and whiten the residuals.

The design has a row of ones, then an indicator for each common level of a covariate, then the
numeric columns. A missing number is drawn from its conditional distribution under one Gaussian, so
that it adds no structure; the classifier marginalizes it exactly.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from ampdc_c.core.density_peaks.mixture.linear_algebra cimport (
    decompose_symmetric,
    invert_positive_definite,
)
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport get_row_categories, get_row_numbers
from ampdc_c.core.density_peaks.parameters cimport (
    CATEGORY_PRIOR_ROWS,
    MAX_TIED_COLUMNS,
    MIN_VARIANCE,
    ROWS_PER_PARAMETER,
)
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor, get_min_variance
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE, SimdKernels
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport argsort_descending
from ampdc_c.core.runtime.random cimport draw_uniform


cdef enum:
    IMPUTATION_ROUNDS = 4
    MAX_INDICATORS = 64
    MOMENT_ROWS_PER_TASK = 8

cdef struct WhiteningArgs:
    const SimdKernels* kernels
    const SampleTiles* source
    const int32_t* labels
    Whitening* whitening
    SampleTiles design
    int n_terms  # The ones and the indicators.
    double* moments  # (n_features, n_features): weighted mean products, and later their inverse.
    float* projection  # (d, n_features)
    int imputation_round


cdef void list_indicators(
    const SampleTiles* tiles, const uint8_t* is_selected, Whitening* whitening
) noexcept nogil:
    """List the common levels of each covariate, except its most frequent, which is the baseline."""
    cdef const Preprocessor* preprocessor = tiles.preprocessor
    cdef double max_count = min(
        <double>MAX_INDICATORS, tiles.effective_size / ROWS_PER_PARAMETER / 2
    )
    cdef double min_frequency = ROWS_PER_PARAMETER / tiles.effective_size
    cdef int column, category
    for column in range(preprocessor.n_categorical):
        for category in range(
            preprocessor.category_offsets[column] + 1, preprocessor.category_offsets[column + 1]
        ):
            if (
                is_selected[preprocessor.n_numeric + column]
                and preprocessor.marginal_frequencies[category] >= min_frequency
                and whitening.n_effects + 1 <= max_count
            ):
                whitening.effect_categories[whitening.n_effects] = category
                whitening.n_effects += 1


cdef void fill_design_tile(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef WhiteningArgs* args = <WhiteningArgs*>task_args
    cdef const Whitening* whitening = args.whitening
    cdef const int32_t* offsets = args.source.preprocessor.category_offsets
    cdef const int32_t* categories = get_row_categories(args.source, tile * TILE)
    cdef float* design = get_row_numbers(&args.design, tile * TILE)
    cdef float* weights = args.design.weights + tile * TILE
    cdef const float* values
    cdef int n_missing[TILE]
    cdef int column = 0, j, i
    for i in range(TILE):
        design[i], n_missing[i] = 1, 0
        weights[i] = args.source.weights[tile * TILE + i] * (args.labels[tile * TILE + i] >= 0)
    for j in range(whitening.n_effects):
        while offsets[column + 1] <= whitening.effect_categories[j]:
            column += 1
        for i in range(TILE):
            design[(1 + j) * TILE + i] = (
                categories[column * TILE + i] == whitening.effect_categories[j]
            )
    for j in range(whitening.n_columns):
        values = get_row_numbers(args.source, tile * TILE) + whitening.columns[j] * TILE
        for i in range(TILE):
            design[(args.n_terms + j) * TILE + i] = values[i]
            n_missing[i] += values[i] != values[i]
    for i in range(TILE):
        if n_missing[i]:  # All copies of an incomplete row get the same draws, so they count once.
            weights[i] = min(weights[i], <float>(2 * n_missing[i] <= whitening.n_columns))


cdef void impute_tile(void* task_args, int64_t tile, int thread) noexcept nogil:
    """Draw each missing number: from its marginal in round 0, and then by a Gibbs step."""
    cdef WhiteningArgs* args = <WhiteningArgs*>task_args
    cdef float* design = get_row_numbers(&args.design, tile * TILE)
    cdef int size = args.design.n_features, feature, j, other, i
    cdef const float* values
    cdef const double* precisions
    cdef uint64_t state
    cdef double noise, total
    for j in range(args.whitening.n_columns):
        values = get_row_numbers(args.source, tile * TILE) + args.whitening.columns[j] * TILE
        feature = args.n_terms + j
        precisions = args.moments + feature * size
        for i in range(TILE):
            if values[i] == values[i]:
                continue
            state = ((tile * TILE + i) * MAX_TIED_COLUMNS + j) * 8 + args.imputation_round
            noise = 2 * (draw_uniform(&state) + draw_uniform(&state) + draw_uniform(&state)) - 3
            design[feature * TILE + i], total = 0, 0
            if args.imputation_round:
                for other in range(size):
                    total += precisions[other] * design[other * TILE + i]
                noise = noise / sqrt(precisions[feature]) - total / precisions[feature]
            design[feature * TILE + i] = noise


cdef void accumulate_moments(void* task_args, int64_t task, int thread) noexcept nogil:
    cdef WhiteningArgs* args = <WhiteningArgs*>task_args
    cdef int size = args.design.n_features, feature, i
    cdef const float* design
    cdef float weighted[TILE]
    cdef int64_t tile
    for tile in range(args.design.n_tiles):
        design = get_row_numbers(&args.design, tile * TILE)
        for feature in range(
            task * MOMENT_ROWS_PER_TASK, min(<int64_t>size, (task + 1) * MOMENT_ROWS_PER_TASK)
        ):
            for i in range(TILE):
                weighted[i] = design[feature * TILE + i] * args.design.weights[tile * TILE + i]
            args.kernels.mixture.accumulate_dot_products(
                weighted, design, feature + 1, args.moments + feature * size
            )


cdef void compute_moments(ExecutionContext* context, WhiteningArgs* args) noexcept nogil:
    """Fill the lower triangle, with a ridge on the indicators and the variance floors."""
    cdef int size = args.design.n_features, i
    cdef int64_t n_tasks = ceil_div(size, MOMENT_ROWS_PER_TASK)
    memset(args.moments, 0, size * size * sizeof(double))
    run_parallel_for(
        context, "whitening", accumulate_moments, args, n_tasks, 2.0 * size * args.design.n_rows
    )
    for i in range(1, args.n_terms):
        args.moments[i * (size + 1)] += CATEGORY_PRIOR_ROWS
    for i in range(size * size):
        args.moments[i] /= args.design.effective_size
    for i in range(args.whitening.n_columns):
        args.moments[(args.n_terms + i) * (size + 1)] += get_min_variance(
            args.source.preprocessor, args.whitening.columns[i]
        )


cdef void solve_regression(ExecutionContext* context, WhiteningArgs* args) noexcept nogil:
    """Set the intercepts, effects, whitening matrix and projection from the moments."""
    cdef Whitening* whitening = args.whitening
    cdef int d = whitening.n_columns, n_terms = args.n_terms, size = n_terms + d, i, j, term
    cdef double* gram = <double*>scratch_calloc(context, n_terms * n_terms, sizeof(double))
    cdef double* covariance = <double*>scratch_calloc(context, d * d, sizeof(double))
    cdef double* vectors = <double*>scratch_calloc(context, d * d, sizeof(double))
    cdef double* values = <double*>scratch_calloc(context, 3 * d, sizeof(double))
    cdef int32_t* order = <int32_t*>scratch_calloc(context, d, sizeof(int32_t))
    cdef double* slopes = whitening.intercepts  # (n_terms, d); the effects follow the intercepts.
    cdef const double* products = args.moments + n_terms * size
    cdef double value
    if context.status:
        return
    for i in range(n_terms):
        for j in range(i + 1):
            gram[i * n_terms + j] = args.moments[i * size + j]
    invert_positive_definite(gram, n_terms)
    for j in range(d):
        for term in range(n_terms):
            for i in range(n_terms):
                slopes[term * d + j] += gram[term * n_terms + i] * products[j * size + i]
    for i in range(d):
        order[i] = i
        for j in range(i + 1):
            value = products[i * size + n_terms + j]
            for term in range(n_terms):
                value -= products[i * size + term] * slopes[term * d + j]
            covariance[i * d + j] = covariance[j * d + i] = value
    decompose_symmetric(covariance, d, values, vectors, values + d)
    argsort_descending(context, values, order, d)
    for i in range(d):
        for j in range(d):
            value = vectors[order[i] * d + j] / sqrt(max(MIN_VARIANCE / 2, values[order[i]]))
            whitening.matrix[i * d + j] = args.projection[i * size + n_terms + j] = value
        for term in range(n_terms):
            value = 0
            for j in range(d):
                value -= whitening.matrix[i * d + j] * slopes[term * d + j]
            args.projection[i * size + term] = value


cdef void project_tile(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef WhiteningArgs* args = <WhiteningArgs*>task_args
    args.kernels.mixture.multiply_tile(
        args.projection,
        args.whitening.n_columns,
        args.design.n_features,
        get_row_numbers(&args.design, tile * TILE),
        TILE,
        get_row_numbers(&args.whitening.tiles, tile * TILE),
    )


cdef void fit_whitening(
    ExecutionContext* context,
    const SampleTiles* tiles,
    const uint8_t* is_selected,
    const int32_t* labels,
    Whitening* whitening,
) noexcept nogil:
    """Fit in scratch memory. `is_selected` (columns,) marks the numbers and the covariates.

    A row is excluded if its entry of `labels` is -1, or if most of its numbers are missing.
    """
    cdef int64_t padded = tiles.n_tiles * TILE, i
    cdef int d = 0
    cdef bint has_missing = False
    cdef WhiteningArgs args
    memset(whitening, 0, sizeof(Whitening))
    whitening.columns = <int32_t*>scratch_calloc(context, MAX_TIED_COLUMNS, sizeof(int32_t))
    whitening.effect_categories = <int32_t*>scratch_calloc(context, MAX_INDICATORS, sizeof(int32_t))
    if context.status:
        return
    for i in range(tiles.n_features):
        if is_selected[i] and d < MAX_TIED_COLUMNS:
            whitening.columns[d] = i
            d += 1
    if d == 0:
        return
    list_indicators(tiles, is_selected, whitening)
    cdef int size = 1 + whitening.n_effects + d
    args = WhiteningArgs(
        context.kernels, tiles, labels, whitening, tiles[0], size - d, NULL, NULL, 0
    )
    args.design.n_features, args.design.effective_size = size, 0
    args.design.numbers = <float*>scratch_calloc(context, padded * size, sizeof(float))
    args.design.weights = <float*>scratch_calloc(context, padded, sizeof(float))
    args.design.background_nll = <float*>scratch_calloc(context, padded, sizeof(float))
    args.moments = <double*>scratch_calloc(context, size * size, sizeof(double))
    args.projection = <float*>scratch_calloc(context, d * size, sizeof(float))
    whitening.matrix = <double*>scratch_calloc(context, d * d, sizeof(double))
    whitening.intercepts = <double*>scratch_calloc(context, args.n_terms * d, sizeof(double))
    cdef float* whitened = <float*>scratch_calloc(context, padded * d, sizeof(float))
    whitening.n_columns = d
    run_parallel_for(
        context, "whitening", fill_design_tile, &args, tiles.n_tiles, 8.0 * TILE * size
    )
    if context.status:
        return
    for i in range(padded):
        args.design.effective_size += args.design.weights[i]
        args.design.background_nll[i] = 1e9 if args.design.weights[i] > 0 else -1e9
    if args.design.effective_size < 0.5 * tiles.effective_size:
        whitening.n_columns = 0
        return
    for i in range(padded * size):
        has_missing |= args.design.numbers[i] != args.design.numbers[i]
    cdef double work = <double>TILE * size * d
    for i in range(IMPUTATION_ROUNDS + 1 if has_missing else 0):
        if i:
            compute_moments(context, &args)
            invert_positive_definite(args.moments, size)
        args.imputation_round = i
        run_parallel_for(context, "imputing", impute_tile, &args, tiles.n_tiles, work)
    whitening.effects, whitening.tiles = whitening.intercepts + d, args.design
    whitening.tiles.n_features, whitening.tiles.numbers = d, whitened
    compute_moments(context, &args)
    solve_regression(context, &args)
    run_parallel_for(context, "whitening", project_tile, &args, tiles.n_tiles, work)
