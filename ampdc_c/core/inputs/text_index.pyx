"""Look up and normalize strings through tables that Python writes, so C needs no Unicode data."""

from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy, strchr, strcmp, strlen

from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.serialization.archive cimport (
    INT32,
    INT64,
    UINT8,
    is_loaded,
    serialize_array,
    serialize_int64,
)


cdef enum:
    MAX_CHARACTER_SIZE = 4  # Bytes of UTF-8.


cdef void serialize_text_index(
    ModelArchive* archive, int64_t n_dictionaries, TextIndex* index
) noexcept nogil:
    serialize_int64(archive, "input_text_size", &index.text_size, 1, INT32_MAX)
    serialize_int64(archive, "input_n_keys", &index.n_keys, 0, INT32_MAX)
    cdef int64_t size = index.text_size, n_keys = index.n_keys
    serialize_array(archive, "input_text", UINT8, &index.text, size, 0, 255)
    serialize_array(archive, "input_keys", INT64, &index.key_offsets, n_keys, 0, size - 1)
    serialize_array(archive, "input_values", INT32, &index.values, n_keys, -1, INT32_MAX)
    serialize_array(
        archive,
        "input_dictionaries",
        INT64,
        &index.dictionary_starts,
        n_dictionaries + 1,
        0,
        n_keys,
    )
    if is_loaded(archive) and index.text[size - 1] != 0:
        set_invalid_argument(archive.context, "array 'input_text' does not end with NUL", 0, 0)


cdef const int32_t* find_text(
    const TextIndex* index, int64_t dictionary, const char* key
) noexcept nogil:
    """Return the address of the value of `key`, or NULL if it is absent."""
    cdef int64_t low = index.dictionary_starts[dictionary], middle
    cdef int64_t high = index.dictionary_starts[dictionary + 1]
    cdef int order
    while low < high:
        middle = (low + high) // 2
        order = strcmp(key, index.text + index.key_offsets[middle])
        if order == 0:
            return &index.values[middle]
        if order < 0:
            high = middle
        else:
            low = middle + 1
    return NULL


cdef int64_t replace_characters(
    const TextIndex* index, int64_t dictionary, const char* text, char* output
) noexcept nogil:
    """Return the length of the translated text, and write it to `output` unless that is NULL."""
    cdef char character[MAX_CHARACTER_SIZE + 1]
    cdef const int32_t* offset
    cdef const char* replacement
    cdef int64_t length = 0
    cdef int size
    while text[0]:
        size = 1
        while size < MAX_CHARACTER_SIZE and text[size] & 0xC0 == 0x80:  # A continuation byte.
            size += 1
        memcpy(character, text, size)
        character[size] = 0
        text += size
        offset = find_text(index, dictionary, character)
        replacement = character
        if offset != NULL and 0 <= offset[0] < index.text_size:
            replacement = index.text + offset[0]
        if output != NULL:
            memcpy(output + length, replacement, strlen(replacement))
        length += strlen(replacement)
    return length


cdef char* translate_text(
    ExecutionContext* context, const TextIndex* index, int64_t dictionary, const char* text
) noexcept nogil:
    """Return a copy of `text` in scratch memory, with spaces collapsed and the ends trimmed.

    A character that is a key of `dictionary` is first replaced by the string at its value.
    """
    if context.status:
        return NULL
    cdef int64_t size = replace_characters(index, dictionary, text, NULL), length = 0, i
    cdef char* output = <char*>scratch_calloc(context, size + 1, 1)
    if context.status:
        return NULL
    replace_characters(index, dictionary, text, output)
    for i in range(size):
        if length == 0 and strchr(" \r\n", output[i]):
            continue
        if output[i] != c" " or output[length - 1] != c" ":
            output[length] = output[i]
            length += 1
    while length and strchr(" \r\n", output[length - 1]):
        length -= 1
    output[length] = 0
    return output
