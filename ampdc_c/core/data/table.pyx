"""Allocate tables and copy rows between them."""

from libc.string cimport memcpy

from ampdc_c.core.runtime.arena cimport arena_calloc
from ampdc_c.core.runtime.parallel cimport run_parallel_for


cdef struct GatherArgs:
    const Table* table
    const int64_t* rows
    Table* out


cdef void gather_column(void* pointer, int64_t column, int thread) noexcept nogil:
    cdef GatherArgs args = (<GatherArgs*>pointer)[0]
    cdef int64_t categorical_index = column - args.table.n_numeric, i
    if categorical_index < 0:
        for i in range(args.out.n_rows):
            args.out.numbers[column][i] = args.table.numbers[column][args.rows[i]]
    else:
        for i in range(args.out.n_rows):
            args.out.codes[categorical_index][i] = args.table.codes[categorical_index][args.rows[i]]


cdef void gather_cells(
    ExecutionContext* context, const Table* table, const int64_t* rows, Table* out
) noexcept nogil:
    """Copy the cells of `rows` (out.n_rows,) into `out`, a table from `allocate_table`."""
    cdef GatherArgs args = GatherArgs(table, rows, out)
    cdef int n_columns = table.n_numeric + table.n_categorical
    run_parallel_for(context, "sorting", gather_column, &args, n_columns, 40.0 * out.n_rows)


cdef void set_column_pointers(
    ExecutionContext* context, Arena* arena, Table* table, double* numbers, int32_t* codes
) noexcept nogil:
    """Point the columns of `table`, whose sizes are set, into two column-major blocks."""
    cdef int column
    table.numbers = <double**>arena_calloc(context, arena, table.n_numeric + 1, sizeof(double*))
    table.codes = <int32_t**>arena_calloc(context, arena, table.n_categorical + 1, sizeof(int32_t*))
    if context.status:
        return
    for column in range(table.n_numeric + 1):
        table.numbers[column] = numbers + column * table.n_rows
    for column in range(table.n_categorical + 1):
        table.codes[column] = codes + column * table.n_rows


cdef void allocate_table(ExecutionContext* context, Arena* arena, Table* table) noexcept nogil:
    """Allocate the arrays of `table`, whose sizes are set."""
    cdef int n_numeric = table.n_numeric, n_categorical = table.n_categorical
    cdef int64_t n_rows = table.n_rows
    table.n_levels = <int32_t*>arena_calloc(context, arena, n_categorical, sizeof(int32_t))
    table.column_weights = <double*>arena_calloc(
        context, arena, n_numeric + n_categorical, sizeof(double)
    )
    table.row_weights = <double*>arena_calloc(context, arena, n_rows, sizeof(double))
    cdef double* numbers = <double*>arena_calloc(context, arena, n_rows * n_numeric, sizeof(double))
    cdef int32_t* codes = <int32_t*>arena_calloc(
        context, arena, n_rows * n_categorical, sizeof(int32_t)
    )
    set_column_pointers(context, arena, table, numbers, codes)


cdef void take_rows(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const int64_t* rows,
    int64_t count,
    Table* out,
) noexcept nogil:
    """Input `rows` (count,). Output `out`: a copy of those rows, with their weights."""
    cdef int64_t i
    cdef int column
    out[0] = table[0]
    out.n_rows = count
    allocate_table(context, arena, out)
    if context.status:
        return
    gather_cells(context, table, rows, out)
    for column in range(table.n_categorical):
        out.n_levels[column] = table.n_levels[column]
    for i in range(count):
        out.row_weights[i] = get_row_weight(table, rows[i])
    memcpy(
        out.column_weights,
        table.column_weights,
        (table.n_numeric + table.n_categorical) * sizeof(double),
    )


cdef double sum_row_weights(const Table* table) noexcept nogil:
    cdef double total = 0
    cdef int64_t row
    if table.row_weights == NULL:
        return table.n_rows
    for row in range(table.n_rows):
        total += table.row_weights[row]
    return total
