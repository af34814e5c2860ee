/* Compare each vector path with the portable one on a random tile. It needs only the C files of
 * ampdc_c/simd, so it also runs under an emulator, where the Python tests cannot. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

enum { COLUMNS = 5, LEVELS = 3, CLUSTERS = 19, STRIDE = 32 };
enum { CAPACITY = TILE + STEP, MAX_RESULTS = 1 << 17 };

static float numbers[COLUMNS * TILE], variances[TILE], weights[TILE];
static float means[COLUMNS * STRIDE], category_costs[COLUMNS * (LEVELS + 2) * STRIDE];
static int32_t codes[COLUMNS * TILE], patterns[TILE], code_weights[COLUMNS] = {1, 2, 3, 4, 5};
static int64_t category_offsets[COLUMNS + 1];
static double cells[TILE], *results;
static int result_count;

/* Multiples of 1/16 keep the sums exact with and without a fused multiply-add. */
static float draw_number(void) { return (float)(rand() % 16) / 16; }

static void record_value(double value) { results[result_count++] = value; }

static void record_list(const SimdKernels *kernels, NeighborBuffer *list, enum MetricKind kind) {
    static float storage[2][CAPACITY];
    NeighborBuffer below = {storage[0], NULL, storage[1], 0};
    PartitionSums sums;
    kernels->finalize_distances(list, kind);
    kernels->partition_neighbors(list, 0.9f, &below, NULL, &sums);
    record_value((double)list->count), record_value((double)below.count);
    record_value(sums.weight_below), record_value(sums.squares_below);
    record_value(kernels->sum_gaussian_kernel(list, 1.5f));
    for (int i = 0; i < list->count; i++) record_value(list->values[i]);
}

static void run_search(const SimdKernels *kernels, enum MetricKind kind) {
    static float storage[BLOCK][3][CAPACITY];
    const KernelMetric metric = {kind, COLUMNS, COLUMNS, code_weights, 1.0f / 32};
    const RowBlock rows = {&metric, numbers, codes, variances};
    float mismatches[TILE], bounds[BLOCK], costs[TILE];
    const Tile tile = {rows, mismatches, weights};
    NeighborBuffer lists[BLOCK];
    int groups[BLOCK];
    for (int i = 0; i < BLOCK; i++) {
        lists[i] = (NeighborBuffer){storage[i][0], storage[i][1], storage[i][2], 0};
        bounds[i] = 0.61f + 0.1f * (float)i, groups[i] = 37 * i % 256;
    }
    kernels->screen_rows_for_block(&tile, groups, &rows, patterns, bounds, BLOCK - 1, lists);
    kernels->screen_rows(&tile, 255, 255, &rows, 1.01f, &lists[BLOCK - 1]);
    for (int i = 0; i < BLOCK; i++) record_list(kernels, &lists[i], kind);
    float number_boxes[8 * COLUMNS * 2];
    int32_t code_boxes[8 * COLUMNS * 2];
    for (int i = 0; i < 8 * COLUMNS * 2; i++) {
        number_boxes[i] = numbers[TILE + i / 2] + 0.125f * (float)(i % 2);
        code_boxes[i] = codes[TILE + i / 2] + i % 2;
    }
    kernels->prune_boxes(number_boxes, code_boxes, 8, &rows, bounds, BLOCK, groups);
    for (int i = 0; i < BLOCK; i++) record_value(groups[i]);
    record_value(kernels->compute_tile_potential(&rows, &rows, TILE, weights, weights, costs));
}

static void run_assignment(const SimdKernels *kernels, int n_categorical, int is_manhattan) {
    const CostTables tables = {means,    category_costs, category_offsets, STRIDE,
                               CLUSTERS, COLUMNS,        n_categorical,    is_manhattan};
    int32_t labels[TILE];
    float costs[TILE];
    kernels->find_nearest_centers(&tables, numbers, codes, TILE, labels, costs);
    for (int i = 0; i < TILE; i++) record_value(labels[i]), record_value(costs[i]);
}

static void run_column_passes(const SimdKernels *kernels) {
    const Scale scale = {0.25, 2, 0.5, 0.125}, scales[COLUMNS] = {{0, 2, 0.5, 0}};
    const KernelMetric metric = {EUCLIDEAN, COLUMNS, COLUMNS, code_weights, 1};
    const RowBlock rows = {&metric, numbers, codes, variances};
    double statistics[5];
    float scaled[TILE], imputed_variances[TILE] = {0}, deviations[TILE];
    uint32_t hashes[TILE];
    kernels->find_column_bounds(cells, NULL, TILE - 3, statistics);
    kernels->sum_column_moments(cells, NULL, TILE - 3, &scale, 0, statistics + 2);
    kernels->scale_numbers(cells, TILE, &scale, scaled, imputed_variances);
    kernels->hash_tile(&rows, scales, hashes, deviations);
    for (int i = 0; i < 5; i++) record_value(statistics[i]);
    for (int i = 0; i < TILE; i++) {
        record_value(scaled[i]), record_value(imputed_variances[i]);
        record_value(hashes[i] % 1009), record_value(deviations[i]);
    }
}

static int run_kernels(const SimdKernels *kernels, double *output) {
    results = output, result_count = 0;
    run_search(kernels, SATURATING);
    run_search(kernels, EUCLIDEAN);
    for (int i = 0; i < 4; i++) run_assignment(kernels, i / 2 * COLUMNS, i % 2);
    run_column_passes(kernels);
    return result_count;
}

int main(void) {
    static double expected[MAX_RESULTS], actual[MAX_RESULTS];
    for (int i = 0; i < COLUMNS * TILE; i++) numbers[i] = draw_number(), codes[i] = rand() % LEVELS;
    for (int i = 0; i < COLUMNS * STRIDE; i++) means[i] = draw_number();
    for (int i = 0; i < COLUMNS * (LEVELS + 2) * STRIDE; i++) category_costs[i] = draw_number();
    for (int i = 0; i <= COLUMNS; i++) category_offsets[i] = i * (LEVELS + 2);
    for (int i = 0; i < TILE; i++)
        weights[i] = 1 + draw_number(), patterns[i] = i, cells[i] = i % 9 ? draw_number() : NAN;
    int path_count = 0;
    while (get_simd_kernels(path_count)) path_count++;
    const int count = run_kernels(get_simd_kernels(path_count - 1), expected);
    for (int path = 0; path < path_count - 1; path++) {
        const SimdKernels *kernels = get_simd_kernels(path);
        run_kernels(kernels, actual);
        for (int i = 0; i < count; i++) {
            if (fabs(actual[i] - expected[i]) <= 1e-5 * fabs(expected[i])) continue;
            printf("%s: result %d is %g, expected %g\n", kernels->name, i, actual[i], expected[i]);
            return 1;
        }
        printf("%s: %d results match\n", kernels->name, count);
    }
    return path_count < 2;
}
