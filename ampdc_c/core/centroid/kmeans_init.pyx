"""Select the rows that are the initial centers: greedy k-means++, or Forgy's random rows."""

from libc.math cimport log
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ampdc_c.core.distance.tiles cimport count_tile_rows, get_row_block
from ampdc_c.core.runtime.arena cimport arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport TILE, RowBlock
from ampdc_c.core.runtime.parallel cimport ceil_div, run_parallel_for
from ampdc_c.core.runtime.random cimport draw_uniform


cdef enum:
    MAX_CANDIDATES = 32

# A point's potential is its weight times its cost at the closest seed. Potentials are summed by
# tile for every candidate, so the next draw reads only one tile, and a seed needs only one pass.
cdef struct SeedingArgs:
    const Points* points
    int64_t n_tiles
    float* closest_costs  # A tile excludes `newest_seed` until update_closest_costs runs on it.
    int32_t newest_seed
    int n_candidates
    int32_t candidates[MAX_CANDIDATES]
    double* potentials  # (n_candidates, n_tiles)


cdef double compute_potential(
    const SeedingArgs* args, int32_t seed, int64_t tile, float* costs
) noexcept nogil:
    """Return the potential of `tile` with `seed` added. Output `costs` (TILE,)."""
    cdef const Points* points = args.points
    cdef RowBlock rows = get_row_block(points, tile * TILE), seed_row = get_row_block(points, seed)
    return points.kernels.compute_tile_potential(
        &rows,
        &seed_row,
        count_tile_rows(points.n_points, tile),
        points.weights + tile * TILE,
        args.closest_costs + tile * TILE,
        costs,
    )


cdef void update_closest_costs(SeedingArgs* args, int64_t tile) noexcept nogil:
    cdef float costs[TILE]
    cdef int count = count_tile_rows(args.points.n_points, tile)
    if args.newest_seed >= 0:
        compute_potential(args, args.newest_seed, tile, costs)
        memcpy(args.closest_costs + tile * TILE, costs, count * sizeof(float))


cdef void evaluate_candidates(void* task_args, int64_t tile, int thread) noexcept nogil:
    cdef SeedingArgs* args = <SeedingArgs*>task_args
    cdef float costs[TILE]
    cdef int i
    update_closest_costs(args, tile)
    for i in range(args.n_candidates):
        args.potentials[i * args.n_tiles + tile] = compute_potential(
            args, args.candidates[i], tile, costs
        )


cdef double sum_values(const double* potentials, int64_t count) noexcept nogil:
    cdef double total = 0
    cdef int64_t i
    for i in range(count):
        total += potentials[i]
    return total


cdef int64_t draw_index(
    const double* potentials, int64_t count, uint64_t* random_state
) noexcept nogil:
    """Return an index with probability proportional to its potential."""
    cdef double target = draw_uniform(random_state) * sum_values(potentials, count), cumulative = 0
    cdef int64_t i
    for i in range(count):
        cumulative += potentials[i]
        if cumulative > target:
            return i
    return 0


cdef int32_t draw_point(
    SeedingArgs* args, const double* tile_potentials, uint64_t* random_state
) noexcept nogil:
    cdef int64_t tile = draw_index(tile_potentials, args.n_tiles, random_state), first = tile * TILE
    cdef int count = count_tile_rows(args.points.n_points, tile), i
    cdef double potentials[TILE]
    update_closest_costs(args, tile)
    for i in range(count):
        potentials[i] = <double>args.points.weights[first + i] * args.closest_costs[first + i]
    return first + draw_index(potentials, count, random_state)


cdef int count_candidates(bint use_kmeans_plus_plus, int seed_count) noexcept nogil:
    # Twice the usual number of candidates: planted clusters are then seldom missed.
    return 4 + 2 * <int>log(seed_count) if use_kmeans_plus_plus else 1


cdef int64_t count_seeding_draws(bint use_kmeans_plus_plus, int seed_count) noexcept nogil:
    """Return how many random numbers choose_seeds consumes."""
    return 2 * (1 + <int64_t>(seed_count - 1) * count_candidates(use_kmeans_plus_plus, seed_count))


cdef void choose_seeds(
    ExecutionContext* context,
    const Points* points,
    bint use_kmeans_plus_plus,
    uint64_t* random_state,
    int count,
    int32_t* seeds,
) noexcept nogil:
    """Output `seeds` (count,): indices of `points`."""
    cdef void* checkpoint = context.scratch.last
    cdef int64_t n_tiles = ceil_div(points.n_points, TILE), point
    cdef int n_candidates = count_candidates(use_kmeans_plus_plus, count), step, i
    cdef int best = 0
    cdef double work = <double>TILE * (points.metric.n_numeric + points.metric.n_categorical + 4)
    cdef double potential, min_potential
    cdef SeedingArgs args
    args.points, args.n_tiles, args.newest_seed = points, n_tiles, -1
    args.closest_costs = <float*>scratch_calloc(context, n_tiles * TILE, sizeof(float))
    args.potentials = <double*>scratch_calloc(context, n_tiles * n_candidates, sizeof(double))
    if context.status:
        return
    for point in range(points.n_points):
        # With costs capped at 1e-20, all points except the seeds have the same cost.
        args.closest_costs[point] = 1e30 if use_kmeans_plus_plus else 1e-20
        args.potentials[point // TILE] += points.weights[point]
    for step in range(count):
        args.n_candidates = n_candidates if step else 1
        for i in range(args.n_candidates):
            args.candidates[i] = draw_point(&args, args.potentials + best * n_tiles, random_state)
        run_parallel_for(
            context, "seeding", evaluate_candidates, &args, n_tiles, work * (args.n_candidates + 1)
        )
        if context.status:
            return
        best, min_potential = 0, sum_values(args.potentials, n_tiles)
        for i in range(1, args.n_candidates):
            potential = sum_values(args.potentials + i * n_tiles, n_tiles)
            if potential < min_potential * (1 - 1e-6):  # Rounding must not decide a tie.
                best, min_potential = i, potential
        seeds[step] = args.newest_seed = args.candidates[best]
    arena_rewind(&context.scratch, checkpoint)
