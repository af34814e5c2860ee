from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.density_peaks.mixture.em cimport EmState
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef enum:
    UNLABELED = 255

# The likeliest partition found for each number of components, in scratch memory.
cdef struct MergePath:
    int64_t n_rows
    int capacity
    double* log_likelihoods  # (capacity + 1,): -inf for a k that was not reached.
    uint8_t* labels  # (capacity + 1, n_rows)

cdef extern void merge_components(
    ExecutionContext* context, EmState* em, int min_components, bint stop_early
) noexcept nogil
cdef extern MergePath allocate_merge_path(
    ExecutionContext* context, int64_t n_rows, int capacity
) noexcept nogil
cdef extern void extend_merge_path(
    ExecutionContext* context, EmState* em, int n_components, int max_listed, MergePath* path
) noexcept nogil


cdef inline void pack_labels(const int32_t* labels, int64_t n_rows, uint8_t* out) noexcept nogil:
    cdef int64_t row
    for row in range(n_rows):
        out[row] = <uint8_t>labels[row]  # -1 becomes UNLABELED.


cdef inline void unpack_labels(const uint8_t* packed, int64_t n_rows, int32_t* out) noexcept nogil:
    cdef int64_t row
    for row in range(n_rows):
        out[row] = -1 if packed[row] == UNLABELED else packed[row]


cdef inline uint8_t* get_path_labels(const MergePath* path, int n_components) noexcept nogil:
    return path.labels + n_components * path.n_rows
