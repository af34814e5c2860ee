/* At sizes around each vector width, a tile and the sampling threshold, several callers at once get
 * the same bits as one. */
#include <pthread.h>

#include "fixture.h"

enum { N_CALLERS = 3 };

static const int sizes[] = {1,  2,  3,  4,  5,  7,  8,   9,   15,  16,  17,  31,   32,
                            33, 63, 64, 65, 255, 256, 257, 511, 512, 513, 1024, 1025, 1281};
static int variant;
static ampdc_table *table;
static ampdc_model *expected;

#define CHECK_EQUAL(read, count) CHECK(!memcmp(read(model), read(expected), (count) * sizeof *read(model)))

static ampdc_model *fit_model(ampdc_context *context, int n_threads) {
    ampdc_model *model;
    CHECK(!ampdc_set(context, AMPDC_THREADS, n_threads));
    CHECK(!ampdc_set(context, variants[variant].option, variants[variant].value));
    CHECK(!ampdc_fit(context, variants[variant].method, table, &model));
    return model;
}

static void *compare_with_expected(void *n_threads) {
    const int64_t n_rows = ampdc_n_rows(expected), size = ampdc_graph_size(expected);
    ampdc_context *context = ampdc_context_new();
    ampdc_model *model = fit_model(context, *(int *)n_threads);
    int32_t *labels = malloc(n_rows * sizeof *labels);
    CHECK(ampdc_n_clusters(model) == ampdc_n_clusters(expected));
    CHECK_EQUAL(ampdc_centers, ampdc_n_clusters(model));
    CHECK_EQUAL(ampdc_labels, n_rows);
    CHECK_EQUAL(ampdc_outliers, n_rows);
    CHECK_EQUAL(ampdc_rho, size);
    CHECK_EQUAL(ampdc_delta, size);
    CHECK_EQUAL(ampdc_parents, size);
    CHECK(!ampdc_predict(context, expected, table, labels));
    CHECK(!memcmp(labels, ampdc_labels(expected), n_rows * sizeof *labels));
    free(labels);
    ampdc_model_free(model);
    ampdc_context_free(context);
    return NULL;
}

int main(void) {
    int n_threads[N_CALLERS] = {1, 2, 3};
    fill_columns();
    for (variant = 0; variant < N_VARIANTS; variant++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            pthread_t callers[N_CALLERS];
            ampdc_context *context = ampdc_context_new();
            table = make_table(context, sizes[i]);
            expected = fit_model(context, 1);
            ampdc_context_free(context);
            for (int k = 0; k < N_CALLERS; k++)
                CHECK(!pthread_create(&callers[k], NULL, compare_with_expected, &n_threads[k]));
            for (int k = 0; k < N_CALLERS; k++) CHECK(!pthread_join(callers[k], NULL));
            ampdc_model_free(expected);
            ampdc_table_free(table);
        }
    }
    return 0;
}
