from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.preprocessing cimport ColumnDiscretization
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef extern double* compute_effective_weights(
    ExecutionContext* context,
    Arena* arena,
    const Table* sample,
    const ColumnDiscretization* discretization,
    double max_size,
    bint discount_duplicates,
) noexcept nogil
