from libc.stdint cimport INT64_MAX, int64_t

from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum:
    NAME_CAPACITY = 48  # Bytes, including the terminator.
    MAX_ENTRIES = 256

# The values are part of the binary format.
cdef enum ElementType:
    UINT8
    INT32
    INT64
    FLOAT32
    FLOAT64

cdef struct ArchiveEntry:
    char name[NAME_CAPACITY]
    int64_t element_type
    int64_t count
    const void* data  # Borrowed, and possibly unaligned.

# A set of named arrays. One `serialize_*` function lists a struct's fields for both directions:
# saving appends an entry that borrows each field, and loading validates the entry's type, length
# and range and copies it into `arena`. After an error, every call does nothing, so check
# `context.status` before reading a loaded field.
cdef struct ModelArchive:
    ExecutionContext* context
    Arena* arena
    bint is_loading
    bint include_rows  # Whether saving writes the optional fields that hold training rows.
    int n_entries
    ArchiveEntry* entries  # (MAX_ENTRIES,), in scratch memory.

cdef extern ModelArchive open_archive(
    ExecutionContext* context, Arena* arena, bint include_rows
) noexcept nogil
cdef extern int64_t get_element_size(int64_t element_type) noexcept nogil
cdef extern void add_entry(
    ModelArchive* archive, const char* name, int64_t element_type, int64_t count, const void* data
) noexcept nogil
cdef extern const ArchiveEntry* find_entry(
    const ModelArchive* archive, const char* name
) noexcept nogil
cdef extern void serialize_array(
    ModelArchive* archive,
    const char* name,
    ElementType element_type,
    void* field,
    int64_t count,
    double minimum,
    double maximum,
) noexcept nogil
cdef extern void serialize_int(
    ModelArchive* archive, const char* name, int* field, int64_t minimum, int64_t maximum
) noexcept nogil
cdef extern void serialize_int64(
    ModelArchive* archive, const char* name, int64_t* field, int64_t minimum, int64_t maximum
) noexcept nogil
cdef extern void serialize_double(
    ModelArchive* archive, const char* name, double* field, double minimum, double maximum
) noexcept nogil


cdef inline bint is_loaded(const ModelArchive* archive) noexcept nogil:
    """Return whether the archive is loading and every field so far is valid."""
    return archive.is_loading and not archive.context.status


cdef inline int64_t multiply_counts(int64_t first, int64_t second) noexcept nogil:
    """Return the product of two non-negative counts, saturated at INT64_MAX."""
    return INT64_MAX if second and first > INT64_MAX // second else first * second
