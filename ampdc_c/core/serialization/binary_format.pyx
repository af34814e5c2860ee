"""Convert an archive to and from bytes. docs/c-api.md specifies the layout."""

from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

from ampdc_c.core.data.row_hash cimport mix_bits
from ampdc_c.core.runtime.context cimport ExecutionContext, set_invalid_argument
from ampdc_c.core.runtime.parallel cimport ceil_div
from ampdc_c.core.serialization.archive cimport (
    FLOAT64,
    NAME_CAPACITY,
    UINT8,
    ArchiveEntry,
    add_entry,
    get_element_size,
    multiply_counts,
)


cdef enum:
    FORMAT_VERSION = 1
    WORD_SIZE = 8

cdef struct FileHeader:
    char magic[WORD_SIZE]
    int64_t version
    int64_t size
    uint64_t checksum  # Of everything after this header.

cdef struct EntryHeader:
    char name[NAME_CAPACITY]
    int64_t element_type
    int64_t count


cdef inline const char* get_magic() noexcept nogil:
    return b"AMPDCBIN"


cdef int64_t get_padded_size(int64_t element_type, int64_t count) noexcept nogil:
    return ceil_div(count * get_element_size(element_type), WORD_SIZE) * WORD_SIZE


cdef uint64_t compute_checksum(const char* buffer, int64_t size) noexcept nogil:
    cdef uint64_t checksum = 1, word
    cdef int64_t index
    for index in range(sizeof(FileHeader) // WORD_SIZE, size // WORD_SIZE):
        memcpy(&word, buffer + index * WORD_SIZE, WORD_SIZE)
        checksum = mix_bits(checksum + word)
    return checksum


cdef int64_t write_archive(const ModelArchive* archive, void* buffer) noexcept nogil:
    """Return the archive's size in bytes, and write it to `buffer` unless that is NULL."""
    cdef char* output = <char*>buffer
    cdef int64_t size = sizeof(FileHeader), offset = sizeof(FileHeader)
    cdef const ArchiveEntry* entry
    cdef EntryHeader entry_header
    cdef FileHeader header
    cdef int index
    for index in range(archive.n_entries):
        entry = &archive.entries[index]
        size += sizeof(EntryHeader) + get_padded_size(entry.element_type, entry.count)
    if buffer == NULL:
        return size
    memset(output, 0, size)
    for index in range(archive.n_entries):
        entry = &archive.entries[index]
        memcpy(entry_header.name, entry.name, NAME_CAPACITY)
        entry_header.element_type, entry_header.count = entry.element_type, entry.count
        memcpy(output + offset, &entry_header, sizeof(EntryHeader))
        offset += sizeof(EntryHeader)
        if entry.count:
            memcpy(output + offset, entry.data, entry.count * get_element_size(entry.element_type))
        offset += get_padded_size(entry.element_type, entry.count)
    memcpy(header.magic, get_magic(), WORD_SIZE)
    header.version, header.size = FORMAT_VERSION, size
    header.checksum = compute_checksum(output, size)
    memcpy(output, &header, sizeof(FileHeader))
    return size


cdef void validate_file_header(
    ExecutionContext* context, const char* buffer, int64_t size
) noexcept nogil:
    cdef FileHeader header
    if size < <int64_t>sizeof(FileHeader) or memcmp(buffer, get_magic(), WORD_SIZE):
        set_invalid_argument(
            context,
            "the buffer is not a binary ampdc model; write one with `ampdc export --format binary`",
            0,
            0,
        )
        return
    memcpy(&header, buffer, sizeof(FileHeader))
    if header.version != FORMAT_VERSION:
        set_invalid_argument(
            context,
            "the model has binary format %lld, but this library reads format %lld",
            header.version,
            FORMAT_VERSION,
        )
    elif header.size != size or size % WORD_SIZE:
        set_invalid_argument(
            context, "the buffer has %lld bytes, but its header declares %lld", size, header.size
        )
    elif header.checksum != compute_checksum(buffer, size):
        set_invalid_argument(context, "the model is corrupt: its checksum does not match", 0, 0)


cdef void read_archive(ModelArchive* archive, const void* buffer, int64_t size) noexcept nogil:
    """Add the entries in the `size` bytes of `buffer`, which they borrow, to `archive`."""
    cdef const char* data = <const char*>buffer
    cdef int64_t offset = sizeof(FileHeader)
    cdef EntryHeader header
    validate_file_header(archive.context, data, size)
    while not archive.context.status and size - offset >= <int64_t>sizeof(EntryHeader):
        memcpy(&header, data + offset, sizeof(EntryHeader))
        if (
            header.name[NAME_CAPACITY - 1]
            or not UINT8 <= header.element_type <= FLOAT64
            or header.count < 0
            or multiply_counts(header.count, get_element_size(header.element_type))
            > size - offset - <int64_t>sizeof(EntryHeader)
        ):
            break
        offset += sizeof(EntryHeader)
        add_entry(archive, header.name, header.element_type, header.count, data + offset)
        offset += get_padded_size(header.element_type, header.count)
    if offset != size:
        set_invalid_argument(archive.context, "the array header at byte %lld is invalid", offset, 0)
