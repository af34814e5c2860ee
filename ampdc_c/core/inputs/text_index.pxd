from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.serialization.archive cimport ModelArchive


# Several dictionaries from UTF-8 strings to integers. Each is a range of keys in strcmp order.
cdef struct TextIndex:
    int64_t text_size
    char* text  # (text_size,): NUL-terminated strings, which all offsets index.
    int64_t n_keys
    int64_t* key_offsets  # (n_keys,)
    int32_t* values  # (n_keys,)
    int64_t* dictionary_starts  # (n_dictionaries + 1,)

cdef extern void serialize_text_index(
    ModelArchive* archive, int64_t n_dictionaries, TextIndex* index
) noexcept nogil
cdef extern const int32_t* find_text(
    const TextIndex* index, int64_t dictionary, const char* key
) noexcept nogil
cdef extern char* translate_text(
    ExecutionContext* context, const TextIndex* index, int64_t dictionary, const char* text
) noexcept nogil
