"""AMDPC and classic density peaks, from raw columns to the decision graph."""

from libc.float cimport DBL_MAX
from libc.math cimport ceil
from libc.stdint cimport INT32_MAX

from ampdc_c.core.data.deduplicate cimport merge_duplicates
from ampdc_c.core.data.table cimport sum_row_weights, take_rows
from ampdc_c.core.data.validation cimport validate_query_table, validate_training_table
from ampdc_c.core.decision_graph.assign cimport match_rows
from ampdc_c.core.decision_graph.delta cimport allocate_graph, link_parents
from ampdc_c.core.decision_graph.kernel_density cimport (
    compute_distance_quantile,
    compute_kernel_density,
    find_halo,
)
from ampdc_c.core.decision_graph.knn_density cimport compute_knn_decision_graph
from ampdc_c.core.distance.kd_order cimport make_kd_ordered_points
from ampdc_c.core.distance.metric cimport fit_amdpc_metric, fit_euclidean_metric
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind
from ampdc_c.core.runtime.context cimport set_invalid_parameter
from ampdc_c.core.serialization.archive cimport (
    INT32,
    INT64,
    is_loaded,
    serialize_array,
    serialize_double,
    serialize_int64,
)
from ampdc_c.core.serialization.shared_fields cimport (
    serialize_graph,
    serialize_metric,
    serialize_table,
)
from ampdc_c.core.statistics.silhouette cimport compute_pairwise_distances


cdef AmdpcOptions get_default_amdpc_options() noexcept nogil:
    return AmdpcOptions(
        density=KNN,
        euclidean=False,
        n_neighbors=0,
        neighbor_fraction=0.1,
        cutoff=0,
        cutoff_quantile=0.02,
        max_rows=500_000,
    )


cdef void validate_options(ExecutionContext* context, AmdpcOptions options) noexcept nogil:
    if options.density == KNN:
        if not (
            options.n_neighbors >= 1 or options.n_neighbors == 0 < options.neighbor_fraction <= 1
        ):
            set_invalid_parameter(
                context, "n_neighbors", "must be an integer >= 1 or a fraction in (0, 1]", 0, 0
            )
    elif not 0 <= options.cutoff < 1e308:
        set_invalid_parameter(context, "cutoff", "must be a finite distance > 0", 0, 0)
    elif options.cutoff == 0 and not 0 < options.cutoff_quantile < 1:
        set_invalid_parameter(context, "cutoff_quantile", "must be in (0, 1)", 0, 0)


cdef float get_scaled_cutoff(const AmdpcModel* model) noexcept nogil:
    """Return d_c in the units of the float32 kernels."""
    return min(max(model.cutoff / model.metric.unit, 1e-30), 1e17)


cdef void compute_decision_graph(
    ExecutionContext* context, AmdpcOptions options, AmdpcModel* model
) noexcept nogil:
    cdef double max_neighbors = sum_row_weights(&model.distinct) - 1
    cdef double* rho = model.graph.rho
    if options.density != KNN:
        model.cutoff = options.cutoff or model.metric.unit * compute_distance_quantile(
            context, &model.metric, &model.distinct, &model.points, options.cutoff_quantile
        )
        compute_kernel_density(
            context, &model.points, get_scaled_cutoff(model), options.density == GAUSSIAN, rho
        )
    elif options.n_neighbors > max_neighbors + 1e-6:
        set_invalid_parameter(
            context,
            "n_neighbors",
            "is %lld, but each row has only %lld other rows",
            <int64_t>min(options.n_neighbors, 9e18),
            <int64_t>(max_neighbors + 1e-6),
        )
    elif max_neighbors < 1e-6:
        rho[0] = 1
    else:
        model.n_neighbors = options.n_neighbors or max(
            1.0, ceil(options.neighbor_fraction * (max_neighbors + 1) - 1e-6)
        )
        model.n_neighbors = min(model.n_neighbors, max_neighbors)
        compute_knn_decision_graph(
            context, &model.metric, &model.distinct, &model.points, model.n_neighbors, &model.graph
        )
        return
    link_parents(context, &model.points, model.metric.unit, &model.graph)


cdef void deduplicate_prefix(
    ExecutionContext* context,
    Arena* arena,
    Table table,
    int64_t n_rows,
    int64_t max_rows,
    AmdpcModel* model,
) noexcept nogil:
    """Deduplicate the first `n_rows` rows, and fail if more than `max_rows` are distinct."""
    table.n_rows = model.n_rows = n_rows
    model.point_of_row = <int32_t*>arena_calloc(context, arena, n_rows, sizeof(int32_t))
    model.first_rows = merge_duplicates(context, arena, &table, &model.distinct, model.point_of_row)
    if model.distinct.n_rows > max_rows:
        set_invalid_parameter(
            context,
            "max_rows",
            "is %lld, but the table has more than %lld distinct rows, and AMDPC compares every "
            "pair: use DensityPeaks, which takes linear time, or raise the limit",
            max_rows,
            max_rows,
        )


cdef void fit_amdpc(
    ExecutionContext* context, Arena* arena, Table table, AmdpcOptions options, AmdpcModel* model
) noexcept nogil:
    """Fill the zeroed `model`, with its arrays in `arena`."""
    cdef int64_t row, limit = options.max_rows
    cdef void* checkpoint
    validate_options(context, options)
    validate_training_table(context, &table)
    if context.status:
        return
    if 0 <= limit < table.n_rows // 2:  # A prefix may be enough to reject a long table.
        checkpoint = context.scratch.last
        deduplicate_prefix(context, &context.scratch, table, limit + limit // 4 + 1, limit, model)
        arena_rewind(&context.scratch, checkpoint)
    deduplicate_prefix(context, arena, table, table.n_rows, limit, model)
    if context.status:
        return
    if options.euclidean:
        fit_euclidean_metric(context, arena, &model.distinct, &model.metric)
    else:
        fit_amdpc_metric(context, arena, &model.distinct, &model.metric)
    make_kd_ordered_points(context, arena, &model.metric, &model.distinct, &model.points)
    allocate_graph(context, arena, model.distinct.n_rows, &model.graph)
    if context.status:
        return
    compute_decision_graph(context, options, model)
    for row in range(table.n_rows):
        if model.point_of_row[row] < 0:  # A row of weight 0 maps to its nearest point.
            match_amdpc_rows(context, model, &table, model.point_of_row)
            return


cdef void match_amdpc_rows(
    ExecutionContext* context, const AmdpcModel* model, const Table* queries, int32_t* points
) noexcept nogil:
    """Output `points` (queries.n_rows,): the identical point, or else the nearest."""
    validate_query_table(context, queries, &model.distinct)
    match_rows(
        context, &model.metric, &model.distinct, &model.points, &model.graph, queries, points
    )


cdef void compute_amdpc_distances(
    ExecutionContext* context,
    const AmdpcModel* model,
    const Table* queries,
    const int64_t* points,
    int64_t n_points,
    float* distances,
) noexcept nogil:
    """Input `points` (n_points,). Output `distances` (queries.n_rows, n_points), unscaled."""
    cdef Table targets
    validate_query_table(context, queries, &model.distinct)
    take_rows(context, &context.scratch, &model.distinct, points, n_points, &targets)
    compute_pairwise_distances(context, &model.metric, queries, &targets, distances)


cdef void find_amdpc_halo(
    ExecutionContext* context, const AmdpcModel* model, const int32_t* labels, uint8_t* halo
) noexcept nogil:
    """Input `labels` (n_points,). Output `halo` (n_points,)."""
    find_halo(context, &model.points, get_scaled_cutoff(model), model.graph.rho, labels, halo)


cdef void serialize_amdpc(ModelArchive* archive, AmdpcModel* model) noexcept nogil:
    """Save or load `model`. Prediction needs the training rows, so they are always included."""
    serialize_metric(archive, &model.metric)
    serialize_table(archive, &model.metric, &model.distinct)
    cdef int64_t n_points = model.distinct.n_rows
    serialize_graph(archive, n_points, &model.graph)
    serialize_int64(archive, "n_rows", &model.n_rows, 1, INT32_MAX)
    serialize_array(
        archive, "point_of_row", INT32, &model.point_of_row, model.n_rows, 0, n_points - 1
    )
    serialize_array(archive, "first_rows", INT64, &model.first_rows, n_points, 0, model.n_rows - 1)
    serialize_double(archive, "n_neighbors", &model.n_neighbors, 0, DBL_MAX)
    serialize_double(archive, "cutoff", &model.cutoff, 0, DBL_MAX)
    if is_loaded(archive):
        make_kd_ordered_points(
            archive.context, archive.arena, &model.metric, &model.distinct, &model.points
        )
