"""The costs of rows at cluster centers, in double precision."""

from libc.math cimport fabs

from ampdc_c.core.centroid.centroids cimport (
    MANHATTAN_MEANS,
    count_columns,
    get_center_category,
    scale_and_clip,
    validate_centroid_queries,
)
from ampdc_c.core.distance.tiles cimport count_tile_rows
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.runtime.kernels cimport TILE, Scale
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for


cdef struct CostArgs:
    const Centroids* model
    const Table* queries
    const int32_t* labels
    CostLayout layout
    double* costs


cdef inline double compute_numeric_cost(double difference, bint is_manhattan) noexcept nogil:
    return fabs(difference) if is_manhattan else difference * difference


cdef inline double compute_category_cost(
    double squared_offset, double frequency, bint is_manhattan
) noexcept nogil:
    return max(0.0, (1 if is_manhattan else squared_offset) - frequency)


cdef void add_column_costs(
    const Centroids* model,
    const Table* table,
    int64_t column,
    int64_t tile,
    const int32_t* labels,
    bint is_manhattan,
    double unit,
    double* costs,
    int64_t stride,
) noexcept nogil:
    """Add the cost of `column` in each row of `tile` to `costs` (rows of the tile, stride).

    Input `labels` (rows of the tile,) selects one center for each row; NULL selects all of them.
    Distances are multiplied by `unit`.
    """
    cdef int64_t k = model.n_clusters, first = tile * TILE, n_numeric = model.metric.n_numeric
    cdef int64_t n_rows = count_tile_rows(table.n_rows, tile), row, i
    cdef double value, cost
    cdef const double* values
    cdef const double* centers
    cdef const double* offsets
    cdef const int32_t* codes
    cdef Scale scale
    unit *= 1 if is_manhattan else unit
    if column < n_numeric:
        scale, centers = model.metric.scales[column], model.means + column * k
        values = table.numbers[column] + first
        for row in range(n_rows if labels else 0):
            costs[row * stride] += unit * compute_numeric_cost(
                scale_and_clip(&scale, values[row]) - centers[labels[row]], is_manhattan
            )
        for row in range(0 if labels else n_rows):
            value = scale_and_clip(&scale, values[row])
            for i in range(k):
                costs[row * stride + i] += unit * compute_numeric_cost(
                    value - centers[i], is_manhattan
                )
        return
    column -= n_numeric
    cost = unit * (model.steps[column] if is_manhattan else model.metric.mismatch[column])
    codes, offsets = table.codes[column] + first, model.squared_offsets + column * k
    centers = model.frequencies + get_center_category(model, column, 0) * k
    for row in range(n_rows if labels else 0):
        costs[row * stride] += cost * compute_category_cost(
            offsets[labels[row]], centers[codes[row] * k + labels[row]], is_manhattan
        )
    for row in range(0 if labels else n_rows):
        for i in range(k):
            costs[row * stride + i] += cost * compute_category_cost(
                offsets[i], centers[codes[row] * k + i], is_manhattan
            )


cdef void compute_tile_costs(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef const CostArgs* args = <CostArgs*>task_args
    cdef int64_t n_columns = count_columns(args.model), stride = 1, column
    cdef const int32_t* labels = NULL
    if args.layout == COSTS_BY_CLUSTER:
        stride = args.model.n_clusters
    else:
        labels = args.labels + tile * TILE
        stride = n_columns if args.layout == COSTS_BY_COLUMN else 1
    for column in range(n_columns):
        add_column_costs(
            args.model,
            args.queries,
            column,
            tile,
            labels,
            args.model.kind == MANHATTAN_MEANS,
            args.model.metric.unit,
            args.costs + tile * TILE * stride + (column if args.layout == COSTS_BY_COLUMN else 0),
            stride,
        )


cdef void compute_center_costs(
    ExecutionContext* context,
    const Centroids* model,
    const Table* queries,
    const int32_t* labels,
    CostLayout layout,
    double* costs,
) noexcept nogil:
    """Add the costs that assignment minimizes to the zeroed output `costs`, shaped by `layout`.

    Input `labels` (queries.n_rows,) is not read for COSTS_BY_CLUSTER.
    """
    cdef CostArgs args = CostArgs(model, queries, labels, layout, costs)
    cdef double cell_work = 10.0 + (3.0 * model.n_clusters if layout == COSTS_BY_CLUSTER else 0)
    cdef int64_t row
    validate_centroid_queries(context, model, queries)
    for row in range(0 if layout == COSTS_BY_CLUSTER else queries.n_rows):
        if not 0 <= labels[row] < model.n_clusters:
            set_invalid_argument(context, "the label of row %lld is not a cluster index", row, 0)
            return
    run_parallel_for(
        context,
        "costs",
        compute_tile_costs,
        &args,
        ceil_div(queries.n_rows, TILE),
        cell_work * <double>TILE * count_columns(model),
    )
