"""Describe a caller's columns to the core. Each fit and prediction validates their cells."""

from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.arena cimport arena_calloc
from ampdc_c.core.runtime.context cimport (
    AMPDC_INVALID,
    Arena,
    ExecutionContext,
    ampdc_status,
    set_invalid_argument,
)
from ampdc_c.library.handles cimport (
    CallerContext,
    TableView,
    allocate_handle,
    begin_call,
    end_call,
    free_handle,
    require_argument,
    return_handle,
)


cdef enum:
    MAX_COLUMNS = 10_000_000


cdef void copy_column_pointers(ExecutionContext* context, TableView* view) noexcept nogil:
    """Replace the caller's arrays of pointers and level counts in `view.table` by copies."""
    cdef Table source = view.table
    cdef Table* table = &view.table
    cdef Arena* arena = &view.arena
    cdef int n_numeric = table.n_numeric, n_categorical = table.n_categorical, column
    table.numbers = <double**>arena_calloc(context, arena, n_numeric, sizeof(double*))
    table.codes = <int32_t**>arena_calloc(context, arena, n_categorical, sizeof(int32_t*))
    table.n_levels = <int32_t*>arena_calloc(context, arena, n_categorical, sizeof(int32_t))
    view.unit_weights = <double*>arena_calloc(
        context, arena, n_numeric + n_categorical, sizeof(double)
    )
    if context.status:
        return
    for column in range(n_numeric):
        table.numbers[column] = source.numbers[column]
        if table.numbers[column] == NULL and table.n_rows:
            set_invalid_argument(context, "numeric column %lld is NULL", column, 0)
    for column in range(n_categorical):
        table.codes[column] = source.codes[column]
        table.n_levels[column] = source.n_levels[column]
        if table.codes[column] == NULL and table.n_rows:
            set_invalid_argument(context, "categorical column %lld is NULL", column, 0)
    for column in range(n_numeric + n_categorical):
        view.unit_weights[column] = 1
    table.column_weights = view.unit_weights


cdef public ampdc_status ampdc_table_new(
    CallerContext* caller,
    int64_t n_rows,
    int32_t n_numeric,
    const double* const* numbers,
    int32_t n_categorical,
    const int32_t* const* codes,
    const int32_t* n_levels,
    TableView** table,
) noexcept nogil:
    if table != NULL:
        table[0] = NULL
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_table_new", False)
    require_argument(caller, "table", table)
    if n_rows < 0:
        set_invalid_argument(context, "a table cannot have %lld rows", n_rows, 0)
    if min(n_numeric, n_categorical) < 0 or not 0 < max(n_numeric, n_categorical) <= MAX_COLUMNS:
        set_invalid_argument(
            context,
            "a table cannot have %lld numeric and %lld categorical columns",
            n_numeric,
            n_categorical,
        )
    if n_numeric:
        require_argument(caller, "numbers", numbers)
    if n_categorical:
        require_argument(caller, "codes", codes)
        require_argument(caller, "n_levels", n_levels)
    cdef TableView* view = <TableView*>allocate_handle(context, sizeof(TableView))
    if not context.status:
        view.table = Table(
            n_rows,
            n_numeric,
            n_categorical,
            <double**>numbers,
            <int32_t**>codes,
            <int32_t*>n_levels,
            NULL,
            NULL,
        )
        copy_column_pointers(context, view)
    return return_handle(context, view, table)


cdef public ampdc_status ampdc_table_set_weights(
    CallerContext* caller, TableView* view, const double* column_weights, const double* row_weights
) noexcept nogil:
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_table_set_weights", False)
    require_argument(caller, "table", view)
    if not context.status:
        view.table.column_weights = <double*>column_weights if column_weights else view.unit_weights
        view.table.row_weights = <double*>row_weights
    return end_call(context)


cdef public void ampdc_table_free(TableView* table) noexcept nogil:
    free_handle(table)
