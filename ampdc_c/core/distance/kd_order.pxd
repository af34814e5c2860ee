from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef extern void make_kd_ordered_points(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* table,
    Points* points,
) noexcept nogil
