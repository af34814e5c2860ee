/* The interface of the mixture kernels, which mixture.h implements. */
#ifndef AMPDC_MIXTURE_KERNELS_H
#define AMPDC_MIXTURE_KERNELS_H

#include <stdint.h>

/* A row's negative log-likelihood (NLL) under a component is the sum of
 *   its offset;
 *   for each of n_numeric numbers, ((x - mean) * sqrt_half_precision)^2, or missing_nll for NaN;
 *   for each of n_linear further numbers, x * coefficient;
 *   the category_nll of each of its categories.
 * Each array has `stride` columns, a multiple of 16. Offsets past the last component are infinite. */
typedef struct {
    float *nll_offsets, *means, *sqrt_half_precisions, *missing_nll, *coefficients, *category_nll;
    int64_t stride;
    int n_components, n_numeric, n_linear, n_categorical;
} Mixture;

typedef struct {
    /* In: one tile of numbers and categories. Out: nll (n_rows + 7, stride), and each row's
     * min_nll and best component. */
    void (*compute_component_nll)(const Mixture *mixture, const float *numbers,
                                  const int32_t *categories, int n_rows, float *nll,
                                  float *min_nll, int32_t *best);
    /* Replace nll by the odds exp(min_nll - nll), and each row's background NLL in `totals` by the
     * sum of all its odds. Unless `statistics` is NULL, add the weighted responsibilities to it, in
     * the layout of mixture/component.pxd. */
    void (*accumulate_responsibilities)(const Mixture *mixture, const float *numbers,
                                        const int32_t *categories, const float *weights,
                                        const float *min_nll, int n_rows, float *nll, float *totals,
                                        float *statistics);
    /* out (n_out, TILE) = matrix (n_out, n_in) * tile (n_in, TILE), for at least n_rows rows. */
    void (*multiply_tile)(const float *matrix, int n_out, int n_in, const float *tile, int n_rows,
                          float *out);
    /* out[j] += the dot product of vector (TILE,) and row j of tile (count, TILE). */
    void (*accumulate_dot_products)(const float *vector, const float *tile, int count, double *out);
} MixtureKernels;

#endif
