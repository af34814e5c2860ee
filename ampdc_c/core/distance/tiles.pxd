from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.runtime.kernels cimport (
    GROUP,
    TILE,
    KernelMetric,
    RowBlock,
    SimdKernels,
)


cdef enum:
    BOXES = TILE // GROUP + 1  # Of each tile: its own, then one for each group.

# Rows scaled to single precision and laid out in tiles for the vector loops.
cdef struct Points:
    const SimdKernels* kernels
    KernelMetric metric  # Its weights are fixed-point, so that a sum over columns is exact.
    int64_t n_points
    float* numbers
    int32_t* codes
    float* imputed_variances
    float* weights
    int32_t* indices  # Each point's row in the table.
    int32_t* patterns  # Equal for consecutive points whose codes are all equal.
    float* number_bounds  # The minimum and maximum of each column in each box.
    int32_t* code_bounds

cdef extern void allocate_points(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    int64_t capacity,
    Points* points,
) noexcept nogil
cdef extern void load_tile_cells(
    const FittedMetric* metric, const Table* table, int64_t first_row, Points* points, int64_t tile
) noexcept nogil
cdef extern void load_tile(
    const FittedMetric* metric, const Table* table, int64_t first_row, Points* points, int64_t tile
) noexcept nogil
cdef extern void make_points(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* table,
    Points* points,
) noexcept nogil


cdef inline float* get_point_numbers(const Points* points, int64_t point) noexcept nogil:
    """A point's first number; the others follow TILE apart."""
    return points.numbers + point // TILE * TILE * points.metric.n_numeric + point % TILE


cdef inline int32_t* get_point_codes(const Points* points, int64_t point) noexcept nogil:
    return points.codes + point // TILE * TILE * points.metric.n_categorical + point % TILE


cdef inline RowBlock get_row_block(const Points* points, int64_t first) noexcept nogil:
    return RowBlock(
        &points.metric,
        get_point_numbers(points, first),
        get_point_codes(points, first),
        points.imputed_variances + first,
    )


cdef inline int count_tile_rows(int64_t n_rows, int64_t tile) noexcept nogil:
    return min(<int64_t>TILE, n_rows - tile * TILE)


cdef inline double estimate_scan_work(const Points* points) noexcept nogil:
    """The work of comparing one query with every point."""
    return <double>points.n_points * (points.metric.n_numeric + points.metric.n_categorical + 8)
