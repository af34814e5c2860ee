"""Give each row a key: a hash that depends neither on units nor, in most cases, on other rows.

A number is hashed by its position between the extremes of its column, and a level by its code. Both
change for every row when the last row with an extreme or a level is removed. So the columns are
ranked by that risk, and the key uses the shortest prefix of them that distinguishes most rows.

Each statistic is exact under any partitioning of the rows: extremes merge by `merge_extremes`, and
sketches by their elementwise minimum.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport UINT32_MAX, int32_t
from libc.string cimport memcpy, memset

from ampdc_c.core.data.row_hash cimport hash_rows, mix_bits
from ampdc_c.core.data.table cimport get_row_weight
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.parallel cimport ceil_div, choose_thread_count, run_parallel_for
from ampdc_c.core.runtime.radix_sort cimport argsort_descending
from ampdc_c.core.runtime.random cimport hash_to_uniform


cdef extern from *:
    """
    /* An extreme is skipped if it is this many times the range of the other values from them. */
    #define MAX_EXTREME_GAP 1000.618
    /* Added to positions. It has many digits so that no simple fraction is on a cell boundary. */
    #define POSITION_OFFSET 0.0012071067811865475
    /* The key must have this fraction of the distinct values that all ranked columns give. */
    #define MIN_DISTINCT_FRACTION 0.7
    """
    const double MAX_EXTREME_GAP, POSITION_OFFSET, MIN_DISTINCT_FRACTION

cdef enum:
    POSITION_BITS = 18  # Mantissa bits that are hashed; the others absorb rounding errors.
    MAX_STABLE_LEVELS = 32
    MAX_STABLE_COLUMNS = 128  # For each stable column class.
    MAX_UNSTABLE_COLUMNS = 8  # For each of the other classes.
    # Stable columns join the key this many at a time. One often adds few distinct keys, and the
    # length of the key would then depend on a comparison of nearly equal counts.
    STABLE_COLUMNS_PER_STEP = 8
    BLOCK_SIZE = 256
    ROWS_PER_EXTREMES_TASK = 1 << 17
    ROWS_PER_KEY_TASK = 2048

cdef enum ColumnClass:
    FEW_LEVELS
    SHARED_EXTREMES
    UNIQUE_EXTREMES  # Usually continuous, so that one such column distinguishes most rows.
    ONE_UNIQUE_EXTREME
    MANY_LEVELS

cdef struct ExtremesArgs:
    const Table* table
    const uint64_t* row_hashes
    Extreme* extremes  # (chunks, columns, EXTREMES_PER_COLUMN)

cdef struct KeyArgs:
    const Table* table
    KeyColumns columns
    uint32_t* sketches  # (threads, columns.count, SKETCH_SIZE), or NULL.
    uint64_t* row_hashes  # (n_rows,), or NULL.


cdef uint64_t* hash_weighted_columns(ExecutionContext* context, const Table* table) noexcept nogil:
    """Return (n_rows,) in scratch memory: a hash of the cells in columns of positive weight."""
    cdef uint64_t* hashes = <uint64_t*>scratch_calloc(context, table.n_rows, sizeof(uint64_t))
    cdef Table view = Table(table.n_rows, 0, 0, NULL, NULL, NULL, NULL, NULL)
    cdef int column
    view.numbers = <double**>scratch_calloc(context, table.n_numeric, sizeof(double*))
    view.codes = <int32_t**>scratch_calloc(context, table.n_categorical, sizeof(int32_t*))
    if context.status:
        return NULL
    for column in range(table.n_numeric):
        view.numbers[view.n_numeric] = table.numbers[column]
        view.n_numeric += table.column_weights[column] > 0
    for column in range(table.n_categorical):
        view.codes[view.n_categorical] = table.codes[column]
        view.n_categorical += table.column_weights[table.n_numeric + column] > 0
    hash_rows(context, &view, hashes)
    return hashes


cdef inline void insert_extreme(Extreme* pair, Extreme other) noexcept nogil:
    """Update `pair`, the two smallest distinct values in ascending order, with `other`."""
    cdef int i
    for i in range(2):
        if other.value == pair[i].value:
            pair[i].is_shared |= other.is_shared | (other.row_hash != pair[i].row_hash)
            return
        if other.value < pair[i].value:
            pair[1] = pair[0]
            pair[i] = other
            return


cdef void merge_extremes(Extreme* extremes, const Extreme* other, int64_t count) noexcept nogil:
    """Update `extremes` (count,) with `other` (count,), the extremes of other rows."""
    cdef int64_t i
    for i in range(count):
        insert_extreme(extremes + i // 2 * 2, other[i])


cdef inline bint can_update_extremes(
    const Extreme* extremes, const double* values, int count
) noexcept nogil:
    """Test, in a form that GCC vectorizes, whether `values` (count,) could change `extremes`."""
    cdef double low_limit = extremes[1].value, high_limit = -extremes[3].value
    cdef double shared_values[EXTREMES_PER_COLUMN]
    cdef double n_matches = 0, is_match
    cdef int i, j
    for j in range(EXTREMES_PER_COLUMN):
        shared_values[j] = (1 if j < 2 else -1) * extremes[j].value
        if not extremes[j].is_shared:
            shared_values[j] = NAN
    for i in range(count):
        is_match = 1.0 if values[i] <= low_limit else 0.0
        is_match = 1.0 if values[i] >= high_limit else is_match
        for j in range(EXTREMES_PER_COLUMN):
            is_match = 0.0 if values[i] == shared_values[j] else is_match
        n_matches += is_match
    return n_matches > 0


cdef void find_chunk_extremes(void* pointer, int64_t task, int _thread) noexcept nogil:
    cdef const ExtremesArgs* args = <ExtremesArgs*>pointer
    cdef const Table* table = args.table
    cdef int n_columns = table.n_numeric + table.n_categorical
    cdef int column = task % n_columns, count, side, i
    cdef int64_t first = task // n_columns * ROWS_PER_EXTREMES_TASK
    cdef int64_t stop = min(first + ROWS_PER_EXTREMES_TASK, table.n_rows)
    cdef Extreme extremes[EXTREMES_PER_COLUMN]
    cdef Extreme* pair
    cdef double buffer[BLOCK_SIZE]
    cdef const double* values = buffer
    cdef const int32_t* codes
    cdef double sign
    for i in range(EXTREMES_PER_COLUMN):
        extremes[i] = Extreme(INFINITY, 0, False)
    while first < stop:
        count = min(<int64_t>BLOCK_SIZE, stop - first)
        if column < table.n_numeric:
            values = table.numbers[column] + first
        else:
            codes = table.codes[column - table.n_numeric] + first
            for i in range(count):
                buffer[i] = codes[i]
                buffer[i] = NAN if buffer[i] < 0 else buffer[i]
        for side in range(2 if can_update_extremes(extremes, values, count) else 0):
            pair, sign = &extremes[2 * side], 1 - 2 * side
            for i in range(count):
                if sign * values[i] <= pair[1].value and get_row_weight(table, first + i) > 0:
                    insert_extreme(pair, Extreme(sign * values[i], args.row_hashes[first + i], 0))
        first += count
    memcpy(args.extremes + task * EXTREMES_PER_COLUMN, extremes, sizeof(extremes))


cdef Extreme* find_extremes(
    ExecutionContext* context, const Table* table, const uint64_t* row_hashes
) noexcept nogil:
    """Return (columns, EXTREMES_PER_COLUMN) in scratch memory, for the rows of positive weight."""
    cdef int64_t n_columns = table.n_numeric + table.n_categorical, chunk
    cdef int64_t n_chunks = table.n_rows // ROWS_PER_EXTREMES_TASK + 1
    cdef int64_t count = n_columns * EXTREMES_PER_COLUMN
    cdef ExtremesArgs args = ExtremesArgs(
        table, row_hashes, <Extreme*>scratch_calloc(context, n_chunks * count, sizeof(Extreme))
    )
    cdef double work = 10.0 * table.n_rows / n_chunks
    run_parallel_for(context, "sampling", find_chunk_extremes, &args, n_chunks * n_columns, work)
    for chunk in range(1, 0 if context.status else n_chunks):
        merge_extremes(args.extremes, args.extremes + chunk * count, count)
    return args.extremes


cdef ColumnClass classify_column(
    const Table* table, const Extreme* extremes, KeyColumn* item
) noexcept nogil:
    """Set the bounds of `item` from its column's `extremes`, and return the column's class."""
    cdef double inner_range = -extremes[3].value - extremes[1].value, gap
    cdef bint is_numeric = item.column < table.n_numeric
    cdef Extreme bounds[2]
    cdef int side
    for side in range(2):
        gap = extremes[2 * side + 1].value - extremes[2 * side].value
        bounds[side] = extremes[2 * side + (is_numeric and 0 < MAX_EXTREME_GAP * inner_range < gap)]
    item.low, item.high = bounds[0].value, -bounds[1].value
    if not is_numeric:
        return FEW_LEVELS if item.high - item.low < <double>MAX_STABLE_LEVELS else MANY_LEVELS
    if bounds[0].is_shared != bounds[1].is_shared:
        return ONE_UNIQUE_EXTREME
    return SHARED_EXTREMES if bounds[0].is_shared else UNIQUE_EXTREMES


cdef KeyColumns rank_key_columns(
    ExecutionContext* context, const Table* table, const Extreme* extremes
) noexcept nogil:
    """Return the columns that vary, by class, then by number of levels, then in table order."""
    cdef int n_columns = table.n_numeric + table.n_categorical, n_varying = 0, column, i
    cdef KeyColumn* items = <KeyColumn*>scratch_calloc(context, 2 * n_columns, sizeof(KeyColumn))
    cdef int32_t* order = <int32_t*>scratch_calloc(context, 2 * n_columns, sizeof(int32_t))
    cdef double* priorities = <double*>scratch_calloc(context, n_columns, sizeof(double))
    cdef KeyColumns ranked = KeyColumns(0, items + n_columns)
    cdef int32_t* classes = order + n_columns
    cdef int class_size = 0
    cdef bint is_stable, is_last
    if context.status:
        return ranked
    for column in range(n_columns):
        items[column].column = column
        classes[column] = classify_column(
            table, extremes + column * EXTREMES_PER_COLUMN, &items[column]
        )
        if table.column_weights[column] > 0 and items[column].low < items[column].high:
            priorities[column] = -<double>UINT32_MAX * classes[column]
            if column >= table.n_numeric:
                priorities[column] -= items[column].high - items[column].low
            order[n_varying] = column
            n_varying += 1
    argsort_descending(context, priorities, order, n_varying)
    for i in range(n_varying):
        column = order[i]
        class_size += 1
        is_stable = classes[column] <= <int>SHARED_EXTREMES
        is_last = i + 1 == n_varying or classes[order[i + 1]] != classes[column]
        items[column].can_end_key = (
            not is_stable or is_last or class_size % STABLE_COLUMNS_PER_STEP == 0
        )
        if class_size <= (MAX_STABLE_COLUMNS if is_stable else MAX_UNSTABLE_COLUMNS):
            ranked.items[ranked.count] = items[column]
            ranked.count += 1
        class_size = 0 if is_last else class_size
    return ranked


cdef inline void quantize_cells(
    const Table* table, KeyColumn item, int64_t first, int count, uint32_t* cells
) noexcept nogil:
    """Output `cells` (count,): the unit-free values of a column, from row `first`.

    Truncating the mantissa makes cells finer near `low`, where a skewed column has most rows.
    """
    cdef double half_low = 0.5 * item.low, scale = 1 / (0.5 * item.high - half_low), position
    cdef int32_t code_offset
    cdef const double* numbers
    cdef const int32_t* codes
    cdef uint64_t bits
    cdef int i
    if item.column < table.n_numeric:
        numbers = table.numbers[item.column] + first
        for i in range(count):
            position = (0.5 * numbers[i] - half_low) * scale + POSITION_OFFSET
            position = position if position == position else 0
            memcpy(&bits, &position, sizeof(double))
            cells[i] = <uint32_t>(bits >> (52 - POSITION_BITS))
    else:
        codes = table.codes[item.column - table.n_numeric] + first
        code_offset = <int32_t>item.low - 1
        for i in range(count):
            cells[i] = <uint32_t>(0 if codes[i] < 0 else codes[i] - code_offset)


cdef void hash_key_chunk(void* pointer, int64_t chunk, int thread) noexcept nogil:
    """A key is a mixed sum of the cells times pseudorandom factors; that sum vectorizes."""
    cdef KeyArgs args = (<KeyArgs*>pointer)[0]
    cdef int64_t first = chunk * ROWS_PER_KEY_TASK
    cdef int count = min(<int64_t>ROWS_PER_KEY_TASK, args.table.n_rows - first), index, i
    cdef const double* weights = args.table.row_weights
    cdef uint32_t cells[ROWS_PER_KEY_TASK]
    cdef uint64_t sums[ROWS_PER_KEY_TASK]
    cdef uint32_t* sketch
    cdef uint32_t factor
    cdef uint64_t key
    memset(sums, 0, sizeof(sums))
    for index in range(args.columns.count):
        quantize_cells(args.table, args.columns.items[index], first, count, cells)
        factor = <uint32_t>(hash_to_uniform(index) * UINT32_MAX)
        for i in range(count):
            sums[i] += <uint64_t>cells[i] * factor
        if args.sketches != NULL and args.columns.items[index].can_end_key:
            sketch = args.sketches + (<int64_t>thread * args.columns.count + index) * SKETCH_SIZE
            for i in range(count):
                if weights == NULL or weights[first + i] > 0:
                    key = mix_bits(mix_bits(sums[i]))
                    sketch[key & (SKETCH_SIZE - 1)] = min(
                        sketch[key & (SKETCH_SIZE - 1)], <uint32_t>(key >> 32)
                    )
    for i in range(count if args.row_hashes != NULL else 0):
        key = mix_bits(mix_bits(sums[i]))
        args.row_hashes[first + i] = get_key(key) | <uint32_t>args.row_hashes[first + i]


cdef inline double estimate_key_work(KeyColumns columns) noexcept nogil:
    return 15.0 * <double>ROWS_PER_KEY_TASK * columns.count


cdef uint32_t* sketch_key_prefixes(
    ExecutionContext* context, const Table* table, KeyColumns columns
) noexcept nogil:
    """Return (columns.count, SKETCH_SIZE) in scratch memory: a MinHash sketch of each prefix.

    The sketch of a prefix that cannot end the key is empty.
    """
    cdef int64_t n_chunks = ceil_div(table.n_rows, ROWS_PER_KEY_TASK)
    cdef int64_t count = columns.count * SKETCH_SIZE, i
    cdef double work = estimate_key_work(columns)
    cdef int n_threads = choose_thread_count(context, n_chunks, work), thread
    cdef uint32_t* sketches = <uint32_t*>scratch_calloc(
        context, n_threads * count, sizeof(uint32_t)
    )
    cdef KeyArgs args = KeyArgs(table, columns, sketches, NULL)
    if context.status:
        return NULL
    memset(sketches, 0xFF, n_threads * count * sizeof(uint32_t))
    run_parallel_for(context, "sampling", hash_key_chunk, &args, n_chunks, work)
    for thread in range(1, n_threads):
        for i in range(count):
            sketches[i] = min(sketches[i], sketches[thread * count + i])
    return sketches


cdef double estimate_distinct_keys(const uint32_t* sketch) noexcept nogil:
    """Return about the number of distinct keys in each slot: the minimum of n has mean 1/(n+1)."""
    cdef double total = 0
    cdef int i
    for i in range(SKETCH_SIZE):
        total += sketch[i] + 1.0
    return <double>SKETCH_SIZE * (UINT32_MAX + 1.0) / total - 1


cdef void make_fingerprints(
    ExecutionContext* context,
    const Table* table,
    KeyColumns columns,
    const uint32_t* sketches,
    uint64_t* row_hashes,
) noexcept nogil:
    """Replace the high half of each of `row_hashes` (n_rows,) by the row's key.

    The result identifies a distinct row. Its low half depends on units, so it is only compared.
    """
    cdef KeyArgs args = KeyArgs(table, columns, NULL, row_hashes)
    cdef double required
    if context.status:
        return
    if columns.count:
        required = MIN_DISTINCT_FRACTION * estimate_distinct_keys(
            sketches + (columns.count - 1) * SKETCH_SIZE
        )
        args.columns.count = 1
        while estimate_distinct_keys(sketches + (args.columns.count - 1) * SKETCH_SIZE) < required:
            args.columns.count += 1
    run_parallel_for(
        context,
        "sampling",
        hash_key_chunk,
        &args,
        ceil_div(table.n_rows, ROWS_PER_KEY_TASK),
        estimate_key_work(args.columns),
    )
