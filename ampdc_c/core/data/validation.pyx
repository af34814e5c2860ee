"""Validate a caller's table and normalize its sample weights."""

from libc.float cimport DBL_MAX
from libc.math cimport fabs, frexp, isinf, ldexp, rint
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

from ampdc_c.core.data.table cimport get_row_weight
from ampdc_c.core.runtime.arena cimport scratch_calloc
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.runtime.parallel cimport run_parallel_for


cdef struct ValidationArgs:
    const Table* table
    bint is_training
    int64_t* invalid_rows  # (n_numeric + n_categorical,): each column's first one, or -1.


cdef int64_t find_infinity(const double* numbers, int64_t n_rows) noexcept nogil:
    """Return the first row that is infinite, or -1. Only the second loop has a branch."""
    cdef double has_infinity = 0
    cdef int64_t row
    for row in range(n_rows):
        has_infinity = 1 if fabs(numbers[row]) > DBL_MAX else has_infinity
    for row in range(n_rows if has_infinity else 0):
        if isinf(numbers[row]):
            return row
    return -1


cdef int64_t find_invalid_code(const Table* table, int column, bint is_training) noexcept nogil:
    """Return the first row whose code is invalid, or -1. A training row cannot be unseen."""
    cdef const int32_t* codes = table.codes[column]
    cdef int32_t n_levels = table.n_levels[column]
    cdef uint32_t max_shifted_code = 0
    cdef int64_t row
    for row in range(table.n_rows):
        max_shifted_code = max(max_shifted_code, <uint32_t>codes[row] + <uint32_t>1)
    for row in range(table.n_rows if max_shifted_code > <uint32_t>n_levels else 0):
        if not -1 <= codes[row] <= n_levels - (is_training and get_row_weight(table, row) > 0):
            return row
    return -1


cdef void validate_column(void* pointer, int64_t column, int thread) noexcept nogil:
    cdef const ValidationArgs* args = <ValidationArgs*>pointer
    cdef const Table* table = args.table
    if column < table.n_numeric:
        args.invalid_rows[column] = find_infinity(table.numbers[column], table.n_rows)
    else:
        args.invalid_rows[column] = find_invalid_code(
            table, column - table.n_numeric, args.is_training
        )


cdef void validate_cells(
    ExecutionContext* context, const Table* table, bint is_training
) noexcept nogil:
    cdef int n_columns = table.n_numeric + table.n_categorical, column
    cdef int64_t* rows = <int64_t*>scratch_calloc(context, n_columns, sizeof(int64_t))
    cdef ValidationArgs args = ValidationArgs(table, is_training, rows)
    run_parallel_for(context, "validating", validate_column, &args, n_columns, 6.0 * table.n_rows)
    for column in range(0 if context.status else n_columns):
        if rows[column] >= 0 and column < table.n_numeric:
            set_invalid_argument(
                context, "numeric column %lld is infinite in row %lld", column, rows[column]
            )
        elif rows[column] >= 0:
            set_invalid_argument(
                context,
                "categorical column %lld has an invalid code in row %lld",
                column - table.n_numeric,
                rows[column],
            )


cdef void normalize_sample_weights(ExecutionContext* context, Table* table) noexcept nogil:
    """Replace the row weights by a normalized copy in scratch memory.

    A weight is a number of copies. Positive weights whose mean is below 1 are scaled to mean 1.
    All are rounded to a grid on which every sum is exact, so row order cannot change a total.
    """
    cdef const double* weights = table.row_weights
    cdef double max_weight = 0, mean_fraction, grid, weight
    cdef int64_t row, n_positive = 0, fraction_sum = 0
    cdef int exponent
    for row in range(table.n_rows):
        if not 0 <= weights[row] <= 1e15:
            set_invalid_argument(
                context, "the sample weight of row %lld is not a number from 0 to 1e15", row, 0
            )
            return
        max_weight = max(max_weight, weights[row])
        n_positive += weights[row] > 0
    if n_positive == 0:
        set_invalid_argument(context, "every sample weight is zero", 0, 0)
    table.row_weights = <double*>scratch_calloc(context, table.n_rows, sizeof(double))
    if context.status:
        return
    for row in range(table.n_rows):
        fraction_sum += <int64_t>rint(weights[row] / max_weight * (1 << 30))
    mean_fraction = <double>fraction_sum / n_positive / (1 << 30)
    frexp(max(1.0, max_weight * mean_fraction) * n_positive, &exponent)
    grid = ldexp(1.0, exponent - 50)
    for row in range(table.n_rows):
        weight = weights[row]
        if weight > 0:
            if max_weight * mean_fraction < 1 - 1e-6:
                weight = weight / max_weight / mean_fraction
            table.row_weights[row] = max(1.0, rint(weight / grid)) * grid


cdef void validate_row_count(ExecutionContext* context, const Table* table) noexcept nogil:
    if not 1 <= table.n_rows <= INT32_MAX:
        set_invalid_argument(
            context, "the table has %lld rows; it needs from 1 to %lld", table.n_rows, INT32_MAX
        )


cdef void validate_training_table(ExecutionContext* context, Table* table) noexcept nogil:
    """Validate a table to fit, and replace its row weights by normalized ones."""
    cdef int column
    validate_row_count(context, table)
    for column in range(table.n_numeric + table.n_categorical):
        if not 0 <= table.column_weights[column] <= 1e12:
            set_invalid_argument(
                context, "the weight of column %lld is not a number from 0 to 1e12", column, 0
            )
    for column in range(table.n_categorical):
        if not 0 <= table.n_levels[column] < INT32_MAX - 1:
            set_invalid_argument(
                context, "categorical column %lld has %lld levels", column, table.n_levels[column]
            )
    if table.row_weights != NULL and not context.status:
        normalize_sample_weights(context, table)
    if not context.status:
        validate_cells(context, table, True)


cdef void validate_query_table(
    ExecutionContext* context, const Table* queries, const Table* training_table
) noexcept nogil:
    cdef Table table = queries[0]
    if (
        queries.n_numeric != training_table.n_numeric
        or queries.n_categorical != training_table.n_categorical
    ):
        set_invalid_argument(
            context,
            "the model needs %lld numeric and %lld categorical columns",
            training_table.n_numeric,
            training_table.n_categorical,
        )
    if not context.status:
        table.n_levels = training_table.n_levels
        validate_cells(context, &table, False)


cdef const double* get_normalized_weights(
    ExecutionContext* context, const Table* table
) noexcept nogil:
    """Return the normalized row weights, or NULL if there are none, without reading the cells."""
    cdef Table weights_only = Table(table.n_rows, 0, 0, NULL, NULL, NULL, NULL, table.row_weights)
    validate_training_table(context, &weights_only)
    return weights_only.row_weights
