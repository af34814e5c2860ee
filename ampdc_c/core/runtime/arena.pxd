from libc.stdint cimport int64_t

from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum:
    CACHE_LINE = 64

cdef extern void* arena_calloc(
    ExecutionContext* context, Arena* arena, int64_t count, size_t size
) noexcept nogil
cdef extern void* scratch_calloc(
    ExecutionContext* context, int64_t count, size_t size
) noexcept nogil
cdef extern void arena_rewind(Arena* arena, void* checkpoint) noexcept nogil
