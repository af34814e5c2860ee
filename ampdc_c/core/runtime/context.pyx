"""The state of one call into the core: thread count, SIMD kernels and first error."""

from libc.stdio cimport snprintf
from libc.stdlib cimport getenv
from libc.string cimport memset, strcmp

from ampdc_c.core.runtime.kernels cimport get_simd_kernels
from ampdc_c.core.runtime.threads cimport resolve_thread_count


cdef void init_context(
    ExecutionContext* context, int n_threads, ampdc_progress progress, void* user_data
) noexcept nogil:
    cdef const char* path = getenv("AMPDC_SIMD")
    cdef int index = 0
    memset(context, 0, sizeof(ExecutionContext))
    context.n_threads = resolve_thread_count(n_threads)
    context.progress = progress
    context.user_data = user_data
    context.kernels = get_simd_kernels(0)
    while path and path[0] and context.kernels and strcmp(context.kernels.name, path):
        index += 1
        context.kernels = get_simd_kernels(index)
    if context.kernels == NULL:
        set_invalid_argument(
            context, "AMPDC_SIMD is not a vector path that this processor supports", 0, 0
        )


cdef void set_error(
    ExecutionContext* context,
    ampdc_status status,
    const char* message,
    long long first,
    long long second,
) noexcept nogil:
    if context.status == AMPDC_OK:
        context.status = status
        snprintf(context.message, sizeof(context.message), message, first, second)


cdef void set_invalid_argument(
    ExecutionContext* context, const char* message, int64_t first, int64_t second
) noexcept nogil:
    """Record an error. `message` is a printf format, with %lld for `first` and `second`."""
    set_error(context, AMPDC_INVALID, message, first, second)


cdef void set_invalid_parameter(
    ExecutionContext* context,
    const char* parameter,
    const char* problem,
    int64_t first,
    int64_t second,
) noexcept nogil:
    """Record "<parameter> <problem>". `parameter` is a string literal with the Python name."""
    cdef char message[256]
    if context.status == AMPDC_OK:
        context.parameter = parameter
        snprintf(message, sizeof(message), "%s %s", parameter, problem)
        set_invalid_argument(context, message, first, second)
