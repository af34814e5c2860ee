from libc.stdint cimport int32_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef extern void build_feature_metric(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    const double* weights,
    FittedMetric* metric,
) noexcept nogil
cdef extern int32_t* rank_density_peaks(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* sample,
    DecisionGraph* graph,
) noexcept nogil
cdef extern int count_seeds(const Table* sample) noexcept nogil
