from libc.stdint cimport int64_t, uint64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport ExecutionContext


# Groups of equal rows. Each array has room for every row of the table.
cdef struct RowGroups:
    int64_t* rows  # The first index of each group.
    int64_t* labels
    double* weights

cdef extern int64_t group_labeled_rows(
    ExecutionContext* context,
    const Table* table,
    const int64_t* labels,
    int label_bits,
    RowGroups groups,
) noexcept nogil
cdef extern void hash_rows(
    ExecutionContext* context, const Table* table, uint64_t* hashes
) noexcept nogil


cdef inline uint64_t mix_bits(uint64_t bits) noexcept nogil:
    """Return an invertible scrambling of `bits`."""
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL
    return bits ^ (bits >> 29)
