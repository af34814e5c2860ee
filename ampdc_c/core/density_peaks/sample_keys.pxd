from libc.stdint cimport int64_t, uint32_t, uint64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef enum:
    EXTREMES_PER_COLUMN = 4  # The two smallest distinct values, then the two largest, negated.
    SKETCH_SIZE = 1024

cdef struct Extreme:
    double value  # Infinity if the column has too few distinct values.
    uint64_t row_hash  # Of one row that has the value.
    int64_t is_shared  # Whether two distinct rows have the value.

cdef struct KeyColumn:
    int column  # Numeric columns first.
    double low
    double high
    bint can_end_key

# The columns that make up a row's key, the most stable first.
cdef struct KeyColumns:
    int count
    KeyColumn* items

cdef extern uint64_t* hash_weighted_columns(
    ExecutionContext* context, const Table* table
) noexcept nogil
cdef extern Extreme* find_extremes(
    ExecutionContext* context, const Table* table, const uint64_t* row_hashes
) noexcept nogil
cdef extern void merge_extremes(
    Extreme* extremes, const Extreme* other, int64_t count
) noexcept nogil
cdef extern KeyColumns rank_key_columns(
    ExecutionContext* context, const Table* table, const Extreme* extremes
) noexcept nogil
cdef extern uint32_t* sketch_key_prefixes(
    ExecutionContext* context, const Table* table, KeyColumns columns
) noexcept nogil
cdef extern void make_fingerprints(
    ExecutionContext* context,
    const Table* table,
    KeyColumns columns,
    const uint32_t* sketches,
    uint64_t* row_hashes,
) noexcept nogil


cdef inline uint64_t get_key(uint64_t fingerprint) noexcept nogil:
    """Return the key, which is the high half of `fingerprint`, with a low half of 0."""
    return fingerprint >> 32 << 32
