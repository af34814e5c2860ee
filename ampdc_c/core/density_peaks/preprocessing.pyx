"""Scale each numeric column robustly, and map each level to a category index."""

from libc.math cimport ceil, fabs, sqrt

from ampdc_c.core.data.table cimport sum_row_weights
from ampdc_c.core.density_peaks.parameters cimport (
    LIGHT_TAIL_THRESHOLD,
    MAX_BINS,
    MAX_CATEGORIES,
    OUTLIER_RATE,
    ROWS_PER_PARAMETER,
)
from ampdc_c.core.distance.metric cimport (
    apply_log_tail_scaling,
    apply_scale,
    multiply_scale,
    sum_level_weights,
)
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE
from ampdc_c.core.runtime.parallel cimport choose_thread_count, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport (
    SortEntry,
    argsort_descending,
    make_sort_key,
    sort_entries,
)


cdef enum:
    HISTOGRAM_BINS = 64  # Over [-4, 4] on the scaled axis.

# One distinct value of a column. Values are halved so that no difference overflows.
cdef struct DistinctValue:
    double value
    double weight
    int64_t stop  # The end of its rows in sorted order.

cdef struct PreprocessArgs:
    const Table* sample
    Preprocessor* preprocessor
    ColumnDiscretization discretization
    int n_bins
    double total_weight
    SortEntry* entries  # (threads, 2 * rows)
    DistinctValue* values  # (threads, rows)


cdef int64_t list_distinct_values(
    const Table* sample, int column, SortEntry* entries, DistinctValue* out
) noexcept nogil:
    cdef const double* numbers = sample.numbers[column]
    cdef int64_t n_observed = 0, count = 0, row, i
    for row in range(sample.n_rows):
        entries[n_observed] = SortEntry(make_sort_key(numbers[row]), row)
        n_observed += numbers[row] == numbers[row]
    sort_entries(entries, entries + sample.n_rows, n_observed)
    for i in range(n_observed):
        if i == 0 or entries[i].key != entries[i - 1].key:
            out[count] = DistinctValue(0.5 * numbers[entries[i].item], 0, 0)
            count += 1
        out[count - 1].weight += sample.row_weights[entries[i].item]
        out[count - 1].stop = i + 1
    return count


cdef double compute_deviation_quantile(
    const DistinctValue* values, int64_t count, int64_t middle, double weight, double fraction
) noexcept nogil:
    """Return a quantile of the nonzero absolute deviations from the median, `values[middle]`."""
    cdef int64_t low = middle - 1, high = middle + 1
    cdef double remaining = fraction * (weight - values[middle].weight)
    cdef double median = values[middle].value, deviation = 0
    while remaining > 1e-9 * weight and (low >= 0 or high < count):
        if high == count or (low >= 0 and median - values[low].value < values[high].value - median):
            deviation = median - values[low].value
            remaining -= values[low].weight
            low -= 1
        else:
            deviation = values[high].value - median
            remaining -= values[high].weight
            high += 1
    return deviation


cdef double fit_robust_scale(
    const DistinctValue* values, int64_t count, double weight, Scale* scale
) noexcept nogil:
    """Center on the median and scale to unit variance; return the logarithmic threshold."""
    cdef int64_t middle = 0, i
    cdef double cumulative_weight = values[0].weight, squares = 0, total = 0, value
    while cumulative_weight < 0.5 * weight:
        middle += 1
        cumulative_weight += values[middle].weight
    cdef double radius = compute_deviation_quantile(values, count, middle, weight, 0.9)
    if not radius > 1e-290:
        return 1
    scale[0] = Scale(values[middle].value, 1 / radius, 0, 0)
    for i in range(count):
        squares += values[i].weight * min(2.0, fabs(apply_scale(scale, 2 * values[i].value))) ** 2
    scale.scale_factor /= sqrt(squares / weight)
    # Compressing a light tail would bend the linear relations that a covariance models.
    cdef double threshold = LIGHT_TAIL_THRESHOLD
    radius = compute_deviation_quantile(values, count, middle, weight, 1 - OUTLIER_RATE)
    if radius * scale.scale_factor > LIGHT_TAIL_THRESHOLD - 0.5:
        radius = compute_deviation_quantile(values, count, middle, weight, 0.5)
        threshold = min(2.0, max(3 * radius * scale.scale_factor, 1.2))
    squares = 0
    for i in range(count):
        value = min(4.0, max(-4.0, apply_log_tail_scaling(scale, threshold, 2 * values[i].value)))
        total += values[i].weight * value
        squares += values[i].weight * value * value
    scale.imputed_mean = total / weight
    scale.imputed_variance = max(MIN_VARIANCE, squares / weight - scale.imputed_mean**2)
    value = 1 / sqrt(scale.imputed_variance)
    multiply_scale(scale, value)
    return threshold * value


cdef double compute_histogram_dip(
    const DistinctValue* values, int64_t count, double resolution, double weight_factor
) noexcept nogil:
    """Return the z-score of the deepest valley that is under half the height of both sides."""
    cdef double windows[HISTOGRAM_BINS]
    cdef double right[HISTOGRAM_BINS]
    cdef double left = 0, height, best = 0
    cdef int width = <int>min(<double>HISTOGRAM_BINS, max(3.0, ceil(12 * resolution))), first, j
    cdef int64_t i
    for j in range(HISTOGRAM_BINS):
        windows[j] = 0
    for i in range(count):
        first = <int>min(HISTOGRAM_BINS - 1.0, max(0.0, 8 * (values[i].value + 4))) - width // 2
        for j in range(max(0, first), min(<int>HISTOGRAM_BINS, first + width)):
            windows[j] += weight_factor * values[i].weight
    for j in reversed(range(HISTOGRAM_BINS)):
        right[j] = max(windows[j], right[j + 1]) if j + 1 < HISTOGRAM_BINS else windows[j]
    for j in range(HISTOGRAM_BINS):
        left = max(left, windows[j])
        height = min(left, right[j])
        if windows[j] < 0.5 * height:
            best = max(best, (height - windows[j]) / sqrt(height + windows[j] + 1))
    return best


cdef void fit_numeric_column(void* task_args, int64_t column, int thread) noexcept nogil:
    cdef PreprocessArgs* args = <PreprocessArgs*>task_args
    cdef Preprocessor* preprocessor = args.preprocessor
    cdef Scale* scale = &preprocessor.scales[column]
    cdef int64_t n_rows = args.sample.n_rows, index = 0, i
    cdef SortEntry* entries = args.entries + 2 * n_rows * thread
    cdef DistinctValue* values = args.values + n_rows * thread
    cdef int64_t count = list_distinct_values(args.sample, column, entries, values)
    cdef uint8_t* bins = args.discretization.bins + column * n_rows
    cdef float* frequencies = args.discretization.value_frequencies + column * n_rows
    cdef double weight = 0, max_weight = 0, cumulative_weight = 0, resolution = 0
    cdef double previous_gap = 1e9, next_gap, fraction, quantile
    for i in range(count):
        weight += values[i].weight
        max_weight = max(max_weight, values[i].weight)
    for i in range(n_rows):
        bins[i], frequencies[i] = MAX_BINS, 1 - weight / args.total_weight
    cdef double threshold = fit_robust_scale(values, count, weight, scale) if count else 1
    for i in range(count):
        values[i].value = apply_log_tail_scaling(scale, threshold, 2 * values[i].value)
    for i in range(count):
        next_gap = values[i + 1].value - values[i].value if i + 1 < count else 1e9
        # A value that many rows share represents an interval, as a rounded value does.
        fraction = values[i].weight / weight
        resolution += fraction * max(min(previous_gap, next_gap), 2 * fraction)
        previous_gap = next_gap
        quantile = (cumulative_weight + values[i].weight / 2) / weight
        while index < values[i].stop:
            bins[entries[index].item] = min(args.n_bins - 1, <int>(quantile * args.n_bins))
            frequencies[entries[index].item] = values[i].weight / args.total_weight
            index += 1
        cumulative_weight += values[i].weight
    preprocessor.log_thresholds[column] = threshold
    if scale.scale_factor == 0:
        preprocessor.weights[column] = 0
        return
    preprocessor.resolutions[column] = resolution
    args.discretization.dip_z_scores[column] = compute_histogram_dip(
        values, count, resolution, min(1.0, n_rows / args.total_weight)
    )
    args.discretization.is_continuous[column] = (
        count >= 20 and max(max_weight, args.total_weight - weight) <= 0.15 * args.total_weight
    )


cdef void fit_categorical_column(
    ExecutionContext* context, PreprocessArgs* args, int column, int32_t* code_to_category
) noexcept nogil:
    """Order the categories by frequency, then add one for other levels and one for missing."""
    cdef const Table* sample = args.sample
    cdef Preprocessor* preprocessor = args.preprocessor
    cdef int n_codes = sample.n_levels[column] + 2, n_present = 0, category, code, i
    cdef int64_t row, offset = (sample.n_numeric + column) * sample.n_rows
    cdef double* weights = sum_level_weights(context, sample, column)
    cdef int32_t* present = <int32_t*>scratch_calloc(context, n_codes, sizeof(int32_t))
    cdef double observed_weight = 0
    for i in range(1, 0 if context.status else n_codes):
        present[n_present] = i
        n_present += weights[i] > 0
        observed_weight += weights[i]
    argsort_descending(context, weights, present, n_present)
    if context.status:
        return
    cdef int first = preprocessor.category_offsets[column]
    cdef int other = first + min(n_present, <int>MAX_CATEGORIES)
    preprocessor.category_offsets[column + 1] = other + 2
    preprocessor.n_levels[column] = sample.n_levels[column]
    for i in range(n_codes):
        code_to_category[i] = other + (i == 0)
    for i in range(n_present):
        category = code_to_category[present[i]] = min(first + i, other)
        preprocessor.marginal_frequencies[category] += weights[present[i]] / observed_weight
    for row in range(sample.n_rows):
        code = sample.codes[column][row] + 1
        category = min(code_to_category[code] - first, args.n_bins - 1)
        args.discretization.bins[offset + row] = category if code else MAX_BINS
        args.discretization.value_frequencies[offset + row] = weights[code] / args.total_weight
    if n_present < 2:
        preprocessor.weights[sample.n_numeric + column] = 0


cdef ColumnDiscretization fit_preprocessor(
    ExecutionContext* context, Arena* arena, const Table* sample, Preprocessor* preprocessor
) noexcept nogil:
    """Fit the scales and categories. `weights` gets the column weights, with 0 for a constant."""
    cdef int n_numeric = sample.n_numeric, n_categorical = sample.n_categorical, column
    cdef int64_t n_rows = sample.n_rows, n_columns = n_numeric + n_categorical
    cdef int64_t n_codes = 0, max_categories = 0
    cdef double work = 600.0 * n_rows
    cdef int n_threads = choose_thread_count(context, n_numeric, work)
    cdef PreprocessArgs args
    for column in range(n_categorical):
        n_codes += sample.n_levels[column] + 2
        max_categories += min(sample.n_levels[column], <int>MAX_CATEGORIES) + 2
    preprocessor[0] = Preprocessor(
        n_numeric,
        n_categorical,
        <Scale*>arena_calloc(context, arena, n_numeric, sizeof(Scale)),
        <double*>arena_calloc(context, arena, n_numeric, sizeof(double)),
        <double*>arena_calloc(context, arena, n_numeric, sizeof(double)),
        <double*>arena_calloc(context, arena, n_columns, sizeof(double)),
        <int32_t*>arena_calloc(context, arena, n_categorical, sizeof(int32_t)),
        <int32_t*>arena_calloc(context, arena, n_codes, sizeof(int32_t)),
        <int32_t*>arena_calloc(context, arena, n_categorical + 1, sizeof(int32_t)),
        <double*>arena_calloc(context, arena, max_categories, sizeof(double)),
    )
    args.discretization = ColumnDiscretization(
        <uint8_t*>scratch_calloc(context, n_columns * n_rows, sizeof(uint8_t)),
        <float*>scratch_calloc(context, n_columns * n_rows, sizeof(float)),
        <uint8_t*>scratch_calloc(context, n_numeric, sizeof(uint8_t)),
        <double*>scratch_calloc(context, n_numeric, sizeof(double)),
    )
    args.entries = <SortEntry*>scratch_calloc(context, 2 * n_rows * n_threads, sizeof(SortEntry))
    args.values = <DistinctValue*>scratch_calloc(context, n_rows * n_threads, sizeof(DistinctValue))
    if context.status:
        return args.discretization
    args.sample, args.preprocessor, args.total_weight = sample, preprocessor, sum_row_weights(
        sample
    )
    args.n_bins = <int>max(2.0, min(<double>MAX_BINS, sqrt(args.total_weight / ROWS_PER_PARAMETER)))
    for column in range(n_columns):
        preprocessor.weights[column] = sample.column_weights[column]
    run_parallel_for(context, "scaling", fit_numeric_column, &args, n_numeric, work)
    n_codes = 0
    for column in range(n_categorical):
        fit_categorical_column(context, &args, column, preprocessor.code_to_category + n_codes)
        n_codes += sample.n_levels[column] + 2
    return args.discretization


cdef void load_cells(
    const Preprocessor* preprocessor,
    const Table* table,
    int64_t first_row,
    float* numbers,
    int32_t* categories,
) noexcept nogil:
    """Fill one tile: `numbers` (n_numeric, TILE) and `categories` (n_categorical, TILE)."""
    cdef int count = min(<int64_t>TILE, table.n_rows - first_row), i
    cdef const int32_t* code_to_category = preprocessor.code_to_category + 1
    cdef const double* values
    cdef const int32_t* codes
    cdef int64_t column
    cdef Scale scale
    cdef double threshold
    for column in range(preprocessor.n_numeric):
        values, scale = table.numbers[column] + first_row, preprocessor.scales[column]
        threshold = preprocessor.log_thresholds[column]
        for i in range(count):
            numbers[column * TILE + i] = apply_log_tail_scaling(&scale, threshold, values[i])
    for column in range(preprocessor.n_categorical):
        codes = table.codes[column] + first_row
        for i in range(count):
            categories[column * TILE + i] = code_to_category[codes[i]]
        code_to_category += preprocessor.n_levels[column] + 2
