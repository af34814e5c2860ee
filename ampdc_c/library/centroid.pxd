from ampdc_c.core.serialization.archive cimport ModelArchive
from ampdc_c.library.handles cimport ModelHandle


cdef extern void serialize_centroid_handle(ModelArchive* archive, ModelHandle* model) noexcept nogil
