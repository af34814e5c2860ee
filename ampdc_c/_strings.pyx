"""Dictionary encoding of strings, for columns with few distinct values.

Each function returns every row's code, with -1 for missing, and the distinct strings in order of
first appearance.
"""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset

from ampdc_c._columns cimport get_data_pointer


cdef enum:
    CACHE_BITS = 10
    SLOT_BITS = 14
    MAX_STRINGS = 4096
    MAX_PROBES = 32

cdef struct CacheEntry:
    PyObject* cell
    int32_t code

cdef struct StringKey:
    const char* start
    int64_t size
    uint64_t head  # The first and the last eight bytes, which are all of most labels.
    uint64_t tail

cdef struct StringTable:
    int count
    uint16_t slots[1 << SLOT_BITS]  # A code plus 1, or 0 if free.
    StringKey keys[MAX_STRINGS]

cdef struct Chunk:
    int64_t first
    int64_t row_count
    const uint8_t* valid
    const void* offsets
    bint is_large
    const char* data
    int64_t data_size

cdef uint64_t[9] FIRST_BYTES = np.tri(9, 8, -1, np.uint8).dot(np.uint8(255)).view(np.uint64).ravel()


cdef inline uint64_t mix_bits(uint64_t bits) noexcept nogil:
    return (bits ^ bits >> 32) * 0x9E3779B97F4A7C15ULL


def factorize_objects(array, missing):
    """Encode objects; return None unless each is a `str`, None, NaN or `missing` itself."""
    cdef CacheEntry cache[1 << CACHE_BITS]  # Cells often share their objects.
    cdef CacheEntry* entry
    cdef PyObject* pointer
    cdef Py_buffer view
    cdef Py_ssize_t row
    cdef dict codes_by_text = {}
    if array.dtype != object or array.ndim != 1:
        raise TypeError("expected a vector of objects")
    codes = np.empty(len(array), np.int32)
    cdef int32_t* out = <int32_t*>get_data_pointer(codes)
    memset(cache, 0, sizeof(cache))
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    try:
        for row in range(view.shape[0]):
            memcpy(&pointer, <char*>view.buf + row * view.strides[0], sizeof(pointer))
            entry = &cache[mix_bits(mix_bits(<uintptr_t>pointer)) >> (64 - CACHE_BITS)]
            if entry.cell != pointer:
                cell = <object>pointer
                if type(cell) is str:
                    code = codes_by_text.get(cell)
                    if code is None:
                        code = codes_by_text[cell] = len(codes_by_text)
                elif cell is None or cell is missing or (type(cell) is float and cell != cell):
                    code = -1
                else:
                    return None
                entry[0] = CacheEntry(pointer, code)
            out[row] = entry.code
    finally:
        PyBuffer_Release(&view)
    return codes, list(codes_by_text)


cdef inline uint64_t load_word(const char* start) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, start, 8)
    return word


cdef inline int find_or_insert(
    StringTable* texts, const char* start, int64_t size, int64_t readable_size
) noexcept nogil:
    """Return the code of `size` bytes at `start`, or -1 if the hash table is full."""
    cdef StringKey text = StringKey(start, size, 0, 0)
    cdef const StringKey* other
    cdef uint64_t mask = FIRST_BYTES[min(size, 8)], key = size
    cdef int64_t index, slot
    if readable_size >= 8:
        text.head = load_word(start) & mask
        text.tail = load_word(start + max(size - 8, 0)) & mask
    elif size:
        memcpy(&text.head, start, size)
        text.tail = text.head
    for index in range(8, size - 8, 8):
        key = mix_bits(key + load_word(start + index))
    key = mix_bits(mix_bits(key + text.head) + text.tail) >> (64 - SLOT_BITS)
    for index in range(MAX_PROBES):
        slot = (key + index) % (1 << SLOT_BITS)
        if not texts.slots[slot]:
            if texts.count == MAX_STRINGS:
                return -1
            texts.keys[texts.count] = text
            texts.count += 1
            texts.slots[slot] = texts.count
        other = &texts.keys[texts.slots[slot] - 1]
        if other.head == text.head and other.tail == text.tail and other.size == size:
            if size <= 16 or not memcmp(other.start, start, size):
                return texts.slots[slot] - 1
    return -1


cdef inline int64_t get_offset(const Chunk* chunk, int64_t row) noexcept nogil:
    return (<int64_t*>chunk.offsets)[row] if chunk.is_large else (<int32_t*>chunk.offsets)[row]


cdef bint factorize_chunk(StringTable* texts, Chunk chunk, int32_t* codes) noexcept nogil:
    cdef int64_t i, row, start, size
    for i in range(chunk.row_count):
        row = chunk.first + i
        if chunk.valid != NULL and not chunk.valid[row >> 3] >> (row & 7) & 1:
            codes[i] = -1
            continue
        start = get_offset(&chunk, row)
        size = get_offset(&chunk, row + 1) - start
        codes[i] = find_or_insert(texts, chunk.data + start, size, chunk.data_size - start)
        if codes[i] < 0:
            return False
    return True


def factorize_strings(list chunks, bint is_large):
    """Encode Arrow `string` or `large_string` arrays; return None past MAX_STRINGS values."""
    memory = np.empty(sizeof(StringTable), np.uint8)
    codes = np.empty(sum(map(len, chunks)), np.int32)
    cdef StringTable* texts = <StringTable*>get_data_pointer(memory)
    cdef int32_t* out = <int32_t*>get_data_pointer(codes)
    cdef Chunk chunk
    cdef bint has_capacity
    texts.count = 0
    memset(texts.slots, 0, sizeof(texts.slots))
    for array in filter(len, chunks):
        valid, offsets, data = array.buffers()
        chunk = Chunk(array.offset, len(array), NULL, get_data_pointer(offsets), is_large, NULL, 0)
        if array.null_count:
            chunk.valid = <uint8_t*>get_data_pointer(valid)
        if data is not None:
            chunk.data, chunk.data_size = <char*>get_data_pointer(data), data.size
        with nogil:
            has_capacity = factorize_chunk(texts, chunk, out)
        if not has_capacity:
            return None
        out += chunk.row_count
    return codes, [text.start[:text.size].decode() for text in texts.keys[:texts.count]]
