from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.centroid.centroids cimport Centroids
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport ExecutionContext


# Iteration ends as soon as one of these holds.
cdef struct StoppingRule:
    int64_t max_iterations
    double max_moved_weight  # At most this weight changed cluster.
    double min_gain  # Unless 0: the cost fell by at most this fraction.

cdef struct TileSummary:
    int move_count
    double cost

cdef struct LloydState:
    const Table* table
    Points points  # Every tile of `table` or, if `is_streaming`, a buffer for each thread.
    bint is_streaming  # `table` is in input order, with duplicates and perhaps weights of 0.
    Centroids* model
    int32_t* labels
    int32_t* previous_labels  # Those that `sums` and `counts` reflect; -1 before the first update.
    bint is_first_update
    float* costs  # Each row's cost at its label.
    uint8_t* moved_rows  # For each tile, the offsets of the rows whose label changed.
    TileSummary* tiles
    int64_t move_count
    double* sizes  # Weights lie on a grid on which sums are exact, so an empty cluster's is 0.
    double* sums  # Of weight * (value - anchor), by column, cluster and partial sum.
    double* counts  # In the layout of model.frequencies.
    double* anchors  # In the layout of model.means.
    # These make the sums over a streamed table exact, and are 0 otherwise.
    double* sum_rounders  # (n_numeric,)
    double cost_rounder

cdef extern void allocate_lloyd(
    ExecutionContext* context,
    const Table* table,
    const Points* points,
    Centroids* model,
    LloydState* state,
) noexcept nogil
cdef extern void reset_lloyd(LloydState* state) noexcept nogil
cdef extern void start_from_labels(ExecutionContext* context, LloydState* state) noexcept nogil
cdef extern int64_t run_lloyd(
    ExecutionContext* context, LloydState* state, StoppingRule rule
) noexcept nogil
cdef extern double compute_total_cost(
    ExecutionContext* context, LloydState* state, bint needs_double_precision
) noexcept nogil
