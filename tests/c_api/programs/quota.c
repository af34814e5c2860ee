/* Print how many threads a fit uses when the arguments, as paths and contents, are the only files. */
#define _GNU_SOURCE
#include <glob.h>

#include "fixture.h"

static char **files;

FILE *fopen64(const char *path, const char *mode) {
    for (char **file = files; file && *file; file += 2)
        if (!strcmp(path, file[0])) return fmemopen(file[1], strlen(file[1]), mode);
    return NULL;
}

/* The first report follows a batch too large for one thread, however busy the machine is. */
static int print_threads(const char *stage, double fraction, void *user_data) {
    glob_t threads;
    (void)stage, (void)fraction, (void)user_data;
    CHECK(!glob("/proc/self/task/*", 0, NULL, &threads));
    printf("%zu\n", threads.gl_pathc);
    globfree(&threads);
    return 1;
}

int main(int argc, char **argv) {
    ampdc_context *context = ampdc_context_new();
    ampdc_table *table = make_table(context, MAX_ROWS);
    ampdc_model *model;
    CHECK(argc % 2 == 1);
    files = argv + 1;
    fill_columns();
    CHECK(!ampdc_set_progress(context, print_threads, NULL));
    CHECK(ampdc_fit(context, AMPDC_EXACT, table, &model) == AMPDC_CANCELLED);
    ampdc_table_free(table);
    ampdc_context_free(context);
    return 0;
}
