from libc.stdint cimport int64_t, uint32_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# What decides whether a row is sampled. It depends on the row's content, not on its index.
cdef struct SamplingKeys:
    uint32_t* hashes  # (rows,)
    float* importances  # (rows,), with a weighted mean of about 1; NULL for a uniform sample.
    int64_t min_distinct_count  # A lower bound on the number of distinct rows.

cdef struct WeightedRows:
    int64_t count
    int64_t* rows
    double* weights

cdef extern void compute_sampling_keys(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* table,
    SamplingKeys* keys,
) noexcept nogil
cdef extern WeightedRows draw_weighted_rows(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const SamplingKeys* keys,
    int64_t size,
) noexcept nogil
