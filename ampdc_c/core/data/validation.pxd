from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern void validate_row_count(ExecutionContext* context, const Table* table) noexcept nogil
cdef extern void validate_training_table(ExecutionContext* context, Table* table) noexcept nogil
cdef extern void validate_query_table(
    ExecutionContext* context, const Table* queries, const Table* training_table
) noexcept nogil
cdef extern const double* get_normalized_weights(
    ExecutionContext* context, const Table* table
) noexcept nogil
