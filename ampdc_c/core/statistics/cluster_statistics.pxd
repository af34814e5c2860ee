from ampdc_c.core.data.table cimport Table
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.statistics.quantiles cimport Grouping, NumberProfile


cdef enum:
    N_TYPICAL = 3

# A code, with the weight of its rows in a cluster and in the table.
cdef struct CategoryCount:
    double code
    double weight
    double table_weight

cdef struct LevelProfile:
    CategoryCount missing
    CategoryCount mode
    CategoryCount table_mode
    CategoryCount typical[N_TYPICAL]  # The most over-represented; weight 0 if unused.

# Zeroed by the caller. Each column has a profile for each cluster, then one for the whole table.
cdef struct Profiles:
    double* sizes  # (n_clusters + 1,)
    NumberProfile* numbers  # (n_numeric, n_clusters + 1)
    LevelProfile* levels  # (n_categorical, n_clusters + 1)

cdef extern void profile_clusters(
    ExecutionContext* context,
    const Table* table,
    Grouping rows,
    bint is_normalized,
    Profiles profiles,
) noexcept nogil
