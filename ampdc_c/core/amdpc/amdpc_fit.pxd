from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.serialization.archive cimport ModelArchive


cdef enum DensityKind:
    KNN
    GAUSSIAN
    CUTOFF

cdef struct AmdpcOptions:
    DensityKind density
    bint euclidean
    double n_neighbors  # A count; 0 selects `neighbor_fraction` of the rows.
    double neighbor_fraction
    double cutoff  # d_c; 0 selects the `cutoff_quantile` of all pairwise distances.
    double cutoff_quantile
    int64_t max_rows  # The limit on distinct rows.

# The decision graph of a whole table. Its points are the table's distinct rows.
cdef struct AmdpcModel:
    int64_t n_rows
    int32_t* point_of_row  # (n_rows,)
    int64_t* first_rows  # (n_points,)
    Table distinct
    FittedMetric metric
    Points points
    DecisionGraph graph
    double n_neighbors  # 0 unless the density is KNN.
    double cutoff  # 0 if the density is KNN.

cdef extern AmdpcOptions get_default_amdpc_options() noexcept nogil
cdef extern void fit_amdpc(
    ExecutionContext* context, Arena* arena, Table table, AmdpcOptions options, AmdpcModel* model
) noexcept nogil
cdef extern void match_amdpc_rows(
    ExecutionContext* context, const AmdpcModel* model, const Table* queries, int32_t* points
) noexcept nogil
cdef extern void compute_amdpc_distances(
    ExecutionContext* context,
    const AmdpcModel* model,
    const Table* queries,
    const int64_t* points,
    int64_t n_points,
    float* distances,
) noexcept nogil
cdef extern void find_amdpc_halo(
    ExecutionContext* context, const AmdpcModel* model, const int32_t* labels, uint8_t* halo
) noexcept nogil
cdef extern void serialize_amdpc(ModelArchive* archive, AmdpcModel* model) noexcept nogil
