from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# Unscaled columns. NaN is a missing number. Codes are 0 to n_levels - 1; -1 is missing, which
# counts as one more level, and n_levels, in query rows, is a level absent from the training rows.
cdef struct Table:
    int64_t n_rows
    int n_numeric
    int n_categorical
    double** numbers  # (n_numeric, n_rows)
    int32_t** codes  # (n_categorical, n_rows)
    int32_t* n_levels  # (n_categorical,)
    double* column_weights  # (n_numeric + n_categorical,), numeric columns first.
    double* row_weights  # (n_rows,), or NULL if every weight is 1.

cdef extern void set_column_pointers(
    ExecutionContext* context, Arena* arena, Table* table, double* numbers, int32_t* codes
) noexcept nogil
cdef extern void allocate_table(
    ExecutionContext* context, Arena* arena, Table* table
) noexcept nogil
cdef extern void take_rows(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const int64_t* rows,
    int64_t count,
    Table* out,
) noexcept nogil
cdef extern double sum_row_weights(const Table* table) noexcept nogil


cdef inline double get_row_weight(const Table* table, int64_t row) noexcept nogil:
    return table.row_weights[row] if table.row_weights != NULL else 1.0
