"""Encode raw numbers and level strings as the Python schema of an exported model does."""

from libc.float cimport DBL_MAX
from libc.locale cimport localeconv
from libc.math cimport NAN, fabs, floor, fmod
from libc.stdint cimport INT32_MAX
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcpy, strchr, strlen, strspn

from ampdc_c.core.data.validation cimport validate_query_table
from ampdc_c.core.inputs.text_index cimport find_text, serialize_text_index, translate_text
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.serialization.archive cimport (
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    is_loaded,
    serialize_array,
    serialize_int,
    serialize_int64,
)


# The dictionaries of `InputSchema.index`.
cdef enum:
    COLUMN_NAMES
    NORMALIZATION  # Character maps: Unicode form, spaces and punctuation;
    SPELLING_FOLD  # letter case and width;
    CASE_FOLD  # and letter case alone.
    FIRST_LEVEL_DICTIONARY

# The dictionaries of each categorical input, which follow those.
cdef enum:
    EXACT_LEVELS
    SPELLING_FOLDED_LEVELS  # Empty under keep_spelling.
    NUMBER_LEVELS  # A key is the bits of a double, in hexadecimal.
    CASE_FOLDED_LEVELS
    DICTIONARIES_PER_COLUMN


cdef void serialize_input_schema(ModelArchive* archive, InputSchema* schema) noexcept nogil:
    serialize_int(archive, "input_n_numeric", &schema.layout.n_numeric, 0, INT32_MAX // 8)
    serialize_int(archive, "input_n_categorical", &schema.layout.n_categorical, 0, INT32_MAX // 8)
    cdef int n_numeric = schema.layout.n_numeric, n_categorical = schema.layout.n_categorical
    cdef int n_inputs = n_numeric + n_categorical
    serialize_text_index(
        archive, FIRST_LEVEL_DICTIONARY + DICTIONARIES_PER_COLUMN * n_categorical, &schema.index
    )
    serialize_array(
        archive, "input_names", INT64, &schema.name_offsets, n_inputs, 0, schema.index.text_size - 1
    )
    serialize_array(
        archive, "input_n_levels", INT32, &schema.layout.n_levels, n_categorical, 0, INT32_MAX - 2
    )
    serialize_array(archive, "input_is_checkbox", UINT8, &schema.is_checkbox, n_categorical, 0, 1)
    serialize_array(archive, "input_origins", FLOAT64, &schema.origins, n_numeric, -1e20, 1e20)
    serialize_array(archive, "input_periods", FLOAT64, &schema.periods, n_numeric, 0, DBL_MAX)
    serialize_int64(archive, "input_n_sentinels", &schema.n_sentinels, 0, INT32_MAX)
    serialize_array(
        archive, "input_sentinels", FLOAT64, &schema.sentinels, 2 * schema.n_sentinels, NAN, NAN
    )
    serialize_array(
        archive,
        "input_sentinel_starts",
        INT64,
        &schema.sentinel_starts,
        n_numeric + 1,
        0,
        schema.n_sentinels,
    )

    serialize_int(archive, "input_n_model_numeric", &schema.n_model_numeric, 0, n_inputs)
    cdef int n_model_numeric = schema.n_model_numeric
    cdef int n_model_categorical = n_inputs - n_model_numeric
    serialize_array(
        archive,
        "input_numeric_sources",
        INT32,
        &schema.numeric_sources,
        n_model_numeric,
        0,
        n_inputs - 1,
    )
    serialize_array(
        archive,
        "input_categorical_sources",
        INT32,
        &schema.categorical_sources,
        n_model_categorical,
        n_numeric,
        n_inputs - 1,
    )
    if is_loaded(archive):
        schema.n_model_categorical = n_model_categorical


cdef int32_t find_input_column(const InputSchema* schema, const char* name) noexcept nogil:
    """Return the index among all inputs of the column called `name`, or -1."""
    cdef const int32_t* column = find_text(&schema.index, COLUMN_NAMES, name)
    return column[0] if column != NULL else -1


cdef const int32_t* find_number(
    const TextIndex* index, int64_t dictionary, char* text
) noexcept nogil:
    """Look up `text` by value, if it is a decimal number. Fractions are compared as float32."""
    cdef char key[17]
    cdef char* point = strchr(text, c".")
    cdef char* end
    cdef unsigned long long bits
    if not text[0] or strspn(text, "+-.0123456789eE") < strlen(text):
        return NULL
    if point != NULL:  # strtod expects the decimal mark of the locale.
        point[0] = localeconv().decimal_point[0]
    cdef double value = strtod(text, &end) + 0.0
    cdef bint is_valid = end[0] == 0 and fabs(value) < 9007199254740992.0
    if point != NULL:
        point[0] = c"."
    if not is_valid:
        return NULL
    if value != floor(value):
        value = <float>value
    memcpy(&bits, &value, sizeof(value))
    snprintf(key, sizeof(key), "%016llx", bits)
    return find_text(index, dictionary, key)


cdef const int32_t* find_inexact_level(
    ExecutionContext* context, const InputSchema* schema, int column, const char* text
) noexcept nogil:
    """Match `text` by the same sequence of keys as `LevelIndex` in ampdc/table/levels.py."""
    cdef const TextIndex* index = &schema.index
    cdef int64_t first = FIRST_LEVEL_DICTIONARY + DICTIONARIES_PER_COLUMN * column
    cdef char* normalized = translate_text(context, index, NORMALIZATION, text)
    cdef char* spelling = translate_text(context, index, SPELLING_FOLD, normalized)
    cdef char* caseless = translate_text(context, index, CASE_FOLD, normalized)
    if context.status:
        return NULL
    cdef size_t length = strlen(spelling)
    while length and spelling[length - 1] == c".":
        length -= 1
    spelling[length] = 0
    return (
        find_text(index, first + EXACT_LEVELS, normalized)
        or find_text(index, first + SPELLING_FOLDED_LEVELS, spelling)
        or find_number(index, first + NUMBER_LEVELS, normalized)
        or find_text(index, first + CASE_FOLDED_LEVELS, caseless)
    )


cdef int32_t find_level_code(
    ExecutionContext* context, const InputSchema* schema, int column, const char* text
) noexcept nogil:
    """Return the code of `text` in a categorical input: -1 if missing, n_levels if unseen."""
    cdef int64_t first = FIRST_LEVEL_DICTIONARY + DICTIONARIES_PER_COLUMN * column
    cdef const int32_t* code = find_text(&schema.index, first + EXACT_LEVELS, text)
    if code == NULL:
        code = find_inexact_level(context, schema, column, text)
    cdef int32_t unseen = schema.layout.n_levels[column]
    return unseen if code == NULL else min(code[0], unseen)


cdef double* encode_numbers(
    ExecutionContext* context, const InputSchema* schema, const Table* inputs, int column
) noexcept nogil:
    cdef double* values = inputs.numbers[column]
    cdef double origin = schema.origins[column], period = schema.periods[column]
    cdef int64_t first = schema.sentinel_starts[column], stop = schema.sentinel_starts[column + 1]
    cdef int64_t row, i
    if origin == 0 and period == 0 and first == stop:
        return values
    cdef double* output = <double*>scratch_calloc(context, inputs.n_rows, sizeof(double))
    for row in range(0 if context.status else inputs.n_rows):
        output[row] = values[row] - origin
        if period:
            output[row] = fmod(output[row], period)
            output[row] += period if output[row] < 0 else 0
        for i in range(first, stop):
            if schema.sentinels[2 * i] <= values[row] <= schema.sentinels[2 * i + 1]:
                output[row] = NAN
    return output


cdef double* encode_ranks(
    ExecutionContext* context, const InputSchema* schema, const Table* inputs, int column
) noexcept nogil:
    cdef const int32_t* codes = inputs.codes[column]
    cdef double* output = <double*>scratch_calloc(context, inputs.n_rows, sizeof(double))
    cdef int64_t row
    for row in range(0 if context.status else inputs.n_rows):
        output[row] = codes[row] if 0 <= codes[row] < schema.layout.n_levels[column] else NAN
    return output


cdef int32_t* encode_codes(
    ExecutionContext* context, const InputSchema* schema, const Table* inputs, int column
) noexcept nogil:
    if not schema.is_checkbox[column]:
        return inputs.codes[column]
    cdef int32_t* output = <int32_t*>scratch_calloc(context, inputs.n_rows, sizeof(int32_t))
    cdef int64_t row
    for row in range(0 if context.status else inputs.n_rows):
        output[row] = max(0, inputs.codes[column][row])
    return output


cdef Table encode_inputs(
    ExecutionContext* context, const InputSchema* schema, const Table* inputs
) noexcept nogil:
    """Return `inputs` as the model's columns, which are borrowed or in scratch memory."""
    cdef int n_numeric = schema.n_model_numeric, n_categorical = schema.n_model_categorical
    cdef int first_categorical = schema.layout.n_numeric, column, source
    validate_query_table(context, inputs, &schema.layout)
    cdef Table table = Table(
        inputs.n_rows,
        n_numeric,
        n_categorical,
        <double**>scratch_calloc(context, n_numeric, sizeof(double*)),
        <int32_t**>scratch_calloc(context, n_categorical, sizeof(int32_t*)),
        <int32_t*>scratch_calloc(context, n_categorical, sizeof(int32_t)),
        <double*>scratch_calloc(context, n_numeric + n_categorical, sizeof(double)),
        NULL,
    )
    if context.status:
        return table
    for column in range(n_numeric):
        source = schema.numeric_sources[column]
        if source < first_categorical:
            table.numbers[column] = encode_numbers(context, schema, inputs, source)
        else:
            table.numbers[column] = encode_ranks(
                context, schema, inputs, source - first_categorical
            )
    for column in range(n_categorical):
        source = schema.categorical_sources[column] - first_categorical
        table.codes[column] = encode_codes(context, schema, inputs, source)
        table.n_levels[column] = schema.layout.n_levels[source]
    return table
