"""Choose the rows that DensityPeaks learns from, by priority sampling (Duffield, Lund and Thorup).

The priority of a distinct row is its total weight divided by a uniform number. The rows of highest
priority are sampled, and each represents its own weight or, if that is larger, the highest priority
outside the sample. This estimates the weight of any subset without bias.

The uniform number is a hash of the row's key (see sample_keys) and of its rank in content order
among the distinct rows with that key. So keys that collide reduce only the sample's stability.
Ranks need comparisons of cells, and are computed only for a shortlist that bounds on the
priorities select.
"""

from libc.math cimport INFINITY, rint
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memcpy

from ampdc_c.core.data.deduplicate cimport merge_duplicates, sort_rows_by_content
from ampdc_c.core.data.table cimport get_row_weight, sum_row_weights, take_rows
from ampdc_c.core.density_peaks.sample_keys cimport (
    KeyColumns,
    find_extremes,
    get_key,
    hash_weighted_columns,
    make_fingerprints,
    rank_key_columns,
    sketch_key_prefixes,
)
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind, scratch_calloc
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport SortEntry, argsort_descending, sort_entries
from ampdc_c.core.runtime.random cimport hash_to_uniform


cdef enum:
    WEIGHT_DENOMINATOR = 1 << 24  # Sample weights are multiples of its inverse, so sums are exact.
    BUCKET_BITS = 8
    N_BUCKETS = 1 << BUCKET_BITS
    N_PRIORITY_BINS = 1 << 15
    ROWS_PER_TASK = 16384

cdef struct ShortlistArgs:
    const Table* table
    const uint64_t* fingerprints
    int32_t* offsets  # (chunks, N_BUCKETS): row counts, then positions in `rows`.
    int32_t* rows  # The rows of positive weight, by bucket. NULL while they are counted.
    int64_t edges[N_BUCKETS + 1]  # The start of each bucket in `rows`.
    SortEntry* workspaces[N_BUCKETS]  # NULL for a bucket that fits in its thread's workspace.
    SortEntry* thread_workspaces  # (threads, 2 * workspace_size)
    int64_t workspace_size
    double* duplicate_weights  # (n_rows,): the weight of a row's later occurrences.
    uint16_t* upper_bins  # Aligned with `rows`: a bound on the priority; 0 for a duplicate.
    int32_t* lower_histograms  # (threads, N_PRIORITY_BINS): lower bounds on the priorities.


cdef inline double draw_row_uniform(uint64_t key, int64_t rank) noexcept nogil:
    """Return a number in (0, 1]."""
    return 1 - hash_to_uniform(key + rank)


cdef inline uint16_t get_priority_bin(double priority) noexcept nogil:
    """Return the exponent and the four leading mantissa bits, and at least 1."""
    cdef uint64_t bits
    memcpy(&bits, &priority, sizeof(double))
    return max(<uint64_t>1, (bits >> 48) & (N_PRIORITY_BINS - 1))


cdef void scatter_chunk(void* pointer, int64_t chunk, int _thread) noexcept nogil:
    cdef const ShortlistArgs* args = <ShortlistArgs*>pointer
    cdef int32_t* offsets = args.offsets + chunk * N_BUCKETS
    cdef int64_t first = chunk * ROWS_PER_TASK, row
    cdef int bucket
    for row in range(first, min(first + ROWS_PER_TASK, args.table.n_rows)):
        if get_row_weight(args.table, row) > 0:
            bucket = args.fingerprints[row] >> (64 - BUCKET_BITS)
            if args.rows != NULL:
                args.rows[offsets[bucket]] = row
            offsets[bucket] += 1


cdef void partition_by_key(ExecutionContext* context, ShortlistArgs* args) noexcept nogil:
    """Fill `rows` and `edges`. The rows of a bucket stay in ascending order."""
    cdef int64_t n_chunks = ceil_div(args.table.n_rows, ROWS_PER_TASK), chunk, index
    cdef double work = 20.0 * <double>ROWS_PER_TASK
    cdef int32_t position = 0, count
    cdef int bucket
    args.offsets = <int32_t*>scratch_calloc(context, n_chunks * N_BUCKETS, sizeof(int32_t))
    args.rows = NULL
    run_parallel_for(context, "sampling", scatter_chunk, args, n_chunks, work)
    args.edges[0] = 0
    for bucket in range(N_BUCKETS):
        for chunk in range(0 if context.status else n_chunks):
            index = chunk * N_BUCKETS + bucket
            count, args.offsets[index] = args.offsets[index], position
            position += count
        args.edges[bucket + 1] = position
    args.rows = <int32_t*>scratch_calloc(context, position, sizeof(int32_t))
    run_parallel_for(context, "sampling", scatter_chunk, args, n_chunks, work)


cdef inline double get_total_weight(const ShortlistArgs* args, int64_t row) noexcept nogil:
    return get_row_weight(args.table, row) + args.duplicate_weights[row]


cdef void bound_bucket_priorities(void* pointer, int64_t bucket, int thread) noexcept nogil:
    """Merge a bucket's duplicates, and bound the priorities of the rows of each key."""
    cdef const ShortlistArgs* args = <ShortlistArgs*>pointer
    cdef int64_t count = args.edges[bucket + 1] - args.edges[bucket], i
    cdef int64_t position = 0, n_distinct = 0, group_start, row
    cdef int32_t* rows = args.rows + args.edges[bucket]
    cdef uint16_t* upper_bins = args.upper_bins + args.edges[bucket]
    cdef int32_t* histogram = args.lower_histograms + thread * N_PRIORITY_BINS
    cdef SortEntry* entries = args.workspaces[bucket]
    cdef double min_weight, max_weight, duplicate_weight, weight, min_uniform, uniform
    cdef uint64_t key
    if entries == NULL:
        entries = args.thread_workspaces + 2 * thread * args.workspace_size
    for i in range(count):
        entries[i].key, entries[i].item = args.fingerprints[rows[i]], rows[i]
    sort_entries(entries, entries + count, count)
    while position < count:
        key, group_start = get_key(entries[position].key), n_distinct
        min_weight, max_weight, min_uniform = INFINITY, 0, 1
        while position < count and get_key(entries[position].key) == key:
            row, duplicate_weight = entries[position].item, 0
            position += 1
            while position < count and entries[position].key == entries[position - 1].key:
                duplicate_weight += get_row_weight(args.table, entries[position].item)
                position += 1
            if duplicate_weight > 0:  # Without duplicates, these pages are never touched.
                args.duplicate_weights[row] = duplicate_weight
            weight = get_row_weight(args.table, row) + duplicate_weight
            min_weight, max_weight = min(min_weight, weight), max(max_weight, weight)
            rows[n_distinct] = row
            n_distinct += 1
        for i in range(n_distinct - group_start):
            uniform = draw_row_uniform(key, i)
            min_uniform = min(min_uniform, uniform)
            histogram[get_priority_bin(min_weight / uniform)] += 1
        for i in range(group_start, n_distinct):
            upper_bins[i] = get_priority_bin(max_weight / min_uniform)


cdef int bound_priorities(
    ExecutionContext* context, ShortlistArgs* args, int64_t size
) noexcept nogil:
    """Fill `upper_bins`, and return a bin that over `size` priorities reach, or else 1."""
    cdef int64_t n_rows = args.edges[N_BUCKETS], n_reaching = 0, count
    cdef double work = 200.0 * n_rows / <double>N_BUCKETS
    cdef int n_threads = choose_thread_count(context, N_BUCKETS, work), bucket, thread
    cdef int min_bin = N_PRIORITY_BINS
    args.workspace_size = 4 * ceil_div(n_rows, N_BUCKETS)
    args.thread_workspaces = <SortEntry*>scratch_calloc(
        context, 2 * n_threads * args.workspace_size, sizeof(SortEntry)
    )
    for bucket in range(N_BUCKETS):
        count, args.workspaces[bucket] = args.edges[bucket + 1] - args.edges[bucket], NULL
        if count > args.workspace_size:
            args.workspaces[bucket] = <SortEntry*>scratch_calloc(
                context, 2 * count, sizeof(SortEntry)
            )
    args.duplicate_weights = <double*>scratch_calloc(context, args.table.n_rows, sizeof(double))
    args.upper_bins = <uint16_t*>scratch_calloc(context, n_rows, sizeof(uint16_t))
    args.lower_histograms = <int32_t*>scratch_calloc(
        context, n_threads * N_PRIORITY_BINS, sizeof(int32_t)
    )
    run_parallel_for(context, "sampling", bound_bucket_priorities, args, N_BUCKETS, work)
    while min_bin > 1 and n_reaching <= size and not context.status:
        min_bin -= 1
        for thread in range(n_threads):
            n_reaching += args.lower_histograms[thread * N_PRIORITY_BINS + min_bin]
    return min_bin


cdef Shortlist build_shortlist(
    ExecutionContext* context, const Table* table, const uint64_t* fingerprints, int64_t size
) noexcept nogil:
    """Return, in scratch memory, a shortlist that has the `size` + 1 rows of highest priority.

    Of `table`, only the row weights are read. If rows are partitioned by key, the shortlist of the
    partitions' shortlists is valid for the whole table.
    """
    cdef Shortlist shortlist = Shortlist(0, NULL, NULL)
    cdef ShortlistArgs args
    cdef int64_t count = 0, i
    args.table, args.fingerprints = table, fingerprints
    partition_by_key(context, &args)
    cdef uint16_t min_bin = bound_priorities(context, &args, size)
    for i in range(0 if context.status else args.edges[N_BUCKETS]):
        count += args.upper_bins[i] >= min_bin
    shortlist.rows = <int64_t*>scratch_calloc(context, count, sizeof(int64_t))
    shortlist.weights = <double*>scratch_calloc(context, count, sizeof(double))
    for i in range(0 if context.status else args.edges[N_BUCKETS]):
        if args.upper_bins[i] >= min_bin:
            shortlist.rows[shortlist.count] = args.rows[i]
            shortlist.weights[shortlist.count] = get_total_weight(&args, args.rows[i])
            shortlist.count += 1
    return shortlist


cdef void take_distinct_rows(
    ExecutionContext* context, Arena* arena, const Table* table, Sample* sample
) noexcept nogil:
    cdef int32_t* point_of_row = <int32_t*>scratch_calloc(context, table.n_rows, sizeof(int32_t))
    sample.rows = merge_duplicates(context, arena, table, &sample.table, point_of_row)
    sample.rows_per_weight = 1


cdef void rescale_weights(Sample* sample, double threshold, double total_weight) noexcept nogil:
    """Raise the weights to `threshold`, scale them to mean 1, and set `rows_per_weight`."""
    cdef double* weights = sample.table.row_weights
    cdef int64_t n_rows = sample.table.n_rows, row
    for row in range(n_rows):
        weights[row] = max(1.0, weights[row] / threshold)
    cdef double scale = <double>WEIGHT_DENOMINATOR * n_rows / sum_row_weights(&sample.table)
    for row in range(n_rows):
        weights[row] = max(1.0, rint(weights[row] * scale)) / <double>WEIGHT_DENOMINATOR
    sample.rows_per_weight = total_weight / sum_row_weights(&sample.table)


cdef void select_sample(
    ExecutionContext* context,
    Arena* arena,
    const Table* shortlisted,
    const uint64_t* fingerprints,
    int64_t size,
    double total_weight,
    Sample* sample,
) noexcept nogil:
    """Draw the sample from the rows of a shortlist; `sample.rows` are indices into `shortlisted`.

    `total_weight` is that of the whole table.
    """
    cdef int64_t count = shortlisted.n_rows, n_sampled = 0, rank = 0, i
    if count <= size:
        take_distinct_rows(context, arena, shortlisted, sample)
        return
    cdef SortEntry* by_content = <SortEntry*>scratch_calloc(context, 3 * count, sizeof(SortEntry))
    cdef SortEntry* by_key = by_content + count
    cdef uint8_t* starts = <uint8_t*>scratch_calloc(context, count + 1, sizeof(uint8_t))
    cdef uint8_t* is_sampled = <uint8_t*>scratch_calloc(context, count, sizeof(uint8_t))
    cdef double* priorities = <double*>scratch_calloc(context, count, sizeof(double))
    cdef int32_t* order = <int32_t*>scratch_calloc(context, count, sizeof(int32_t))
    sample.rows = <int64_t*>arena_calloc(context, arena, size, sizeof(int64_t))
    sort_rows_by_content(context, shortlisted, by_content, starts)
    if context.status:
        return
    for i in range(count):
        by_key[i] = SortEntry(get_key(fingerprints[by_content[i].item]), i)
        order[i] = i
    sort_entries(by_key, by_key + count, count)
    for i in range(count):
        rank = rank + 1 if i > 0 and by_key[i].key == by_key[i - 1].key else 0
        priorities[by_key[i].item] = get_row_weight(
            shortlisted, by_content[by_key[i].item].item
        ) / draw_row_uniform(by_key[i].key, rank)
    argsort_descending(context, priorities, order, count)
    for i in range(size):
        is_sampled[order[i]] = True
    for i in range(count):
        if is_sampled[i]:
            sample.rows[n_sampled] = by_content[i].item
            n_sampled += 1
    take_rows(context, arena, shortlisted, sample.rows, size, &sample.table)
    if not context.status:
        rescale_weights(sample, priorities[order[size]], total_weight)


cdef void sample_large_table(
    ExecutionContext* context, Arena* arena, const Table* table, int64_t size, Sample* sample
) noexcept nogil:
    cdef uint64_t* fingerprints = hash_weighted_columns(context, table)
    cdef KeyColumns columns = rank_key_columns(
        context, table, find_extremes(context, table, fingerprints)
    )
    make_fingerprints(
        context, table, columns, sketch_key_prefixes(context, table, columns), fingerprints
    )
    cdef Shortlist shortlist = build_shortlist(context, table, fingerprints, size)
    cdef uint64_t* shortlisted_fingerprints = <uint64_t*>scratch_calloc(
        context, shortlist.count, sizeof(uint64_t)
    )
    cdef double total_weight = table.n_rows if table.row_weights == NULL else sum_row_weights(table)
    cdef Table shortlisted
    cdef int64_t i
    take_rows(context, &context.scratch, table, shortlist.rows, shortlist.count, &shortlisted)
    if context.status:
        return
    shortlisted.row_weights = shortlist.weights
    for i in range(shortlist.count):
        shortlisted_fingerprints[i] = fingerprints[shortlist.rows[i]]
    select_sample(
        context, arena, &shortlisted, shortlisted_fingerprints, size, total_weight, sample
    )
    for i in range(0 if context.status else sample.table.n_rows):
        sample.rows[i] = shortlist.rows[sample.rows[i]]


cdef void draw_sample(
    ExecutionContext* context, Arena* arena, const Table* table, int64_t size, Sample* sample
) noexcept nogil:
    """Draw `size` distinct rows, or take them all, with their own weights, if there are no more."""
    cdef void* checkpoint = context.scratch.last
    if context.status:
        return
    if table.n_rows <= size:
        take_distinct_rows(context, arena, table, sample)
    else:
        sample_large_table(context, arena, table, size, sample)
    if arena != &context.scratch:
        arena_rewind(&context.scratch, checkpoint)
