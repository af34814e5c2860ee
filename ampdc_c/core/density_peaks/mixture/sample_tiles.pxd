from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.runtime.kernels cimport TILE


# The preprocessed sample, in tiles of TILE rows. Rows past the last have weight 0.
cdef struct SampleTiles:
    const Preprocessor* preprocessor
    int64_t n_rows
    int64_t n_tiles
    int n_features  # Numeric rows per tile.
    float* numbers  # (tiles, n_features, TILE)
    int32_t* categories  # (tiles, n_categorical, TILE)
    float* weights  # (tiles * TILE,): effective weights.
    float* background_nll  # (tiles * TILE,)
    double effective_size  # The sum of `weights`.

cdef extern void compute_background_nll(
    const Preprocessor* preprocessor,
    const double* weights,
    const float* numbers,
    const int32_t* categories,
    int n_rows,
    float* out,
) noexcept nogil
cdef extern void load_sample_tiles(
    ExecutionContext* context,
    const Preprocessor* preprocessor,
    const Table* sample,
    SampleTiles* out,
) noexcept nogil


cdef inline float* get_row_numbers(const SampleTiles* tiles, int64_t row) noexcept nogil:
    """Return the address of the row's first number; the others follow TILE apart."""
    return tiles.numbers + row // TILE * TILE * tiles.n_features + row % TILE


cdef inline int32_t* get_row_categories(const SampleTiles* tiles, int64_t row) noexcept nogil:
    return tiles.categories + row // TILE * TILE * tiles.preprocessor.n_categorical + row % TILE
