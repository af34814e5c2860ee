"""DensityPeaks, with its results laid out as ampdc.h promises them."""

from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.validation cimport validate_row_count
from ampdc_c.core.density_peaks.candidate_model cimport CandidateModel, PeaksOptions
from ampdc_c.core.density_peaks.peaks_archive cimport serialize_density_peaks
from ampdc_c.core.density_peaks.peaks_fit cimport (
    DensityPeaks,
    fit_density_peaks,
    predict_density_peaks,
)
from ampdc_c.core.density_peaks.predict cimport ExplanationBuffers, PredictionBuffers
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext, set_invalid_argument
from ampdc_c.core.runtime.radix_sort cimport argsort_descending
from ampdc_c.core.serialization.archive cimport is_loaded
from ampdc_c.library.handles cimport allocate_results


cdef void apply_peaks(
    ExecutionContext* context, const void* fitted, const Table* queries, PredictionBuffers out
) noexcept nogil:
    predict_density_peaks(
        context, <const DensityPeaks*>fitted, queries, out, ExplanationBuffers(NULL, NULL)
    )


cdef void copy_graph(
    ExecutionContext* context, const CandidateModel* candidate_model, ModelHandle* model
) noexcept nogil:
    """List the sample's graph in ascending order of row."""
    cdef int64_t size = model.graph_size, index
    cdef int32_t point, parent
    cdef double* negated_rows = <double*>scratch_calloc(context, size, sizeof(double))
    cdef int32_t* points = <int32_t*>scratch_calloc(context, size, sizeof(int32_t))
    cdef int32_t* indices = <int32_t*>scratch_calloc(context, size, sizeof(int32_t))
    if context.status:
        return
    for point in range(size):
        points[point], negated_rows[point] = point, -candidate_model.sample.rows[point]
    argsort_descending(context, negated_rows, points, size)
    for index in range(size):
        indices[points[index]] = index
    for point in range(size):
        index, parent = indices[point], candidate_model.graph.parent[point]
        model.graph_rows[index] = candidate_model.sample.rows[point]
        model.rho[index] = candidate_model.graph.rho[point]
        model.delta[index] = candidate_model.graph.delta[point]
        model.parents[index] = -1 if parent < 0 else indices[parent]


cdef void fit_peaks_handle(
    CallerContext* caller, const Table* table, ModelHandle* model
) noexcept nogil:
    cdef ExecutionContext* context = &caller.context
    cdef DensityPeaks* peaks = <DensityPeaks*>arena_calloc(
        context, &model.arena, 1, sizeof(DensityPeaks)
    )
    cdef PeaksOptions options = PeaksOptions(
        caller.sample_size,
        max(1, caller.n_clusters) if caller.max_clusters else caller.n_clusters,
        caller.max_clusters or caller.n_clusters,
        NULL,
        NULL,
        0,
        NULL,
        1,
    )
    if 0 < caller.max_clusters < caller.n_clusters:
        set_invalid_argument(
            context,
            "AMPDC_MAX_CLUSTERS is %lld, which is less than AMPDC_N_CLUSTERS, %lld",
            caller.max_clusters,
            caller.n_clusters,
        )
    validate_row_count(context, table)
    cdef int32_t* labels = <int32_t*>scratch_calloc(context, table.n_rows, sizeof(int32_t))
    cdef int64_t row, cluster
    model.outlier_scores = <float*>arena_calloc(context, &model.arena, table.n_rows, sizeof(float))
    if context.status:
        return
    fit_density_peaks(
        context,
        &model.arena,
        table,
        &options,
        peaks,
        PredictionBuffers(labels, model.outlier_scores, NULL),
    )
    cdef const CandidateModel* candidate_model = &peaks.candidate_model
    model.n_rows, model.n_clusters = table.n_rows, peaks.clustering.classifier.n_clusters
    model.structure = peaks.clustering.structure
    model.graph_size = candidate_model.graph.n_points
    allocate_results(context, model)
    if context.status:
        return
    for row in range(table.n_rows):
        model.labels[row], model.outliers[row] = labels[row], model.outlier_scores[row] > 0
    for cluster in range(model.n_clusters):
        model.centers[cluster] = candidate_model.sample.rows[peaks.clustering.centers[cluster]]
    copy_graph(context, candidate_model, model)
    model.fitted = peaks
    model.apply = apply_peaks


cdef void serialize_peaks_handle(ModelArchive* archive, ModelHandle* model) noexcept nogil:
    cdef DensityPeaks* peaks = <DensityPeaks*>model.fitted
    if archive.is_loading:
        peaks = <DensityPeaks*>arena_calloc(archive.context, &model.arena, 1, sizeof(DensityPeaks))
    if not archive.context.status:
        serialize_density_peaks(archive, peaks)
    if is_loaded(archive):
        model.fitted, model.apply = peaks, apply_peaks
        model.n_clusters = peaks.clustering.classifier.n_clusters
        model.structure = peaks.clustering.structure
