"""The stages of DensityPeaks from raw columns to scored candidate partitions."""

from libc.string cimport memcpy, memset

from ampdc_c.core.data.table cimport take_rows
from ampdc_c.core.density_peaks.effective_weights cimport compute_effective_weights
from ampdc_c.core.density_peaks.features cimport (
    build_input_metric,
    list_input_columns,
    make_feature_table,
)
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles, load_sample_tiles
from ampdc_c.core.density_peaks.mixture.search cimport SearchInput, find_mixture_candidates
from ampdc_c.core.density_peaks.nonconvex.mode_partitions cimport find_mode_candidates
from ampdc_c.core.density_peaks.parameters cimport (
    MAX_FULL_COMPONENTS,
    MAX_SEEDS,
    RULE_DUPLICATE_DISCOUNT,
    RULE_MODES,
    RULE_REDUNDANCY,
    RULE_SCREENING,
)
from ampdc_c.core.density_peaks.peak_seeds cimport build_feature_metric, rank_density_peaks
from ampdc_c.core.density_peaks.preprocessing cimport ColumnDiscretization, fit_preprocessor
from ampdc_c.core.density_peaks.redundancy cimport Redundancy, find_redundancy, reduce_table
from ampdc_c.core.density_peaks.sampling cimport draw_sample
from ampdc_c.core.density_peaks.screening cimport Screening, screen_columns
from ampdc_c.core.density_peaks.selection.candidates cimport (
    allocate_candidates,
    pack_candidates,
    select_n_clusters,
)
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_parameter


cdef enum:
    MAX_SAMPLE_SIZE = 500_000


cdef void draw_feature_sample(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const PeaksOptions* options,
    CandidateModel* model,
) noexcept nogil:
    """Sample the table and find its redundancy; if there is any, sample its reduced rows."""
    cdef void* checkpoint = context.scratch.last
    cdef Redundancy* redundancy = &model.feature_map.redundancy
    cdef Sample* sample = &model.sample
    cdef Table reduced
    draw_sample(context, arena, table, options.sample_size, sample)
    if not context.status and sample.table.n_rows > MAX_SAMPLE_SIZE:
        set_invalid_parameter(
            context,
            "sample_size",
            "must be at most %lld, since every pair of rows is compared",
            MAX_SAMPLE_SIZE,
            0,
        )
    if not context.status and not options.disabled_rules & RULE_REDUNDANCY:
        find_redundancy(context, arena, options.first_sample or &sample.table, redundancy)
    if context.status or not redundancy.n_redundant:
        return
    reduce_table(context, &context.scratch, redundancy, table, &reduced)
    if not context.status:
        draw_sample(context, arena, &reduced, options.sample_size, sample)
    reduced = sample.table
    if not context.status:
        take_rows(context, arena, table, sample.rows, reduced.n_rows, &sample.table)
    if not context.status:
        memcpy(sample.table.row_weights, reduced.row_weights, reduced.n_rows * sizeof(double))
    arena_rewind(&context.scratch, checkpoint)


cdef void list_indicator_columns(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const uint8_t* flags,
    FeatureMap* feature_map,
) noexcept nogil:
    cdef int n_columns = table.n_numeric + table.n_categorical, column
    feature_map.indicator_columns = <int32_t*>arena_calloc(
        context, arena, n_columns, sizeof(int32_t)
    )
    for column in range(0 if context.status or flags == NULL else n_columns):
        if flags[column]:
            feature_map.indicator_columns[feature_map.n_indicators] = column
            feature_map.n_indicators += 1


cdef int32_t* list_feature_groups(
    ExecutionContext* context,
    const CandidateModel* model,
    const Table* features,
    const int32_t* column_groups,
) noexcept nogil:
    """Return the first feature of each feature's group. An indicator is a group of its own."""
    cdef const Table* sample = &model.sample.table
    cdef int32_t* groups = list_input_columns(context, &model.feature_map, sample)
    cdef int32_t* firsts = <int32_t*>scratch_calloc(
        context, sample.n_numeric + sample.n_categorical, sizeof(int32_t)
    )
    cdef int n_features = features.n_numeric + features.n_categorical, feature, group
    for feature in range(0 if context.status else n_features):
        if column_groups == NULL or feature >= n_features - model.feature_map.n_indicators:
            groups[feature] = feature
        else:
            group = column_groups[groups[feature]]
            firsts[group] = firsts[group] or feature + 1
            groups[feature] = firsts[group] - 1
    return groups


cdef double* compute_distance_weights(
    ExecutionContext* context, const double* weights, const int32_t* groups, int64_t n_features
) noexcept nogil:
    """Scale the likelihood `weights` so that no group counts as more than one column."""
    cdef double* result = <double*>scratch_calloc(context, 2 * n_features, sizeof(double))
    cdef int64_t feature
    for feature in range(0 if context.status else n_features):
        result[n_features + groups[feature]] += weights[feature]
    for feature in range(0 if context.status else n_features):
        result[feature] = weights[feature] / max(1.0, result[n_features + groups[feature]])
    return result


cdef void fit_candidates(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const PeaksOptions* options,
    CandidateModel* model,
) noexcept nogil:
    """`table` must have passed `validate_training_table`."""
    cdef void* checkpoint = context.scratch.last
    cdef Preprocessor* preprocessor = &model.preprocessor
    cdef Table features
    cdef FittedMetric metric
    cdef SampleTiles tiles
    cdef Candidates by_size
    memset(model, 0, sizeof(CandidateModel))
    list_indicator_columns(context, arena, table, options.informative_missing, &model.feature_map)
    draw_feature_sample(context, arena, table, options, model)
    if options.first_sample:
        model.sample.rows_per_weight = options.rows_per_weight
    make_feature_table(context, &model.feature_map, &model.sample.table, &features)
    if context.status:
        return
    cdef int64_t n_features = features.n_numeric + features.n_categorical
    cdef int32_t* groups = list_feature_groups(context, model, &features, options.column_groups)
    cdef ColumnDiscretization discretization = fit_preprocessor(
        context, arena, &features, preprocessor
    )
    features.row_weights = model.effective_weights = compute_effective_weights(
        context,
        arena,
        &features,
        &discretization,
        options.sample_size,
        not options.disabled_rules & RULE_DUPLICATE_DISCOUNT,
    )
    model.covariance_columns = <uint8_t*>arena_calloc(context, arena, n_features, sizeof(uint8_t))
    model.mode_weights = <double*>arena_calloc(context, arena, n_features, sizeof(double))
    if context.status:
        return
    cdef Screening screening = screen_columns(
        context,
        &features,
        &discretization,
        groups,
        not options.disabled_rules & RULE_SCREENING,
        preprocessor.weights,
    )
    cdef double* distance_weights = compute_distance_weights(
        context, preprocessor.weights, groups, n_features
    )
    build_feature_metric(context, &context.scratch, preprocessor, distance_weights, &metric)
    build_input_metric(
        context, arena, &model.feature_map.redundancy, &metric, &model.sample.table, &model.metric
    )
    if context.status:
        return
    model.seeds = rank_density_peaks(context, arena, &metric, &features, &model.graph)
    load_sample_tiles(context, preprocessor, &features, &tiles)
    allocate_candidates(context, &context.scratch, features.n_rows, MAX_SEEDS + 1, &by_size)
    cdef int64_t max_listed = (
        options.max_clusters if options.min_clusters < options.max_clusters else 0
    )
    cdef SearchInput inputs = SearchInput(
        &tiles,
        &features,
        &model.graph,
        model.seeds,
        &discretization,
        screening,
        get_table_weight(model),
        max(<int64_t>MAX_FULL_COMPONENTS, min(max_listed, <int64_t>MAX_SEEDS)),
        options.disabled_rules,
    )
    find_mixture_candidates(context, &inputs, model.covariance_columns, &by_size)
    if not options.disabled_rules & RULE_MODES:
        find_mode_candidates(context, &inputs, model.mode_weights, &by_size)
    pack_candidates(context, arena, &by_size, &model.candidates)
    if not context.status:
        model.n_clusters = select_n_clusters(&model.candidates, 1, MAX_SEEDS)
    arena_rewind(&context.scratch, checkpoint)
