# The core's functions are declared extern so that one stage calls another directly, through the
# linker. A plain cimport would need Python to import the module first.
from libc.stdint cimport int64_t

from ampdc_c.core.runtime.kernels cimport SimdKernels


cdef extern from "ampdc.h" nogil:
    ctypedef enum ampdc_status:
        AMPDC_OK
        AMPDC_INVALID
        AMPDC_NO_MEMORY
        AMPDC_CANCELLED

    ctypedef int (*ampdc_progress)(const char*, double, void*) noexcept nogil


# Allocations that are freed together.
cdef struct Arena:
    void* last  # The newest block; each block starts with a pointer to the previous one.

# The state of one call into the core. Only the first error is recorded, and allocations and
# parallel loops do nothing after it, so a stage checks `status` only before it reads their results.
cdef struct ExecutionContext:
    int n_threads
    const SimdKernels* kernels
    ampdc_progress progress
    void* user_data
    double unreported_work
    double serial_work_budget  # The work to run serially after a parallel batch has stalled.
    Arena scratch
    ampdc_status status
    const char* parameter  # The option that the error is about, or NULL.
    char message[256]

cdef extern void init_context(
    ExecutionContext* context, int n_threads, ampdc_progress progress, void* user_data
) noexcept nogil
cdef extern void set_invalid_argument(
    ExecutionContext* context, const char* message, int64_t first, int64_t second
) noexcept nogil
cdef extern void set_invalid_parameter(
    ExecutionContext* context,
    const char* parameter,
    const char* problem,
    int64_t first,
    int64_t second,
) noexcept nogil
cdef extern void set_error(
    ExecutionContext* context,
    ampdc_status status,
    const char* message,
    long long first,
    long long second,
) noexcept nogil
