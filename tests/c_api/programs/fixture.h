/* A table with two numeric columns and a categorical one, and assertions, for the C tests. */
#include <ampdc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 12000 };

static double xs[MAX_ROWS], ys[MAX_ROWS], weights[MAX_ROWS];
static int32_t categories[MAX_ROWS];
static const double *numbers[] = {xs, ys};
static const int32_t *codes[] = {categories};
static int32_t n_levels[] = {3};

/* Every method, with each option that selects another code path. */
static const struct {
    ampdc_method method;
    ampdc_option option;
    double value;
} variants[] = {
    {AMPDC_EXACT, AMPDC_DENSITY, AMPDC_DENSITY_KNN},
    {AMPDC_EXACT, AMPDC_DENSITY, AMPDC_DENSITY_GAUSSIAN},
    {AMPDC_EXACT, AMPDC_DENSITY, AMPDC_DENSITY_CUTOFF},
    {AMPDC_EXACT, AMPDC_EUCLIDEAN, 1},
    {AMPDC_PEAKS, AMPDC_SAMPLE_SIZE, 300},
};
enum { N_VARIANTS = sizeof variants / sizeof *variants };

#define CHECK(condition) \
    ((condition) ? (void)0 : (printf("%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))

static inline void fill_columns(void) {
    for (int row = 0; row < MAX_ROWS; row++) {
        categories[row] = row % 41 == 7 ? -1 : row % 3;
        xs[row] = row % 3 + row * 7919 % 1009 / 2000.0;
        ys[row] = row % 37 == 5 ? NAN : row * 6007 % 997;
        weights[row] = (row + 1) % 4;
    }
}

static inline ampdc_table *make_table(ampdc_context *context, int64_t n_rows) {
    ampdc_table *table;
    CHECK(!ampdc_table_new(context, n_rows, 2, numbers, 1, codes, n_levels, &table));
    return table;
}
