"""Fit, apply, read and free a model of any method."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.predict cimport PredictionBuffers
from ampdc_c.core.inputs.input_schema cimport encode_inputs
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.context cimport (
    AMPDC_INVALID,
    ExecutionContext,
    ampdc_status,
    set_invalid_argument,
)
from ampdc_c.libampdc cimport (
    AMPDC_CENTROIDS,
    AMPDC_EXACT,
    AMPDC_PEAKS,
    AMPDC_VERSION,
    ampdc_method,
    ampdc_structure,
)
from ampdc_c.library.amdpc cimport fit_amdpc_handle
from ampdc_c.library.density_peaks cimport fit_peaks_handle
from ampdc_c.library.handles cimport (
    CallerContext,
    ModelHandle,
    TableView,
    allocate_handle,
    begin_call,
    end_call,
    free_handle,
    require_argument,
    return_handle,
)


cdef public ampdc_status ampdc_fit(
    CallerContext* caller, ampdc_method method, const TableView* view, ModelHandle** output
) noexcept nogil:
    if output != NULL:
        output[0] = NULL
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_fit", True)
    require_argument(caller, "table", view)
    require_argument(caller, "model", output)
    cdef ModelHandle* model = <ModelHandle*>allocate_handle(context, sizeof(ModelHandle))
    if context.status:
        return end_call(context)
    model.method = method
    if method == AMPDC_EXACT:
        fit_amdpc_handle(caller, &view.table, model)
    elif method == AMPDC_PEAKS:
        fit_peaks_handle(caller, &view.table, model)
    elif method == AMPDC_CENTROIDS:
        set_invalid_argument(context, "fit an AMPDC_CENTROIDS model in Python, and export it", 0, 0)
    else:
        set_invalid_argument(
            context, "version %lld of the library has no method %lld", AMPDC_VERSION, method
        )
    return return_handle(context, model, output)


cdef void apply_label_map(
    ExecutionContext* context, const ModelHandle* model, int64_t n_rows, PredictionBuffers out
) noexcept nogil:
    cdef int64_t k = model.n_clusters, row, cluster
    cdef double* by_cluster = <double*>scratch_calloc(context, k, sizeof(double))
    if context.status:
        return
    for row in range(n_rows if out.labels else 0):
        out.labels[row] = model.label_map[out.labels[row]]
    for row in range(n_rows if out.probabilities else 0):
        memcpy(by_cluster, out.probabilities + row * k, k * sizeof(double))
        for cluster in range(k):
            out.probabilities[row * k + model.label_map[cluster]] = by_cluster[cluster]


cdef void apply_model(
    ExecutionContext* context, const ModelHandle* model, Table table, PredictionBuffers out
) noexcept nogil:
    if model.schema != NULL:
        table = encode_inputs(context, model.schema, &table)
    if not context.status:
        model.apply(context, model.fitted, &table, out)
    if model.label_map != NULL:
        apply_label_map(context, model, table.n_rows, out)


cdef public ampdc_status ampdc_predict(
    CallerContext* caller, const ModelHandle* model, const TableView* view, int32_t* labels
) noexcept nogil:
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_predict", True)
    require_argument(caller, "model", model)
    require_argument(caller, "table", view)
    if not context.status and view.table.n_rows:
        require_argument(caller, "labels", labels)
    if not context.status:
        apply_model(context, model, view.table, PredictionBuffers(labels, NULL, NULL))
    return end_call(context)


cdef public ampdc_status ampdc_score(
    CallerContext* caller,
    const ModelHandle* model,
    const TableView* view,
    float* outlier_scores,
    double* probabilities,
) noexcept nogil:
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_score", True)
    require_argument(caller, "model", model)
    require_argument(caller, "table", view)
    if not context.status and model.method != AMPDC_PEAKS:
        set_invalid_argument(
            context, "only an AMPDC_PEAKS model has scores and probabilities", 0, 0
        )
    if not context.status:
        apply_model(
            context, model, view.table, PredictionBuffers(NULL, outlier_scores, probabilities)
        )
    return end_call(context)


cdef public void ampdc_model_free(ModelHandle* model) noexcept nogil:
    free_handle(model)


cdef public ampdc_method ampdc_get_method(const ModelHandle* model) noexcept nogil:
    return <ampdc_method>(model.method if model else 0)


cdef public ampdc_structure ampdc_get_structure(const ModelHandle* model) noexcept nogil:
    return <ampdc_structure>(model.structure if model else 0)


cdef public int64_t ampdc_n_rows(const ModelHandle* model) noexcept nogil:
    return model.n_rows if model else 0


cdef public const int32_t* ampdc_labels(const ModelHandle* model) noexcept nogil:
    return model.labels if model else NULL


cdef public const uint8_t* ampdc_outliers(const ModelHandle* model) noexcept nogil:
    return model.outliers if model else NULL


cdef public const float* ampdc_outlier_scores(const ModelHandle* model) noexcept nogil:
    return model.outlier_scores if model else NULL


cdef public int32_t ampdc_n_clusters(const ModelHandle* model) noexcept nogil:
    return model.n_clusters if model else 0


cdef public const int64_t* ampdc_centers(const ModelHandle* model) noexcept nogil:
    return model.centers if model else NULL


cdef public int64_t ampdc_graph_size(const ModelHandle* model) noexcept nogil:
    return model.graph_size if model else 0


cdef public const int64_t* ampdc_graph_rows(const ModelHandle* model) noexcept nogil:
    return model.graph_rows if model else NULL


cdef public const double* ampdc_rho(const ModelHandle* model) noexcept nogil:
    return model.rho if model else NULL


cdef public const double* ampdc_delta(const ModelHandle* model) noexcept nogil:
    return model.delta if model else NULL


cdef public const int64_t* ampdc_parents(const ModelHandle* model) noexcept nogil:
    return model.parents if model else NULL
