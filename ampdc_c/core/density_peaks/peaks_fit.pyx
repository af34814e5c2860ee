"""The entry points of DensityPeaks, which the Python binding and the C library both call."""


from ampdc_c.core.data.table cimport get_row_weight
from ampdc_c.core.data.validation cimport validate_query_table, validate_training_table
from ampdc_c.core.density_peaks.candidate_model cimport fit_candidates
from ampdc_c.core.density_peaks.classifier cimport build_classifier
from ampdc_c.core.density_peaks.features cimport make_feature_table
from ampdc_c.core.density_peaks.parameters cimport MAX_SEEDS
from ampdc_c.core.density_peaks.predict cimport Classifier, classify_rows
from ampdc_c.core.density_peaks.selection.candidates cimport select_n_clusters
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef void apply_classifier(
    ExecutionContext* context,
    const DensityPeaks* model,
    const Table* table,
    PredictionBuffers out,
    ExplanationBuffers explanations,
) noexcept nogil:
    cdef void* checkpoint = context.scratch.last
    cdef const CandidateModel* candidate_model = &model.candidate_model
    cdef Table features
    make_feature_table(context, &candidate_model.feature_map, table, &features)
    classify_rows(
        context,
        &candidate_model.preprocessor,
        &model.clustering.classifier,
        &features,
        out,
        explanations,
    )
    arena_rewind(&context.scratch, checkpoint)


cdef void sort_clusters_by_size(
    ExecutionContext* context, const Table* table, Clustering* clustering, int32_t* labels
) noexcept nogil:
    """Renumber the clusters, and `labels`, in descending order of their weight in `table`."""
    cdef Classifier* classifier = &clustering.classifier
    cdef int64_t n_clusters = classifier.n_clusters, row, k
    cdef double* sizes = <double*>scratch_calloc(context, n_clusters, sizeof(double))
    cdef int32_t* order = <int32_t*>scratch_calloc(context, 3 * n_clusters, sizeof(int32_t))
    if context.status:
        return
    cdef int32_t* new_labels = order + n_clusters
    cdef int32_t* centers = new_labels + n_clusters
    for row in range(table.n_rows):
        sizes[labels[row]] += get_row_weight(table, row)
    for k in range(n_clusters):
        order[k], centers[k] = k, clustering.centers[k]
    argsort_descending(context, sizes, order, n_clusters)
    for k in range(n_clusters):
        new_labels[order[k]], clustering.centers[k] = k, centers[order[k]]
    for k in range(classifier.mixture.n_components):
        classifier.clusters[k] = new_labels[classifier.clusters[k]]
    for row in range(table.n_rows):
        labels[row] = new_labels[labels[row]]


cdef void label_table(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    int64_t min_clusters,
    int64_t max_clusters,
    const int32_t* centers,
    DensityPeaks* model,
    PredictionBuffers out,
) noexcept nogil:
    cdef const CandidateModel* candidate_model = &model.candidate_model
    cdef int64_t n_clusters = min_clusters or candidate_model.n_clusters
    if min_clusters < max_clusters and min_clusters <= MAX_SEEDS and not context.status:
        n_clusters = select_n_clusters(&candidate_model.candidates, min_clusters, max_clusters)
    build_classifier(context, arena, candidate_model, n_clusters, centers, &model.clustering)
    apply_classifier(context, model, table, out, ExplanationBuffers(NULL, NULL))
    if not context.status:
        sort_clusters_by_size(context, table, &model.clustering, out.labels)


cdef void fit_density_peaks(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const PeaksOptions* options,
    DensityPeaks* model,
    PredictionBuffers out,
) noexcept nogil:
    """Fit `model` in `arena`, and write each row's label and, unless NULL, outlier score."""
    cdef Table validated = table[0]
    validate_training_table(context, &validated)
    if options.first_sample:
        validated.row_weights = table.row_weights  # The sampler has normalized them.
    fit_candidates(context, arena, &validated, options, &model.candidate_model)
    label_table(
        context, arena, &validated, options.min_clusters, options.max_clusters, NULL, model, out
    )


cdef void cut_density_peaks(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    int64_t min_clusters,
    int64_t max_clusters,
    const int32_t* centers,
    DensityPeaks* model,
    PredictionBuffers out,
) noexcept nogil:
    """Replace `model.clustering`, by a range of k or by `min_clusters` given `centers`."""
    cdef Table validated = table[0]
    validate_query_table(context, &validated, &model.candidate_model.sample.table)
    validate_training_table(context, &validated)
    label_table(context, arena, &validated, min_clusters, max_clusters, centers, model, out)


cdef void predict_density_peaks(
    ExecutionContext* context,
    const DensityPeaks* model,
    const Table* queries,
    PredictionBuffers out,
    ExplanationBuffers explanations,
) noexcept nogil:
    validate_query_table(context, queries, &model.candidate_model.sample.table)
    apply_classifier(context, model, queries, out, explanations)
