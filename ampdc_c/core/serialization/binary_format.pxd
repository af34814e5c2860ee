from libc.stdint cimport int64_t

from ampdc_c.core.serialization.archive cimport ModelArchive


cdef extern int64_t write_archive(const ModelArchive* archive, void* buffer) noexcept nogil
cdef extern void read_archive(
    ModelArchive* archive, const void* buffer, int64_t size
) noexcept nogil
