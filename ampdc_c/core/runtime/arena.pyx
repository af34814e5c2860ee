"""Allocations that are freed together."""

from libc.stdint cimport SIZE_MAX, uintptr_t
from libc.stdlib cimport calloc, free

from ampdc_c.core.runtime.context cimport AMPDC_NO_MEMORY, set_error


cdef extern from "platform.h" nogil:
    void request_huge_pages(void* start, size_t size)
    void poison_memory_region "ASAN_POISON_MEMORY_REGION"(void* start, size_t size)

cdef enum:
    HUGE_PAGE = 1 << 21


cdef void* arena_calloc(
    ExecutionContext* context, Arena* arena, int64_t count, size_t size
) noexcept nogil:
    """Return zeroed memory, aligned to a cache line and owned by `arena`; NULL after an error."""
    cdef void** block = NULL
    if context.status:
        return NULL
    if 0 <= count and <size_t>count <= SIZE_MAX // 2 // size:
        block = <void**>calloc(count * size + CACHE_LINE, 1)
    if block == NULL:
        set_error(
            context, AMPDC_NO_MEMORY, "out of memory for %lld items of %lld bytes", count, size
        )
        return NULL
    cdef size_t page_offset = HUGE_PAGE - <uintptr_t>block % HUGE_PAGE
    if count * size >= 2 * HUGE_PAGE:
        request_huge_pages(<char*>block + page_offset, count * size - page_offset)
    block[0] = arena.last
    arena.last = block
    cdef size_t offset = CACHE_LINE - <uintptr_t>block % CACHE_LINE
    # Under AddressSanitizer, the padding must not hide a small overrun.
    poison_memory_region(block + 1, offset - sizeof(void*))
    poison_memory_region(<char*>block + offset + count * size, CACHE_LINE - offset)
    return <char*>block + offset


cdef void* scratch_calloc(ExecutionContext* context, int64_t count, size_t size) noexcept nogil:
    return arena_calloc(context, &context.scratch, count, size)


cdef void arena_rewind(Arena* arena, void* checkpoint) noexcept nogil:
    """Free the blocks allocated since `arena.last` was `checkpoint`; all of them for NULL."""
    cdef void** block
    while arena.last != checkpoint:
        block = <void**>arena.last
        arena.last = block[0]
        free(block)
