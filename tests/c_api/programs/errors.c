/* Invalid arguments return a status and a message, and leave the context usable. */
#include "fixture.h"

static ampdc_context *context;
static int32_t labels[MAX_ROWS];

#define CHECK_INVALID(call, message) CHECK((call) == AMPDC_INVALID && strstr(ampdc_message(context), message))

static void test_null_handles(ampdc_table *table, const ampdc_model *model) {
    ampdc_table *no_table = table;
    ampdc_model *no_model = (ampdc_model *)model;
    CHECK(ampdc_set(NULL, AMPDC_THREADS, 1) == AMPDC_INVALID);
    CHECK(ampdc_set_progress(NULL, NULL, NULL) == AMPDC_INVALID);
    CHECK(ampdc_table_new(NULL, 9, 2, numbers, 0, NULL, NULL, &no_table) && !no_table);
    CHECK(ampdc_table_set_weights(NULL, table, NULL, NULL) == AMPDC_INVALID);
    CHECK(ampdc_fit(NULL, AMPDC_EXACT, table, &no_model) == AMPDC_INVALID && !no_model);
    CHECK(ampdc_predict(NULL, model, table, labels) == AMPDC_INVALID);
    CHECK(ampdc_score(NULL, model, table, NULL, NULL) == AMPDC_INVALID);
    CHECK(strstr(ampdc_message(NULL), "NULL"));

    CHECK_INVALID(ampdc_table_set_weights(context, NULL, NULL, NULL), "'table' is NULL");
    CHECK_INVALID(ampdc_fit(context, AMPDC_EXACT, NULL, &no_model), "'table' is NULL");
    CHECK_INVALID(ampdc_fit(context, AMPDC_EXACT, table, NULL), "'model' is NULL");
    CHECK_INVALID(ampdc_predict(context, NULL, table, labels), "'model' is NULL");
    CHECK_INVALID(ampdc_predict(context, model, NULL, labels), "'table' is NULL");
    CHECK_INVALID(ampdc_predict(context, model, table, NULL), "'labels' is NULL");
    CHECK_INVALID(ampdc_score(context, NULL, table, NULL, NULL), "'model' is NULL");
    CHECK_INVALID(ampdc_score(context, model, NULL, NULL, NULL), "'table' is NULL");

    CHECK(!ampdc_n_rows(NULL) && !ampdc_labels(NULL) && !ampdc_outliers(NULL));
    CHECK(!ampdc_n_clusters(NULL) && !ampdc_centers(NULL) && !ampdc_outlier_scores(NULL));
    CHECK(!ampdc_graph_size(NULL) && !ampdc_graph_rows(NULL));
    CHECK(!ampdc_rho(NULL) && !ampdc_delta(NULL) && !ampdc_parents(NULL));
    ampdc_context_free(NULL);
    ampdc_table_free(NULL);
    ampdc_model_free(NULL);
}

static void test_invalid_shapes(void) {
    const double *with_null_column[] = {xs, NULL};
    const int32_t *no_codes[] = {NULL};
    ampdc_table *table;
    CHECK_INVALID(ampdc_table_new(context, 9, 2, numbers, 1, codes, n_levels, NULL), "'table'");
    CHECK_INVALID(ampdc_table_new(context, 9, 2, NULL, 1, codes, n_levels, &table), "'numbers'");
    CHECK_INVALID(ampdc_table_new(context, 9, 2, numbers, 1, NULL, n_levels, &table), "'codes'");
    CHECK_INVALID(ampdc_table_new(context, 9, 2, numbers, 1, codes, NULL, &table), "'n_levels'");
    CHECK_INVALID(ampdc_table_new(context, 9, 2, with_null_column, 1, codes, n_levels, &table), "column 1 is NULL");
    CHECK_INVALID(ampdc_table_new(context, 9, 0, NULL, 1, no_codes, n_levels, &table), "0 is NULL");
    CHECK_INVALID(ampdc_table_new(context, -1, 2, numbers, 1, codes, n_levels, &table), "-1 rows");
    CHECK_INVALID(ampdc_table_new(context, 9, -2, numbers, 1, codes, n_levels, &table), "-2 numeric");
    CHECK_INVALID(ampdc_table_new(context, 9, 0, NULL, 0, NULL, NULL, &table), "0 numeric");
    CHECK_INVALID(ampdc_table_new(context, 9, INT32_MAX, numbers, 0, NULL, NULL, &table), "numeric");
    CHECK(!table);
}

static void check_fit_fails(ampdc_method method, int64_t n_rows, const char *message) {
    ampdc_table *table = make_table(context, n_rows);
    ampdc_model *model;
    CHECK(!ampdc_table_set_weights(context, table, NULL, weights));
    CHECK_INVALID(ampdc_fit(context, method, table, &model), message);
    CHECK(!model);
    ampdc_table_free(table);
    fill_columns();
}

static void test_invalid_training_rows(ampdc_method method) {
    check_fit_fails(method, 0, "0 rows");
    check_fit_fails(method, INT64_MAX, "rows");
    xs[4] = INFINITY;
    check_fit_fails(method, 50, "column 0 is infinite in row 4");
    const int32_t bad_codes[] = {-2, 3, INT32_MIN, INT32_MAX};
    for (int i = 0; i < 4; i++) {
        categories[6] = bad_codes[i];
        check_fit_fails(method, 50, "invalid code in row 6");
    }
    weights[8] = -1;
    check_fit_fails(method, 50, "weight of row 8");
    n_levels[0] = -3;
    check_fit_fails(method, 50, "-3 levels");
    n_levels[0] = 3;
    CHECK(!ampdc_set(context, AMPDC_N_CLUSTERS, 51));
    check_fit_fails(method, 50, "n_clusters is 51");
    CHECK(!ampdc_set(context, AMPDC_N_CLUSTERS, 0));
}

static void test_invalid_queries(const ampdc_table *table, const ampdc_model *model) {
    ampdc_table *narrow, *empty = make_table(context, 0);
    CHECK(!ampdc_predict(context, model, empty, NULL));
    CHECK(!ampdc_table_new(context, 9, 1, numbers, 1, codes, n_levels, &narrow));
    CHECK_INVALID(ampdc_predict(context, model, narrow, labels), "needs 2 numeric and 1 categorical");
    categories[2] = 4;
    CHECK_INVALID(ampdc_predict(context, model, table, labels), "invalid code in row 2");
    CHECK_INVALID(ampdc_score(context, model, table, NULL, NULL),
            ampdc_outlier_scores(model) ? "invalid code in row 2" : "only an AMPDC_PEAKS");
    categories[2] = 3;
    CHECK(!ampdc_predict(context, model, table, labels) && !*ampdc_message(context));
    fill_columns();
    ampdc_table_free(narrow);
    ampdc_table_free(empty);
}

static void test_serialization(const ampdc_table *table, const ampdc_model *model) {
    ampdc_model *copy;
    size_t size;
    int32_t code;
    CHECK(ampdc_model_serialize(NULL, model, NULL, 0, &size) == AMPDC_INVALID);
    CHECK_INVALID(ampdc_model_serialize(context, NULL, NULL, 0, &size), "'model' is NULL");
    CHECK_INVALID(ampdc_model_serialize(context, model, NULL, 0, NULL), "'size' is NULL");
    if (ampdc_get_method(model) == AMPDC_EXACT) {
        CHECK_INVALID(ampdc_model_serialize(context, model, NULL, 0, &size), "AMPDC_INCLUDE_ROWS");
        CHECK(!ampdc_set(context, AMPDC_INCLUDE_ROWS, 1));
    }
    CHECK(!ampdc_model_serialize(context, model, NULL, 0, &size));
    char *block = malloc(size + 1), *unaligned = block + 1;
    CHECK_INVALID(ampdc_model_serialize(context, model, unaligned, size - 1, &size), "capacity");
    CHECK(!ampdc_model_serialize(context, model, unaligned, size, &size));

    CHECK(ampdc_model_deserialize(NULL, unaligned, size, &copy) == AMPDC_INVALID && !copy);
    CHECK_INVALID(ampdc_model_deserialize(context, NULL, size, &copy), "'buffer' is NULL");
    CHECK_INVALID(ampdc_model_deserialize(context, unaligned, size, NULL), "'model' is NULL");
    CHECK_INVALID(ampdc_model_deserialize(context, unaligned, size - 1, &copy), "bytes");
    CHECK(!ampdc_model_deserialize(context, unaligned, size, &copy));
    free(block);
    CHECK(ampdc_n_clusters(copy) == ampdc_n_clusters(model));
    CHECK(!ampdc_n_rows(copy) && !ampdc_labels(copy) && !ampdc_centers(copy) && !ampdc_rho(copy));
    CHECK(!ampdc_predict(context, copy, table, labels));
    CHECK(!memcmp(labels, ampdc_labels(model), ampdc_n_rows(model) * sizeof *labels));

    /* A model that was fitted in C has no names. */
    CHECK(!ampdc_count_columns(copy, AMPDC_NUMERIC) && !ampdc_get_level_counts(copy));
    CHECK(!ampdc_get_column_name(copy, AMPDC_NUMERIC, 0) && !ampdc_get_cluster_name(copy, 0));
    CHECK(ampdc_find_column(copy, AMPDC_NUMERIC, "x") == -1);
    CHECK(ampdc_find_column(NULL, AMPDC_NUMERIC, "x") == -1);
    CHECK_INVALID(ampdc_find_level(context, copy, 0, "a", &code), "0 named categorical");
    CHECK_INVALID(ampdc_find_level(context, NULL, 0, "a", &code), "'model' is NULL");
    CHECK_INVALID(ampdc_find_level(context, copy, 0, "a", NULL), "'code' is NULL");
    ampdc_model_free(copy);
}

static void test_invalid_options(void) {
    CHECK_INVALID(ampdc_set(context, (ampdc_option)0, 1), "no option 0");
    CHECK_INVALID(ampdc_set(context, AMPDC_N_CLUSTERS, 2.5), "must be an integer");
    CHECK_INVALID(ampdc_set(context, AMPDC_THREADS, NAN), "must be an integer");
    CHECK_INVALID(ampdc_set(context, AMPDC_DENSITY, 3), "from 0 to 2");
    CHECK_INVALID(ampdc_set(context, AMPDC_SAMPLE_SIZE, 99), "at least 100");
    check_fit_fails((ampdc_method)0, 50, "no method 0");
    check_fit_fails(AMPDC_CENTROIDS, 50, "in Python");
    CHECK(!ampdc_set(context, AMPDC_N_CLUSTERS, 3) && !ampdc_set(context, AMPDC_MAX_CLUSTERS, 2));
    check_fit_fails(AMPDC_PEAKS, 50, "AMPDC_MAX_CLUSTERS is 2");
    CHECK(!ampdc_set(context, AMPDC_MAX_ROWS, 10));
    CHECK_INVALID(ampdc_set(context, AMPDC_MAX_ROWS, -1), "must be an integer");
    check_fit_fails(AMPDC_EXACT, 50, "more than 10 distinct");
    CHECK(!ampdc_set(context, AMPDC_NEIGHBOR_SHARE, NAN));
    check_fit_fails(AMPDC_EXACT, 50, "n_neighbors");
}

static int request_cancellation(const char *stage, double fraction, void *calls) {
    CHECK(*stage && 0 < fraction && fraction <= 1);
    return ++*(int *)calls;
}

static void test_cancellation(void) {
    ampdc_table *small = make_table(context, 50), *large = make_table(context, MAX_ROWS);
    ampdc_model *model;
    int calls = 0;
    CHECK(!ampdc_set_progress(context, request_cancellation, &calls));
    CHECK(ampdc_fit(context, AMPDC_EXACT, large, &model) == AMPDC_CANCELLED);
    CHECK(calls == 1 && !model);
    CHECK(!ampdc_set_progress(context, NULL, NULL));
    CHECK(!ampdc_fit(context, AMPDC_EXACT, small, &model));
    ampdc_model_free(model);
    ampdc_table_free(small);
    ampdc_table_free(large);
}

int main(void) {
    fill_columns();
    for (int i = 0; i < N_VARIANTS; i++) {
        context = ampdc_context_new();
        ampdc_table *table = make_table(context, 50);
        ampdc_model *model;
        CHECK(!ampdc_set(context, variants[i].option, variants[i].value));
        CHECK(!ampdc_fit(context, variants[i].method, table, &model));
        test_null_handles(table, model);
        test_invalid_training_rows(variants[i].method);
        test_invalid_queries(table, model);
        test_serialization(table, model);
        ampdc_model_free(model);
        ampdc_table_free(table);
        ampdc_context_free(context);
    }
    context = ampdc_context_new();
    test_invalid_shapes();
    test_cancellation();
    test_invalid_options();
    ampdc_context_free(context);
    return 0;
}
