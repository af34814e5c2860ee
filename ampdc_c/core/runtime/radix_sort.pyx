"""A stable radix sort. Stability makes every tie resolve in content order."""

from libc.string cimport memset

from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc


cdef enum:
    MAX_INSERTION_SORT = 32


cdef void sort_by_insertion(SortEntry* entries, int64_t count) noexcept nogil:
    cdef int64_t i, index
    cdef SortEntry entry
    for i in range(1, count):
        entry = entries[i]
        index = i
        while index > 0 and entries[index - 1].key > entry.key:
            entries[index] = entries[index - 1]
            index -= 1
        entries[index] = entry


cdef void sort_entries(SortEntry* entries, SortEntry* buffer, int64_t count) noexcept nogil:
    """Sort `entries` (count,) in place by ascending key; `buffer` (count,) is workspace.

    Each level of recursion sorts on the highest eight bits in which the keys differ.
    """
    cdef int64_t starts[257]
    cdef int64_t i, first
    cdef uint64_t min_key, max_key
    cdef int shift = 0, digit
    if count <= MAX_INSERTION_SORT:
        sort_by_insertion(entries, count)
        return
    min_key = max_key = entries[0].key
    for i in range(count):
        min_key = min(min_key, entries[i].key)
        max_key = max(max_key, entries[i].key)
    if min_key == max_key:
        return
    while (max_key - min_key) >> shift > 255:
        shift += 1
    memset(starts, 0, sizeof(starts))
    for i in range(count):
        starts[((entries[i].key - min_key) >> shift) + 1] += 1
    for digit in range(256):
        starts[digit + 1] += starts[digit]
    for i in range(count):
        digit = (entries[i].key - min_key) >> shift
        buffer[starts[digit]] = entries[i]
        starts[digit] += 1
    memcpy(entries, buffer, count * sizeof(SortEntry))
    first = 0
    for digit in range(256):
        if shift > 0 and starts[digit] - first > 1:
            sort_entries(entries + first, buffer, starts[digit] - first)
        first = starts[digit]


cdef void argsort_descending(
    ExecutionContext* context, const double* values, int32_t* items, int64_t count
) noexcept nogil:
    """Reorder `items` (count,) in place by descending `values[item]`, stably."""
    cdef void* checkpoint = context.scratch.last
    cdef SortEntry* entries = <SortEntry*>scratch_calloc(context, 2 * count, sizeof(SortEntry))
    cdef int64_t i
    if context.status:
        return
    for i in range(count):
        entries[i] = SortEntry(make_sort_key(-values[items[i]]), items[i])
    sort_entries(entries, entries + count, count)
    for i in range(count):
        items[i] = entries[i].item
    arena_rewind(&context.scratch, checkpoint)
