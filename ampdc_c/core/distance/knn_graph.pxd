from libc.stdint cimport int32_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport ExecutionContext


# For each row, its `count` nearest others, nearest first.
cdef struct KnnGraph:
    int count
    int32_t* rows
    float* distances

cdef extern KnnGraph build_knn_graph(
    ExecutionContext* context, const FittedMetric* metric, const Table* table, int count
) noexcept nogil
