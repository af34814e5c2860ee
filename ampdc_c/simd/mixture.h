/* The mixture kernels. The E step has one component in each lane. Included by loops.h. */

/* Return whether any of the first `n_rows` rows of `numbers` (n_columns, TILE) is NaN. */
TARGET static inline int has_missing_number(const float *numbers, int64_t n_columns, int n_rows) {
    int has_missing = 0;
    for (int64_t j = 0; j < n_columns && !has_missing; j++, numbers += TILE)
        for (int row = 0; row < n_rows; row++) has_missing |= numbers[row] != numbers[row];
    return has_missing;
}

/* Add the numeric columns to the NLL of eight rows, whose cell is observed if `is_observed`. */
#define ADD_NUMERIC_NLL(is_observed)                                                           \
    for (int64_t j = 0, i = first; j < in->n_numeric; j++, i += in->stride, numbers += TILE) { \
        const Floats mean = load(in->means + i), scale = load(in->sqrt_half_precisions + i);   \
        EACH_OF_EIGHT(const Floats z = multiply(subtract(splat(numbers[index]), mean), scale); \
                      nll[index] = is_observed ? multiply_add(z, z, nll[index])                \
                                               : add(nll[index], load(in->missing_nll + i)))   \
    }

/* The NLL of eight rows under one vector of components. The eight sums are independent. */
TARGET static inline void compute_eight_nll(const Mixture *in, const float *numbers,
                                            const int32_t *categories, int64_t first,
                                            int has_missing, Floats nll[8]) {
    EACH_OF_EIGHT(nll[index] = load(in->nll_offsets + first))
    if (has_missing) ADD_NUMERIC_NLL(numbers[index] == numbers[index])
    else ADD_NUMERIC_NLL(1)
    for (int64_t j = 0, i = first; j < in->n_linear; j++, i += in->stride, numbers += TILE) {
        const Floats coefficient = load(in->coefficients + i);
        EACH_OF_EIGHT(nll[index] = multiply_add(splat(numbers[index]), coefficient, nll[index]))
    }
    const float *category_nll = in->category_nll + first;
    for (int64_t j = 0; j < in->n_categorical; j++, categories += TILE) {
        EACH_OF_EIGHT(nll[index] =
                          add(nll[index], load(category_nll + categories[index] * in->stride)))
    }
}

/* Return the first component whose NLL is `min_nll`, or 0 if that is NaN. */
TARGET static inline int find_first_minimum(const float *nll, int n_components, float min_nll) {
    /* The lowest set bit times this de Bruijn sequence has a distinct top nibble. */
    static const int8_t bit_indices[16] = {0, 1, 2, 5, 3, 9, 6, 11, 15, 4, 8, 10, 14, 7, 13, 12};
    int best = 0;
    for (int first = (n_components - 1) / LANES * LANES; first >= 0; first -= LANES) {
        const unsigned bits = get_mask_bits(equal(load(nll + first), splat(min_nll)));
        const int component = first + bit_indices[((bits & (0u - bits)) * 0x09afu & 0xffff) >> 12];
        best = bits ? component : best;
    }
    return best < n_components ? best : 0;
}

TARGET static void compute_component_nll(const Mixture *mixture, const float *numbers,
                                         const int32_t *categories, int n_rows, float *nll,
                                         float *min_nll, int32_t *best) {
    const Mixture in = *mixture;
    const int has_missing = has_missing_number(numbers, in.n_numeric, n_rows);
    for (int row = 0; row < n_rows; row += 8) {
        for (int first = 0; first < in.n_components; first += LANES) {
            Floats each[8];
            compute_eight_nll(&in, numbers + row, categories + row, first, has_missing, each);
            EACH_OF_EIGHT(store(nll + (row + index) * in.stride + first, each[index]))
        }
    }
    for (int row = 0; row < n_rows; row++) {
        Floats lowest = splat(INFINITY);
        for (int first = 0; first < in.n_components; first += LANES)
            lowest = minimum(load(nll + row * in.stride + first), lowest);
        min_nll[row] = reduce_minimum(lowest);
    }
    for (int row = 0; row < n_rows; row++)
        best[row] = find_first_minimum(nll + row * in.stride, in.n_components, min_nll[row]);
}

TARGET static inline void accumulate(float *sums, Floats terms) { store(sums, add(load(sums), terms)); }

/* The rows of a tile that have a responsibility under one vector of components. */
typedef struct {
    Floats weights[TILE];
    int rows[TILE], count;
} Members;

/* Add the weight of missing values and the first two moments of the numeric columns to `sums`. */
TARGET static inline void accumulate_moments(const Members *members, const float *numbers,
                                             int64_t n_columns, int64_t stride, float *sums) {
    for (int64_t j = 0; j < n_columns; j += 4) {
        const float *columns[4];
        Floats moments[4], squares[4];
        EACH_OF_FOUR(columns[part] = numbers + (j + part < n_columns ? j + part : j) * TILE;
                     moments[part] = squares[part] = splat(0.0f))
        for (int i = 0; i < members->count; i++) {
            EACH_OF_FOUR(const Floats value = splat(columns[part][members->rows[i]]);
                         const Floats moment = multiply(members->weights[i], value);
                         moments[part] = add(moments[part], moment);
                         squares[part] = multiply_add(moment, value, squares[part]))
        }
        for (int64_t part = 0; part < 4 && j + part < n_columns; part++) {
            Floats moment = moments[part], square = squares[part], missing = splat(0.0f);
            if (!is_mask_full(equal(moment, moment))) { /* Repeat a column that has a NaN. */
                moment = square = missing;
                for (int i = 0; i < members->count; i++) {
                    const Floats weight = members->weights[i];
                    const Floats cell = splat(columns[part][members->rows[i]]);
                    const Floats value = keep_lanes(equal(cell, cell), cell);
                    missing = add(missing, subtract(weight, keep_lanes(equal(cell, cell), weight)));
                    moment = multiply_add(weight, value, moment);
                    square = multiply_add(multiply(weight, value), value, square);
                }
                accumulate(sums + 3 * (j + part) * stride, missing);
            }
            accumulate(sums + (3 * (j + part) + 1) * stride, moment);
            accumulate(sums + (3 * (j + part) + 2) * stride, square);
        }
    }
}

/* Add the weighted `features` (n_features, TILE) to `sums` (n_features, stride). */
TARGET static inline void accumulate_linear(const Members *members, const float *features,
                                            int64_t n_features, int64_t stride, float *sums) {
    for (int64_t j = 0; j < n_features; j += 8) {
        const float *columns[8];
        Floats totals[8];
        EACH_OF_EIGHT(columns[index] = features + (j + index < n_features ? j + index : j) * TILE;
                      totals[index] = splat(0.0f))
        for (int i = 0; i < members->count; i++) {
            EACH_OF_EIGHT(totals[index] = multiply_add(splat(columns[index][members->rows[i]]),
                                                       members->weights[i], totals[index]))
        }
        EACH_OF_EIGHT(if (j + index < n_features) accumulate(sums + (j + index) * stride, totals[index]))
    }
}

/* Add one vector of components' responsibilities, `odds` (n_rows, stride) times `scales` (n_rows,). */
TARGET static inline void accumulate_statistics(const Mixture *in, const float *numbers,
                                                const int32_t *categories, const float *odds,
                                                const float *scales, int n_rows, float *sums) {
    const int64_t stride = in->stride, n_numeric = in->n_numeric;
    Members members;
    Floats total = splat(0.0f);
    int count = 0;
    for (int row = 0; row < n_rows; row++) {
        const Floats weight = multiply(load(odds + row * stride), splat(scales[row]));
        members.weights[count] = weight, members.rows[count] = row;
        count += get_mask_bits(less(splat(0.0f), weight)) != 0;
        total = add(total, weight);
    }
    members.count = count;
    accumulate(sums, total);
    accumulate_moments(&members, numbers, n_numeric, stride, sums + stride);
    sums += (1 + 3 * n_numeric) * stride;
    accumulate_linear(&members, numbers + n_numeric * TILE, in->n_linear, stride, sums);
    sums += in->n_linear * stride;
    for (int i = 0; i < (in->n_categorical ? count : 0); i++) {
        const int32_t *cells = categories + members.rows[i];
        const Floats weight = members.weights[i];
        for (int64_t j = 0; j < in->n_categorical; j++)
            accumulate(sums + cells[j * TILE] * stride, weight);
    }
}

TARGET static void accumulate_responsibilities(const Mixture *mixture, const float *numbers,
                                               const int32_t *categories, const float *weights,
                                               const float *min_nll, int n_rows, float *nll,
                                               float *totals, float *statistics) {
    const Mixture in = *mixture;
    for (int row = 0; row < n_rows; row += LANES)
        store(totals + row, compute_negative_exp(subtract(load(totals + row), load(min_nll + row))));
    for (int row = 0; row < n_rows; row++) {
        Floats sum = splat(0.0f);
        for (int first = 0; first < in.n_components; first += LANES) {
            float *values = nll + row * in.stride + first;
            const Floats excess = subtract(load(values), splat(min_nll[row]));
            /* Dropping odds under 1e-5 avoids denormals, and lets most vectors be skipped. */
            const Mask is_likely = less(excess, splat(11.5f));
            const Floats odds = get_mask_bits(is_likely) ? keep_lanes(is_likely, compute_negative_exp(excess)) : splat(0.0f);
            store(values, odds);
            sum = add(sum, odds);
        }
        totals[row] += (float)sum_lanes(sum);
    }
    if (!statistics) return;
    float scales[TILE];
    for (int row = 0; row < n_rows; row++) scales[row] = weights[row] / totals[row];
    for (int first = 0; first < in.n_components; first += LANES)
        accumulate_statistics(&in, numbers, categories, nll + first, scales, n_rows, statistics + first);
}

TARGET static void multiply_tile(const float *matrix, int n_out, int n_in, const float *tile,
                                 int n_rows, float *out) {
    for (int row = 0; row < n_rows; row += 4 * LANES) {
        for (int64_t i = 0; i < n_out; i += 2) {
            const int64_t next = i + 1 < n_out ? i + 1 : i;
            Floats first[4], second[4];
            EACH_OF_FOUR(first[part] = second[part] = splat(0.0f))
            for (int64_t j = 0; j < n_in; j++) {
                const Floats a = splat(matrix[i * n_in + j]), b = splat(matrix[next * n_in + j]);
                EACH_OF_FOUR(const Floats values = load(tile + j * TILE + row + part * LANES);
                             first[part] = multiply_add(a, values, first[part]);
                             second[part] = multiply_add(b, values, second[part]))
            }
            EACH_OF_FOUR(store(out + i * TILE + row + part * LANES, first[part]);
                         store(out + next * TILE + row + part * LANES, second[part]))
        }
    }
}

TARGET static void accumulate_dot_products(const float *vector, const float *tile, int count,
                                           double *out) {
    for (int64_t j = 0; j < count; j += 4) {
        const float *rows[4];
        Floats sums[4];
        EACH_OF_FOUR(rows[part] = tile + (j + part < count ? j + part : j) * TILE;
                     sums[part] = splat(0.0f))
        for (int i = 0; i < TILE; i += LANES) {
            const Floats values = load(vector + i);
            EACH_OF_FOUR(sums[part] = multiply_add(values, load(rows[part] + i), sums[part]))
        }
        EACH_OF_FOUR(if (j + part < count) out[j + part] += sum_lanes(sums[part]))
    }
}

/* The initializer of MixtureKernels. */
#define MIXTURE_KERNELS \
    {compute_component_nll, accumulate_responsibilities, multiply_tile, accumulate_dot_products}
