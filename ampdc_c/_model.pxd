from ampdc_c._columns cimport Columns
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport Arena
from ampdc_c.core.serialization.archive cimport ModelArchive


cdef class Model:
    cdef Arena arena
    cdef FittedMetric* metric  # Each subclass points this at its own metric.
    cdef void serialize(self, ModelArchive* archive) noexcept

cdef Columns copy_table(const Table* table)
cdef tuple copy_graph_arrays(const DecisionGraph* graph)
