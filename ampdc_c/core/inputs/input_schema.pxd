from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.inputs.text_index cimport TextIndex
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.serialization.archive cimport ModelArchive


# How a caller's columns map to a model's. ampdc/persistence/binary.py writes these arrays.
# Input column j is numeric if j < layout.n_numeric; an ordinal is a categorical input that becomes
# a numeric column of the model.
cdef struct InputSchema:
    Table layout  # The input columns: their counts and `n_levels`, and no rows.
    TextIndex index
    int64_t* name_offsets  # (n_inputs,)
    int n_model_numeric
    int n_model_categorical
    int32_t* numeric_sources  # (n_model_numeric,): the input column of each.
    int32_t* categorical_sources  # (n_model_categorical,)
    # For each numeric input:
    double* origins  # Subtracted from each value.
    double* periods  # The modulus of a cyclic column, or 0.
    int64_t* sentinel_starts  # Where its ranges start in `sentinels`, and one final entry.
    int64_t n_sentinels
    double* sentinels  # (n_sentinels, 2): closed ranges of values that mean missing.
    # For each categorical input:
    uint8_t* is_checkbox  # Whether missing means code 0.

cdef extern void serialize_input_schema(ModelArchive* archive, InputSchema* schema) noexcept nogil
cdef extern int32_t find_input_column(const InputSchema* schema, const char* name) noexcept nogil
cdef extern int32_t find_level_code(
    ExecutionContext* context, const InputSchema* schema, int column, const char* text
) noexcept nogil
cdef extern Table encode_inputs(
    ExecutionContext* context, const InputSchema* schema, const Table* inputs
) noexcept nogil
