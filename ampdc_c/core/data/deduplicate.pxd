from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.runtime.radix_sort cimport SortEntry


# The columns of positive weight, in the order in which rows are compared. Categorical column j has
# index n_numeric + j.
cdef struct ColumnOrder:
    int count
    int32_t* columns

cdef extern ColumnOrder compute_column_order(
    ExecutionContext* context, const Table* table
) noexcept nogil
cdef extern void sort_row_entries(
    ExecutionContext* context,
    const Table* table,
    SortEntry* entries,
    uint8_t* starts,
    int64_t count,
) noexcept nogil
cdef extern int64_t sort_rows_by_content(
    ExecutionContext* context, const Table* table, SortEntry* entries, uint8_t* starts
) noexcept nogil
cdef extern int64_t* merge_duplicates(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    Table* distinct,
    int32_t* point_of_row,
) noexcept nogil
cdef extern int64_t find_row(
    const Table* distinct, ColumnOrder order, const Table* queries, int64_t row, bint* found
) noexcept nogil
