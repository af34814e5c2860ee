"""Turn a candidate partition into a classifier with exactly the requested number of clusters."""

from libc.math cimport INFINITY, log, sqrt
from libc.string cimport memcpy, memset

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.assign cimport propagate_labels
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.density_peaks.candidate_model cimport get_table_weight
from ampdc_c.core.density_peaks.features cimport list_input_columns, make_feature_table
from ampdc_c.core.density_peaks.gaussian_block cimport (
    GaussianBlock,
    derive_precisions,
    export_gaussian_block,
)
from ampdc_c.core.density_peaks.importance cimport compute_importances
from ampdc_c.core.density_peaks.mixture.agglomeration cimport merge_components, unpack_labels
from ampdc_c.core.density_peaks.mixture.component cimport (
    DIAGONAL,
    FULL,
    MixtureState,
    allocate_mixture,
    count_parameters,
)
from ampdc_c.core.density_peaks.mixture.em cimport (
    EmState,
    accumulate_statistics,
    init_covariance_em,
    init_diagonal_em,
    run_em,
    run_m_step,
)
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles, load_sample_tiles
from ampdc_c.core.density_peaks.mixture.whitening cimport Whitening, fit_whitening
from ampdc_c.core.density_peaks.nonconvex.prototypes cimport (
    PrototypeInput,
    fit_prototype_classifier,
)
from ampdc_c.core.density_peaks.outliers cimport (
    OutlierModel,
    calibrate_outlier_scores,
    derive_category_surprises,
)
from ampdc_c.core.density_peaks.parameters cimport (
    EM_TOLERANCE,
    EXTREME_Z,
    LIGHT_TAIL_THRESHOLD,
    MAX_EM_STEPS,
    MAX_FULL_COLUMNS,
)
from ampdc_c.core.density_peaks.predict cimport ExplanationBuffers, PredictionBuffers, classify_rows
from ampdc_c.core.density_peaks.preprocessing cimport get_min_variance
from ampdc_c.core.density_peaks.selection.candidates cimport MODES, Candidates
from ampdc_c.core.density_peaks.selection.separation cimport (
    MAX_TESTED_CLUSTERS,
    are_clusters_separated,
    compute_min_separation,
)
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_parameter


cdef struct Builder:
    ExecutionContext* context
    Arena* arena
    const CandidateModel* model
    Table features  # The sample, with effective weights.
    SampleTiles tiles
    EmState em  # Diagonal; its labels are the current partition.
    int max_em_steps
    float* scores  # (rows,): uncalibrated outlier scores.
    Clustering* clustering


cdef int find_candidate(const Candidates* candidates, int64_t n_clusters) noexcept nogil:
    """Return the candidate with this k, or else the coarsest finer mixture, or else -1."""
    cdef int i
    for i in range(candidates.count):
        if candidates.sizes[i] == n_clusters or (
            candidates.sizes[i] > n_clusters and candidates.kinds[i] != MODES
        ):
            return i
    return -1


cdef void fill_unused_columns(const Builder* builder, Classifier* classifier) noexcept nogil:
    """Give every component the marginal distribution of each column of weight 0.

    Such a column has no effect on the label, but an unusual cell in it still makes an outlier.
    """
    cdef const Preprocessor* preprocessor = builder.tiles.preprocessor
    cdef Mixture* mixture = &classifier.mixture
    cdef int64_t n_numeric = mixture.n_numeric, stride = mixture.stride, column, category, k
    cdef double frequency
    for column in range(n_numeric + mixture.n_categorical):
        if classifier.weights[column] > 0 or builder.features.column_weights[column] == 0:
            continue
        for k in range(mixture.n_components if column < n_numeric else 0):
            mixture.means[column * stride + k] = preprocessor.scales[column].imputed_mean
            mixture.sqrt_half_precisions[column * stride + k] = sqrt(
                0.5 / (1 + get_min_variance(preprocessor, column))
            )
        if column >= n_numeric:
            for category in range(
                preprocessor.category_offsets[column - n_numeric],
                preprocessor.category_offsets[column - n_numeric + 1],
            ):
                frequency = preprocessor.marginal_frequencies[category]
                for k in range(mixture.n_components if frequency > 0 else 0):
                    mixture.category_nll[category * stride + k] = -log(frequency)


cdef void fit_extreme_bounds(Classifier* classifier) noexcept nogil:
    cdef const Mixture* mixture = &classifier.mixture
    cdef int64_t column, index
    cdef double low, high, deviation
    for column in range(mixture.n_numeric):
        low, high = -INFINITY, INFINITY
        if classifier.weights[column] > 0:
            low, high = high, low
            for index in range(
                column * mixture.stride, column * mixture.stride + mixture.n_components
            ):
                deviation = (
                    sqrt(0.5 * classifier.weights[column]) / mixture.sqrt_half_precisions[index]
                )
                deviation = max(EXTREME_Z * deviation, LIGHT_TAIL_THRESHOLD / 2)
                low, high = min(low, mixture.means[index] - deviation), max(
                    high, mixture.means[index] + deviation
                )
        classifier.bounds[2 * column], classifier.bounds[2 * column + 1] = low, high


cdef void derive_classifier_tables(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    Classifier* classifier,
) noexcept nogil:
    """Compute the fields that a model file omits."""
    classifier.outliers.background_weights = classifier.weights
    derive_precisions(context, arena, &classifier.block)
    derive_category_surprises(
        context, arena, preprocessor, &classifier.mixture, &classifier.outliers
    )


cdef bint finish_classifier(Builder* builder) noexcept nogil:
    """Label the sample and find the centers; return False if a cluster has no row."""
    cdef ExecutionContext* context = builder.context
    cdef Classifier* classifier = &builder.clustering.classifier
    cdef const DecisionGraph* graph = &builder.model.graph
    cdef int32_t* centers = builder.clustering.centers
    cdef int64_t n_found = 0, k, i
    if context.status:
        return False
    fill_unused_columns(builder, classifier)
    fit_extreme_bounds(classifier)
    classifier.outliers = OutlierModel(0, 1, log(1 + builder.tiles.effective_size), NULL, NULL)
    derive_classifier_tables(context, builder.arena, builder.tiles.preprocessor, classifier)
    classify_rows(
        context,
        builder.tiles.preprocessor,
        classifier,
        &builder.features,
        PredictionBuffers(builder.em.labels, builder.scores, NULL),
        ExplanationBuffers(NULL, NULL),
    )
    for k in range(classifier.n_clusters):
        centers[k] = -1
    for i in range(0 if context.status else graph.n_points):
        k = builder.em.labels[graph.order[i]]
        if centers[k] < 0:
            centers[k] = graph.order[i]
            n_found += 1
    return n_found == classifier.n_clusters


cdef void fit_covariance_classifier(
    Builder* builder, int covariance_type
) noexcept nogil:
    """Refine `builder.em.labels` under a covariance model, and export its Gaussian block."""
    cdef ExecutionContext* context = builder.context
    cdef Classifier* classifier = &builder.clustering.classifier
    cdef int64_t n_bytes = builder.tiles.n_rows * sizeof(int32_t)
    cdef Whitening whitening
    cdef EmState em
    fit_whitening(
        context, &builder.tiles, builder.model.covariance_columns, builder.em.labels, &whitening
    )
    if context.status or not whitening.n_columns or (
        covariance_type == FULL and whitening.n_columns > MAX_FULL_COLUMNS
    ):
        return
    init_covariance_em(context, &whitening, covariance_type, classifier.n_clusters, &em)
    if context.status:
        return
    memcpy(em.labels, builder.em.labels, n_bytes)
    accumulate_statistics(context, &em, classifier.n_clusters)
    if builder.max_em_steps > 1:
        run_em(context, &em, builder.max_em_steps, EM_TOLERANCE / 10, False)
    run_m_step(&em.state)
    export_gaussian_block(context, builder.arena, &em.state, &classifier.block)
    memcpy(builder.em.labels, em.labels, n_bytes)
    accumulate_statistics(context, &builder.em, classifier.n_clusters)
    run_m_step(&builder.em.state)
    memcpy(
        builder.em.state.mixture.category_nll,
        em.state.mixture.category_nll,
        em.state.n_categories * em.state.mixture.stride * sizeof(float),
    )


cdef bint fit_mixture_classifier(Builder* builder, int n_components, int kind) noexcept nogil:
    """Merge and refine `builder.em.labels`, a partition into `n_components`."""
    cdef ExecutionContext* context = builder.context
    cdef Classifier* classifier = &builder.clustering.classifier
    cdef const MixtureState* state = &builder.em.state
    cdef int n_clusters = classifier.n_clusters, k
    memset(&classifier.block, 0, sizeof(GaussianBlock))
    if kind != DIAGONAL and n_components == n_clusters:
        fit_covariance_classifier(builder, kind)
    if not classifier.block.n_columns and not context.status:
        accumulate_statistics(context, &builder.em, n_components)
        if n_components > n_clusters:
            merge_components(context, &builder.em, n_clusters, False)
        run_em(context, &builder.em, builder.max_em_steps, EM_TOLERANCE / 10, False)
    allocate_mixture(
        context, builder.arena, state.tiles.preprocessor, n_clusters, &classifier.mixture
    )
    classifier.clusters = <int32_t*>arena_calloc(
        context, builder.arena, n_clusters, sizeof(int32_t)
    )
    if context.status:
        return False
    memcpy(
        classifier.mixture.nll_offsets,
        state.mixture.nll_offsets,
        count_parameters(state) * state.mixture.stride * sizeof(float),
    )
    for k in range(n_clusters):
        classifier.clusters[k] = k
    classifier.weights = state.tiles.preprocessor.weights
    return finish_classifier(builder)


cdef bint fit_nearest_classifier(
    Builder* builder, double* weights, double smoothing
) noexcept nogil:
    """Cover `builder.em.labels` with prototypes under these column `weights`."""
    cdef Classifier* classifier = &builder.clustering.classifier
    cdef PrototypeInput inputs = PrototypeInput(
        &builder.tiles, builder.em.labels, weights, classifier.n_clusters, smoothing
    )
    memset(&classifier.block, 0, sizeof(GaussianBlock))
    classifier.weights, classifier.holds_rows = weights, smoothing == 0
    classifier.clusters = fit_prototype_classifier(
        builder.context, builder.arena, &inputs, &classifier.mixture
    )
    return finish_classifier(builder)


cdef void fit_graph_classifier(Builder* builder, const int32_t* centers) noexcept nogil:
    """Cut the decision graph at `centers`, with less smoothing until each keeps its own cluster."""
    cdef ExecutionContext* context = builder.context
    cdef const Preprocessor* preprocessor = builder.tiles.preprocessor
    cdef int n_features = preprocessor.n_numeric + preprocessor.n_categorical, attempt, i
    cdef int n_clusters = builder.clustering.classifier.n_clusters
    cdef double* weights = <double*>arena_calloc(context, builder.arena, n_features, sizeof(double))
    cdef bint is_complete = False
    for attempt in range(0 if context.status else 3):
        for i in range(n_features):  # The last attempt can separate rows that differ only in noise.
            weights[i] = preprocessor.weights[i] or 1e-3 * (
                attempt == 2 and builder.features.column_weights[i] > 0
            )
        propagate_labels(&builder.model.graph, centers, n_clusters, builder.em.labels)
        is_complete = fit_nearest_classifier(builder, weights, 2.0 / 3 * (1 - attempt / 2.0) ** 2)
        i = 0
        while is_complete and i < n_clusters and builder.em.labels[centers[i]] == i:
            i += 1
        if i == n_clusters:
            return
    if not is_complete:
        set_invalid_parameter(
            context,
            "n_clusters",
            "is %lld, which exceeds the number of rows that are distinct after scaling",
            n_clusters,
            0,
        )


cdef bint fit_candidate_classifier(Builder* builder, int index) noexcept nogil:
    cdef const CandidateModel* model = builder.model
    cdef const Candidates* candidates = &model.candidates
    cdef int n_clusters = builder.clustering.classifier.n_clusters
    if index < 0:
        propagate_labels(&model.graph, model.seeds, n_clusters, builder.em.labels)
        return fit_mixture_classifier(builder, n_clusters, DIAGONAL)
    unpack_labels(
        candidates.labels + index * candidates.n_rows, candidates.n_rows, builder.em.labels
    )
    if candidates.kinds[index] == MODES:
        return fit_nearest_classifier(builder, model.mode_weights, 2.0 / 3)
    return fit_mixture_classifier(builder, candidates.sizes[index], candidates.kinds[index])


cdef void build_classifier(
    ExecutionContext* context,
    Arena* arena,
    const CandidateModel* model,
    int64_t n_clusters,
    const int32_t* centers,
    Clustering* clustering,
) noexcept nogil:
    """`centers` is NULL, or `n_clusters` distinct rows of the sample that include its densest."""
    cdef void* checkpoint = context.scratch.last
    cdef const Table* sample = &model.sample.table
    cdef const Candidates* candidates = &model.candidates
    cdef Builder builder
    if not context.status and not 1 <= n_clusters <= sample.n_rows:
        set_invalid_parameter(
            context,
            "n_clusters",
            "is %lld, but the sample has only %lld distinct rows",
            n_clusters,
            sample.n_rows,
        )
    make_feature_table(context, &model.feature_map, sample, &builder.features)
    if context.status:
        return
    cdef int index = -1 if centers else find_candidate(candidates, n_clusters)
    builder.context, builder.arena, builder.model, builder.clustering = (
        context, arena, model, clustering
    )
    builder.features.row_weights = model.effective_weights
    builder.scores = <float*>scratch_calloc(context, sample.n_rows, sizeof(float))
    load_sample_tiles(context, &model.preprocessor, &builder.features, &builder.tiles)
    init_diagonal_em(
        context,
        &builder.tiles,
        get_table_weight(model),
        candidates.sizes[index] if index >= 0 else n_clusters,
        &builder.em,
    )
    memset(clustering, 0, sizeof(Clustering))
    clustering.classifier.n_clusters = n_clusters
    clustering.classifier.bounds = <float*>arena_calloc(
        context, arena, 2 * builder.features.n_numeric, sizeof(float)
    )
    clustering.centers = <int32_t*>arena_calloc(context, arena, n_clusters, sizeof(int32_t))
    clustering.importances = <double*>arena_calloc(
        context, arena, sample.n_numeric + sample.n_categorical, sizeof(double)
    )
    cdef int32_t* input_columns = list_input_columns(context, &model.feature_map, sample)
    if context.status:
        return
    builder.max_em_steps = 2 * MAX_EM_STEPS
    cdef bint is_complete = not centers and fit_candidate_classifier(&builder, index)
    if not is_complete and not centers:
        builder.max_em_steps = 1  # The refinement emptied a cluster.
        is_complete = fit_candidate_classifier(&builder, index)
    if not is_complete:
        index = -1
        fit_graph_classifier(&builder, centers or model.seeds)
    calibrate_outlier_scores(
        context, builder.scores, &builder.features, &clustering.classifier.outliers
    )
    clustering.structure = STRUCTURE_NONE
    cdef bint is_separated = False
    if n_clusters > 1 and not context.status:
        accumulate_statistics(context, &builder.em, n_clusters)
        compute_importances(&builder.em.state, input_columns, clustering.importances)
        if (
            index >= 0
            and candidates.sizes[index] == n_clusters
            and candidates.min_fractions[index] < 1  # Otherwise it was not tested.
        ):
            is_separated = candidates.is_separated[index]
        elif n_clusters <= MAX_TESTED_CLUSTERS:
            is_separated = are_clusters_separated(compute_min_separation(context, &builder.em))
        clustering.structure = STRUCTURE_SEPARATED if is_separated else STRUCTURE_OVERLAPPING
    arena_rewind(&context.scratch, checkpoint)
