"""Save and load a DensityPeaks model. The array names are keys of the model file."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.candidate_model cimport CandidateModel
from ampdc_c.core.density_peaks.classifier cimport (
    STRUCTURE_SEPARATED,
    Clustering,
    derive_classifier_tables,
)
from ampdc_c.core.density_peaks.features cimport FeatureMap, make_feature_table
from ampdc_c.core.density_peaks.gaussian_block cimport GaussianBlock
from ampdc_c.core.density_peaks.mixture.agglomeration cimport UNLABELED
from ampdc_c.core.density_peaks.mixture.component cimport compute_stride, set_mixture_pointers
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.parameters cimport MAX_CATEGORIES, MAX_SEEDS, MAX_TIED_COLUMNS
from ampdc_c.core.density_peaks.predict cimport Classifier
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor, count_categories
from ampdc_c.core.density_peaks.redundancy cimport serialize_redundancy
from ampdc_c.core.density_peaks.sampling cimport Sample
from ampdc_c.core.density_peaks.selection.candidates cimport MODES, Candidates
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext, set_invalid_argument
from ampdc_c.core.serialization.archive cimport (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    find_entry,
    is_loaded,
    serialize_array,
    serialize_double,
    serialize_int,
)
from ampdc_c.core.serialization.shared_fields cimport (
    serialize_graph,
    serialize_metric,
    serialize_table,
)


cdef void validate_category_map(
    ExecutionContext* context, const Preprocessor* preprocessor
) noexcept nogil:
    cdef const int32_t* categories = preprocessor.code_to_category
    cdef int32_t first, stop
    cdef int column, i
    if preprocessor.category_offsets[0]:
        set_invalid_argument(context, "array 'first_slots' must start with 0", 0, 0)
    for column in range(preprocessor.n_categorical):
        first, stop = (
            preprocessor.category_offsets[column], preprocessor.category_offsets[column + 1]
        )
        for i in range(preprocessor.n_levels[column] + 2):
            if not first <= categories[i] < stop or stop - first > MAX_CATEGORIES + 2:
                set_invalid_argument(
                    context, "array 'slot_of' is out of range in column %lld", column, 0
                )
        categories += preprocessor.n_levels[column] + 2


cdef void serialize_feature_map(ModelArchive* archive, CandidateModel* model) noexcept nogil:
    """Save or load the map; loading derives the preprocessor's shape from it."""
    cdef FeatureMap* feature_map = &model.feature_map
    cdef Table shape = model.sample.table, features
    cdef int n_columns = shape.n_numeric + shape.n_categorical, i
    serialize_redundancy(archive, &feature_map.redundancy, shape.n_numeric, shape.n_categorical)
    serialize_int(archive, "n_indicators", &feature_map.n_indicators, 0, n_columns)
    serialize_array(
        archive,
        "indicator_columns",
        INT32,
        &feature_map.indicator_columns,
        feature_map.n_indicators,
        0,
        n_columns - 1,
    )
    if not is_loaded(archive):
        return
    shape.n_rows, shape.column_weights = 0, NULL
    shape.numbers = <double**>scratch_calloc(archive.context, n_columns, sizeof(void*))
    shape.codes = <int32_t**>shape.numbers
    make_feature_table(archive.context, feature_map, &shape, &features)
    model.preprocessor.n_numeric, model.preprocessor.n_categorical = (
        features.n_numeric, features.n_categorical
    )
    model.preprocessor.n_levels = <int32_t*>arena_calloc(
        archive.context, archive.arena, features.n_categorical, sizeof(int32_t)
    )
    for i in range(0 if archive.context.status else features.n_categorical):
        model.preprocessor.n_levels[i] = features.n_levels[i]


cdef void serialize_preprocessor(ModelArchive* archive, Preprocessor* fitted) noexcept nogil:
    cdef int n_numeric = fitted.n_numeric, n_categorical = fitted.n_categorical, column
    cdef int64_t n_codes = 0
    serialize_array(
        archive, "feature_scales", FLOAT64, &fitted.scales, 4 * n_numeric, -DBL_MAX, DBL_MAX
    )
    serialize_array(archive, "feature_knees", FLOAT64, &fitted.log_thresholds, n_numeric, 1e-3, 1e3)
    serialize_array(archive, "steps", FLOAT64, &fitted.resolutions, n_numeric, 0, 1e4)
    serialize_array(archive, "weights", FLOAT64, &fitted.weights, n_numeric + n_categorical, 0, 1e3)
    serialize_array(
        archive,
        "first_slots",
        INT32,
        &fitted.category_offsets,
        n_categorical + 1,
        0,
        INT32_MAX // 8,
    )
    if archive.context.status:
        return
    for column in range(n_categorical):
        n_codes += fitted.n_levels[column] + 2
    serialize_array(archive, "slot_of", INT32, &fitted.code_to_category, n_codes, 0, INT32_MAX)
    serialize_array(
        archive, "shares", FLOAT64, &fitted.marginal_frequencies, count_categories(fitted), 0, 1.001
    )
    if is_loaded(archive):
        validate_category_map(archive.context, fitted)


cdef void serialize_candidates(
    ModelArchive* archive, int64_t n_rows, Candidates* candidates
) noexcept nogil:
    serialize_int(archive, "n_candidates", &candidates.count, 0, MAX_SEEDS)
    cdef int64_t count = candidates.count, i
    serialize_array(archive, "candidate_sizes", INT32, &candidates.sizes, count, 1, <int>MAX_SEEDS)
    serialize_array(archive, "candidate_kinds", INT32, &candidates.kinds, count, 0, <int>MODES)
    serialize_array(archive, "candidate_scores", FLOAT64, &candidates.scores, count, NAN, NAN)
    serialize_array(archive, "candidate_overlaps", FLOAT64, &candidates.overlaps, count, NAN, NAN)
    serialize_array(
        archive, "candidate_min_fractions", FLOAT64, &candidates.min_fractions, count, NAN, NAN
    )
    serialize_array(archive, "candidate_is_separated", UINT8, &candidates.is_separated, count, 0, 1)
    if n_rows:
        serialize_array(
            archive, "candidate_labels", UINT8, &candidates.labels, count * n_rows, NAN, NAN
        )
    if is_loaded(archive):
        candidates.n_rows = n_rows
        for i in range(count * n_rows):
            if candidates.sizes[i // n_rows] <= candidates.labels[i] != UNLABELED:
                set_invalid_argument(
                    archive.context, "array 'candidate_labels' is out of range at index %lld", i, 0
                )


cdef void serialize_gaussian_block(
    ModelArchive* archive, const Preprocessor* preprocessor, int n_components, GaussianBlock* block
) noexcept nogil:
    serialize_int(archive, "gaussian_n_columns", &block.n_columns, 0, MAX_TIED_COLUMNS)
    if archive.context.status or not block.n_columns:
        return
    serialize_int(archive, "gaussian_n_factors", &block.n_factors, 1, n_components)
    serialize_int(
        archive, "gaussian_n_effects", &block.n_effects, 0, count_categories(preprocessor)
    )
    cdef int64_t d = block.n_columns, n_effects = block.n_effects
    serialize_array(
        archive, "gaussian_columns", INT32, &block.columns, d, 0, preprocessor.n_numeric - 1
    )
    serialize_array(
        archive,
        "gaussian_effect_categories",
        INT32,
        &block.effect_categories,
        n_effects,
        0,
        count_categories(preprocessor) - 1,
    )
    serialize_array(archive, "gaussian_effects", FLOAT64, &block.effects, n_effects * d, -1e9, 1e9)
    serialize_array(
        archive, "gaussian_factors", FLOAT32, &block.factors, block.n_factors * d * d, -1e9, 1e9
    )
    serialize_array(
        archive, "gaussian_centers", FLOAT32, &block.centers, n_components * d, -1e9, 1e9
    )
    serialize_array(
        archive,
        "gaussian_offsets",
        FLOAT32,
        &block.nll_offsets,
        compute_stride(n_components),
        -1e30,
        INFINITY,
    )
    if is_loaded(archive):
        block.n_components = n_components
        if 1 < block.n_factors < n_components:
            set_invalid_argument(
                archive.context, "'gaussian_n_factors' must be 1 or %lld", n_components, 0
            )


cdef void serialize_classifier(
    ModelArchive* archive, const Preprocessor* preprocessor, Classifier* classifier
) noexcept nogil:
    cdef Mixture* mixture = &classifier.mixture
    cdef int n_numeric = preprocessor.n_numeric, n_columns = n_numeric + preprocessor.n_categorical
    serialize_int(archive, "n_components", &mixture.n_components, 1, 1 << 24)
    serialize_int(archive, "n_clusters", &classifier.n_clusters, 1, mixture.n_components)
    if archive.context.status:
        return
    cdef int count = mixture.n_components
    cdef int64_t n_parameters = compute_stride(count) * (
        1 + 3 * <int64_t>n_numeric + count_categories(preprocessor)
    )
    serialize_array(
        archive, "mixture", FLOAT32, &mixture.nll_offsets, n_parameters, -1e30, INFINITY
    )
    serialize_array(
        archive, "clusters", INT32, &classifier.clusters, count, 0, classifier.n_clusters - 1
    )
    serialize_array(archive, "mixture_weights", FLOAT64, &classifier.weights, n_columns, 0, 1e3)
    serialize_array(
        archive, "extreme_bounds", FLOAT32, &classifier.bounds, 2 * n_numeric, -INFINITY, INFINITY
    )
    serialize_double(archive, "outlier_threshold", &classifier.outliers.threshold, 0, 1e9)
    serialize_double(archive, "outlier_tail_scale", &classifier.outliers.tail_scale, 0, 1e9)
    serialize_int(archive, "components_are_rows", <int*>&classifier.holds_rows, 0, 1)
    serialize_double(archive, "unseen_nll", &classifier.outliers.unseen_nll, 0, 1e9)
    serialize_gaussian_block(archive, preprocessor, count, &classifier.block)
    if is_loaded(archive):
        mixture.n_numeric, mixture.n_categorical = n_numeric, preprocessor.n_categorical
        set_mixture_pointers(mixture, count)
        derive_classifier_tables(archive.context, archive.arena, preprocessor, classifier)


cdef void validate_seeds(ExecutionContext* context, const CandidateModel* model) noexcept nogil:
    cdef uint8_t* is_listed = <uint8_t*>scratch_calloc(context, model.graph.n_points, 1)
    cdef int64_t i
    for i in range(0 if context.status else model.graph.n_points):
        if is_listed[model.seeds[i]] or model.seeds[0] != model.graph.order[0]:
            set_invalid_argument(
                context, "array 'seeds' must list each point once, from the densest", 0, 0
            )
        is_listed[model.seeds[i]] = True


cdef void serialize_rows(
    ModelArchive* archive, CandidateModel* model, Clustering* clustering
) noexcept nogil:
    """Save or load the sample and the fields that only `recut` and the decision graph need."""
    cdef Sample* sample = &model.sample
    serialize_table(archive, &model.metric, &sample.table)
    cdef int64_t n_points = sample.table.n_rows, k = clustering.classifier.n_clusters
    cdef int64_t n_features = model.preprocessor.n_numeric + model.preprocessor.n_categorical
    serialize_array(archive, "sample_rows", INT64, &sample.rows, n_points, 0, 1LL << 62)
    serialize_array(archive, "evidence", FLOAT64, &model.effective_weights, n_points, 0, 1e18)
    serialize_double(archive, "rows_per_weight", &sample.rows_per_weight, 1e-3, 1e30)
    serialize_graph(archive, n_points, &model.graph)
    serialize_array(archive, "seeds", INT32, &model.seeds, n_points, 0, n_points - 1)
    serialize_array(archive, "centers", INT32, &clustering.centers, k, 0, n_points - 1)
    serialize_array(archive, "shape_weights", FLOAT64, &model.mode_weights, n_features, 0, 1e3)
    serialize_array(
        archive, "covariance_columns", UINT8, &model.covariance_columns, n_features, 0, 1
    )
    if is_loaded(archive):
        validate_seeds(archive.context, model)


cdef void serialize_density_peaks(ModelArchive* archive, DensityPeaks* peaks) noexcept nogil:
    """Save or load a model. Without rows, its sample has the columns but 0 rows."""
    cdef CandidateModel* model = &peaks.candidate_model
    cdef Clustering* clustering = &peaks.clustering
    cdef FittedMetric* metric = &model.metric
    cdef Table* sample = &model.sample.table
    cdef bint has_rows = archive.include_rows and sample.n_rows > 0
    serialize_metric(archive, metric)
    if archive.is_loading:
        has_rows = find_entry(archive, "n_points") != NULL or find_entry(archive, "numbers") != NULL
        sample.n_numeric, sample.n_categorical = metric.n_numeric, metric.n_categorical
    serialize_array(archive, "knees", FLOAT64, &metric.log_thresholds, metric.n_numeric, 0, 1e3)
    serialize_array(
        archive, "n_levels", INT32, &sample.n_levels, metric.n_categorical, 0, INT32_MAX - 2
    )
    serialize_feature_map(archive, model)
    serialize_preprocessor(archive, &model.preprocessor)
    serialize_classifier(archive, &model.preprocessor, &clustering.classifier)
    serialize_int(archive, "structure", <int*>&clustering.structure, 0, STRUCTURE_SEPARATED)
    serialize_array(
        archive,
        "importances",
        FLOAT64,
        &clustering.importances,
        metric.n_numeric + metric.n_categorical,
        0,
        1.001,
    )
    if has_rows:
        serialize_rows(archive, model, clustering)
    cdef int64_t n_rows = sample.n_rows if has_rows else 0
    serialize_candidates(archive, n_rows, &model.candidates)
    serialize_int(archive, "own_n_clusters", &model.n_clusters, 1, n_rows or INT32_MAX)
