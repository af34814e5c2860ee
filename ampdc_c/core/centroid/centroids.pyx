"""The centers of k-prototypes and encoded k-means, and the assignment of rows to them."""

from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from ampdc_c.core.data.validation cimport validate_query_table
from ampdc_c.core.distance.tiles cimport (
    Points,
    allocate_points,
    count_tile_rows,
    get_point_codes,
    get_point_numbers,
    load_tile_cells,
)
from ampdc_c.core.runtime.arena cimport arena_calloc
from ampdc_c.core.runtime.kernels cimport TILE
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for
from ampdc_c.core.serialization.archive cimport (
    FLOAT64,
    INT32,
    is_loaded,
    multiply_counts,
    serialize_array,
    serialize_int,
)
from ampdc_c.core.serialization.shared_fields cimport serialize_metric


cdef enum:
    MAX_LANES = 16

cdef struct LabelArgs:
    const Centroids* model
    const Table* queries
    Points thread_tiles
    int32_t* labels


cdef void allocate_cost_tables(
    ExecutionContext* context, Arena* arena, Centroids* model
) noexcept nogil:
    cdef CostTables* tables = &model.cost_tables
    cdef int column
    tables.n_clusters = model.n_clusters
    tables.n_numeric = model.metric.n_numeric
    tables.n_categorical = model.metric.n_categorical
    tables.is_manhattan = model.kind == MANHATTAN_MEANS
    tables.stride = ceil_div(model.n_clusters, MAX_LANES) * MAX_LANES
    tables.category_offsets = <int64_t*>arena_calloc(
        context, arena, tables.n_categorical + 1, sizeof(int64_t)
    )
    if context.status:
        return
    for column in range(tables.n_categorical):
        tables.category_offsets[column + 1] = (
            tables.category_offsets[column] + model.n_levels[column] + 2
        )
    cdef size_t size = tables.stride * sizeof(float)
    tables.means = <float*>arena_calloc(context, arena, tables.n_numeric, size)
    tables.category_costs = <float*>arena_calloc(
        context, arena, count_center_categories(model), size
    )
    model.squared_offsets = <double*>arena_calloc(
        context, arena, tables.n_categorical, model.n_clusters * sizeof(double)
    )


cdef void* copy_to_arena(
    ExecutionContext* context, Arena* arena, const void* items, int64_t count, size_t size
) noexcept nogil:
    cdef void* copy = arena_calloc(context, arena, count, size)
    return memcpy(copy, items, count * size) if copy != NULL else NULL


cdef void allocate_centroids(
    ExecutionContext* context,
    Arena* arena,
    const Centroids* model_template,
    int n_clusters,
    Centroids* model,
) noexcept nogil:
    """Allocate zeroed centers, with a copy of the distance of `model_template`."""
    cdef const FittedMetric* metric = &model_template.metric
    cdef int n_numeric = metric.n_numeric, n_categorical = metric.n_categorical
    model[0] = model_template[0]
    model.n_clusters = n_clusters
    model.metric.scales = <Scale*>copy_to_arena(
        context, arena, metric.scales, n_numeric, sizeof(Scale)
    )
    model.metric.mismatch = <double*>copy_to_arena(
        context, arena, metric.mismatch, n_categorical, sizeof(double)
    )
    model.steps = <double*>copy_to_arena(
        context, arena, model_template.steps, n_categorical, sizeof(double)
    )
    model.n_levels = <int32_t*>copy_to_arena(
        context, arena, model_template.n_levels, n_categorical, sizeof(int32_t)
    )
    allocate_cost_tables(context, arena, model)
    if not context.status:
        model.means = <double*>arena_calloc(context, arena, n_numeric, n_clusters * sizeof(double))
        model.frequencies = <double*>arena_calloc(
            context, arena, count_center_categories(model), n_clusters * sizeof(double)
        )


cdef void set_center_to_row(
    Centroids* model, int cluster, const Table* table, int64_t row
) noexcept nogil:
    """Copy `row` to the center of `cluster`, whose frequencies must be 0."""
    cdef int64_t k = model.n_clusters, column, category
    for column in range(table.n_numeric):
        model.means[column * k + cluster] = scale_and_clip(
            &model.metric.scales[column], table.numbers[column][row]
        )
    for column in range(table.n_categorical):
        category = get_center_category(model, column, table.codes[column][row])
        model.frequencies[category * k + cluster] = 1


cdef void update_category_costs(Centroids* model, int64_t column) noexcept nogil:
    """With frequencies p, a one-hot row of level l is (1 - 2 p_l + sum p^2) / 2 steps from the mean
    in squared distance, and 1 - p_l steps from it in Manhattan distance or from a mode."""
    cdef int64_t k = model.n_clusters, stride = model.cost_tables.stride, category, cluster
    cdef int64_t first = get_center_category(model, column, -1)
    cdef int64_t stop = first + model.n_levels[column] + 2
    cdef double step = model.steps[column], offset
    cdef double* offsets = model.squared_offsets + column * k
    cdef const double* frequencies = model.frequencies
    cdef float* costs = model.cost_tables.category_costs
    cdef bint is_mean = model.kind == MEANS
    for cluster in range(k):
        offsets[cluster] = 1 if model.kind == MODES else 0.5
    for category in range(first, first if model.kind == MODES else stop):
        for cluster in range(k):
            offsets[cluster] += (
                0.5 * frequencies[category * k + cluster] * frequencies[category * k + cluster]
            )
    for category in range(first, stop):
        for cluster in range(k):
            offset = offsets[cluster] if is_mean else 1
            costs[category * stride + cluster] = max(
                0.0, step * (offset - frequencies[category * k + cluster])
            )


cdef void update_column_costs(Centroids* model, int column) noexcept nogil:
    """Refresh one column of the cost tables. The numeric columns come first."""
    cdef int64_t k = model.n_clusters, i
    if column >= model.metric.n_numeric:
        update_category_costs(model, column - model.metric.n_numeric)
        return
    for i in range(k):
        model.cost_tables.means[column * model.cost_tables.stride + i] = model.means[column * k + i]


cdef void run_cost_update(void* model, int64_t column, int thread) noexcept nogil:
    update_column_costs(<Centroids*>model, column)


cdef void update_cost_tables(ExecutionContext* context, Centroids* model) noexcept nogil:
    if not context.status:
        run_parallel_for(
            context,
            "centers",
            run_cost_update,
            model,
            count_columns(model),
            estimate_cost_update_work(model),
        )


cdef void validate_centroid_queries(
    ExecutionContext* context, const Centroids* model, const Table* queries
) noexcept nogil:
    cdef Table fitted
    fitted.n_numeric, fitted.n_categorical = model.metric.n_numeric, model.metric.n_categorical
    fitted.n_levels = model.n_levels
    validate_query_table(context, queries, &fitted)


cdef void label_tile(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef LabelArgs* args = <LabelArgs*>task_args
    cdef int count = count_tile_rows(args.queries.n_rows, tile)
    cdef int32_t labels[TILE]
    cdef float costs[TILE]
    load_tile_cells(&args.model.metric, args.queries, tile * TILE, &args.thread_tiles, thread)
    args.thread_tiles.kernels.find_nearest_centers(
        &args.model.cost_tables,
        get_point_numbers(&args.thread_tiles, thread * TILE),
        get_point_codes(&args.thread_tiles, thread * TILE),
        count,
        labels,
        costs,
    )
    memcpy(args.labels + tile * TILE, labels, count * sizeof(int32_t))


cdef void label_rows(
    ExecutionContext* context, const Centroids* model, const Table* table, int32_t* labels
) noexcept nogil:
    """As predict_centroids, for a table that is already validated."""
    cdef LabelArgs args
    cdef int64_t n_tiles = ceil_div(table.n_rows, TILE)
    cdef double work = <double>TILE * (estimate_labeling_work(model) + 5.0 * count_columns(model))
    cdef int n_threads = choose_thread_count(context, n_tiles, work)
    args.model, args.queries, args.labels = model, table, labels
    allocate_points(context, &context.scratch, &model.metric, n_threads * TILE, &args.thread_tiles)
    run_parallel_for(context, "labels", label_tile, &args, n_tiles, work)


cdef void predict_centroids(
    ExecutionContext* context, const Centroids* model, const Table* queries, int32_t* labels
) noexcept nogil:
    """Output `labels` (queries.n_rows,): the nearest center."""
    validate_centroid_queries(context, model, queries)
    label_rows(context, model, queries, labels)


cdef void serialize_centroids(ModelArchive* archive, Centroids* model) noexcept nogil:
    serialize_metric(archive, &model.metric)
    serialize_int(archive, "kind", <int*>&model.kind, MODES, MANHATTAN_MEANS)
    serialize_int(archive, "n_clusters", &model.n_clusters, 1, MAX_CLUSTERS)
    cdef int64_t k = model.n_clusters, n_categorical = model.metric.n_categorical, n_categories = 0
    cdef int column
    serialize_array(archive, "n_levels", INT32, &model.n_levels, n_categorical, 0, INT32_MAX - 2)
    serialize_array(archive, "steps", FLOAT64, &model.steps, n_categorical, 0, 1e9)
    serialize_array(archive, "means", FLOAT64, &model.means, model.metric.n_numeric * k, -1e9, 1e9)
    for column in range(0 if archive.context.status else n_categorical):
        n_categories += model.n_levels[column] + 2
    serialize_array(
        archive, "shares", FLOAT64, &model.frequencies, multiply_counts(n_categories, k), 0, 1
    )
    if is_loaded(archive):
        allocate_cost_tables(archive.context, archive.arena, model)
        update_cost_tables(archive.context, model)
