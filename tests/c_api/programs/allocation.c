/* Fail each allocation in turn, of a fit and of each exported model that the arguments name. The
 * call must report the failure, and free every block. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "fixture.h"

enum { N_ROWS = 1500, MAX_BLOCKS = 4096 };

static int is_tracking, n_calls, failing_call, n_blocks;
static void *blocks[MAX_BLOCKS];

/* These two interpose on the C library's. The loader calls them before a sanitizer starts. */
#define INTERPOSED __attribute__((no_sanitize("address", "undefined")))

INTERPOSED void *calloc(size_t count, size_t size) {
    if (is_tracking && ++n_calls == failing_call) return NULL;
    void *volatile block = malloc(count * size); /* Or the compiler would make this a calloc. */
    if (block) memset(block, 0, count * size);
    if (is_tracking) {
        CHECK(n_blocks < MAX_BLOCKS);
        blocks[n_blocks++] = block;
    }
    return block;
}

static void (*real_free)(void *);

INTERPOSED void free(void *block) {
    for (int i = 0; i < n_blocks; i++)
        if (blocks[i] == block) blocks[i] = blocks[--n_blocks];
    if (real_free) real_free(block);
}

static char buffer[1 << 20];
static size_t size;
static int32_t labels[N_ROWS];

static ampdc_status fit_and_reload(ampdc_context *context, int variant) {
    ampdc_table *table = NULL;
    ampdc_model *model = NULL, *copy = NULL;
    CHECK(!ampdc_set(context, AMPDC_INCLUDE_ROWS, 1));
    CHECK(!ampdc_set(context, variants[variant].option, variants[variant].value));
    ampdc_status status = ampdc_table_new(context, N_ROWS, 2, numbers, 1, codes, n_levels, &table);
    if (!status) status = ampdc_table_set_weights(context, table, NULL, weights);
    if (!status) status = ampdc_fit(context, variants[variant].method, table, &model);
    if (!status) status = ampdc_model_serialize(context, model, buffer, sizeof buffer, &size);
    if (!status) status = ampdc_model_deserialize(context, buffer, size, &copy);
    if (!status) status = ampdc_predict(context, copy, table, labels);
    ampdc_model_free(copy);
    ampdc_model_free(model);
    ampdc_table_free(table);
    return status;
}

/* The model in `buffer` has three numeric and four categorical columns. */
static ampdc_status use_exported_model(ampdc_context *context, int unused) {
    int32_t code = unused;
    const double *row_numbers[] = {xs, xs, xs};
    const int32_t *row_codes[] = {&code, &code, &code, &code};
    ampdc_table *table = NULL;
    ampdc_model *model = NULL;
    ampdc_status status = ampdc_model_deserialize(context, buffer, size, &model);
    if (!status) status = ampdc_find_level(context, model, 0, " OSLO", &code);
    if (!status)
        status = ampdc_table_new(context, 1, 3, row_numbers, 4, row_codes,
                                 ampdc_get_level_counts(model), &table);
    if (!status) status = ampdc_predict(context, model, table, labels);
    ampdc_model_free(model);
    ampdc_table_free(table);
    return status;
}

static void fail_each_allocation(ampdc_status (*run_scenario)(ampdc_context *, int), int variant) {
    failing_call = 0;
    do {
        failing_call++;
        n_calls = 0;
        is_tracking = 1;
        ampdc_context *context = ampdc_context_new();
        ampdc_status status = AMPDC_NO_MEMORY;
        if (context) {
            CHECK(!ampdc_set(context, AMPDC_THREADS, 1));
            status = run_scenario(context, variant);
            CHECK(!status || strstr(ampdc_message(context), "out of memory"));
        }
        ampdc_context_free(context);
        is_tracking = 0;
        CHECK(status == (n_calls < failing_call ? AMPDC_OK : AMPDC_NO_MEMORY));
        CHECK(n_blocks == 0);
    } while (n_calls >= failing_call);
    CHECK(n_calls > 20);
}

int main(int argc, char **argv) {
    *(void **)&real_free = dlsym(RTLD_NEXT, "free");
    fill_columns();
    for (int variant = 0; variant < N_VARIANTS; variant++)
        fail_each_allocation(fit_and_reload, variant);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        CHECK(file);
        size = fread(buffer, 1, sizeof buffer, file);
        fclose(file);
        fail_each_allocation(use_exported_model, 0);
    }
    return 0;
}
