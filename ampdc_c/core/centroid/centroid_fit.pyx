"""Fit k-prototypes or encoded k-means: restarts on a sample, then refinement on every row.

A table with few distinct rows, or a fit from given centers, uses all distinct rows throughout.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from ampdc_c.core.centroid.centroids cimport (
    MAX_CLUSTERS,
    allocate_centroids,
    count_center_categories,
    count_columns,
    estimate_cost_update_work,
    estimate_labeling_work,
    label_rows,
    set_center_to_row,
    update_cost_tables,
)
from ampdc_c.core.centroid.grid_rounding cimport make_rounder
from ampdc_c.core.centroid.kmeans_init cimport choose_seeds, count_seeding_draws
from ampdc_c.core.centroid.lloyd cimport (
    LloydState,
    StoppingRule,
    allocate_lloyd,
    compute_total_cost,
    reset_lloyd,
    run_lloyd,
    start_from_labels,
)
from ampdc_c.core.centroid.training_data cimport MIN_SAMPLE_SIZE, RowSubset, make_row_subset
from ampdc_c.core.data.table cimport get_row_weight, sum_row_weights
from ampdc_c.core.data.validation cimport validate_query_table
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_parameter
from ampdc_c.core.runtime.parallel cimport choose_thread_count, run_allocating_tasks
from ampdc_c.core.runtime.random cimport draw_uniform, skip_draws


cdef enum:
    MAX_FREQUENCIES = 200_000_000  # Clusters times levels; each pair takes 32 bytes.
    SAMPLE_ROWS_PER_CLUSTER = 64
    MIN_SAMPLE_ROWS_PER_CLUSTER = 8  # A sample can be this small only under extreme weights.
    MAX_CONVERGED_ROWS = 50_000  # With more rows, a few keep moving for hundreds of iterations.
    # The default stopping rules, in millionths.
    MOVED_WEIGHT_PPM = 3000
    SAMPLE_GAIN_PPM_PER_CLUSTER = 8  # An iteration is cheap if there are few clusters.
    MAX_SAMPLE_GAIN_PPM = 500
    REFINEMENT_GAIN_PPM = 10_000
    # Restarts run concurrently if one assignment has too little work to divide among threads.
    MAX_CONCURRENT_ITERATION_WORK = 20_000_000
    TYPICAL_ITERATIONS = 8
    RESTARTS_PER_THREAD = 8  # In one batch.

cdef struct Restart:
    Centroids model
    CentroidResult result  # Its cost is infinite if the restart failed.

cdef struct RestartArgs:
    const RowSubset* subset
    const CentroidOptions* options
    int64_t first_restart  # The number of the one in `restarts[0]`.
    Restart* restarts


cdef void validate_centroid_options(
    ExecutionContext* context, const Table* table, const CentroidOptions* options
) noexcept nogil:
    """`table` has all distinct rows, or a sample with more than n_clusters."""
    cdef int64_t k = options.n_clusters, n_levels = 0
    cdef int column
    for column in range(table.n_categorical):
        n_levels += table.n_levels[column]
    if k > table.n_rows:
        set_invalid_parameter(
            context,
            "n_clusters",
            "is %lld, but the table has only %lld distinct rows",
            k,
            table.n_rows,
        )
    if not 1 <= k <= MAX_CLUSTERS:
        set_invalid_parameter(
            context, "n_clusters", "is %lld; it must be from 1 to %lld", k, MAX_CLUSTERS
        )
    elif n_levels > MAX_FREQUENCIES // k:
        set_invalid_parameter(
            context,
            "n_clusters",
            "times the %lld levels must not exceed %lld",
            n_levels,
            MAX_FREQUENCIES,
        )
    if options.initial_centers != NULL:
        if options.initial_centers.n_rows != k:
            set_invalid_parameter(
                context,
                "init",
                "has %lld rows, but n_clusters is %lld",
                options.initial_centers.n_rows,
                k,
            )
        validate_query_table(context, options.initial_centers, table)


cdef void initialize_centers(
    ExecutionContext* context, LloydState* state, const CentroidOptions* options, int64_t restart
) noexcept nogil:
    """Begin restart number `restart`. The restarts read consecutive parts of one random stream."""
    cdef Centroids* model = state.model
    cdef int64_t k = model.n_clusters, i
    cdef int32_t* seeds = <int32_t*>scratch_calloc(context, k, sizeof(int32_t))
    cdef bint use_kmeans_plus_plus = options.init_method == KMEANS_PLUS_PLUS
    cdef uint64_t seed = options.seed
    if context.status:
        return
    reset_lloyd(state)
    memset(model.frequencies, 0, count_center_categories(model) * k * sizeof(double))
    if options.initial_centers != NULL:
        for i in range(k):
            set_center_to_row(model, i, options.initial_centers, i)
    elif options.init_method == RANDOM_PARTITION:
        skip_draws(&seed, restart * state.table.n_rows)
        for i in range(state.table.n_rows):
            state.labels[i] = <int32_t>(draw_uniform(&seed) * k)
        start_from_labels(context, state)
    else:
        skip_draws(&seed, restart * count_seeding_draws(use_kmeans_plus_plus, k))
        choose_seeds(context, &state.points, use_kmeans_plus_plus, &seed, k, seeds)
        for i in range(0 if context.status else k):
            set_center_to_row(model, i, state.table, seeds[i])
    update_cost_tables(context, model)


cdef void find_exemplars(
    const LloydState* state, const uint32_t* hashes, int64_t* exemplars
) noexcept nogil:
    """Output `exemplars` (n_clusters,): the row of minimum cost in each cluster.

    Ties go to the lower of `hashes` (rows,), unless that is NULL, and then to the lower index.
    """
    cdef int64_t row, best
    memset(exemplars, -1, state.model.n_clusters * sizeof(int64_t))
    for row in range(state.table.n_rows):
        best = exemplars[state.labels[row]]
        if best >= 0 and state.costs[row] > state.costs[best]:
            continue
        if get_row_weight(state.table, row) > 0 and (
            best < 0
            or state.costs[row] < state.costs[best]
            or hashes != NULL and hashes[row] < hashes[best]
        ):
            exemplars[state.labels[row]] = row


cdef StoppingRule make_restart_rule(
    const RowSubset* subset, const CentroidOptions* options
) noexcept nogil:
    cdef double tolerance = options.tolerance, min_gain = 0
    if subset.sample_size:
        tolerance = 0
        min_gain = 1e-6 * min(
            SAMPLE_GAIN_PPM_PER_CLUSTER * options.n_clusters, <int64_t>MAX_SAMPLE_GAIN_PPM
        )
    elif tolerance < 0:
        tolerance = 1e-6 * <double>MOVED_WEIGHT_PPM * (subset.table.n_rows > MAX_CONVERGED_ROWS)
    return StoppingRule(
        options.max_iterations, tolerance * sum_row_weights(&subset.table), min_gain
    )


cdef void run_restart(ExecutionContext* context, void* task_args, int64_t index) noexcept nogil:
    cdef const RestartArgs* args = <RestartArgs*>task_args
    cdef const RowSubset* subset = args.subset
    cdef CentroidResult* result = &args.restarts[index].result
    cdef LloydState state
    allocate_lloyd(context, &subset.table, &subset.points, &args.restarts[index].model, &state)
    if context.status:
        return
    initialize_centers(context, &state, args.options, args.first_restart + index)
    result.cost = INFINITY
    result.n_iterations = run_lloyd(context, &state, make_restart_rule(subset, args.options))
    if result.n_iterations >= 0:
        result.cost = compute_total_cost(context, &state, not subset.sample_size)
        find_exemplars(&state, NULL, result.exemplar_rows)


cdef void copy_restart(
    const Restart* restart, Centroids* model, CentroidResult* result
) noexcept nogil:
    cdef int64_t k = model.n_clusters
    result.cost, result.n_iterations = restart.result.cost, restart.result.n_iterations
    memcpy(result.exemplar_rows, restart.result.exemplar_rows, k * sizeof(int64_t))
    memcpy(model.means, restart.model.means, model.metric.n_numeric * k * sizeof(double))
    memcpy(
        model.frequencies,
        restart.model.frequencies,
        count_center_categories(model) * k * sizeof(double),
    )


cdef bint run_restarts(
    ExecutionContext* context,
    const RowSubset* subset,
    CentroidOptions options,
    Centroids* model,
    CentroidResult* result,
) noexcept nogil:
    """Copy the best restart on `subset` to `model` and `result`; False if every one failed."""
    cdef void* checkpoint = context.scratch.last
    cdef int64_t k = options.n_clusters, batch_size = 1, count, cluster, i
    cdef int64_t n_restarts = 1 if k == 1 or options.initial_centers != NULL else options.n_restarts
    cdef double work = subset.table.n_rows * (estimate_labeling_work(model) + 20)
    work += count_columns(model) * estimate_cost_update_work(model)
    if work < <double>MAX_CONCURRENT_ITERATION_WORK:
        count = choose_thread_count(context, n_restarts, <double>TYPICAL_ITERATIONS * work)
        batch_size = min(n_restarts, RESTARTS_PER_THREAD * count) if count > 1 else 1
    cdef Restart* restarts = <Restart*>scratch_calloc(context, batch_size, sizeof(Restart))
    cdef RestartArgs args = RestartArgs(subset, &options, 0, restarts)
    for i in range(0 if context.status else batch_size):
        allocate_centroids(context, &context.scratch, model, k, &restarts[i].model)
        restarts[i].result.exemplar_rows = <int64_t*>scratch_calloc(context, k, sizeof(int64_t))
    result.cost = INFINITY
    while args.first_restart < n_restarts and not context.status:
        count = min(batch_size, n_restarts - args.first_restart)
        run_allocating_tasks(
            context, "clustering", run_restart, &args, count, <double>TYPICAL_ITERATIONS * work
        )
        for i in range(0 if context.status else count):
            # The margin keeps rounding from deciding between equal costs.
            if restarts[i].result.cost < result.cost * (1 - (1e-6 if subset.sample_size else 1e-9)):
                copy_restart(&restarts[i], model, result)
        args.first_restart += count
    arena_rewind(&context.scratch, checkpoint)
    if context.status or result.cost == INFINITY:
        return False
    for cluster in range(k):
        result.exemplar_rows[cluster] = subset.first_rows[result.exemplar_rows[cluster]]
    update_cost_tables(context, model)
    return not context.status


cdef bint refine_on_all_rows(
    ExecutionContext* context,
    const TrainingData* training,
    const CentroidOptions* options,
    Centroids* model,
    CentroidResult* result,
) noexcept nogil:
    """Continue from the sample's centers and replace `result`; False if a cluster empties."""
    cdef StoppingRule rule = StoppingRule(
        options.max_iterations - result.n_iterations,
        max(0.0, options.tolerance) * training.total_weight,
        1e-6 * <double>REFINEMENT_GAIN_PPM if options.tolerance < 0 else 0,
    )
    cdef LloydState state
    cdef const double* bounds
    cdef double width
    cdef int column
    allocate_lloyd(context, &training.table, NULL, model, &state)
    if context.status:
        return False
    for column in range(training.table.n_numeric):
        bounds = training.bounds + 2 * column
        width = (0.5 * bounds[1] - 0.5 * bounds[0]) * model.metric.scales[column].scale_factor
        state.sum_rounders[column] = make_rounder(2 * width * training.total_weight)
    state.cost_rounder = make_rounder(64 * result.cost)  # The sample's cost estimates the table's.
    reset_lloyd(&state)
    cdef int64_t n_iterations = run_lloyd(context, &state, rule)
    if n_iterations < 0:
        return False
    result.n_iterations += n_iterations
    result.cost = compute_total_cost(context, &state, False)
    find_exemplars(&state, training.keys.hashes, result.exemplar_rows)
    if result.labels != NULL:
        memcpy(result.labels, state.labels, training.table.n_rows * sizeof(int32_t))
    return True


cdef void fit_centroids(
    ExecutionContext* context,
    Arena* arena,
    const TrainingData* training,
    CentroidOptions options,
    Centroids* model,
    CentroidResult* result,
) noexcept nogil:
    """Fill `model`, with its arrays in `arena`, and `result`."""
    cdef int64_t k = min(options.n_clusters, <int64_t>MAX_CLUSTERS), sample_size = 0
    if options.initial_centers == NULL:
        sample_size = max(<int64_t>MIN_SAMPLE_SIZE, SAMPLE_ROWS_PER_CLUSTER * k)
    cdef RowSubset subset = make_row_subset(context, training, sample_size)
    if subset.table.n_rows < MIN_SAMPLE_ROWS_PER_CLUSTER * k and subset.sample_size:
        subset = make_row_subset(context, training, 0)
    if not context.status:
        validate_centroid_options(context, &subset.table, &options)
    allocate_centroids(context, arena, &training.model_template, k, model)
    if context.status:
        return
    if not (
        subset.sample_size
        and run_restarts(context, &subset, options, model, result)
        and refine_on_all_rows(context, training, &options, model, result)
    ):
        if subset.sample_size:
            subset = make_row_subset(context, training, 0)
        if not context.status and not run_restarts(context, &subset, options, model, result):
            set_invalid_parameter(
                context,
                "n_clusters",
                "is %lld, but fewer rows than that are distinct in float32 after scaling",
                k,
                0,
            )
        if result.labels != NULL:
            label_rows(context, model, &training.table, result.labels)
    result.cost *= model.metric.unit * model.metric.unit
