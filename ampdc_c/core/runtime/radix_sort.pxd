from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from ampdc_c.core.runtime.context cimport ExecutionContext


cdef struct SortEntry:
    uint64_t key
    int64_t item

cdef extern void sort_entries(SortEntry* entries, SortEntry* buffer, int64_t count) noexcept nogil
cdef extern void argsort_descending(
    ExecutionContext* context, const double* values, int32_t* items, int64_t count
) noexcept nogil


cdef inline uint64_t make_sort_key(double value) noexcept nogil:
    """Return an integer that sorts as `value` does, with -0.0 equal to 0.0 and NaN last."""
    cdef uint64_t bits
    if value != value:
        return ~(<uint64_t>0)
    value += 0.0
    memcpy(&bits, &value, sizeof(double))
    return ~bits if bits >> 63 else bits | (<uint64_t>1 << 63)
