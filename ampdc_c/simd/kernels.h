/* The innermost loops of the core, compiled once for each instruction set. */
#ifndef AMPDC_KERNELS_H
#define AMPDC_KERNELS_H

#include <stdint.h>

#include "mixture_kernels.h"

#if defined(__x86_64__) || defined(_M_X64)
#define AMPDC_X86 1
#elif (defined(__aarch64__) && !defined(__AARCH64EB__)) || defined(_M_ARM64)
#define AMPDC_NEON 1
#endif

/* Rows are stored in tiles: TILE values of one column, then TILE of the next. A query is one row
 * of such a tile, so its values are TILE apart. A kernel may read or write up to STEP entries of
 * padding after a list. A search scans or skips a GROUP of rows as a unit, for a BLOCK of queries
 * that share each tile while it is in the cache. */
enum { TILE = 256, STEP = 64, GROUP = 32, BLOCK = 16 };

/* How the squared numeric distance s and the mismatch weight m combine. */
enum MetricKind {
    SATURATING, /* 1 - exp(-sqrt(s)) + m */
    EUCLIDEAN   /* sqrt(s + m) */
};

typedef struct {
    enum MetricKind kind;
    int n_numeric, n_categorical;
    const int32_t *weights; /* A mismatch in a column costs its weight times `unit`. */
    float unit;
} KernelMetric;

/* Consecutive rows of one tile. */
typedef struct {
    const KernelMetric *metric;
    const float *numbers;
    const int32_t *codes;
    const float *imputed_variances; /* Of each row's missing numbers; NaN past the last row. */
} RowBlock;

typedef struct {
    RowBlock rows;
    float *mismatches;
    const void *payloads; /* (TILE,) 32-bit values, copied to the results. */
} Tile;

typedef struct {
    float *values;
    float *mismatches;
    void *payloads;
    int64_t count;
} NeighborBuffer;

typedef struct {
    double weight_below, weight_equal, squares_below;
} PartitionSums;

/* Maps x to (x / 2 - half_origin) * scale_factor. Halving first allows a range of up to 3e308. */
typedef struct {
    double half_origin, scale_factor;
    double imputed_mean;     /* The scaled mean, which replaces a missing number. */
    double imputed_variance; /* Scaled; a missing number adds it to each squared distance. */
} Scale;

/* Cluster centers. `stride` is n_clusters rounded up to a multiple of 16. */
typedef struct {
    float *means;              /* (n_numeric, stride) */
    float *category_costs;     /* (categories, stride) */
    int64_t *category_offsets; /* (n_categorical + 1,): the category of each column's code -1. */
    int64_t stride;
    int n_clusters, n_numeric, n_categorical, is_manhattan;
} CostTables;

typedef struct {
    const char *name;

    /* Input: `number_boxes` and `code_boxes` (n_boxes, columns, 2), each column's minimum and
     * maximum; `queries` and `bounds` (BLOCK,). Output: `masks` (BLOCK,), in which bit b is clear
     * only if box b is beyond the query's bound. */
    void (*prune_boxes)(const float *number_boxes, const int32_t *code_boxes, int n_boxes,
                        const RowBlock *queries, const float *bounds, int n_queries, int *masks);
    /* Input: `tile`, the bit mask `groups`, one `query`. Output: (s, m, payload) is appended to
     * `list` for each row within `bound`, and for a few just beyond. tile->mismatches (TILE,) is
     * written for `stale_groups`, and read for the others. */
    void (*screen_rows)(const Tile *tile, int groups, int stale_groups, const RowBlock *query,
                        float bound, NeighborBuffer *list);
    /* The same for consecutive queries. Input: `groups` and `patterns` (n_queries,), where equal
     * patterns imply equal codes, and `bounds` (BLOCK,). Output: `lists` (n_queries,). */
    void (*screen_rows_for_block)(const Tile *tile, const int *groups, const RowBlock *queries,
                                  const int32_t *patterns, const float *bounds, int n_queries,
                                  NeighborBuffer *lists);
    /* Input and output: `list`, whose screened values become distances. */
    void (*finalize_distances)(NeighborBuffer *list, enum MetricKind kind);
    /* Input: `list` of distances, with weights as payloads. Output: `sums`, and the entries `below`
     * and `above` the pivot, unless those are NULL. */
    void (*partition_neighbors)(const NeighborBuffer *list, float pivot, NeighborBuffer *below,
                                NeighborBuffer *above, PartitionSums *sums);
    /* Input: `list`, as above. Returns the sum of weight * exp(-(distance * inverse_cutoff)^2). */
    double (*sum_gaussian_kernel)(const NeighborBuffer *list, float inverse_cutoff);

    /* Input: one tile of `numbers` and `codes`. Output: `labels` and `costs` (TILE,), each row's
     * nearest center and its cost there. Ties go to the lowest label. */
    void (*find_nearest_centers)(const CostTables *tables, const float *numbers,
                                 const int32_t *codes, int n_rows, int32_t *labels, float *costs);
    /* Input: one tile of `rows`, the one row `seed`, `weights` and `closest_costs` (TILE,).
     * Output: `costs` (TILE,), min(s + m, closest_costs). Returns their weighted sum. */
    double (*compute_tile_potential)(const RowBlock *rows, const RowBlock *seed, int n_rows,
                                     const float *weights, const float *closest_costs,
                                     float *costs);

    /* Input: `values` and `weights` (n_rows,), or NULL weights. Output: `bounds`, the minimum and
     * maximum of the values that are not NaN and have weight > 0; (inf, -inf) if there is none. */
    void (*find_column_bounds)(const double *values, const double *weights, int64_t n_rows,
                               double bounds[2]);
    /* Input: as above. Output: `moments`, the weighted sums of the powers 0, 1 and 2 of the scaled
     * values, which must be >= 0. Each term is rounded by adding and subtracting `rounder`. */
    void (*sum_column_moments)(const double *values, const double *weights, int64_t n_rows,
                               const Scale *scale, double rounder, double moments[3]);
    /* Input: `values` (n_rows,). Output: `numbers` (n_rows,), scaled and imputed.
     * Input and output: `imputed_variances` (n_rows,), increased where a value is NaN. */
    void (*scale_numbers)(const double *values, int n_rows, const Scale *scale, float *numbers,
                          float *imputed_variances);
    /* Input: one tile of `rows`, `scales` (n_numeric,). Output: `hashes` (TILE,) of the cells, and
     * `squared_deviations` (TILE,), the squared numeric distances from the imputed means. */
    void (*hash_tile)(const RowBlock *rows, const Scale *scales, uint32_t *hashes,
                      float *squared_deviations);

    MixtureKernels mixture;
} SimdKernels;

/* The index-th path that this processor can run, fastest first; NULL past the last. */
const SimdKernels *get_simd_kernels(int index);

#endif
