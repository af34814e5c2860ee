from libc.stdint cimport int32_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.redundancy cimport Redundancy
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# Maps an input table to the feature table that the model reads: the columns that remain after
# redundancy is removed, then a 0/1 indicator for each column whose missingness is informative.
cdef struct FeatureMap:
    Redundancy redundancy
    int n_indicators
    int32_t* indicator_columns  # (n_indicators,): input columns.

cdef extern void make_feature_table(
    ExecutionContext* context, const FeatureMap* feature_map, const Table* table, Table* out
) noexcept nogil
cdef extern int32_t* list_input_columns(
    ExecutionContext* context, const FeatureMap* feature_map, const Table* table
) noexcept nogil
cdef extern void build_input_metric(
    ExecutionContext* context,
    Arena* arena,
    const Redundancy* redundancy,
    const FittedMetric* feature_metric,
    const Table* sample,
    FittedMetric* metric,
) noexcept nogil
