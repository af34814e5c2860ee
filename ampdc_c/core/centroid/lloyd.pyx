"""Lloyd's iteration, for k-prototypes and encoded k-means.

Each cluster keeps running totals, and only the rows that change cluster are added and subtracted.
The totals of a column are one task, so the thread count has no effect. Rows are either in content
order, or streamed in input order with every term rounded to a grid on which sums are exact.
"""

from libc.math cimport INFINITY
from libc.string cimport memcmp, memcpy, memset

from ampdc_c.core.centroid.center_costs cimport add_column_costs
from ampdc_c.core.centroid.centroids cimport (
    MANHATTAN_MEANS,
    MODES,
    count_center_categories,
    count_columns,
    estimate_cost_update_work,
    estimate_labeling_work,
    get_center_category,
    update_column_costs,
)
from ampdc_c.core.centroid.grid_rounding cimport round_to_grid
from ampdc_c.core.data.table cimport get_row_weight
from ampdc_c.core.distance.metric cimport scale_or_impute
from ampdc_c.core.distance.tiles cimport (
    allocate_points,
    count_tile_rows,
    get_point_codes,
    get_point_numbers,
    load_tile_cells,
)
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE, Scale
from ampdc_c.core.runtime.parallel cimport (
    ParallelTask,
    ceil_div,
    choose_thread_count,
    run_parallel_for,
)
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef enum:
    MAX_REPAIRS = 100  # Iterations beyond the stopping rule, while a cluster is still empty.
    PARTIAL_SUMS = 4  # Consecutive rows add to different ones, which hides the addition's latency.

ctypedef fused CostType:
    float
    double


cdef inline int64_t count_tiles(const LloydState* state) noexcept nogil:
    return ceil_div(state.table.n_rows, TILE)


cdef inline double estimate_tile_work(const LloydState* state) noexcept nogil:
    cdef double loading_work = 5.0 * count_columns(state.model) if state.is_streaming else 0
    return <double>TILE * (estimate_labeling_work(state.model) + loading_work + 20)


cdef void allocate_lloyd(
    ExecutionContext* context,
    const Table* table,
    const Points* points,
    Centroids* model,
    LloydState* state,
) noexcept nogil:
    """Prepare `state` in scratch memory. If `points` is NULL, `table` is streamed from the current
    centers of `model`, and the caller sets the rounders."""
    memset(state, 0, sizeof(LloydState))
    if context.status:
        return
    state.table, state.model, state.is_streaming = table, model, points == NULL
    cdef int64_t k = model.n_clusters, n_tiles = count_tiles(state), n_means = table.n_numeric * k
    cdef int n_threads = choose_thread_count(context, n_tiles, estimate_tile_work(state))
    state.labels = <int32_t*>scratch_calloc(context, n_tiles * TILE, sizeof(int32_t))
    state.previous_labels = <int32_t*>scratch_calloc(context, n_tiles * TILE, sizeof(int32_t))
    state.costs = <float*>scratch_calloc(context, n_tiles * TILE, sizeof(float))
    state.moved_rows = <uint8_t*>scratch_calloc(context, n_tiles * TILE, sizeof(uint8_t))
    state.tiles = <TileSummary*>scratch_calloc(context, n_tiles, sizeof(TileSummary))
    state.sizes = <double*>scratch_calloc(context, k, sizeof(double))
    state.sums = <double*>scratch_calloc(context, n_means, PARTIAL_SUMS * sizeof(double))
    state.counts = <double*>scratch_calloc(
        context, count_center_categories(model), k * sizeof(double)
    )
    state.anchors = <double*>scratch_calloc(context, n_means, sizeof(double))
    state.sum_rounders = <double*>scratch_calloc(context, table.n_numeric, sizeof(double))
    if points != NULL:
        state.points = points[0]
    elif not context.status:
        allocate_points(context, &context.scratch, &model.metric, n_threads * TILE, &state.points)
        # Differences from the first centers are 0 where a cluster is constant, so need no rounding.
        memcpy(state.anchors, model.means, n_means * sizeof(double))


cdef void reset_lloyd(LloydState* state) noexcept nogil:
    """Remove every row from its cluster."""
    cdef int64_t k = state.model.n_clusters
    state.is_first_update = True
    memset(state.previous_labels, -1, state.table.n_rows * sizeof(int32_t))
    memset(state.sizes, 0, k * sizeof(double))
    memset(state.sums, 0, state.table.n_numeric * k * PARTIAL_SUMS * sizeof(double))
    memset(state.counts, 0, count_center_categories(state.model) * k * sizeof(double))


cdef void find_tile_moves(void* args, int64_t tile, int thread) noexcept nogil:
    cdef LloydState* state = <LloydState*>args
    cdef int n_rows = count_tile_rows(state.table.n_rows, tile), count = 0, i
    cdef const int32_t* labels = state.labels + tile * TILE
    cdef const int32_t* previous_labels = state.previous_labels + tile * TILE
    cdef const double* weights = state.table.row_weights
    cdef uint8_t* moved_rows = state.moved_rows + tile * TILE
    if memcmp(labels, previous_labels, n_rows * sizeof(int32_t)):
        for i in range(n_rows):
            moved_rows[count] = i
            count += (labels[i] != previous_labels[i]) & (
                weights == NULL or weights[tile * TILE + i] > 0
            )
    state.tiles[tile].move_count = count


cdef inline double sum_tile_costs(
    const LloydState* state, int64_t tile, const CostType* costs
) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(count_tile_rows(state.table.n_rows, tile)):
        total += round_to_grid(
            get_row_weight(state.table, tile * TILE + i) * costs[i], state.cost_rounder
        )
    return total


cdef void assign_tile(void* args, int64_t tile, int thread) noexcept nogil:
    cdef LloydState* state = <LloydState*>args
    cdef int64_t first = tile * TILE, first_point = first
    if state.is_streaming:
        load_tile_cells(&state.model.metric, state.table, first, &state.points, thread)
        first_point = thread * TILE
    state.points.kernels.find_nearest_centers(
        &state.model.cost_tables,
        get_point_numbers(&state.points, first_point),
        get_point_codes(&state.points, first_point),
        count_tile_rows(state.table.n_rows, tile),
        state.labels + first,
        state.costs + first,
    )
    state.tiles[tile].cost = sum_tile_costs[float](state, tile, state.costs + first)
    find_tile_moves(args, tile, thread)


cdef double collect_moves(
    ExecutionContext* context, LloydState* state, ParallelTask task
) noexcept nogil:
    """Run a `task` that finds each tile's moves, update the sizes, and return the moved weight."""
    cdef int64_t tile, row, i
    cdef double moved_weight = 0, weight
    run_parallel_for(
        context, "clustering", task, state, count_tiles(state), estimate_tile_work(state)
    )
    state.move_count = 0
    for tile in range(0 if context.status else count_tiles(state)):
        state.move_count += state.tiles[tile].move_count
        for i in range(state.tiles[tile].move_count):
            row = tile * TILE + state.moved_rows[tile * TILE + i]
            weight = get_row_weight(state.table, row)
            moved_weight += weight
            state.sizes[state.labels[row]] += weight
            if not state.is_first_update:
                state.sizes[state.previous_labels[row]] -= weight
    return moved_weight


cdef bint has_empty_cluster(const LloydState* state) noexcept nogil:
    cdef int cluster
    for cluster in range(state.model.n_clusters):
        if state.sizes[cluster] == 0:
            return True
    return False


cdef void fill_empty_clusters(ExecutionContext* context, LloydState* state) noexcept nogil:
    """Move to each empty cluster the highest-cost row that leaves no other cluster empty."""
    cdef void* checkpoint = context.scratch.last
    cdef int64_t n_rows = state.table.n_rows, rank = 0, row
    cdef double* costs = <double*>scratch_calloc(context, n_rows, sizeof(double))
    cdef int32_t* order = <int32_t*>scratch_calloc(context, n_rows, sizeof(int32_t))
    cdef const double* weights = state.table.row_weights
    cdef int cluster
    for row in range(0 if context.status else n_rows):
        order[row], costs[row] = row, state.costs[row]
    argsort_descending(context, costs, order, n_rows)
    for cluster in range(0 if context.status else state.model.n_clusters):
        while state.sizes[cluster] == 0:
            row = order[rank]
            rank += 1
            if state.sizes[state.labels[row]] > weights[row]:
                state.sizes[state.labels[row]] -= weights[row]
                state.sizes[cluster], state.labels[row] = weights[row], cluster
    # collect_moves starts from the sizes under the previous labels.
    memset(state.sizes, 0, state.model.n_clusters * sizeof(double))
    for row in range(0 if state.is_first_update else n_rows):
        state.sizes[state.previous_labels[row]] += weights[row]
    collect_moves(context, state, find_tile_moves)
    arena_rewind(&context.scratch, checkpoint)


cdef inline void add_tile_numbers(
    const LloydState* state, int64_t column, int64_t tile, bint is_whole_tile
) noexcept nogil:
    """Apply the moves of `tile` to the sums of `column`.

    `is_whole_tile` is a literal that selects the fast loop for a first update without weights.
    """
    cdef int64_t k = state.model.n_clusters, first = tile * TILE, row, cluster, i
    cdef Scale scale = state.model.metric.scales[column]
    cdef const double* values = state.table.numbers[column] + first
    cdef const double* anchors = state.anchors + column * k
    cdef const int32_t* labels = state.labels + first
    cdef double* sums = state.sums + column * k * PARTIAL_SUMS
    cdef double* partial_sums
    cdef double rounder = state.sum_rounders[column], weight, value
    for i in range(state.tiles[tile].move_count):
        row = i if is_whole_tile else state.moved_rows[first + i]
        weight = 1 if is_whole_tile else get_row_weight(state.table, first + row)
        value, cluster = scale_or_impute(&scale, values[row]), labels[row]
        partial_sums = sums + <size_t>row % PARTIAL_SUMS
        partial_sums[cluster * PARTIAL_SUMS] += round_to_grid(
            weight * (value - anchors[cluster]), rounder
        )
        if not is_whole_tile and not state.is_first_update:
            cluster = state.previous_labels[first + row]
            partial_sums[cluster * PARTIAL_SUMS] -= round_to_grid(
                weight * (value - anchors[cluster]), rounder
            )


cdef inline void add_tile_codes(
    const LloydState* state, int64_t column, int64_t tile, bint is_whole_tile
) noexcept nogil:
    """As add_tile_numbers, for the counts of a categorical column."""
    cdef int64_t k = state.model.n_clusters, first = tile * TILE, row, i
    cdef const int32_t* codes = state.table.codes[column] + first
    cdef const int32_t* labels = state.labels + first
    cdef double* counts = state.counts + get_center_category(state.model, column, 0) * k
    cdef double weight
    for i in range(state.tiles[tile].move_count):
        row = i if is_whole_tile else state.moved_rows[first + i]
        weight = 1 if is_whole_tile else get_row_weight(state.table, first + row)
        counts[codes[row] * k + labels[row]] += weight
        if not is_whole_tile and not state.is_first_update:
            counts[codes[row] * k + state.previous_labels[first + row]] -= weight


cdef void update_means(LloydState* state, int64_t column) noexcept nogil:
    cdef int64_t k = state.model.n_clusters, tile, cluster
    cdef const double* sums
    for tile in range(count_tiles(state)):
        if state.is_first_update and state.table.row_weights == NULL:
            add_tile_numbers(state, column, tile, True)
        else:
            add_tile_numbers(state, column, tile, False)
    for cluster in range(k):
        sums = state.sums + (column * k + cluster) * PARTIAL_SUMS
        state.model.means[column * k + cluster] = (
            state.anchors[column * k + cluster]
            + (sums[0] + sums[1] + sums[2] + sums[3]) / state.sizes[cluster]
        )


cdef void update_frequencies(LloydState* state, int column) noexcept nogil:
    cdef int64_t k = state.model.n_clusters, n_categories = state.model.n_levels[column] + 2
    cdef int64_t offset = get_center_category(state.model, column, -1) * k
    cdef int64_t tile, category, cluster, mode
    cdef const double* counts = state.counts + offset
    cdef double* frequencies = state.model.frequencies + offset
    for tile in range(count_tiles(state)):
        if state.is_first_update and state.table.row_weights == NULL:
            add_tile_codes(state, column, tile, True)
        else:
            add_tile_codes(state, column, tile, False)
    if state.model.kind != MODES:
        for category in range(n_categories):
            for cluster in range(k):
                frequencies[category * k + cluster] = (
                    counts[category * k + cluster] / state.sizes[cluster]
                )
        return
    memset(frequencies, 0, n_categories * k * sizeof(double))
    for cluster in range(k):
        mode = 1  # Ties go to the first level; category 0, missing, needs the strict maximum.
        for category in range(2, n_categories):
            if counts[category * k + cluster] > counts[mode * k + cluster]:
                mode = category
        if counts[cluster] > counts[mode * k + cluster]:
            mode = 0
        frequencies[mode * k + cluster] = 1


cdef void update_column(void* args, int64_t column, int thread) noexcept nogil:
    cdef LloydState* state = <LloydState*>args
    if column < state.table.n_numeric:
        update_means(state, column)
    else:
        update_frequencies(state, column - state.table.n_numeric)
    update_column_costs(state.model, column)


cdef void update_centers(ExecutionContext* context, LloydState* state) noexcept nogil:
    """Recompute the centers from the collected moves. `labels` is undefined afterwards."""
    if has_empty_cluster(state):
        fill_empty_clusters(context, state)
    cdef double work = 15.0 * state.move_count + 2 * estimate_cost_update_work(state.model)
    run_parallel_for(context, "clustering", update_column, state, count_columns(state.model), work)
    state.labels, state.previous_labels = state.previous_labels, state.labels
    state.is_first_update = False


cdef void start_from_labels(ExecutionContext* context, LloydState* state) noexcept nogil:
    """Set the centers from the `labels` that the caller wrote after reset_lloyd."""
    collect_moves(context, state, find_tile_moves)
    update_centers(context, state)


cdef double sum_tile_summaries(const LloydState* state) noexcept nogil:
    cdef double total = 0
    cdef int64_t tile
    for tile in range(count_tiles(state)):
        total += state.tiles[tile].cost
    return total


cdef int64_t run_lloyd(
    ExecutionContext* context, LloydState* state, StoppingRule rule
) noexcept nogil:
    """Iterate from the current centers, and end on an assignment so that `labels` equals predict.

    Return the number of center updates, or -1 after an error or if a cluster stays empty. A
    streamed table's empty cluster is not refilled, because copies would have to move together.
    """
    cdef int64_t n_iterations = 0, n_repairs = 0
    cdef double moved_weight, cost = INFINITY, previous_cost
    while not context.status:
        moved_weight = collect_moves(context, state, assign_tile)
        previous_cost, cost = cost, sum_tile_summaries(state)
        if context.status or state.is_streaming and has_empty_cluster(state):
            break
        if (
            n_iterations >= rule.max_iterations
            or moved_weight <= rule.max_moved_weight
            or rule.min_gain > 0 and previous_cost - cost <= rule.min_gain * cost
        ):
            if not has_empty_cluster(state):
                return n_iterations
            n_repairs += 1
            if n_repairs > MAX_REPAIRS:
                break
        update_centers(context, state)
        n_iterations += 1
    return -1


cdef void compute_tile_cost(void* args, int64_t tile, int thread) noexcept nogil:
    cdef LloydState* state = <LloydState*>args
    cdef double costs[TILE]
    cdef int column
    memset(costs, 0, sizeof(costs))
    for column in range(count_columns(state.model)):
        add_column_costs(
            state.model, state.table, column, tile, state.labels + tile * TILE, False, 1, costs, 1
        )
    state.tiles[tile].cost = sum_tile_costs[double](state, tile, costs)


cdef double compute_total_cost(
    ExecutionContext* context, LloydState* state, bint needs_double_precision
) noexcept nogil:
    """Return the weighted sum of squared distances after run_lloyd, in the kernels' unit.

    The float32 costs of the last assignment are reused where possible.
    """
    cdef double work = 15.0 * <double>TILE * count_columns(state.model)
    if needs_double_precision or state.model.kind == MANHATTAN_MEANS:
        run_parallel_for(context, "clustering", compute_tile_cost, state, count_tiles(state), work)
    return sum_tile_summaries(state)
