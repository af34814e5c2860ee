from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.centroid.centroids cimport Centroids
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef enum CostLayout:
    COSTS_BY_CLUSTER  # (rows, clusters): each row's cost at every center.
    COSTS_BY_ROW  # (rows,): its cost at the center of its label.
    COSTS_BY_COLUMN  # (rows, columns): the terms of that cost.

cdef extern void add_column_costs(
    const Centroids* model,
    const Table* table,
    int64_t column,
    int64_t tile,
    const int32_t* labels,
    bint is_manhattan,
    double unit,
    double* costs,
    int64_t stride,
) noexcept nogil
cdef extern void compute_center_costs(
    ExecutionContext* context,
    const Centroids* model,
    const Table* queries,
    const int32_t* labels,
    CostLayout layout,
    double* costs,
) noexcept nogil
