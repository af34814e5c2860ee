from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern void propagate_labels(
    const DecisionGraph* graph, const int32_t* centers, int64_t n_centers, int32_t* labels
) noexcept nogil
cdef extern void match_rows(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* distinct,
    const Points* points,
    const DecisionGraph* graph,
    const Table* queries,
    int32_t* matches,
) noexcept nogil
