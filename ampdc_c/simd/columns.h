/* Passes over whole columns, in scalar form: the compiler vectorizes them for each instruction set,
 * and the results are the same on all. Included by loops.h. */

enum { ACCUMULATORS = 64 };

/* Run `statement` for each row, with its accumulator `i`, its `weight` and its `value`, which is
 * NaN at weight 0. The loop for full unweighted blocks is the one that must be fast. */
#define EACH_CELL(statement)                                                         \
    for (int64_t first = 0; first < n_rows; first += ACCUMULATORS) {                 \
        const int count = n_rows - first < ACCUMULATORS ? (int)(n_rows - first) : ACCUMULATORS; \
        if (!weights && count == ACCUMULATORS) {                                     \
            for (int i = 0; i < ACCUMULATORS; i++) {                                 \
                const double weight = 1, value = values[first + i];                  \
                statement;                                                           \
            }                                                                        \
        } else {                                                                     \
            for (int i = 0; i < count; i++) {                                        \
                const double weight = weights ? weights[first + i] : 1;              \
                const double cell = values[first + i], value = weight > 0 ? cell : NAN; \
                statement;                                                           \
            }                                                                        \
        }                                                                            \
    }

TARGET static void find_column_bounds(const double *values, const double *weights, int64_t n_rows,
                                      double bounds[2]) {
    double minima[ACCUMULATORS], maxima[ACCUMULATORS];
    for (int i = 0; i < ACCUMULATORS; i++) minima[i] = INFINITY, maxima[i] = -INFINITY;
    EACH_CELL((void)weight; minima[i] = value < minima[i] ? value : minima[i];
              maxima[i] = value > maxima[i] ? value : maxima[i])
    bounds[0] = minima[0], bounds[1] = maxima[0];
    for (int i = 1; i < ACCUMULATORS; i++) {
        bounds[0] = minima[i] < bounds[0] ? minima[i] : bounds[0];
        bounds[1] = maxima[i] > bounds[1] ? maxima[i] : bounds[1];
    }
}

TARGET static void sum_column_moments(const double *values, const double *weights, int64_t n_rows,
                                      const Scale *scale, double rounder, double moments[3]) {
    const double half_origin = scale->half_origin, scale_factor = scale->scale_factor;
    double sums[3][ACCUMULATORS] = {{0}};
    /* `scaled > 0` maps NaN to 0. A second test of `value == value` would become a branch. */
    EACH_CELL(const double scaled = (0.5 * value - half_origin) * scale_factor;
              const double observed = scaled > 0 ? scaled : 0;
              sums[0][i] += value == value ? weight : 0;
              sums[1][i] += weight * observed + rounder - rounder;
              sums[2][i] += weight * observed * observed + rounder - rounder)
    for (int order = 0; order < 3; order++) {
        moments[order] = 0;
        for (int i = 0; i < ACCUMULATORS; i++) moments[order] += sums[order][i];
    }
}

TARGET static void scale_numbers(const double *values, int n_rows, const Scale *scale,
                                 float *numbers, float *imputed_variances) {
    const double half_origin = scale->half_origin, scale_factor = scale->scale_factor;
    const float mean = (float)scale->imputed_mean, variance = (float)scale->imputed_variance;
    const float limit = 1e9f; /* Keeps the squared distances of an extreme query finite. */
    for (int i = 0; i < n_rows; i++) {
        const float value = (float)((0.5 * values[i] - half_origin) * scale_factor);
        const float raised = value > -limit ? value : -limit;
        const float clipped = raised < limit ? raised : limit;
        imputed_variances[i] += value != value ? variance : 0.0f;
        numbers[i] = value != value ? mean : clipped;
    }
}

TARGET static inline uint32_t mix_hash(uint32_t hash, uint32_t bits) {
    hash = (hash ^ bits) * 0x9E3779B1u;
    return hash ^ hash >> 15;
}

TARGET static void hash_tile(const RowBlock *rows, const Scale *scales, uint32_t *__restrict hashes,
                             float *__restrict squared_deviations) {
    const KernelMetric metric = *rows->metric;
    for (int row = 0; row < TILE; row++) hashes[row] = 1, squared_deviations[row] = 0;
    for (int64_t column = 0; column < metric.n_numeric; column++) {
        const float *cells = rows->numbers + column * TILE;
        const float mean = (float)scales[column].imputed_mean;
        for (int row = 0; row < TILE; row++) {
            const union {
                float value;
                uint32_t bits;
            } cell = {cells[row] + 0.0f}; /* The addition maps -0 to 0. */
            hashes[row] = mix_hash(hashes[row], cell.bits);
            squared_deviations[row] += (cells[row] - mean) * (cells[row] - mean);
        }
    }
    for (int64_t column = 0; column < metric.n_categorical; column++) {
        const int32_t *cells = rows->codes + column * TILE;
        if (metric.weights[column] == 0) continue;
        for (int row = 0; row < TILE; row++) hashes[row] = mix_hash(hashes[row], cells[row]);
    }
    for (int row = 0; row < TILE; row++) hashes[row] = mix_hash(mix_hash(hashes[row], 1), 2);
}
