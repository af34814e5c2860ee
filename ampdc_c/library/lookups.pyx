"""The column names, levels and cluster names of an exported model."""

from libc.stdint cimport int32_t

from ampdc_c.core.inputs.input_schema cimport find_input_column, find_level_code
from ampdc_c.core.runtime.context cimport (
    AMPDC_INVALID,
    ExecutionContext,
    ampdc_status,
    set_invalid_argument,
)
from ampdc_c.libampdc cimport AMPDC_CATEGORICAL, AMPDC_NUMERIC, ampdc_column_kind
from ampdc_c.library.handles cimport (
    CallerContext,
    ModelHandle,
    begin_call,
    end_call,
    require_argument,
)


cdef public int32_t ampdc_count_columns(
    const ModelHandle* model, ampdc_column_kind kind
) noexcept nogil:
    if model == NULL or model.schema == NULL:
        return 0
    if kind == AMPDC_NUMERIC:
        return model.schema.layout.n_numeric
    return model.schema.layout.n_categorical if kind == AMPDC_CATEGORICAL else 0


cdef int32_t get_first_input(const ModelHandle* model, ampdc_column_kind kind) noexcept nogil:
    return 0 if kind == AMPDC_NUMERIC else model.schema.layout.n_numeric


cdef public const char* ampdc_get_column_name(
    const ModelHandle* model, ampdc_column_kind kind, int32_t column
) noexcept nogil:
    if not 0 <= column < ampdc_count_columns(model, kind):
        return NULL
    column += get_first_input(model, kind)
    return model.schema.index.text + model.schema.name_offsets[column]


cdef public int32_t ampdc_find_column(
    const ModelHandle* model, ampdc_column_kind kind, const char* name
) noexcept nogil:
    cdef int32_t count = ampdc_count_columns(model, kind)
    if count == 0 or name == NULL:
        return -1
    cdef int32_t column = find_input_column(model.schema, name) - get_first_input(model, kind)
    return column if 0 <= column < count else -1


cdef public const int32_t* ampdc_get_level_counts(const ModelHandle* model) noexcept nogil:
    return model.schema.layout.n_levels if model and model.schema else NULL


cdef public ampdc_status ampdc_find_level(
    CallerContext* caller, const ModelHandle* model, int32_t column, const char* text, int32_t* code
) noexcept nogil:
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_find_level", False)
    cdef int32_t count = ampdc_count_columns(model, AMPDC_CATEGORICAL)
    require_argument(caller, "model", model)
    require_argument(caller, "code", code)
    if not 0 <= column < count:
        set_invalid_argument(
            context,
            "column is %lld, but the model has %lld named categorical columns",
            column,
            count,
        )
    if not context.status:
        code[0] = -1 if text == NULL else find_level_code(context, model.schema, column, text)
    return end_call(context)


cdef public const char* ampdc_get_cluster_name(
    const ModelHandle* model, int32_t label
) noexcept nogil:
    if model == NULL or model.schema == NULL or not 0 <= label < model.n_clusters:
        return NULL
    return model.schema.index.text + model.cluster_names[label]
