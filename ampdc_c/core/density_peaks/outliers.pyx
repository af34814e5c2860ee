"""Score how unusual each row is for its cluster, on a scale of tail probabilities."""

from libc.math cimport INFINITY, copysign, expm1, fabs, isnan, log, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from ampdc_c.core.data.table cimport sum_row_weights
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport compute_background_nll
from ampdc_c.core.density_peaks.parameters cimport OUTLIER_RATE
from ampdc_c.core.density_peaks.preprocessing cimport count_categories
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.fast_math cimport approximate_log, get_max_float
from ampdc_c.core.runtime.kernels cimport TILE
from ampdc_c.core.runtime.radix_sort cimport SortEntry, make_sort_key, sort_entries


cdef void derive_category_surprises(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    const Mixture* mixture,
    OutlierModel* model,
) noexcept nogil:
    """An unseen level is twice as unlikely as the rarest one, and a missing cell is no surprise."""
    cdef int64_t stride = mixture.stride, column, category, first, stop, k
    cdef const int32_t* code_to_category = preprocessor.code_to_category
    cdef float* surprises = <float*>arena_calloc(
        context, arena, count_categories(preprocessor) * stride, sizeof(float)
    )
    cdef float low, high
    model.category_surprises = surprises
    for column in range(0 if context.status else preprocessor.n_categorical):
        first, stop = (
            preprocessor.category_offsets[column], preprocessor.category_offsets[column + 1]
        )
        for k in range(mixture.n_components):
            low, high = INFINITY, -INFINITY
            for category in range(first, stop):
                if preprocessor.marginal_frequencies[category] > 0:
                    low = min(low, mixture.category_nll[category * stride + k])
                    high = max(high, mixture.category_nll[category * stride + k])
            for category in range(first, stop):
                if preprocessor.marginal_frequencies[category] > 0:
                    surprises[category * stride + k] = (
                        mixture.category_nll[category * stride + k] - low
                    )
                elif category != code_to_category[0]:
                    surprises[category * stride + k] = max(model.unseen_nll, high - low + log(2))
        code_to_category += preprocessor.n_levels[column] + 2


cdef inline float compute_linear_deviation(float value, float mean, float threshold) noexcept nogil:
    """Return `value` - `mean` with the logarithmic tail undone, at the scale's slope at `mean`."""
    cdef double excess = (fabs(value) - max(threshold, mean if value > 0 else -mean)) / threshold
    if not excess > 0:
        return value - mean
    return value - mean + copysign(threshold * (expm1(min(excess, 8.0)) - excess), value)


cdef void compute_numeric_surprises(
    const Preprocessor* preprocessor,
    const Mixture* mixture,
    const ScoredTile* tile,
    int64_t column,
    float* out,
) noexcept nogil:
    """Write one column's surprises to `out` (TILE,). A missing cell gets the expected 1/2."""
    cdef const float* values = tile.numbers + column * TILE
    cdef const float* means = mixture.means + column * mixture.stride
    cdef const float* scales = mixture.sqrt_half_precisions + column * mixture.stride
    cdef float threshold = preprocessor.log_thresholds[column], deviation
    cdef int i, k
    for i in range(tile.n_rows):
        k = tile.components[i]
        deviation = values[i] - means[k]
        if fabs(values[i]) > threshold:
            deviation = compute_linear_deviation(values[i], means[k], threshold)
        deviation *= scales[k]
        out[i] = deviation * deviation if deviation == deviation else <float>0.5


cdef void apply_covariance(
    const Mixture* mixture, const GaussianBlock* block, const ScoredTile* tile, float* totals
) noexcept nogil:
    """Replace the block's sum of marginal terms by half the squared Mahalanobis distance."""
    cdef int64_t index, i, j
    cdef float deviation
    for j in range(block.n_columns):
        for i in range(tile.n_rows):
            index = block.columns[j] * mixture.stride + tile.components[i]
            deviation = tile.masked_numbers[block.columns[j] * TILE + i] - mixture.means[index]
            deviation *= mixture.sqrt_half_precisions[index]
            totals[i] -= deviation * deviation if deviation == deviation else <float>0
    for i in range(tile.n_rows):
        totals[i] += <float>0.5 * tile.squares[tile.components[i] * TILE + i]


cdef void score_outliers(
    const Preprocessor* preprocessor,
    const Mixture* mixture,
    const GaussianBlock* block,
    const OutlierModel* model,
    const ScoredTile* tile,
    float* scores,
    double* surprises,
) noexcept nogil:
    """Write `scores` (n_rows,) and `surprises` (n_rows, columns); either may be NULL."""
    cdef int64_t n_numeric = mixture.n_numeric, n_columns = n_numeric + mixture.n_categorical
    cdef int64_t column, i
    cdef const int32_t* categories
    cdef float totals[TILE]
    cdef float terms[TILE]
    cdef bint is_missing
    memset(totals, 0, sizeof(totals))
    for column in range(n_columns):
        if column < n_numeric:
            compute_numeric_surprises(preprocessor, mixture, tile, column, terms)
        else:
            categories = tile.categories + (column - n_numeric) * TILE
            for i in range(tile.n_rows):
                terms[i] = (
                    model.category_surprises[categories[i] * mixture.stride + tile.components[i]]
                )
        for i in range(tile.n_rows):
            totals[i] += terms[i]
        for i in range(tile.n_rows if surprises else 0):
            is_missing = (
                column < n_numeric and isnan(tile.numbers[column * TILE + i])
            )
            surprises[i * n_columns + column] = 0 if is_missing else terms[i]
    if scores == NULL:
        return
    if model.tail_scale == 0:
        compute_background_nll(
            preprocessor,
            model.background_weights,
            tile.numbers,
            tile.categories,
            tile.n_rows,
            totals,
        )
        for i in range(tile.n_rows):
            scores[i] = tile.min_nll[i] - totals[i]
        return
    if block.n_columns:
        apply_covariance(mixture, block, tile, totals)
    cdef float threshold = model.threshold, inverse_scale = 1 / model.tail_scale
    for i in range(tile.n_rows):
        scores[i] = (
            (approximate_log(<float>1 + get_max_float(totals[i], 0)) - threshold) * inverse_scale
        )


cdef void calibrate_outlier_scores(
    ExecutionContext* context, const float* scores, const Table* sample, OutlierModel* model
) noexcept nogil:
    """Fit a Pareto tail to the sample's `scores`, log(1 + S), through its median and 9th decile.

    The outliers themselves, up to a tenth of the rows, then do not move the threshold.
    """
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(
        context, 2 * sample.n_rows, sizeof(SortEntry)
    )
    cdef double median = 0, decile = 0, cumulative_weight = 0
    cdef int64_t i
    if context.status:
        return
    for i in range(sample.n_rows):
        entries[i] = SortEntry(make_sort_key(scores[i]), i)
    sort_entries(entries, entries + sample.n_rows, sample.n_rows)
    cdef double total = sum_row_weights(sample)
    for i in range(sample.n_rows):
        if cumulative_weight < 0.5 * total:
            median = scores[entries[i].item]
        if cumulative_weight < 0.9 * total:
            decile = scores[entries[i].item]
        cumulative_weight += sample.row_weights[entries[i].item]
    # Discrete columns can make both quantiles equal, so a chi-squared tail is the lower bound.
    cdef double typical = expm1(median), rarity = -log(OUTLIER_RATE)
    cdef double min_threshold = log(1 + typical + 2 * sqrt(typical * rarity) + rarity)
    model.threshold = max(min_threshold, median + (decile - median) * (rarity - log(2)) / log(5))
    model.tail_scale = (model.threshold - median) / (rarity - log(2))
