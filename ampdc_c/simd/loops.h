/* The kernels of kernels.h, written once over the lane operations that each path defines. */
#include <math.h>

/* Four independent sums hide the latency of an addition and share each broadcast. */
#define EACH_OF_FOUR(statement) \
    { const int part = 0; statement; } { const int part = 1; statement; } \
    { const int part = 2; statement; } { const int part = 3; statement; }

#define EACH_OF_EIGHT(statement) \
    EACH_OF_FOUR(const int index = part; statement) \
    EACH_OF_FOUR(const int index = part + 4; statement)

#define EACH_OF_TWO(statement) { const int half = 0; statement; } { const int half = 1; statement; }

#if LANES == 16 /* Two vectors fill a group. */
#define PARTS 2
#define EACH_PART(statement) { const int part = 0; statement; } { const int part = 1; statement; }
#else
#define PARTS 4
#define EACH_PART EACH_OF_FOUR
#endif

/* A register block has four scalars by BLOCK_VECTORS vectors, in half of the vector registers. */
#if REGISTERS == 32
#define BLOCK_VECTORS 4
#define EACH_VECTOR(statement) \
    { const int vector = 0; statement; } { const int vector = 1; statement; } \
    { const int vector = 2; statement; } { const int vector = 3; statement; }
#else
#define BLOCK_VECTORS 2
#define EACH_VECTOR(statement) \
    { const int vector = 0; statement; } { const int vector = 1; statement; }
#endif

/* Single-precision sums move to double precision this often, to stay within 1e-7. */
#define FLUSH (16 * LANES)

static const float lane_indices[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Return `values` with lane i exchanged for lane i ^ distance. */
#if LANES > 1 && (defined(__clang__) || __GNUC__ >= 12)
#define PAIRED_4(first, d) (first) ^ (d), (first + 1) ^ (d), (first + 2) ^ (d), (first + 3) ^ (d)
#define PAIRED_8(first, d) PAIRED_4(first, d), PAIRED_4(first + 4, d)
#define PAIRED_16(first, d) PAIRED_8(first, d), PAIRED_8(first + 8, d)
#define PAIRED(count, d) PAIRED_##count(0, (d) % count)
#define SWAP_LANES(values, count, d) __builtin_shufflevector(values, values, PAIRED(count, d))
#define swap_lanes(values, distance) SWAP_LANES(values, LANES, distance)
#else
TARGET static inline Floats swap_lanes(Floats values, int distance) {
    float lanes[LANES], swapped[LANES];
    store(lanes, values);
    for (int i = 0; i < LANES; i++) swapped[i] = lanes[(i ^ distance) % LANES];
    return load(swapped);
}
#endif

/* Define a function that reduces all lanes by `operation`, in registers. */
#define DEFINE_REDUCTION(type, name, operation)                           \
    TARGET static inline type name(Floats values) {                       \
        float lanes[LANES];                                               \
        if (LANES > 8) values = operation(values, swap_lanes(values, 8)); \
        if (LANES > 4) values = operation(values, swap_lanes(values, 4)); \
        if (LANES > 2) values = operation(values, swap_lanes(values, 2)); \
        if (LANES > 1) values = operation(values, swap_lanes(values, 1)); \
        store(lanes, values);                                             \
        return lanes[0];                                                  \
    }
DEFINE_REDUCTION(float, reduce_minimum, minimum)
DEFINE_REDUCTION(double, sum_lanes, add)

/* The next lanes of a list, with NaN, which fails every comparison, past its end. */
TARGET static inline Floats load_tail(const float *values, int64_t remaining) {
    if (remaining >= LANES) return load(values);
    const Mask is_past_end = less_equal(splat((float)remaining), load(lane_indices));
    return add(load(values), keep_lanes(is_past_end, splat(NAN)));
}

/* exp(-x) = power * (1 + result), so that 1 - exp(-x) keeps its precision near 0. */
TARGET static inline Floats split_negative_exp(Floats x, Floats *power) {
    /* Adding this rounds to an integer, and leaves that integer plus 127 in the low bits. */
    const Floats rounder = splat(12582912.0f + 127.0f);
    x = minimum(x, splat(87.0f));
    const Floats shifted = multiply_add(x, splat(-1.44269504f), rounder);
    const Floats r = subtract(multiply(subtract(shifted, rounder), splat(-0.693147181f)), x);
    Floats series = multiply_add(r, splat(0.00137513142f), splat(0.00836894493f));
    series = multiply_add(r, series, splat(0.0416695375f));
    series = multiply_add(r, series, splat(0.166665182f));
    series = multiply_add(r, series, splat(0.499999886f));
    *power = shift_into_exponent(shifted);
    return multiply_add(multiply(r, r), series, r);
}

TARGET static inline Floats compute_negative_exp(Floats x) {
    Floats power;
    const Floats fraction = split_negative_exp(x, &power);
    return multiply_add(power, fraction, power);
}

TARGET static inline Floats add_squared_difference(Floats sum, Floats a, Floats b) {
    const Floats difference = subtract(a, b);
    return multiply_add(difference, difference, sum);
}

/* Write the mismatch cost between `query` and each of PARTS vectors of rows. */
TARGET static inline void compute_mismatches(const KernelMetric *metric, const int32_t *codes,
                                             const int32_t *query, float *mismatches) {
    Ints sums[PARTS];
    EACH_PART(sums[part] = splat_int(0))
    for (int64_t column = 0; column < metric->n_categorical; column++) {
        const Ints code = splat_int(query[column * TILE]);
        const Ints weight = splat_int(metric->weights[column]);
        const int32_t *cells = codes + column * TILE;
        EACH_PART(sums[part] =
                      add_if_unequal(sums[part], load_ints(cells + part * LANES), code, weight))
    }
    const Floats unit = splat(metric->unit);
    EACH_PART(store(mismatches + part * LANES, multiply(to_floats(sums[part]), unit)))
}

#include "centers.h"
#include "columns.h"
#include "mixture.h"
#include "search.h"

const SimdKernels PATH = {
    .name = PATH_NAME,
    .prune_boxes = prune_boxes,
    .screen_rows = screen_rows,
    .screen_rows_for_block = screen_rows_for_block,
    .finalize_distances = finalize_distances,
    .partition_neighbors = partition_neighbors,
    .sum_gaussian_kernel = sum_gaussian_kernel,
    .find_nearest_centers = find_nearest_centers,
    .compute_tile_potential = compute_tile_potential,
    .find_column_bounds = find_column_bounds,
    .sum_column_moments = sum_column_moments,
    .scale_numbers = scale_numbers,
    .hash_tile = hash_tile,
    .mixture = MIXTURE_KERNELS,
};
