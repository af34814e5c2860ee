from libc.stdint cimport int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.serialization.archive cimport ModelArchive


cdef extern void serialize_metric(ModelArchive* archive, FittedMetric* metric) noexcept nogil
cdef extern void serialize_table(
    ModelArchive* archive, const FittedMetric* metric, Table* table
) noexcept nogil
cdef extern void serialize_graph(
    ModelArchive* archive, int64_t n_points, DecisionGraph* graph
) noexcept nogil
