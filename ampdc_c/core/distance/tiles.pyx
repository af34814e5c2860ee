"""Convert a table to the tiles that the SIMD kernels read."""

from libc.math cimport NAN, rint
from libc.string cimport memcpy, memset

from ampdc_c.core.data.table cimport get_row_weight
from ampdc_c.core.distance.metric cimport apply_log_tail_scaling
from ampdc_c.core.runtime.arena cimport CACHE_LINE, arena_calloc
from ampdc_c.core.runtime.kernels cimport STEP, Scale
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for


cdef extern from "platform.h" nogil:
    void prefetch_address(const void* address)

ctypedef fused Cell:
    float
    int32_t

cdef struct TileLoadArgs:
    const FittedMetric* metric
    const Table* table
    Points* points


cdef void allocate_points(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    int64_t capacity,
    Points* points,
) noexcept nogil:
    if context.status:
        return
    cdef int64_t n_tiles = ceil_div(capacity, TILE), padded = n_tiles * TILE
    cdef int64_t n_bounds = 2 * BOXES * n_tiles
    cdef int n_numeric = metric.n_numeric, n_categorical = metric.n_categorical, column
    cdef double total = 0
    points.kernels, points.n_points = context.kernels, capacity
    points.numbers = <float*>arena_calloc(context, arena, padded * n_numeric + STEP, sizeof(float))
    points.codes = <int32_t*>arena_calloc(
        context, arena, padded * n_categorical + STEP, sizeof(int32_t)
    )
    points.imputed_variances = <float*>arena_calloc(context, arena, padded + STEP, sizeof(float))
    points.weights = <float*>arena_calloc(context, arena, padded, sizeof(float))
    points.indices = <int32_t*>arena_calloc(context, arena, padded, sizeof(int32_t))
    points.patterns = <int32_t*>arena_calloc(context, arena, padded, sizeof(int32_t))
    cdef int32_t* weights = <int32_t*>arena_calloc(context, arena, n_categorical, sizeof(int32_t))
    points.number_bounds = <float*>arena_calloc(context, arena, n_bounds * n_numeric, sizeof(float))
    points.code_bounds = <int32_t*>arena_calloc(
        context, arena, n_bounds * n_categorical, sizeof(int32_t)
    )
    if context.status:
        return
    for column in range(n_categorical):
        total += metric.mismatch[column]
    points.metric = KernelMetric(metric.kind, n_numeric, n_categorical, weights, total / (1 << 30))
    if total > 0:
        for column in range(n_categorical):
            weights[column] = <int32_t>rint(metric.mismatch[column] / total * (1 << 30))


cdef inline void prefetch_cells(
    const Table* table, int64_t column, int64_t first_row, int count
) noexcept nogil:
    """Prefetch cells of `column`, if there is one. A tile is too short for hardware prefetching."""
    cdef const char* cells = NULL
    cdef int size = 0, line
    if column < table.n_numeric:
        cells, size = <char*>(table.numbers[column] + first_row), count * sizeof(double)
    elif column < table.n_numeric + table.n_categorical:
        cells = <char*>(table.codes[column - table.n_numeric] + first_row)
        size = count * sizeof(int32_t)
    for line in range(size // CACHE_LINE):
        prefetch_address(cells + line * CACHE_LINE)


cdef void load_tile_cells(
    const FittedMetric* metric, const Table* table, int64_t first_row, Points* points, int64_t tile
) noexcept nogil:
    """Fill the numbers, codes and imputed variances of `tile` from the rows at `first_row`."""
    cdef int count = min(<int64_t>TILE, table.n_rows - first_row), i
    cdef float* numbers = get_point_numbers(points, tile * TILE)
    cdef int32_t* codes = get_point_codes(points, tile * TILE)
    cdef float* variances = points.imputed_variances + tile * TILE
    cdef const double* values
    cdef double transformed[TILE]
    cdef int64_t column
    cdef Scale scale
    for i in range(TILE):
        variances[i] = 0 if i < count else NAN
    for column in range(metric.n_numeric):
        values, scale = table.numbers[column] + first_row, metric.scales[column]
        prefetch_cells(table, column + 1, first_row, count)
        if metric.log_thresholds != NULL and metric.log_thresholds[column] > 0:
            for i in range(count):
                transformed[i] = apply_log_tail_scaling(
                    &scale, metric.log_thresholds[column], values[i]
                )
            values, scale.half_origin, scale.scale_factor = transformed, 0, 2  # The identity.
        points.kernels.scale_numbers(values, count, &scale, numbers + column * TILE, variances)
    for column in range(metric.n_categorical):
        prefetch_cells(table, table.n_numeric + column + 1, first_row, count)
        memcpy(codes + column * TILE, table.codes[column] + first_row, count * sizeof(int32_t))


cdef void load_tile(
    const FittedMetric* metric, const Table* table, int64_t first_row, Points* points, int64_t tile
) noexcept nogil:
    """As load_tile_cells, and also fill the patterns, weights and indices."""
    cdef int count = min(<int64_t>TILE, table.n_rows - first_row), column, i
    cdef int64_t first = tile * TILE
    cdef int32_t* patterns = points.patterns + first
    cdef const int32_t* codes
    load_tile_cells(metric, table, first_row, points, tile)
    memset(patterns, 0, count * sizeof(int32_t))
    for column in range(metric.n_categorical):
        codes = table.codes[column] + first_row
        for i in range(1, count):
            patterns[i] |= codes[i] != codes[i - 1]
    patterns[0] = first
    for i in range(count):
        if i > 0:
            patterns[i] += patterns[i - 1]
        points.weights[first + i] = get_row_weight(table, first_row + i)
        points.indices[first + i] = first + i


cdef void compute_column_boxes(
    const Cell* cells, int count, int64_t stride, Cell* boxes
) noexcept nogil:
    """Write one column's minimum and maximum into a tile's `boxes`, which are `stride` apart."""
    cdef Cell low, high
    cdef int group, i
    boxes[0] = boxes[1] = cells[0]
    for group in range(ceil_div(count, GROUP)):
        low = high = cells[group * GROUP]
        for i in range(group * GROUP, min(count, (group + 1) * GROUP)):
            low, high = min(low, cells[i]), max(high, cells[i])
        boxes[(group + 1) * stride], boxes[(group + 1) * stride + 1] = low, high
        boxes[0], boxes[1] = min(boxes[0], low), max(boxes[1], high)


cdef void load_tile_with_boxes(void* args, int64_t tile, int thread) noexcept nogil:
    cdef TileLoadArgs* load_args = <TileLoadArgs*>args
    cdef Points* points = load_args.points
    cdef int count = count_tile_rows(points.n_points, tile)
    cdef int64_t column, stride = 2 * points.metric.n_numeric
    load_tile(load_args.metric, load_args.table, tile * TILE, points, tile)
    for column in range(points.metric.n_numeric):
        compute_column_boxes[float](
            get_point_numbers(points, tile * TILE) + column * TILE,
            count,
            stride,
            points.number_bounds + tile * BOXES * stride + 2 * column,
        )
    stride = 2 * points.metric.n_categorical
    for column in range(points.metric.n_categorical):
        compute_column_boxes[int32_t](
            get_point_codes(points, tile * TILE) + column * TILE,
            count,
            stride,
            points.code_bounds + tile * BOXES * stride + 2 * column,
        )


cdef void make_points(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* table,
    Points* points,
) noexcept nogil:
    cdef TileLoadArgs load_args = TileLoadArgs(metric, table, points)
    cdef double work = 20.0 * <double>TILE * (table.n_numeric + table.n_categorical + 1)
    allocate_points(context, arena, metric, table.n_rows, points)
    run_parallel_for(
        context, "scaling", load_tile_with_boxes, &load_args, ceil_div(table.n_rows, TILE), work
    )
