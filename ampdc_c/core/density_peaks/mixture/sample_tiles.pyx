"""Lay the sample out for the mixture kernels."""


from ampdc_c.core.density_peaks.parameters cimport BACKGROUND_NLL, MAX_CATEGORIES
from ampdc_c.core.density_peaks.preprocessing cimport load_cells
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.fast_math cimport approximate_log, get_max_float
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for


cdef struct LoadTileArgs:
    const Table* sample
    SampleTiles* tiles


cdef void compute_background_nll(
    const Preprocessor* preprocessor,
    const double* weights,
    const float* numbers,
    const int32_t* categories,
    int n_rows,
    float* out,
) noexcept nogil:
    """Evaluate a tile under the background: Cauchy numbers and the marginal level frequencies."""
    cdef float category_nll[MAX_CATEGORIES + 2]
    cdef int64_t column
    cdef int first, i
    cdef float weight, value, term
    for i in range(n_rows):
        out[i] = BACKGROUND_NLL
    for column in range(preprocessor.n_numeric):
        weight = weights[column]
        for i in range(n_rows):
            value = numbers[column * TILE + i]
            # The constant is log(pi), less the log(2 pi) / 2 that the Gaussians omit.
            term = <float>0.225791 + approximate_log(get_max_float(<float>1 + value * value, 1))
            out[i] += weight * term if value == value else <float>0
    for column in range(preprocessor.n_categorical):
        weight, first = (
            weights[preprocessor.n_numeric + column], preprocessor.category_offsets[column]
        )
        for i in range(preprocessor.category_offsets[column + 1] - first):
            value = preprocessor.marginal_frequencies[first + i]
            category_nll[i] = -weight * approximate_log(value) if value > 0 else <float>0
        for i in range(n_rows):
            out[i] += category_nll[categories[column * TILE + i] - first]


cdef void load_sample_tile(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef LoadTileArgs* args = <LoadTileArgs*>task_args
    cdef const Preprocessor* preprocessor = args.tiles.preprocessor
    cdef int64_t first = tile * TILE
    cdef float* numbers = get_row_numbers(args.tiles, first)
    cdef int32_t* categories = get_row_categories(args.tiles, first)
    cdef int n_rows = min(<int64_t>TILE, args.sample.n_rows - first)
    cdef float* out = args.tiles.background_nll + first
    load_cells(preprocessor, args.sample, first, numbers, categories)
    compute_background_nll(preprocessor, preprocessor.weights, numbers, categories, n_rows, out)


cdef void load_sample_tiles(
    ExecutionContext* context,
    const Preprocessor* preprocessor,
    const Table* sample,
    SampleTiles* out,
) noexcept nogil:
    """Load `sample`, whose row weights are the effective weights, into scratch memory."""
    cdef int64_t n_tiles = ceil_div(sample.n_rows, TILE), padded = n_tiles * TILE, row
    cdef LoadTileArgs args = LoadTileArgs(sample, out)
    out[0] = SampleTiles(
        preprocessor,
        sample.n_rows,
        n_tiles,
        sample.n_numeric,
        <float*>scratch_calloc(context, padded * sample.n_numeric, sizeof(float)),
        <int32_t*>scratch_calloc(context, padded * sample.n_categorical, sizeof(int32_t)),
        <float*>scratch_calloc(context, padded, sizeof(float)),
        <float*>scratch_calloc(context, padded, sizeof(float)),
        0,
    )
    for row in range(0 if context.status else sample.n_rows):
        out.weights[row] = sample.row_weights[row]
        out.effective_size += out.weights[row]
    cdef double work = 40.0 * TILE * (sample.n_numeric + sample.n_categorical)
    run_parallel_for(context, "scaling", load_sample_tile, &args, n_tiles, work)
