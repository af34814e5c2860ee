from libc.stdint cimport int32_t, int64_t, uint64_t

from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef extern int64_t count_seeding_draws(bint use_kmeans_plus_plus, int seed_count) noexcept nogil
cdef extern void choose_seeds(
    ExecutionContext* context,
    const Points* points,
    bint use_kmeans_plus_plus,
    uint64_t* random_state,
    int count,
    int32_t* seeds,
) noexcept nogil
