"""The M step of each mixture family: from sufficient statistics to negative log-likelihoods.

A component is a Gaussian for the numbers times a categorical distribution for each other column.
Every NLL omits the log(2 pi) / 2 of each number.
"""

from libc.math cimport INFINITY, log, sqrt, sqrtf

from ampdc_c.core.density_peaks.mixture.linear_algebra cimport invert_positive_definite
from ampdc_c.core.density_peaks.parameters cimport (
    CATEGORY_PRIOR_ROWS,
    MAX_FULL_COLUMNS,
    MAX_SEEDS,
    POOLED_VARIANCE_WEIGHT,
    ROWS_PER_PARAMETER,
    VARIANCE_PRIOR_ROWS,
)
from ampdc_c.core.density_peaks.preprocessing cimport count_categories, get_min_variance
from ampdc_c.core.runtime.arena cimport arena_calloc
from ampdc_c.core.runtime.fast_math cimport approximate_log, get_max_float


cdef void set_mixture_pointers(Mixture* mixture, int n_components) noexcept nogil:
    """Lay the parameters out in the block that starts at `nll_offsets`."""
    mixture.n_components, mixture.stride = n_components, compute_stride(n_components)
    cdef int64_t size = mixture.n_numeric * mixture.stride
    mixture.means = mixture.nll_offsets + mixture.stride
    mixture.sqrt_half_precisions = mixture.means + size
    mixture.missing_nll = mixture.sqrt_half_precisions + size
    mixture.coefficients = mixture.missing_nll + size
    mixture.category_nll = mixture.coefficients + mixture.n_linear * mixture.stride


cdef inline float compute_scatter(float weight, float total, float squares) noexcept nogil:
    return get_max_float(0, squares - total * total / (weight + <float>1e-6))


cdef void pool_variances(MixtureState* state) noexcept nogil:
    cdef int64_t stride = state.mixture.stride, column, k
    cdef const float* sums
    cdef float weight, total_weight, scatter
    for column in range(state.n_dimensions):
        sums, total_weight, scatter = state.statistics + (1 + 3 * column) * stride, 1e-6, 0
        for k in range(state.mixture.n_components):
            weight = get_max_float(0, state.statistics[k] - sums[k])
            total_weight += weight
            scatter += compute_scatter(weight, sums[stride + k], sums[2 * stride + k])
        state.pooled[column] = scatter / total_weight


cdef inline double compute_cross_scatter(
    const MixtureState* state, const float* statistics, int i, int j
) noexcept nogil:
    """Return element (i, j), j <= i, of a FULL component's scatter matrix."""
    cdef int64_t stride = state.mixture.stride
    cdef double products = statistics[(1 + state.n_dimensions + i * (i + 1) // 2 + j) * stride]
    cdef double first = statistics[(1 + i) * stride], second = statistics[(1 + j) * stride]
    return products - first * second / (statistics[0] + 1e-3)


cdef void pool_covariances(MixtureState* state) noexcept nogil:
    cdef int d = state.n_dimensions, i, j, k
    cdef double scatter
    for i in range(d):
        for j in range(i + 1):
            scatter = 0
            for k in range(state.mixture.n_components):
                scatter += compute_cross_scatter(state, state.statistics + k, i, j)
            state.pooled[i * d + j] = scatter / state.tiles.effective_size


cdef void project_tied_sums(MixtureState* state) noexcept nogil:
    """Multiply each component's sums by the shared precision P.

    The total covariance is I, so the within covariance is I - M'M, where row k of M is component
    k's sums over sqrt(n_k n). With G = I - M M', Woodbury's identity gives P M' = M' G^-1, which
    costs O(K^2 d) and not O(d^3).
    """
    cdef int count = state.mixture.n_components, d = state.n_dimensions, a, b
    cdef int64_t stride = state.mixture.stride, j
    cdef const float* sums = state.statistics + stride
    cdef float* projected = state.statistics + count_parameters(state) * stride
    cdef double* gram = state.pooled
    cdef double* norms = gram + count * count
    cdef double total, trace = d - count
    if state.fixed_precision:
        for j in range(d * stride):
            projected[j] = state.fixed_precision * sums[j]
        return
    for a in range(count):
        norms[a] = sqrt((state.statistics[a] + 1e-3) * state.tiles.effective_size)
        for b in range(a + 1):
            total = 0
            for j in range(d):
                total += <double>sums[j * stride + a] * sums[j * stride + b]
            gram[a * count + b] = (a == b) - total / (norms[a] * norms[b])
    cdef double log_determinant = invert_positive_definite(gram, count)
    for a in range(count):
        trace += gram[a * count + a]
        for b in range(count):
            gram[a * count + b] *= norms[a] / norms[b]
        for j in range(d):
            total = 0
            for b in range(count):
                total += gram[a * count + b] * sums[j * stride + b]
            projected[j * stride + a] = total
    state.shared_nll = 0.5 * state.tiles.effective_size * (log_determinant + trace)


cdef void update_shared_parameters(MixtureState* state) noexcept nogil:
    """Estimate what the components share; call this before `estimate_components`."""
    if state.covariance_type == DIAGONAL:
        pool_variances(state)
    elif state.covariance_type == TIED:
        project_tied_sums(state)
    else:
        pool_covariances(state)


cdef inline float get_pooled_fraction(float weight, float prior_rows) noexcept nogil:
    """Return the fraction of a component's (co)variance that comes from the pooled one."""
    return <float>1 - <float>(1 - POOLED_VARIANCE_WEIGHT) * weight / (weight + prior_rows)


cdef double compute_precision(
    const MixtureState* state, const float* statistics, double* means, double* precision
) noexcept nogil:
    """Write the whitened `means` (d,) and `precision` (d, d) of the component at `statistics`.

    For FULL, return log det of the covariance. With `precision` NULL, write only the means.
    """
    cdef int d = state.n_dimensions, i, j, k
    cdef int64_t stride = state.mixture.stride
    cdef double weight = statistics[0] + 1e-3, value
    for i in range(d):
        means[i] = statistics[(1 + i) * stride] / weight
    if precision == NULL:
        return 0
    if state.covariance_type == FULL:
        value = get_pooled_fraction(weight, VARIANCE_PRIOR_ROWS + 2 * d)
        for i in range(d):
            for j in range(i + 1):
                precision[i * d + j] = (
                    (1 - value) * compute_cross_scatter(state, statistics, i, j) / weight
                    + value * state.pooled[i * d + j]
                    + state.min_covariance[i * d + j]
                )
        return invert_positive_definite(precision, d)
    cdef const float* projected = state.statistics + count_parameters(state) * stride
    for i in range(d):
        for j in range(d):
            value = 0
            for k in range(state.mixture.n_components):
                weight = state.statistics[k] + 1e-3
                value += projected[i * stride + k] * (
                    state.statistics[(1 + j) * stride + k] / weight
                )
            precision[i * d + j] = (i == j) + value / state.tiles.effective_size
    return 0


cdef void estimate_diagonal(
    const MixtureState* state, const float* statistics, Mixture* mixture
) noexcept nogil:
    cdef const Preprocessor* preprocessor = state.tiles.preprocessor
    cdef int64_t stride = mixture.stride, column, k
    cdef const float* sums
    cdef float half_weight, pooled, min_variance, weight, variance, fraction
    cdef float variances[MAX_SEEDS]
    cdef int64_t block, first, count, index
    for column in range(mixture.n_numeric):
        half_weight, pooled = 0.5 * preprocessor.weights[column], state.pooled[column]
        min_variance = get_min_variance(preprocessor, column)
        # A local buffer and one output per loop let the compiler vectorize.
        for block in range(ceil_div(mixture.n_components, MAX_SEEDS)):
            first = block * MAX_SEEDS
            count = min(<int64_t>MAX_SEEDS, mixture.n_components - first)
            sums, index = statistics + (1 + 3 * column) * stride + first, column * stride + first
            for k in range(count):
                weight = get_max_float(0, statistics[first + k] - sums[k])
                variance = compute_scatter(weight, sums[stride + k], sums[2 * stride + k])
                fraction = get_pooled_fraction(weight, VARIANCE_PRIOR_ROWS)
                variance *= (<float>1 - fraction) / (weight + <float>1e-3)
                variances[k] = variance + fraction * pooled + min_variance
                mixture.means[index + k] = sums[stride + k] / (weight + <float>1e-3)
            for k in range(count):
                mixture.sqrt_half_precisions[index + k] = sqrtf(half_weight / variances[k])
            for k in range(count):
                variance = half_weight * approximate_log(variances[k])
                mixture.missing_nll[index + k] = -variance
                mixture.nll_offsets[first + k] += variance


cdef void estimate_tied(
    const MixtureState* state, const float* statistics, Mixture* mixture
) noexcept nogil:
    cdef int64_t stride = mixture.stride, j, k
    cdef const float* projected = statistics + count_parameters(state) * stride
    cdef float inverse, coefficient
    for j in range(state.n_dimensions):
        for k in range(mixture.n_components):
            inverse = <float>1 / (statistics[k] + <float>1e-3)
            coefficient = -projected[j * stride + k] * inverse
            mixture.coefficients[j * stride + k] = coefficient
            mixture.nll_offsets[k] -= (
                <float>0.5 * coefficient * statistics[(1 + j) * stride + k] * inverse
            )


cdef void estimate_full(
    const MixtureState* state, const float* statistics, Mixture* mixture
) noexcept nogil:
    cdef double precision[MAX_FULL_COLUMNS * MAX_FULL_COLUMNS]
    cdef double means[MAX_FULL_COLUMNS]
    cdef int d = state.n_dimensions, feature, i, j, k
    cdef double offset, slope
    for k in range(mixture.n_components):
        offset, feature = compute_precision(state, statistics + k, means, precision), d
        for i in range(d):
            slope = 0
            for j in range(d):
                slope += precision[i * d + j] * means[j]
            mixture.coefficients[i * mixture.stride + k] = -slope
            offset += slope * means[i]
            for j in range(i + 1):
                slope = precision[i * d + j] * (0.5 if i == j else 1)
                mixture.coefficients[feature * mixture.stride + k] = slope
                feature += 1
        mixture.nll_offsets[k] += 0.5 * offset


cdef void estimate_categorical(
    const MixtureState* state, const float* statistics, Mixture* mixture
) noexcept nogil:
    cdef const Preprocessor* preprocessor = state.tiles.preprocessor
    cdef const double* frequencies = preprocessor.marginal_frequencies
    cdef int64_t stride = mixture.stride, block, first, count, category, k
    cdef const float* counts
    cdef float* out
    cdef float totals[MAX_SEEDS]
    cdef float weight, prior
    cdef int column, start, stop
    for column in range(mixture.n_categorical):
        weight = preprocessor.weights[preprocessor.n_numeric + column]
        start, stop = (
            preprocessor.category_offsets[column], preprocessor.category_offsets[column + 1]
        )
        for block in range(ceil_div(mixture.n_components, MAX_SEEDS)):
            first = block * MAX_SEEDS
            count = min(<int64_t>MAX_SEEDS, mixture.n_components - first)
            counts = statistics + get_category_row(mixture) * stride + first
            for k in range(count):
                totals[k] = CATEGORY_PRIOR_ROWS
            for category in range(start, stop):
                for k in range(count if frequencies[category] > 0 else 0):
                    totals[k] += counts[category * stride + k]
            for k in range(count):
                totals[k] = approximate_log(totals[k])
            for category in range(start, stop):
                out = mixture.category_nll + category * stride + first
                prior = CATEGORY_PRIOR_ROWS * frequencies[category]
                if prior > 0:
                    for k in range(count):
                        out[k] = weight * (
                            totals[k] - approximate_log(counts[category * stride + k] + prior)
                        )
                else:
                    for k in range(count):
                        out[k] = 0


cdef void estimate_components(
    const MixtureState* state, const float* statistics, Mixture* mixture
) noexcept nogil:
    """Set `mixture` from a block of `statistics` with the same stride as the state's."""
    cdef float inverse_size = 1 / state.tiles.effective_size
    cdef int64_t k
    for k in range(mixture.n_components):
        mixture.nll_offsets[k] = -approximate_log(statistics[k] * inverse_size + <float>1e-12)
    for k in range(mixture.n_components, mixture.stride):
        mixture.nll_offsets[k] = INFINITY
    if state.covariance_type == DIAGONAL:
        estimate_diagonal(state, statistics, mixture)
    elif state.covariance_type == TIED:
        estimate_tied(state, statistics, mixture)
    else:
        estimate_full(state, statistics, mixture)
    estimate_categorical(state, statistics, mixture)


cdef void compute_expected_nll(
    const MixtureState* state, const float* statistics, const Mixture* mixture, float* out
) noexcept nogil:
    """Write the NLL of each component's own rows, as `statistics` summarizes them, to `out`."""
    cdef int64_t stride = mixture.stride, row, k
    cdef const float* sums
    cdef float weight, mean, squares
    for k in range(mixture.n_components):
        out[k] = statistics[k] * mixture.nll_offsets[k]
    for row in range(mixture.n_numeric):
        sums = statistics + (1 + 3 * row) * stride
        for k in range(mixture.n_components):
            weight, mean = statistics[k] - sums[k], mixture.means[row * stride + k]
            squares = sums[2 * stride + k] - mean * (<float>2 * sums[stride + k] - weight * mean)
            weight = mixture.sqrt_half_precisions[row * stride + k]
            out[k] += squares * weight * weight + sums[k] * mixture.missing_nll[row * stride + k]
    for row in range(1 + 3 * mixture.n_numeric, count_parameters(state)):
        for k in range(mixture.n_components):
            out[k] += statistics[row * stride + k] * mixture.nll_offsets[row * stride + k]


cdef double compute_bic_penalty(const MixtureState* state) noexcept nogil:
    """Return the BIC penalty of one component. Shrunk and rare parameters count in part."""
    cdef const Preprocessor* preprocessor = state.tiles.preprocessor
    cdef double size = state.tiles.effective_size, n_levels
    cdef double count = 1 + 0.5 * state.mixture.n_linear
    cdef int column, category
    if state.covariance_type != DIAGONAL:
        count += 0.5 * state.n_dimensions
    for column in range(state.mixture.n_numeric):
        count += 1.5 * preprocessor.weights[column]
    for column in range(state.mixture.n_categorical):
        n_levels = 0
        for category in range(
            preprocessor.category_offsets[column], preprocessor.category_offsets[column + 1]
        ):
            n_levels += min(
                1.0, preprocessor.marginal_frequencies[category] * size / (2 * ROWS_PER_PARAMETER)
            )
        count += max(n_levels - 1, 0.5) * preprocessor.weights[preprocessor.n_numeric + column]
    return 0.5 * count * log(max(3.0, size))


cdef void allocate_mixture(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    int count,
    Mixture* mixture,
) noexcept nogil:
    """Allocate `count` diagonal components, with all parameters 0."""
    mixture.n_numeric, mixture.n_categorical = preprocessor.n_numeric, preprocessor.n_categorical
    mixture.n_linear = 0
    cdef int64_t size = (
        (get_category_row(mixture) + count_categories(preprocessor)) * compute_stride(count)
    )
    mixture.nll_offsets = <float*>arena_calloc(context, arena, size, sizeof(float))
    if not context.status:
        set_mixture_pointers(mixture, count)
