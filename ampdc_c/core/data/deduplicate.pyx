"""Sort rows by content, and merge identical rows into one weighted row.

Every later stage works in this order, so none depends on the order of the input.
"""

from libc.stdint cimport UINT64_MAX, uint64_t
from libc.string cimport memcpy, memset

from ampdc_c.core.data.table cimport get_row_weight, take_rows
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind, scratch_calloc
from ampdc_c.core.runtime.parallel cimport run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport argsort_descending, make_sort_key, sort_entries


cdef enum:
    BUCKETS = 1024
    BLOCK = 4096  # Entries that stay in the cache while each column adds to their keys.

cdef struct SortArgs:
    const Table* table
    ColumnOrder order
    int n_key_columns  # The leading columns, which the initial sort key encodes.
    SortEntry* entries
    SortEntry* buffer
    uint8_t* starts
    int64_t count
    int64_t edges[BUCKETS + 1]

cdef ColumnOrder compute_column_order(ExecutionContext* context, const Table* table) noexcept nogil:
    """Return the categorical columns by ascending level count, then the numeric columns.

    Columns with few levels weigh most in a distance, so this order keeps similar rows together.
    """
    cdef int n_columns = table.n_numeric + table.n_categorical, column
    cdef ColumnOrder order = ColumnOrder(
        0, <int32_t*>scratch_calloc(context, n_columns, sizeof(int32_t))
    )
    cdef double* priority = <double*>scratch_calloc(context, n_columns, sizeof(double))
    if context.status:
        return order
    for column in range(n_columns):
        if column >= table.n_numeric:
            priority[column] = 1.0 / (1.0 + table.n_levels[column - table.n_numeric])
        if table.column_weights[column] > 0:
            order.columns[order.count] = column
            order.count += 1
    argsort_descending(context, priority, order.columns, order.count)
    return order


cdef inline uint64_t get_cell_key(const Table* table, int column, int64_t row) noexcept nogil:
    if column < table.n_numeric:
        return make_sort_key(table.numbers[column][row])
    return <int64_t>table.codes[column - table.n_numeric][row] + 1


cdef bint sort_ties_by_column(
    const Table* table,
    int column,
    SortEntry* entries,
    SortEntry* buffer,
    uint8_t* starts,
    int64_t count,
) noexcept nogil:
    """Sort each run of tied rows by `column`, and return whether there was such a run."""
    cdef int64_t first = 0, stop, i
    cdef bint has_ties = False
    while first < count:
        stop = first + 1
        while not starts[stop]:
            stop += 1
        if stop - first > 1:
            has_ties = True
            for i in range(first, stop):
                entries[i].key = get_cell_key(table, column, entries[i].item)
            sort_entries(entries + first, buffer, stop - first)
            for i in range(first + 1, stop):
                starts[i] = entries[i].key != entries[i - 1].key
        first = stop
    return has_ties


cdef int count_key_columns(const Table* table, ColumnOrder order) noexcept nogil:
    """Return how many leading columns fit in a 64-bit key: categorical ones, or one numeric."""
    cdef double combinations = 1
    cdef int i
    for i in range(order.count):
        if order.columns[i] < table.n_numeric:
            return max(i, 1)
        combinations *= table.n_levels[order.columns[i] - table.n_numeric] + 2.0
        if combinations > 1e19:
            return i
    return order.count


cdef void compute_block_keys(void* pointer, int64_t block, int thread) noexcept nogil:
    cdef const SortArgs* args = <SortArgs*>pointer
    cdef SortEntry* entries = args.entries + block * BLOCK
    cdef int count = min(<int64_t>BLOCK, args.count - block * BLOCK), position, column, i
    cdef const int32_t* codes
    cdef uint64_t radix
    for position in range(args.n_key_columns):
        column = args.order.columns[position]
        if column < args.table.n_numeric:
            for i in range(count):
                entries[i].key = make_sort_key(args.table.numbers[column][entries[i].item])
        else:
            codes = args.table.codes[column - args.table.n_numeric]
            radix = args.table.n_levels[column - args.table.n_numeric] + 2
            for i in range(count):
                entries[i].key = entries[i].key * radix + (codes[entries[i].item] + 1)


cdef int scatter_to_buckets(SortArgs* args) noexcept nogil:
    """Partition the entries into `buffer` by their keys' high bits; return the bucket count."""
    cdef uint64_t min_key = UINT64_MAX, max_key = 0
    cdef int64_t offsets[BUCKETS]
    cdef int64_t i, size
    cdef int shift = 0, bucket, n_buckets_used = 0
    cdef const SortEntry* entries = args.entries
    for i in range(args.count):
        min_key, max_key = min(min_key, entries[i].key), max(max_key, entries[i].key)
    while (max_key - min_key) >> shift >= BUCKETS:
        shift += 1
    memset(offsets, 0, sizeof(offsets))
    for i in range(args.count):
        offsets[(entries[i].key - min_key) >> shift] += 1
    args.edges[0] = 0
    for bucket in range(BUCKETS):
        size, offsets[bucket] = offsets[bucket], args.edges[n_buckets_used]
        if size:
            args.starts[args.edges[n_buckets_used]] = True
            args.edges[n_buckets_used + 1] = args.edges[n_buckets_used] + size
            n_buckets_used += 1
    for i in range(args.count):
        bucket = (entries[i].key - min_key) >> shift
        args.buffer[offsets[bucket]] = entries[i]
        offsets[bucket] += 1
    return n_buckets_used


cdef void sort_bucket(void* pointer, int64_t bucket, int thread) noexcept nogil:
    cdef const SortArgs* args = <SortArgs*>pointer
    cdef int64_t first = args.edges[bucket], count = args.edges[bucket + 1] - first, i
    cdef SortEntry* entries = args.entries + first
    cdef SortEntry* buffer = args.buffer + first
    memcpy(entries, buffer, count * sizeof(SortEntry))
    sort_entries(entries, buffer, count)
    for i in range(1, count):
        args.starts[first + i] = entries[i].key != entries[i - 1].key
    for i in range(args.n_key_columns, args.order.count):
        if not sort_ties_by_column(
            args.table, args.order.columns[i], entries, buffer, args.starts + first, count
        ):
            break


cdef void sort_row_entries(
    ExecutionContext* context,
    const Table* table,
    SortEntry* entries,
    uint8_t* starts,
    int64_t count,
) noexcept nogil:
    """Sort the first half of `entries` (2 * count,) by the content of the rows that are its items.

    The keys must be 0, unless `table` has no columns, in which case the keys alone decide.
    Output `starts` (count + 1,), zeroed by the caller: whether each row differs from the previous.
    """
    cdef ColumnOrder order = compute_column_order(context, table)
    if context.status:
        return
    starts[0] = starts[count] = True
    cdef SortArgs args
    args.table, args.order, args.n_key_columns = table, order, count_key_columns(table, order)
    args.entries, args.buffer, args.starts, args.count = entries, entries + count, starts, count
    run_parallel_for(
        context,
        "sorting",
        compute_block_keys,
        &args,
        count // BLOCK + 1,
        1e1 * BLOCK * args.n_key_columns,
    )
    cdef int n_buckets_used = scatter_to_buckets(&args)
    run_parallel_for(
        context, "sorting", sort_bucket, &args, n_buckets_used, 5e2 * count / max(1, n_buckets_used)
    )


cdef int64_t sort_rows_by_content(
    ExecutionContext* context, const Table* table, SortEntry* entries, uint8_t* starts
) noexcept nogil:
    """Sort the rows of positive weight by content, and return their number.

    Output `entries` (2 * n_rows,), zeroed by the caller: the row indices, as the leading items.
    Output `starts` (n_rows + 1,), zeroed by the caller: whether each differs from the previous.
    """
    cdef int64_t count = 0, row
    for row in range(0 if context.status else table.n_rows):
        entries[count].item = row
        count += get_row_weight(table, row) > 0
    sort_row_entries(context, table, entries, starts, count)
    return count


cdef int64_t* merge_duplicates(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    Table* distinct,
    int32_t* point_of_row,
) noexcept nogil:
    """Fill `distinct`, and return the index in `table` of each of its rows' first occurrence.

    Output `point_of_row` (n_rows,): each row's index in `distinct`, or -1 if its weight is 0.
    """
    cdef void* checkpoint = context.scratch.last
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(
        context, 2 * table.n_rows, sizeof(SortEntry)
    )
    cdef uint8_t* starts = <uint8_t*>scratch_calloc(context, table.n_rows + 1, sizeof(uint8_t))
    cdef int64_t count = sort_rows_by_content(context, table, entries, starts), n_points = 0, row, i
    if context.status:
        return NULL
    for row in range(table.n_rows):
        point_of_row[row] = -1
    for i in range(count):
        n_points += starts[i]
        point_of_row[entries[i].item] = n_points - 1

    cdef int64_t* first_rows = <int64_t*>arena_calloc(context, arena, n_points, sizeof(int64_t))
    if context.status:
        return NULL
    for i in range(count):
        if starts[i]:
            first_rows[point_of_row[entries[i].item]] = entries[i].item
    take_rows(context, arena, table, first_rows, n_points, distinct)
    if context.status:
        return NULL
    for i in range(count):
        if not starts[i]:
            row = entries[i].item
            distinct.row_weights[point_of_row[row]] += get_row_weight(table, row)
    if arena != &context.scratch:
        arena_rewind(&context.scratch, checkpoint)
    return first_rows


cdef int64_t find_row(
    const Table* distinct, ColumnOrder order, const Table* queries, int64_t row, bint* found
) noexcept nogil:
    """Binary-search `distinct` for `row` of `queries`. The result is valid if `found` is set."""
    cdef int64_t low = 0, high = distinct.n_rows - 1, middle = 0
    cdef uint64_t query_key = 0, row_key = 0
    cdef int i
    while low <= high:
        middle = (low + high) // 2
        for i in range(order.count):
            query_key = get_cell_key(queries, order.columns[i], row)
            row_key = get_cell_key(distinct, order.columns[i], middle)
            if query_key != row_key:
                break
        if query_key == row_key:
            break
        if query_key < row_key:
            high = middle - 1
        else:
            low = middle + 1
    found[0] = query_key == row_key
    return middle
