from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.runtime.context cimport ExecutionContext


cdef enum:
    N_QUANTILES = 3  # The first, fifth and ninth deciles.

# The cluster of each row. In every result, the whole table follows as one more cluster.
cdef struct Grouping:
    int64_t n_rows
    int64_t n_clusters
    const int32_t* labels
    const double* weights  # Normalized, so that sums are exact; NULL if every weight is 1.

# A value, and the weights of the rows < it and <= it: in the cluster, then in the table.
cdef struct Quantile:
    double value
    double below
    double cumulative
    double table_below
    double table_cumulative

cdef struct NumberProfile:
    double observed_weight  # The weight of the rows that have a number.
    Quantile quantiles[N_QUANTILES]

cdef extern void profile_numbers(
    ExecutionContext* context, Grouping rows, const double* values, NumberProfile* profiles
) noexcept nogil


cdef inline double get_weight(Grouping rows, int64_t row) noexcept nogil:
    return rows.weights[row] if rows.weights != NULL else 1.0
