from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.parameters cimport MIN_VARIANCE
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.runtime.kernels cimport Scale


# How DensityPeaks reads a row: numbers on a robust scale, and levels as indices into one list of
# categories. A category of frequency 0 (a missing or unseen level) is marginalized out.
cdef struct Preprocessor:
    int n_numeric
    int n_categorical
    Scale* scales  # (n_numeric,)
    double* log_thresholds  # (n_numeric,): scaled values grow logarithmically beyond these.
    double* resolutions  # (n_numeric,): the mean scaled spacing between distinct values.
    double* weights  # (columns,): likelihood weights, at most 1; 0 for an unused column.
    int32_t* n_levels  # (n_categorical,)
    int32_t* code_to_category  # For each column in turn, the category of codes -1 to n_levels.
    int32_t* category_offsets  # (n_categorical + 1,)
    double* marginal_frequencies  # (categories,): among the column's observed cells.

# By-products of `fit_preprocessor`, in scratch memory.
cdef struct ColumnDiscretization:
    uint8_t* bins  # (columns, rows): quantile bins or frequent levels; MAX_BINS if missing.
    float* value_frequencies  # (columns, rows): the fraction of the weight with this row's value.
    uint8_t* is_continuous  # (n_numeric,)
    double* dip_z_scores  # (n_numeric,): the significance of the histogram's deepest valley.

cdef extern ColumnDiscretization fit_preprocessor(
    ExecutionContext* context, Arena* arena, const Table* sample, Preprocessor* preprocessor
) noexcept nogil
cdef extern void load_cells(
    const Preprocessor* preprocessor,
    const Table* table,
    int64_t first_row,
    float* numbers,
    int32_t* categories,
) noexcept nogil


cdef inline int count_categories(const Preprocessor* preprocessor) noexcept nogil:
    return preprocessor.category_offsets[preprocessor.n_categorical]


cdef inline double get_min_variance(const Preprocessor* preprocessor, int column) noexcept nogil:
    """Return the variance floor that keeps each value of a discrete column from being a cluster."""
    return max(MIN_VARIANCE, preprocessor.resolutions[column] ** 2 / 6)
