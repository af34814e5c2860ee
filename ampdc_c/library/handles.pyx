"""The steps that every call of ampdc.h and every handle have in common."""

from libc.stdio cimport snprintf
from libc.string cimport memcpy

from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind
from ampdc_c.core.runtime.context cimport init_context, set_invalid_argument


cdef ExecutionContext* begin_call(
    CallerContext* caller, const char* function, bint is_parallel
) noexcept nogil:
    cdef int n_threads = caller.n_threads if is_parallel else 1
    init_context(&caller.context, n_threads, caller.progress, caller.user_data)
    caller.function = function
    return &caller.context


cdef ampdc_status end_call(ExecutionContext* context) noexcept nogil:
    arena_rewind(&context.scratch, NULL)
    return context.status


cdef void require_argument(
    CallerContext* caller, const char* name, const void* pointer
) noexcept nogil:
    cdef char message[128]
    if pointer == NULL:
        snprintf(message, sizeof(message), "%s: argument '%s' is NULL", caller.function, name)
        set_invalid_argument(&caller.context, message, 0, 0)


cdef void* allocate_handle(ExecutionContext* context, size_t size) noexcept nogil:
    """Return a zeroed struct whose first field is the arena that owns it."""
    cdef Arena arena = Arena(NULL)
    cdef Arena* handle = <Arena*>arena_calloc(context, &arena, 1, size)
    if handle != NULL:
        handle[0] = arena
    return handle


cdef void free_handle(void* handle) noexcept nogil:
    cdef Arena arena
    if handle != NULL:
        arena = (<Arena*>handle)[0]
        arena_rewind(&arena, NULL)


cdef ampdc_status return_handle(
    ExecutionContext* context, void* handle, void* output
) noexcept nogil:
    """End a call: store `handle` in the pointer at `output` or, after an error, free it."""
    if context.status:
        free_handle(handle)
    else:
        memcpy(output, &handle, sizeof(handle))
    return end_call(context)


cdef void allocate_results(ExecutionContext* context, ModelHandle* model) noexcept nogil:
    """Allocate the results of a fit, given `n_rows`, `n_clusters` and `graph_size`."""
    cdef Arena* arena = &model.arena
    model.labels = <int32_t*>arena_calloc(context, arena, model.n_rows, sizeof(int32_t))
    model.outliers = <uint8_t*>arena_calloc(context, arena, model.n_rows, sizeof(uint8_t))
    model.centers = <int64_t*>arena_calloc(context, arena, model.n_clusters, sizeof(int64_t))
    model.graph_rows = <int64_t*>arena_calloc(context, arena, model.graph_size, sizeof(int64_t))
    model.rho = <double*>arena_calloc(context, arena, model.graph_size, sizeof(double))
    model.delta = <double*>arena_calloc(context, arena, model.graph_size, sizeof(double))
    model.parents = <int64_t*>arena_calloc(context, arena, model.graph_size, sizeof(int64_t))
