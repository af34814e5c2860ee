from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.serialization.archive cimport ModelArchive


# The values are part of the model format.
cdef enum RedundancyKind:
    REDUNDANCY_NONE
    REDUNDANCY_ONE_HOT  # Merged with its group into one category; the source is the first member.
    REDUNDANCY_REPEATED_LEVEL  # Kept, with the levels that the source also has made missing.
    # Columns of the following kinds are removed.
    REDUNDANCY_CATEGORY  # A relabeled or coarser version of the source.
    REDUNDANCY_BINS  # Intervals or a threshold flag of the source.
    REDUNDANCY_MONOTONE  # A monotone function of the source.
    REDUNDANCY_LINEAR  # A linear combination, in which the source is the largest term.

cdef struct MaskedLevel:
    int32_t column  # For a one-hot group, its first member.
    int32_t code

# Column indices count the numeric columns first. With `n_redundant` 0, as in a zeroed struct, the
# reduced table is the input table.
cdef struct Redundancy:
    int n_redundant  # Input columns whose kind is not REDUNDANCY_NONE.
    int n_numeric  # Of the input table.
    int n_categorical
    int32_t* kinds  # (input columns,): RedundancyKind.
    int32_t* sources  # (input columns,): an input column, or -1.
    int32_t* groups  # (input columns,): the first member of the column's one-hot group, or -1.
    double* thresholds  # (n_numeric,): a numeric one-hot member is set above this value.
    int n_masked_levels
    MaskedLevel* masked_levels
    # Derived from the fields above.
    int n_reduced_numeric
    int n_reduced_categorical
    int32_t* reduced_columns  # (input columns,): -1 if removed; shared within a one-hot group.
    int32_t* input_columns  # (reduced columns,): for a one-hot group, its first member.

cdef extern void find_redundancy(
    ExecutionContext* context, Arena* arena, const Table* sample, Redundancy* out
) noexcept nogil
cdef extern void reduce_table(
    ExecutionContext* context,
    Arena* arena,
    const Redundancy* redundancy,
    const Table* table,
    Table* out,
) noexcept nogil
cdef extern void serialize_redundancy(
    ModelArchive* archive, Redundancy* redundancy, int n_numeric, int n_categorical
) noexcept nogil
cdef extern void decode_one_hot(
    const Redundancy* redundancy,
    const Table* table,
    const int32_t* members,
    int n_members,
    int64_t first_row,
    int64_t n_rows,
    int32_t* codes,
) noexcept nogil
