"""AMDPC as an ampdc_model."""

from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.amdpc.amdpc_fit cimport AmdpcModel, fit_amdpc, match_amdpc_rows, serialize_amdpc
from ampdc_c.core.amdpc.center_selection cimport (
    GIVEN,
    INFLECTIONS,
    LARGEST_GAMMA,
    CenterRule,
    CenterSelection,
    GraphClustering,
    cluster_graph,
)
from ampdc_c.core.density_peaks.predict cimport PredictionBuffers
from ampdc_c.core.runtime.arena cimport arena_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.serialization.archive cimport INT32, is_loaded, serialize_array, serialize_int64
from ampdc_c.library.handles cimport allocate_results


cdef struct ClusteredAmdpc:
    AmdpcModel model
    GraphClustering clustering


cdef void predict_amdpc(
    ExecutionContext* context, const void* pointer, const Table* queries, PredictionBuffers out
) noexcept nogil:
    cdef const ClusteredAmdpc* fitted = <const ClusteredAmdpc*>pointer
    cdef int64_t row
    match_amdpc_rows(context, &fitted.model, queries, out.labels)
    for row in range(0 if context.status else queries.n_rows):
        out.labels[row] = fitted.clustering.labels[out.labels[row]]


cdef void set_clustering(
    ExecutionContext* context, ClusteredAmdpc* fitted, CenterSelection selection, ModelHandle* model
) noexcept nogil:
    fitted.clustering = cluster_graph(context, &model.arena, &fitted.model.graph, selection)
    model.fitted, model.apply = fitted, predict_amdpc
    model.n_clusters = fitted.clustering.n_clusters


cdef void expand_to_rows(const ClusteredAmdpc* fitted, ModelHandle* model) noexcept nogil:
    """Fill the results of `model`, which are by row, from those of `fitted`, which are by point."""
    cdef const AmdpcModel* amdpc = &fitted.model
    cdef int64_t row, cluster
    cdef int32_t point, parent
    for cluster in range(model.n_clusters):
        model.centers[cluster] = amdpc.first_rows[fitted.clustering.centers[cluster]]
    for row in range(model.n_rows):
        point = amdpc.point_of_row[row]
        parent = amdpc.graph.parent[point]
        model.labels[row] = fitted.clustering.labels[point]
        model.outliers[row] = fitted.clustering.outliers[point]
        model.graph_rows[row] = row
        model.rho[row] = amdpc.graph.rho[point]
        model.delta[row] = amdpc.graph.delta[point]
        model.parents[row] = -1 if parent < 0 else amdpc.first_rows[parent]


cdef void fit_amdpc_handle(
    CallerContext* caller, const Table* table, ModelHandle* model
) noexcept nogil:
    cdef ExecutionContext* context = &caller.context
    cdef CenterRule rule = LARGEST_GAMMA if caller.n_clusters else INFLECTIONS
    cdef ClusteredAmdpc* fitted = <ClusteredAmdpc*>arena_calloc(
        context, &model.arena, 1, sizeof(ClusteredAmdpc)
    )
    if context.status:
        return
    fit_amdpc(context, &model.arena, table[0], caller.amdpc_options, &fitted.model)
    set_clustering(context, fitted, CenterSelection(rule, caller.n_clusters, NULL, 0, 0), model)
    model.n_rows = model.graph_size = table.n_rows
    allocate_results(context, model)
    if not context.status:
        expand_to_rows(fitted, model)


cdef void serialize_amdpc_handle(ModelArchive* archive, ModelHandle* model) noexcept nogil:
    cdef ExecutionContext* context = archive.context
    cdef ClusteredAmdpc* fitted = <ClusteredAmdpc*>model.fitted
    if archive.is_loading:
        fitted = <ClusteredAmdpc*>arena_calloc(context, &model.arena, 1, sizeof(ClusteredAmdpc))
    if context.status:
        return
    cdef CenterSelection selection = CenterSelection(
        GIVEN, model.n_clusters, fitted.clustering.centers, 0, 0
    )
    serialize_amdpc(archive, &fitted.model)
    cdef int64_t n_points = fitted.model.graph.n_points
    serialize_int64(archive, "n_clusters", &selection.count, 1, n_points)
    serialize_array(archive, "centers", INT32, &selection.points, selection.count, 0, n_points - 1)
    if is_loaded(archive):
        set_clustering(context, fitted, selection, model)
