"""The two-way serializer behind model files, pickles and the C library's buffers."""

from libc.math cimport isnan
from libc.stdint cimport int32_t, uint8_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy, strcmp, strcpy, strlen

from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_argument


cdef ModelArchive open_archive(
    ExecutionContext* context, Arena* arena, bint include_rows
) noexcept nogil:
    """Return an empty archive that loads into `arena`, or that saves if `arena` is NULL."""
    cdef ArchiveEntry* entries = <ArchiveEntry*>scratch_calloc(
        context, MAX_ENTRIES, sizeof(ArchiveEntry)
    )
    return ModelArchive(context, arena, arena != NULL, include_rows, 0, entries)


cdef int64_t get_element_size(int64_t element_type) noexcept nogil:
    if element_type == UINT8:
        return 1
    return 4 if element_type == INT32 or element_type == FLOAT32 else 8


cdef const char* get_type_name(ElementType element_type) noexcept nogil:
    cdef const char** names = [b"uint8", b"int32", b"int64", b"float32", b"float64"]
    return names[<int>element_type]


cdef void add_entry(
    ModelArchive* archive, const char* name, int64_t element_type, int64_t count, const void* data
) noexcept nogil:
    """Add an entry, unless the archive already has one called `name`."""
    if find_entry(archive, name) != NULL:
        return
    if archive.n_entries == MAX_ENTRIES or strlen(name) >= NAME_CAPACITY:
        set_invalid_argument(
            archive.context,
            "a model has at most %lld arrays, with names of at most %lld bytes",
            MAX_ENTRIES,
            NAME_CAPACITY - 1,
        )
    if archive.context.status:
        return
    cdef ArchiveEntry* entry = &archive.entries[archive.n_entries]
    strcpy(entry.name, name)
    entry.element_type, entry.count, entry.data = element_type, count, data
    archive.n_entries += 1


cdef const ArchiveEntry* find_entry(const ModelArchive* archive, const char* name) noexcept nogil:
    """Return the entry called `name`, or NULL."""
    cdef int index
    for index in range(archive.n_entries):
        if strcmp(archive.entries[index].name, name) == 0:
            return &archive.entries[index]
    return NULL


cdef inline double get_element(
    const void* data, ElementType element_type, int64_t index
) noexcept nogil:
    if element_type == UINT8:
        return (<const uint8_t*>data)[index]
    if element_type == INT32:
        return (<const int32_t*>data)[index]
    if element_type == INT64:
        return (<const int64_t*>data)[index]
    if element_type == FLOAT32:
        return (<const float*>data)[index]
    return (<const double*>data)[index]


cdef void serialize_array(
    ModelArchive* archive,
    const char* name,
    ElementType element_type,
    void* field,
    int64_t count,
    double minimum,
    double maximum,
) noexcept nogil:
    """Save or load `count` elements, where `field` is the address of the pointer to them.

    Loaded elements must be in [minimum, maximum], which excludes NaN. Pass NAN as both bounds to
    accept any value.
    """
    cdef ExecutionContext* context = archive.context
    cdef char message[200]
    cdef int64_t index
    cdef void* data
    if not archive.is_loading:
        memcpy(&data, field, sizeof(data))
        add_entry(archive, name, element_type, count, data)
        return
    cdef const ArchiveEntry* entry = find_entry(archive, name)
    if entry == NULL or entry.element_type != element_type or entry.count != count:
        snprintf(
            message,
            sizeof(message),
            "array '%s' is missing, or is not %lld values of type %s",
            name,
            <long long>count,
            get_type_name(element_type),
        )
        set_invalid_argument(context, message, 0, 0)
    data = arena_calloc(context, archive.arena, count, get_element_size(element_type))
    if context.status:
        return
    if count:
        memcpy(data, entry.data, count * get_element_size(element_type))
    for index in range(0 if isnan(minimum) else count):
        if not minimum <= get_element(data, element_type, index) <= maximum:
            snprintf(
                message,
                sizeof(message),
                "array '%s' has %g at index %lld, outside [%g, %g]",
                name,
                get_element(data, element_type, index),
                <long long>index,
                minimum,
                maximum,
            )
            set_invalid_argument(context, message, 0, 0)
            return
    memcpy(field, &data, sizeof(data))


cdef void serialize_scalar(
    ModelArchive* archive,
    const char* name,
    ElementType element_type,
    void* field,
    double minimum,
    double maximum,
) noexcept nogil:
    """Save or load an 8-byte value. It is copied, so `field` may be a local variable."""
    cdef void* data = scratch_calloc(archive.context, 1, sizeof(int64_t))
    if archive.context.status:
        return
    memcpy(data, field, sizeof(int64_t))
    serialize_array(archive, name, element_type, &data, 1, minimum, maximum)
    if is_loaded(archive):
        memcpy(field, data, sizeof(int64_t))


cdef void serialize_int64(
    ModelArchive* archive, const char* name, int64_t* field, int64_t minimum, int64_t maximum
) noexcept nogil:
    serialize_scalar(archive, name, INT64, field, minimum, maximum)


cdef void serialize_double(
    ModelArchive* archive, const char* name, double* field, double minimum, double maximum
) noexcept nogil:
    serialize_scalar(archive, name, FLOAT64, field, minimum, maximum)


cdef void serialize_int(
    ModelArchive* archive, const char* name, int* field, int64_t minimum, int64_t maximum
) noexcept nogil:
    """Save or load an int or an enum, stored as int64. The bounds must fit an int."""
    cdef int64_t value = field[0]
    serialize_int64(archive, name, &value, minimum, maximum)
    if is_loaded(archive):
        field[0] = value
