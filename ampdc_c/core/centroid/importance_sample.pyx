"""A weighted sample whose clustering cost estimates the table's, drawn without sorting the table.

Half of the inclusion probability is uniform and half is proportional to the squared distance from
the mean (Bachem, Lucic and Krause's lightweight coreset), so small remote clusters are kept. The
random number of a row is a hash of its scaled cells, so row order and units have no effect.
"""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ampdc_c.core.centroid.grid_rounding cimport make_rounder, round_to_grid
from ampdc_c.core.data.deduplicate cimport sort_row_entries
from ampdc_c.core.data.table cimport get_row_weight, sum_row_weights
from ampdc_c.core.distance.tiles cimport Points, allocate_points, get_row_block, load_tile_cells
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE, RowBlock
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport SortEntry


cdef enum:
    BITMAP_BITS = 1 << 20
    MAX_BUCKET_BITS = 16

cdef struct KeyArgs:
    const FittedMetric* metric
    const Table* table
    Points thread_tiles
    float importance_offset
    float importance_slope
    SamplingKeys* keys


cdef void compute_tile_keys(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef KeyArgs* args = <KeyArgs*>task_args
    cdef RowBlock rows = get_row_block(&args.thread_tiles, thread * TILE)
    cdef float* importances = args.keys.importances + tile * TILE
    cdef float offset = args.importance_offset, slope = args.importance_slope
    cdef int i
    load_tile_cells(args.metric, args.table, tile * TILE, &args.thread_tiles, thread)
    args.thread_tiles.kernels.hash_tile(
        &rows, args.metric.scales, args.keys.hashes + tile * TILE, importances
    )
    for i in range(TILE):
        importances[i] = offset + slope * importances[i]


cdef int64_t count_distinct_hashes(
    ExecutionContext* context, const Table* table, const uint32_t* hashes
) noexcept nogil:
    """Return the number of distinct values of the low bits of `hashes`, at positive weight."""
    cdef uint32_t* bitmap = <uint32_t*>scratch_calloc(context, BITMAP_BITS // 32, sizeof(uint32_t))
    cdef int64_t count = 0, row
    cdef uint32_t index, bit
    for row in range(0 if context.status else table.n_rows):
        if get_row_weight(table, row) > 0:
            index, bit = (hashes[row] & (BITMAP_BITS - 1)) >> 5, <uint32_t>1 << (hashes[row] & 31)
            count += not bitmap[index] & bit
            bitmap[index] |= bit
    return count


cdef void compute_sampling_keys(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* table,
    SamplingKeys* keys,
) noexcept nogil:
    cdef int64_t n_tiles = ceil_div(table.n_rows, TILE)
    cdef double work = 6.0 * <double>TILE * (table.n_numeric + table.n_categorical + 2)
    cdef double numeric_variance = 0, categorical_variance = 0
    cdef int n_threads = choose_thread_count(context, n_tiles, work), column
    cdef KeyArgs args
    keys.hashes = <uint32_t*>arena_calloc(context, arena, n_tiles * TILE, sizeof(uint32_t))
    keys.importances = <float*>arena_calloc(context, arena, n_tiles * TILE, sizeof(float))
    allocate_points(context, &context.scratch, metric, n_threads * TILE, &args.thread_tiles)
    if context.status:
        return
    for column in range(metric.n_numeric):
        numeric_variance += metric.scales[column].imputed_variance
    for column in range(metric.n_categorical):  # Taken as that of two equally frequent levels.
        categorical_variance += 0.25 * metric.mismatch[column]
    cdef double slope = 0.5 / max(numeric_variance + categorical_variance, 1e-20)
    args.metric, args.table, args.keys = metric, table, keys
    args.importance_offset, args.importance_slope = 1 - slope * numeric_variance, slope
    run_parallel_for(context, "sampling", compute_tile_keys, &args, n_tiles, work)
    keys.min_distinct_count = count_distinct_hashes(context, table, keys.hashes)


cdef inline double get_importance(const SamplingKeys* keys, int64_t row) noexcept nogil:
    return keys.importances[row] if keys.importances != NULL else 1


cdef inline double get_threshold(const SamplingKeys* keys, int64_t row, double step) noexcept nogil:
    """Return the weight times importance that `row` and its copies must exceed to be sampled."""
    return keys.hashes[row] * (step / 4294967296.0)


cdef int64_t filter_candidates(
    const Table* table,
    const SamplingKeys* keys,
    double step,
    uint32_t multiplier,
    double* totals,
    int32_t* rows,
    int64_t count,
) noexcept nogil:
    """Remove from `rows` (count,) most of those outside the sample, and return the new count.

    Copies share a hash bucket, so a bucket's total is an upper bound on that of a set of copies.
    The odd `multiplier` selects the buckets. `totals` (1 << MAX_BUCKET_BITS,) is workspace.
    """
    cdef int64_t kept_count = 0, row, i
    cdef int bits = 1
    while bits < MAX_BUCKET_BITS and 1 << bits < count:
        bits += 1
    memset(totals, 0, sizeof(double) << bits)
    for i in range(count):
        row = rows[i]
        totals[<uint32_t>(keys.hashes[row] * multiplier) >> (32 - bits)] += (
            get_row_weight(table, row) * get_importance(keys, row)
        )
    step *= 0.999  # A margin for the rounding of the totals.
    for i in range(count):
        row = rows[kept_count] = rows[i]
        kept_count += (
            totals[<uint32_t>(keys.hashes[row] * multiplier) >> (32 - bits)]
            > get_threshold(keys, row, step)
        )
    return kept_count


cdef int64_t select_candidates(
    ExecutionContext* context,
    const Table* table,
    const SamplingKeys* keys,
    double step,
    int32_t* rows,
) noexcept nogil:
    """Output `rows` (n_rows,): every row of the sample and a few others. Return their number."""
    cdef double* totals = <double*>scratch_calloc(context, 1 << MAX_BUCKET_BITS, sizeof(double))
    cdef int64_t count = 0, previous_count = 3 * table.n_rows, row
    cdef uint32_t multiplier = 1
    for row in range(0 if context.status else table.n_rows):
        rows[count] = row
        count += get_row_weight(table, row) > 0
    while 0 < 2 * count < previous_count:
        multiplier *= <uint32_t>0x9E3779B1U
        previous_count = count
        count = filter_candidates(table, keys, step, multiplier, totals, rows, count)
    return count


cdef WeightedRows draw_weighted_rows(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const SamplingKeys* keys,
    int64_t size,
) noexcept nogil:
    """Return at most about `size` distinct rows in content order, each by its first index, with its
    total weight divided by its inclusion probability."""
    cdef double total_weight = sum_row_weights(table), step = total_weight / size, weight = 0
    cdef double rounder = make_rounder(4 * total_weight)
    cdef int64_t count = 0, first_row = 0, i
    cdef int32_t* candidates = <int32_t*>scratch_calloc(context, table.n_rows, sizeof(int32_t))
    cdef int64_t n_candidates = select_candidates(context, table, keys, step, candidates)
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(
        context, 2 * n_candidates, sizeof(SortEntry)
    )
    cdef uint8_t* is_first = <uint8_t*>scratch_calloc(context, n_candidates + 1, sizeof(uint8_t))
    for i in range(0 if context.status else n_candidates):
        entries[i].item = candidates[i]
    sort_row_entries(context, table, entries, is_first, n_candidates)
    cdef int64_t* rows = <int64_t*>arena_calloc(context, arena, n_candidates, sizeof(int64_t))
    cdef double* weights = <double*>arena_calloc(context, arena, n_candidates, sizeof(double))
    for i in range(0 if context.status else n_candidates):
        if is_first[i]:
            first_row, weight = entries[i].item, 0
        weight += get_row_weight(table, entries[i].item)
        if is_first[i + 1] and (
            weight * get_importance(keys, first_row) > get_threshold(keys, first_row, step)
        ):
            # On the grid and above 0, so that the size of a cluster is 0 only if it is empty.
            weight = max(weight, step / get_importance(keys, first_row), 1e-14 * total_weight)
            rows[count], weights[count] = first_row, round_to_grid(weight, rounder)
            count += 1
    return WeightedRows(count, rows, weights)
