/* Label tab-separated rows with a model that was trained in Python.
 *
 *     ampdc export model.ampdc --format binary -o model.bin
 *     cc predict.c $(ampdc config --cflags) $(ampdc config --libs) -o predict
 *     ./predict model.bin < rows.tsv
 *
 * The first line names the columns, in any order. An empty field is a missing value. */
#include <ampdc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = 1024, MAX_LINE = 1 << 16 };

static ampdc_context *context;

static void exit_with_error(const char *problem, const char *subject) {
    fprintf(stderr, "predict: %s%s\n", problem, subject);
    exit(1);
}

static void check_status(ampdc_status status) {
    if (status != AMPDC_OK) exit_with_error(ampdc_message(context), "");
}

static ampdc_model *load_model(const char *path) {
    FILE *file = fopen(path, "rb");
    const long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
    char *buffer = size >= 0 ? malloc((size_t)size + 1) : NULL;
    ampdc_model *model;
    if (!buffer || fseek(file, 0, SEEK_SET) || fread(buffer, 1, size, file) != (size_t)size)
        exit_with_error("cannot read ", path);
    check_status(ampdc_model_deserialize(context, buffer, size, &model));
    free(buffer);
    fclose(file);
    return model;
}

/* Split the next line of standard input, and return its field count; 0 at the end. */
static int read_fields(char **fields) {
    static char line[MAX_LINE];
    int count = 1;
    if (!fgets(line, sizeof line, stdin)) return 0;
    if (strlen(line) == sizeof line - 1) exit_with_error("a line is too long", "");
    line[strcspn(line, "\r\n")] = '\0';
    fields[0] = line;
    for (char *tab = strchr(line, '\t'); tab; tab = strchr(tab + 1, '\t')) {
        if (count == MAX_FIELDS) exit_with_error("a line has too many fields", "");
        *tab = '\0';
        fields[count++] = tab + 1;
    }
    return count;
}

/* Write the field index of each of the model's columns of one kind, and return their count. */
static int match_columns(const ampdc_model *model, ampdc_column_kind kind, char **names,
                         int n_names, int *field_indices) {
    const int count = ampdc_count_columns(model, kind);
    if (count > MAX_FIELDS) exit_with_error("the model has too many columns", "");
    for (int column = 0; column < count; column++) field_indices[column] = -1;
    for (int field = 0; field < n_names; field++) {
        const int column = ampdc_find_column(model, kind, names[field]);
        if (column >= 0) field_indices[column] = field;
    }
    for (int column = 0; column < count; column++)
        if (field_indices[column] < 0)
            exit_with_error("missing column ", ampdc_get_column_name(model, kind, column));
    return count;
}

static double parse_number(const char *text) {
    char *end;
    const double value = strtod(text, &end);
    if (*end) exit_with_error("not a number: ", text);
    return *text ? value : NAN;
}

int main(int argc, char **argv) {
    static char *fields[MAX_FIELDS];
    static int numeric_fields[MAX_FIELDS], categorical_fields[MAX_FIELDS];
    static double numbers[MAX_FIELDS];
    static int32_t codes[MAX_FIELDS];
    static const double *number_columns[MAX_FIELDS];
    static const int32_t *code_columns[MAX_FIELDS];

    if (argc != 2) exit_with_error("usage: predict MODEL < ROWS", "");
    context = ampdc_context_new();
    ampdc_model *model = load_model(argv[1]);
    const int n_fields = read_fields(fields);
    const int n_numeric = match_columns(model, AMPDC_NUMERIC, fields, n_fields, numeric_fields);
    const int n_categorical =
        match_columns(model, AMPDC_CATEGORICAL, fields, n_fields, categorical_fields);

    /* A table borrows its columns, so this one-row table serves every line. */
    ampdc_table *table;
    for (int column = 0; column < MAX_FIELDS; column++) {
        number_columns[column] = &numbers[column];
        code_columns[column] = &codes[column];
    }
    check_status(ampdc_table_new(context, 1, n_numeric, number_columns, n_categorical,
                                 code_columns, ampdc_get_level_counts(model), &table));

    for (int count; (count = read_fields(fields)) > 0;) {
        int32_t label;
        if (count != n_fields) exit_with_error("wrong field count in the row ", fields[0]);
        for (int column = 0; column < n_numeric; column++)
            numbers[column] = parse_number(fields[numeric_fields[column]]);
        for (int column = 0; column < n_categorical; column++)
            check_status(ampdc_find_level(context, model, column,
                                          fields[categorical_fields[column]], &codes[column]));
        check_status(ampdc_predict(context, model, table, &label));
        printf("%d\t%s\n", label, ampdc_get_cluster_name(model, label));
    }

    ampdc_table_free(table);
    ampdc_model_free(model);
    ampdc_context_free(context);
    return 0;
}
