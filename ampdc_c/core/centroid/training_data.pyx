"""Prepare a table for the centroid methods: its distance, and the rows that restarts use."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t

from ampdc_c.core.centroid.centroids cimport MANHATTAN_MEANS, copy_to_arena
from ampdc_c.core.centroid.grid_rounding cimport make_rounder
from ampdc_c.core.centroid.importance_sample cimport (
    WeightedRows,
    compute_sampling_keys,
    draw_weighted_rows,
)
from ampdc_c.core.data.deduplicate cimport merge_duplicates
from ampdc_c.core.data.table cimport sum_row_weights, take_rows
from ampdc_c.core.data.validation cimport validate_training_table
from ampdc_c.core.distance.metric cimport (
    FittedMetric,
    allocate_metric,
    center_scale,
    fit_range_scale,
    multiply_scale,
)
from ampdc_c.core.distance.tiles cimport allocate_points, load_tile
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN, TILE, Scale, SimdKernels
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for


cdef struct ScaleArgs:
    const SimdKernels* kernels
    const Table* table
    double rounder
    Scale* scales
    double* bounds

cdef struct SubsetLoadArgs:
    const FittedMetric* metric
    RowSubset* subset


cdef void fit_column_scale(void* task_args, int64_t column, int thread) noexcept nogil:
    cdef ScaleArgs* args = <ScaleArgs*>task_args
    args.scales[column] = fit_range_scale(
        args.kernels, args.table, column, args.rounder, args.bounds + 2 * column
    )


cdef void apply_metric_options(
    ExecutionContext* context, MetricOptions options, TrainingData* training
) noexcept nogil:
    """Apply the spans, gamma and column weights, in a unit that keeps the widest column at 1."""
    cdef FittedMetric* metric = &training.model_template.metric
    cdef const double* weights = training.table.column_weights
    cdef const double* categorical_weights = weights + metric.n_numeric
    cdef double* widths = <double*>scratch_calloc(context, metric.n_numeric, sizeof(double))
    cdef double total_deviation = 0, unit = 0, cost
    cdef int column, n_varying = 0
    if context.status:
        return
    for column in range(metric.n_numeric):
        if metric.scales[column].scale_factor > 0:
            widths[column] = 1
            if options.spans[column] > 0:
                widths[column] = 2 / metric.scales[column].scale_factor / options.spans[column]
            total_deviation += widths[column] * sqrt(metric.scales[column].imputed_variance)
            n_varying += 1
            widths[column] *= sqrt(weights[column])
            unit = max(unit, widths[column])
    training.gamma = options.gamma
    if options.gamma < 0:
        training.gamma = 0.5 * total_deviation / n_varying if n_varying else 1
    for column in range(metric.n_categorical):
        metric.mismatch[column] = (
            training.gamma * options.mismatch[column] * categorical_weights[column]
        )
        unit = max(unit, sqrt(metric.mismatch[column]))
    if not unit < 1e140:
        set_invalid_argument(
            context, "the costs would overflow float64: scale the numbers, or reduce gamma", 0, 0
        )
    metric.unit = unit = unit if unit > 0 else 1
    for column in range(metric.n_numeric):
        multiply_scale(&metric.scales[column], widths[column] / unit)
    for column in range(metric.n_categorical):
        metric.mismatch[column] = cost = metric.mismatch[column] / unit / unit
        if options.kind == MANHATTAN_MEANS:
            cost = options.steps[column] * sqrt(categorical_weights[column]) / unit
        training.model_template.steps[column] = cost


cdef void fit_centroid_metric(
    ExecutionContext* context,
    const Table* table,
    double rounder,
    MetricOptions options,
    TrainingData* training,
    double* bounds,
) noexcept nogil:
    cdef ScaleArgs args = ScaleArgs(
        context.kernels, table, rounder, training.model_template.metric.scales, bounds
    )
    run_parallel_for(
        context, "scaling", fit_column_scale, &args, table.n_numeric, 6.0 * table.n_rows
    )
    apply_metric_options(context, options, training)


cdef void select_subset_rows(
    ExecutionContext* context, Arena* arena, const TrainingData* training, RowSubset* subset
) noexcept nogil:
    """Fill `table` and `first_rows` of `subset`, according to its `sample_size`."""
    cdef const Table* table = &training.table
    cdef int32_t* point_of_row
    cdef WeightedRows drawn
    if subset.sample_size:
        drawn = draw_weighted_rows(context, arena, table, &training.keys, subset.sample_size)
        take_rows(context, arena, table, drawn.rows, drawn.count, &subset.table)
        subset.first_rows, subset.table.row_weights = drawn.rows, drawn.weights
    else:
        point_of_row = <int32_t*>scratch_calloc(context, table.n_rows, sizeof(int32_t))
        subset.first_rows = merge_duplicates(context, arena, table, &subset.table, point_of_row)


cdef void load_subset_tile(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef SubsetLoadArgs* args = <SubsetLoadArgs*>task_args
    load_tile(args.metric, &args.subset.table, tile * TILE, &args.subset.points, tile)


cdef void load_subset_points(
    ExecutionContext* context, Arena* arena, const FittedMetric* metric, RowSubset* subset
) noexcept nogil:
    """As make_points, without the bounding boxes that only a search needs."""
    if context.status:
        return
    cdef SubsetLoadArgs args = SubsetLoadArgs(metric, subset)
    cdef int64_t n_points = subset.table.n_rows
    cdef double work = 6.0 * <double>TILE * (metric.n_numeric + metric.n_categorical + 4)
    allocate_points(context, arena, metric, n_points, &subset.points)
    run_parallel_for(context, "scaling", load_subset_tile, &args, ceil_div(n_points, TILE), work)


cdef void prepare_training(
    ExecutionContext* context,
    Arena* arena,
    Table table,
    MetricOptions metric_options,
    TrainingData* training,
) noexcept nogil:
    """Fill the zeroed `training`, with its arrays in `arena`."""
    cdef Centroids* model = &training.model_template
    cdef RowSubset* subset = &training.subset
    cdef int column
    validate_training_table(context, &table)
    if table.row_weights != NULL:  # The normalized weights are in scratch memory.
        table.row_weights = <double*>copy_to_arena(
            context, arena, table.row_weights, table.n_rows, sizeof(double)
        )
    model.kind, model.n_levels = metric_options.kind, table.n_levels
    model.steps = <double*>arena_calloc(context, arena, table.n_categorical, sizeof(double))
    allocate_metric(context, arena, &table, EUCLIDEAN, &model.metric)
    training.bounds = <double*>arena_calloc(context, arena, 2 * table.n_numeric, sizeof(double))
    cdef double* unused_bounds = <double*>scratch_calloc(
        context, 2 * table.n_numeric, sizeof(double)
    )
    if context.status:
        return
    training.table, training.total_weight = table, sum_row_weights(&table)
    cdef double rounder = make_rounder(training.total_weight)
    fit_centroid_metric(context, &table, rounder, metric_options, training, training.bounds)
    if table.n_rows > MAX_UNSAMPLED_ROWS:
        compute_sampling_keys(context, arena, &model.metric, &table, &training.keys)
    if training.keys.min_distinct_count > MAX_UNSAMPLED_ROWS:
        subset.sample_size = MIN_SAMPLE_SIZE
    select_subset_rows(context, arena, training, subset)
    if not context.status and not subset.sample_size:
        # In content order the moments need no rounding, and weights equal copies to the last bit.
        fit_centroid_metric(context, &subset.table, 0, metric_options, training, unused_bounds)
    for column in range(0 if context.status else table.n_numeric):
        center_scale(&model.metric.scales[column], &subset.table, column)
    load_subset_points(context, arena, &model.metric, subset)


cdef RowSubset make_row_subset(
    ExecutionContext* context, const TrainingData* training, int64_t sample_size
) noexcept nogil:
    """Return `training.subset` if it suits `sample_size`, or else a new one in scratch memory.

    It has all distinct rows if `sample_size` is 0 or exceeds half of their number.
    """
    cdef RowSubset subset = training.subset
    if 2 * sample_size > training.keys.min_distinct_count:
        sample_size = 0
    if subset.sample_size and sample_size != subset.sample_size:
        subset.sample_size = sample_size
        select_subset_rows(context, &context.scratch, training, &subset)
        load_subset_points(context, &context.scratch, &training.model_template.metric, &subset)
    return subset
