from ampdc_c.core.data.table cimport Table
from ampdc_c.core.serialization.archive cimport ModelArchive
from ampdc_c.library.handles cimport CallerContext, ModelHandle


cdef extern void fit_amdpc_handle(
    CallerContext* caller, const Table* table, ModelHandle* model
) noexcept nogil
cdef extern void serialize_amdpc_handle(ModelArchive* archive, ModelHandle* model) noexcept nogil
