from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.distance.radius_search cimport Scanner
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.runtime.kernels cimport NeighborBuffer


# The nearest points up to some total weight.
cdef struct NearestNeighborSums:
    double squares  # The weighted sum of their squared distances.
    float radius
    bint is_complete  # False if the list's total weight is less than that requested.

cdef extern NearestNeighborSums select_nearest_by_weight(
    Scanner* scanner, NeighborBuffer* neighbors, double weight
) noexcept nogil
cdef extern float* estimate_knn_radii(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double weight,
) noexcept nogil
cdef extern void compute_knn_decision_graph(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double n_neighbors,
    DecisionGraph* graph,
) noexcept nogil
cdef extern void compute_knn_density(
    ExecutionContext* context,
    const FittedMetric* metric,
    const Table* table,
    const Points* points,
    double n_neighbors,
    double* rho,
) noexcept nogil
