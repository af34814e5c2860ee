/* The kernels of the radius search and of the densities. Included by loops.h. */

/* With t = limit - m, 1 - exp(-r) <= t implies r^2 (1 - t) <= t |t|: a tight test without a square
 * root or an exponential, which most rows fail. */
TARGET static inline Mask may_be_within(Floats squares, Floats mismatches, enum MetricKind kind,
                                        Floats limit) {
    const Floats t = subtract(limit, mismatches);
    if (kind == EUCLIDEAN) return less_equal(squares, t);
    return less(squares, multiply(t, add(maximum(t, splat(0.0f)), squares)));
}

/* Convert a distance bound to the `limit` of may_be_within, with a margin for rounding. */
TARGET static inline Floats convert_to_limit(Floats bound, enum MetricKind kind) {
    bound = minimum(bound, splat(1e18f));
    if (kind == EUCLIDEAN) return multiply(multiply(bound, bound), splat(1.00001f));
    return multiply_add(bound, splat(1.00001f), splat(1e-6f));
}

/* Lanes hold queries. */
TARGET static void prune_boxes(const float *number_boxes, const int32_t *code_boxes, int n_boxes,
                               const RowBlock *queries, const float *bounds, int n_queries,
                               int *masks) {
    const KernelMetric metric = *queries->metric;
    for (int first = 0; first < n_queries; first += LANES) {
        const Floats limit = convert_to_limit(load(bounds + first), metric.kind);
        const float *numbers = number_boxes;
        const int32_t *codes = code_boxes;
        Floats bits = splat(0.0f);
        for (int box = 0; box < n_boxes; box++) {
            Floats squares = load(queries->imputed_variances + first);
            Ints weight = splat_int(0);
            for (int64_t column = 0; column < metric.n_numeric; column++, numbers += 2) {
                const Floats value = load(queries->numbers + column * TILE + first);
                const Floats low = splat(numbers[0]), high = splat(numbers[1]);
                squares =
                    add_squared_difference(squares, value, minimum(maximum(value, low), high));
            }
            for (int64_t column = 0; column < metric.n_categorical; column++, codes += 2) {
                const Ints code = load_ints(queries->codes + column * TILE + first);
                weight = add_if_outside(weight, code, splat_int(codes[0]), splat_int(codes[1]),
                                        splat_int(metric.weights[column]));
            }
            const Floats mismatches = multiply(to_floats(weight), splat(metric.unit));
            const Mask is_near = may_be_within(squares, mismatches, metric.kind, limit);
            bits = add(bits, keep_lanes(is_near, splat((float)(1 << box))));
        }
        float lanes[LANES];
        store(lanes, bits);
        for (int i = 0; i < LANES; i++) masks[first + i] = (int)lanes[i];
    }
}

/* Append to `list` the rows of two vectors that may be within `limit`. */
TARGET static inline void append_candidates(const Floats squares[2], const float *row_mismatches,
                                            const float *payloads, enum MetricKind kind,
                                            Floats limit, NeighborBuffer *list) {
    Floats mismatches[2];
    Mask is_near[2];
    EACH_OF_TWO(mismatches[half] = load(row_mismatches + half * LANES);
                is_near[half] = may_be_within(squares[half], mismatches[half], kind, limit))
    if (!(get_mask_bits(is_near[0]) | get_mask_bits(is_near[1]))) return;
    NeighborBuffer out = *list;
    /* Sixteen lanes pack in one instruction, which is cheaper than this unpredictable branch. */
    if (LANES < 16 && is_mask_full(is_near[0]) & is_mask_full(is_near[1])) {
        EACH_OF_TWO(store(out.values + out.count, squares[half]);
                    store(out.mismatches + out.count, mismatches[half]);
                    store((float *)out.payloads + out.count, load(payloads + half * LANES));
                    out.count += LANES)
    } else {
        EACH_OF_TWO(const Floats carried = load(payloads + half * LANES);
                    pack(out.values + out.count, is_near[half], squares[half]);
                    pack(out.mismatches + out.count, is_near[half], mismatches[half]);
                    out.count += pack((float *)out.payloads + out.count, is_near[half], carried))
    }
    list->count = out.count;
}

/* Return the first row of the group with the lowest set bit of `groups`, by a de Bruijn hash. */
static inline int get_first_row(int groups) {
    static const uint8_t first_rows[8] = {0, 32, 192, 64, 224, 160, 128, 96};
    return first_rows[(unsigned)(groups & -groups) * 29 >> 5 & 7];
}

TARGET static void screen_rows(const Tile *tile, int groups, int stale_groups,
                               const RowBlock *query, float bound, NeighborBuffer *list) {
    const KernelMetric metric = *query->metric;
    const Floats limit = convert_to_limit(splat(bound), metric.kind);
    const Floats query_variance = splat(query->imputed_variances[0]);
    const Tile in = *tile;
    const RowBlock query_row = *query;
    NeighborBuffer out = *list;
    for (; groups; groups &= groups - 1) {
        for (int offset = 0; offset < GROUP; offset += PARTS * LANES) {
            const int row = get_first_row(groups) + offset;
            if (stale_groups & groups & -groups)
                compute_mismatches(&metric, in.rows.codes + row, query_row.codes,
                                   in.mismatches + row);
            const float *variances = in.rows.imputed_variances + row;
            Floats sums[PARTS];
            EACH_PART(sums[part] = add(load(variances + part * LANES), query_variance))
            for (int64_t column = 0; column < metric.n_numeric; column++) {
                const Floats value = splat(query_row.numbers[column * TILE]);
                const float *cells = in.rows.numbers + column * TILE + row;
                EACH_PART(sums[part] =
                              add_squared_difference(sums[part], value, load(cells + part * LANES)))
            }
            EACH_PART(const int first = row + part * LANES;
                      if (part % 2 == 0)
                          append_candidates(sums + part, in.mismatches + first,
                                            (const float *)in.payloads + first, metric.kind, limit,
                                            &out))
        }
    }
    list->count = out.count;
}

/* Four queries share each load of rows, and their eight sums hide the multiply-add's latency,
 * which limits screen_rows to the same rate at 16 lanes as at 8. */
TARGET static void screen_rows_for_block(const Tile *tile, const int *groups,
                                         const RowBlock *queries, const int32_t *patterns,
                                         const float *bounds, int n_queries,
                                         NeighborBuffer *lists) {
    const KernelMetric metric = *queries->metric;
    const Tile in = *tile;
    const RowBlock block = *queries;
    float limits[BLOCK], pattern_mismatches[BLOCK][GROUP];
    int remaining_groups = 0;
    for (int i = 0; i < BLOCK; i += LANES)
        store(limits + i, convert_to_limit(load(bounds + i), metric.kind));
    for (int i = 0; i < n_queries; i++) remaining_groups |= groups[i];
    for (; remaining_groups; remaining_groups &= remaining_groups - 1) {
        const int first_row = get_first_row(remaining_groups);
        int active[BLOCK + 4], n_active = 0;
        const float *mismatches[BLOCK];
        for (int i = 0; i < n_queries; i++) {
            active[n_active] = i;
            n_active += (groups[i] & remaining_groups & -remaining_groups) != 0;
        }
        EACH_OF_FOUR(active[n_active + part] = active[0])
        for (int i = 0; i < n_active; i++) {
            if (i > 0 && patterns[active[i]] == patterns[active[i - 1]]) {
                mismatches[i] = mismatches[i - 1];
                continue;
            }
            mismatches[i] = pattern_mismatches[i];
            for (int offset = 0; offset < GROUP; offset += PARTS * LANES)
                compute_mismatches(&metric, in.rows.codes + first_row + offset,
                                   block.codes + active[i], pattern_mismatches[i] + offset);
        }
        for (int i = 0; i < n_active; i += 4) {
            int64_t query[4];
            EACH_OF_FOUR(query[part] = active[i + part])
            for (int offset = 0; offset < GROUP; offset += 2 * LANES) {
                const int row = first_row + offset;
                Floats sums[4][2], cells[2];
                EACH_OF_TWO(cells[half] = load(in.rows.imputed_variances + row + half * LANES))
                EACH_OF_FOUR(const Floats variance = splat(block.imputed_variances[query[part]]);
                             EACH_OF_TWO(sums[part][half] = add(cells[half], variance)))
                for (int64_t column = 0; column < metric.n_numeric; column++) {
                    const float *values = block.numbers + column * TILE;
                    EACH_OF_TWO(cells[half] =
                                    load(in.rows.numbers + column * TILE + row + half * LANES))
                    EACH_OF_FOUR(const Floats value = splat(values[query[part]]);
                                 EACH_OF_TWO(sums[part][half] = add_squared_difference(
                                                 sums[part][half], value, cells[half])))
                }
                EACH_OF_FOUR(if (i + part < n_active) append_candidates(
                    sums[part], mismatches[i + part] + offset, (const float *)in.payloads + row,
                    metric.kind, splat(limits[query[part]]), lists + query[part]))
            }
        }
    }
}

TARGET static void finalize_distances(NeighborBuffer *list, enum MetricKind kind) {
    const NeighborBuffer in = *list;
    for (int64_t i = 0; i < in.count; i += LANES) {
        const Floats squares = load(in.values + i), mismatches = load(in.mismatches + i);
        if (kind == EUCLIDEAN) {
            store(in.values + i, compute_sqrt(add(squares, mismatches)));
        } else {
            Floats power;
            const Floats fraction = split_negative_exp(compute_sqrt(squares), &power);
            const Floats numeric =
                subtract(subtract(splat(1.0f), power), multiply(power, fraction));
            store(in.values + i, add(numeric, mismatches));
        }
    }
}

TARGET static void partition_neighbors(const NeighborBuffer *list, float pivot,
                                       NeighborBuffer *below, NeighborBuffer *above,
                                       PartitionSums *partition_sums) {
    const NeighborBuffer in = *list, low = below ? *below : in, high = above ? *above : in;
    const Floats pivots = splat(pivot);
    int64_t n_below = 0, n_above = 0;
    PartitionSums sums = {0, 0, 0};
    for (int64_t i = 0; i < in.count;) {
        const int64_t stop = i + FLUSH < in.count ? i + FLUSH : in.count;
        Floats weight_below = splat(0.0f), weight_equal = weight_below, squares = weight_below;
        for (; i < stop; i += LANES) {
            const Floats values = load_tail(in.values + i, stop - i);
            const Floats weights = load((const float *)in.payloads + i);
            const Mask is_below = less(values, pivots), is_above = less(pivots, values);
            weight_below = add(weight_below, keep_lanes(is_below, weights));
            weight_equal = add(weight_equal, keep_lanes(equal(values, pivots), weights));
            squares = add(squares, keep_lanes(is_below, multiply(multiply(values, values), weights)));
            if (below) {
                pack(low.values + n_below, is_below, values);
                n_below += pack((float *)low.payloads + n_below, is_below, weights);
            }
            if (above) {
                pack(high.values + n_above, is_above, values);
                n_above += pack((float *)high.payloads + n_above, is_above, weights);
            }
        }
        sums.weight_below += sum_lanes(weight_below);
        sums.weight_equal += sum_lanes(weight_equal);
        sums.squares_below += sum_lanes(squares);
    }
    if (below) below->count = n_below;
    if (above) above->count = n_above;
    *partition_sums = sums;
}

TARGET static double sum_gaussian_kernel(const NeighborBuffer *list, float inverse_cutoff) {
    double sum = 0;
    for (int64_t i = 0; i < list->count;) {
        const int64_t stop = i + FLUSH < list->count ? i + FLUSH : list->count;
        Floats terms = splat(0.0f);
        for (; i < stop; i += LANES) {
            const Floats distances = load_tail(list->values + i, stop - i);
            const Floats scaled = multiply(distances, splat(inverse_cutoff));
            const Floats squares = multiply(scaled, scaled);
            const Floats term = multiply(compute_negative_exp(squares), load((const float *)list->payloads + i));
            terms = add(terms, keep_lanes(less(squares, splat(87.0f)), term));
        }
        sum += sum_lanes(terms);
    }
    return sum;
}
