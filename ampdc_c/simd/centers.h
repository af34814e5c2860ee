/* The kernels of the centroid methods. Included by loops.h.
 *
 * Costs are sums of squared differences, not expanded dot products, which lose every digit when
 * clusters are far from the origin. The subtraction runs beside the multiply-add on current cores.
 */

/* The lanes must not be negative, so that their bits order as integers: that form vectorizes. */
TARGET static inline float find_min_lane(Floats values) {
    union {
        float floats[LANES];
        int32_t bits[LANES];
    } lanes;
    store(lanes.floats, values);
    int32_t min_bits = INT32_MAX;
    for (int i = 0; i < LANES; i++) min_bits = lanes.bits[i] < min_bits ? lanes.bits[i] : min_bits;
    lanes.bits[0] = min_bits;
    return lanes.floats[0];
}

TARGET static inline Floats add_absolute_difference(Floats sum, Floats a, Floats b) {
    return add(sum, maximum(subtract(a, b), subtract(b, a)));
}

TARGET static inline Floats add_difference(Floats sum, Floats a, Floats b, int is_manhattan) {
    return is_manhattan ? add_absolute_difference(sum, a, b) : add_squared_difference(sum, a, b);
}

/* Lanes hold clusters, so one load gives a category's cost at all of them, without one-hot rows. */
TARGET static void assign_with_cluster_lanes(const CostTables *cost_tables, const float *numbers,
                                             const int32_t *codes, int n_rows, int32_t *labels,
                                             float *costs) {
    const CostTables tables = *cost_tables;
    const Floats infinity = splat(INFINITY), n_clusters = splat((float)tables.n_clusters);
    for (int row = 0; row < n_rows; row += 4) {
        Floats min_costs[4], nearest[4];
        EACH_OF_FOUR(min_costs[part] = infinity; nearest[part] = splat(0.0f))
        for (int first = 0; first < tables.n_clusters; first += LANES) {
            const Floats clusters = add(splat((float)first), load(lane_indices));
            Floats sums[4];
            EACH_OF_FOUR(sums[part] = keep_lanes(less_equal(n_clusters, clusters), infinity))
            for (int64_t column = 0; column < tables.n_categorical; column++) {
                const float *code_costs = tables.category_costs + first +
                                          (tables.category_offsets[column] + 1) * tables.stride;
                const int32_t *cells = codes + column * TILE + row;
                EACH_OF_FOUR(sums[part] =
                                 add(sums[part], load(code_costs + cells[part] * tables.stride)))
            }
            for (int64_t column = 0; column < tables.n_numeric; column++) {
                const Floats means = load(tables.means + column * tables.stride + first);
                const float *cells = numbers + column * TILE + row;
                EACH_OF_FOUR(sums[part] = add_difference(sums[part], means, splat(cells[part]),
                                                         tables.is_manhattan))
            }
            EACH_OF_FOUR(const Mask is_nearer = less(sums[part], min_costs[part]);
                         nearest[part] = maximum(nearest[part], keep_lanes(is_nearer, clusters));
                         min_costs[part] = minimum(sums[part], min_costs[part]))
        }
        EACH_OF_FOUR(const float cost = find_min_lane(min_costs[part]);
                     const Floats penalties = keep_lanes(less(splat(cost), min_costs[part]), infinity);
                     labels[row + part] = (int32_t)find_min_lane(add(nearest[part], penalties));
                     costs[row + part] = cost)
    }
}

/* Add the numeric columns to the costs of BLOCK_VECTORS vectors of rows at four clusters. */
#define ADD_NUMERIC_COSTS(add_term)                                                     \
    for (int64_t column = 0; column < tables.n_numeric; column++) {                     \
        const float *means = tables.means + column * tables.stride + first;             \
        Floats cells[BLOCK_VECTORS];                                                    \
        EACH_VECTOR(cells[vector] = load(numbers + column * TILE + row + vector * LANES)) \
        EACH_OF_FOUR(const Floats mean = splat(means[part]);                            \
                     EACH_VECTOR(sums[part][vector] =                                   \
                                     add_term(sums[part][vector], cells[vector], mean))) \
    }

/* For a tile whose rows have equal codes. Lanes hold rows, and each load serves four clusters. The
 * terms are added in the order of assign_with_cluster_lanes, so the costs are bitwise equal. */
TARGET static void assign_with_row_lanes(const CostTables *cost_tables, const float *numbers,
                                         const int32_t *codes, int32_t *labels, float *costs) {
    const CostTables tables = *cost_tables;
    float nearest[TILE];
    for (int row = 0; row < TILE; row++) costs[row] = INFINITY, nearest[row] = 0;
    for (int first = 0; first < tables.n_clusters; first += 4) {
        float category_costs[4];
        EACH_OF_FOUR(category_costs[part] = first + part < tables.n_clusters ? 0 : INFINITY)
        for (int64_t column = 0; column < tables.n_categorical; column++) {
            const int64_t category = tables.category_offsets[column] + codes[column * TILE] + 1;
            EACH_OF_FOUR(category_costs[part] +=
                         tables.category_costs[category * tables.stride + first + part])
        }
        for (int row = 0; row < TILE; row += BLOCK_VECTORS * LANES) {
            Floats sums[4][BLOCK_VECTORS];
            EACH_OF_FOUR(EACH_VECTOR(sums[part][vector] = splat(category_costs[part])))
            if (tables.is_manhattan) ADD_NUMERIC_COSTS(add_absolute_difference)
            else ADD_NUMERIC_COSTS(add_squared_difference)
            EACH_VECTOR(
                const int index = row + vector * LANES;
                Floats min_costs = load(costs + index); Floats clusters = load(nearest + index);
                EACH_OF_FOUR(const Mask is_nearer = less(sums[part][vector], min_costs);
                             const Floats cluster = splat((float)(first + part));
                             clusters = maximum(clusters, keep_lanes(is_nearer, cluster));
                             min_costs = minimum(sums[part][vector], min_costs))
                store(costs + index, min_costs); store(nearest + index, clusters))
        }
    }
    for (int row = 0; row < TILE; row++) labels[row] = (int32_t)nearest[row];
}

TARGET static void find_nearest_centers(const CostTables *tables, const float *numbers,
                                        const int32_t *codes, int n_rows, int32_t *labels,
                                        float *costs) {
    int32_t has_mixed_codes = n_rows < TILE;
    for (int64_t column = 0; column < tables->n_categorical && !has_mixed_codes; column++) {
        const int32_t *cells = codes + column * TILE;
        for (int row = 0; row < TILE; row++) has_mixed_codes |= cells[row] ^ cells[0];
    }
    if (has_mixed_codes) assign_with_cluster_lanes(tables, numbers, codes, n_rows, labels, costs);
    else assign_with_row_lanes(tables, numbers, codes, labels, costs);
}

TARGET static double compute_tile_potential(const RowBlock *rows, const RowBlock *seed, int n_rows,
                                            const float *weights, const float *closest_costs,
                                            float *costs) {
    const KernelMetric metric = *rows->metric;
    Floats potential = splat(0.0f);
    for (int row = 0; row < n_rows; row += 8 * LANES) {
        for (int first = row; first < row + 8 * LANES; first += PARTS * LANES)
            compute_mismatches(&metric, rows->codes + first, seed->codes, costs + first);
        Floats sums[8];
        EACH_OF_EIGHT(sums[index] = load(costs + row + index * LANES))
        for (int64_t column = 0; column < metric.n_numeric; column++) {
            const Floats value = splat(seed->numbers[column * TILE]);
            const float *cells = rows->numbers + column * TILE + row;
            EACH_OF_EIGHT(sums[index] = add_squared_difference(sums[index], value,
                                                               load(cells + index * LANES)))
        }
        EACH_OF_EIGHT(const int offset = row + index * LANES;
                      const Floats cost = minimum(sums[index], load(closest_costs + offset));
                      store(costs + offset, cost);
                      potential = add(potential, multiply(cost, load(weights + offset))))
    }
    return sum_lanes(potential);
}
