from libc.math cimport NAN, log
from libc.stdint cimport int32_t, int64_t, uint64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.redundancy cimport Redundancy, RedundancyKind
from ampdc_c.core.runtime.context cimport ExecutionContext


# Comparisons between 64 fixed pairs of rows, one bit each. A pair with a missing value has no bit.
cdef struct Signature:
    uint64_t greater
    uint64_t less
    uint64_t equal

# A column as the rules read it: `codes` for a category, a two-valued number or a one-hot group, and
# `numbers` otherwise. The other pointer is NULL.
cdef struct ColumnView:
    const double* numbers
    const int32_t* codes
    int n_levels
    int n_observed_levels
    double* level_weights  # (n_levels,)
    double column_weight
    Signature signature
    bint is_active  # Not constant, not removed, and with a positive column weight.

cdef struct RedundancySearch:
    ExecutionContext* context
    Redundancy* result
    int64_t n_rows
    int n_columns
    const double* row_weights
    double total_weight
    double row_multiplicity  # The number of independent observations that a row stands for.
    double min_evidence
    int32_t* scan_order  # (n_rows,): a permutation, of which every prefix is spread over the rows.
    ColumnView* views  # (n_columns,)

# Statistics of a relation that predicts a target column from source columns. The joint rows are
# those in which the target and the sources are observed.
cdef struct RelationFit:
    double target_weight  # Of the rows in which the target is observed.
    double joint_weight
    double modal_weight  # Of the joint rows with the target's most frequent value.
    double error_weight
    double joint_count
    double modal_count
    double log_tie_permutations  # Sum of log(count!) over the target's values.

# The joint rows of a number, sorted. Ranks are cumulative weights.
cdef struct Ranking:
    int64_t n_values
    double* values  # (n_values,): distinct, ascending.
    double* bounds  # (n_values + 1,): value i has the ranks from bounds[i] to bounds[i + 1].
    int32_t* value_indices  # (n_rows,): -1 outside the joint rows.
    RelationFit fit  # With the number as the target.

cdef extern void init_redundancy_search(
    ExecutionContext* context, const Table* sample, Redundancy* result, RedundancySearch* search
) noexcept nogil
cdef extern void init_code_view(
    RedundancySearch* search, ColumnView* view, const int32_t* codes, int n_levels
) noexcept nogil
cdef extern Signature compute_signature(
    const RedundancySearch* search, const ColumnView* view
) noexcept nogil
cdef extern void remove_column(
    RedundancySearch* search, int column, RedundancyKind kind, int source
) noexcept nogil
cdef extern Ranking rank_joint_rows(
    RedundancySearch* search, const ColumnView* view, const ColumnView* other
) noexcept nogil
cdef extern void add_target_value(
    const RedundancySearch* search, RelationFit* fit, double weight, int64_t count
) noexcept nogil
cdef extern bint is_redundant(
    const RedundancySearch* search, const RelationFit* fit, double evidence
) noexcept nogil


cdef inline double get_view_value(const ColumnView* view, int64_t row) noexcept nogil:
    """Return the number or the code in `row`, or NaN if it is missing."""
    if view.numbers != NULL:
        return view.numbers[row]
    return NAN if view.codes[row] < 0 else <double>view.codes[row]


cdef inline int count_bits(uint64_t bits) noexcept nogil:
    bits -= (bits >> 1) & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + ((bits >> 2) & 0x3333333333333333ULL)
    return <int>((((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56)


cdef inline double approximate_log_factorial(double count) noexcept nogil:
    """Stirling's formula, within 0.09. `lgamma` writes a global, so it is not thread-safe."""
    return (count + 0.5) * log(count + 1) - count


cdef inline double compute_permutation_evidence(const RelationFit* fit) noexcept nogil:
    """Return the logarithm of the number of distinct permutations of the target's values."""
    return approximate_log_factorial(fit.joint_count) - fit.log_tie_permutations
