from libc.stdint cimport int64_t, uint64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef struct Sample:
    Table table  # Distinct rows in content order.
    int64_t* rows  # The index of each row's first occurrence in the whole table.
    double rows_per_weight  # The weight in the whole table that a weight of 1 here represents.

# The distinct rows that could be sampled, with every other row that has the key of one of them.
cdef struct Shortlist:
    int64_t count
    int64_t* rows  # (count,): the index of the first occurrence.
    double* weights  # (count,): the total of all occurrences.

cdef extern Shortlist build_shortlist(
    ExecutionContext* context, const Table* table, const uint64_t* fingerprints, int64_t size
) noexcept nogil
cdef extern void select_sample(
    ExecutionContext* context,
    Arena* arena,
    const Table* shortlisted,
    const uint64_t* fingerprints,
    int64_t size,
    double total_weight,
    Sample* sample,
) noexcept nogil
cdef extern void draw_sample(
    ExecutionContext* context, Arena* arena, const Table* table, int64_t size, Sample* sample
) noexcept nogil
