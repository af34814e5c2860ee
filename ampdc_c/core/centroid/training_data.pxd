from libc.stdint cimport int64_t

from ampdc_c.core.centroid.centroids cimport CenterKind, Centroids
from ampdc_c.core.centroid.importance_sample cimport SamplingKeys
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum:
    MAX_UNSAMPLED_ROWS = 8192  # Up to about this many distinct rows, every restart uses them all.
    MIN_SAMPLE_SIZE = 4096

# A centroid method's distance, before column weights.
cdef struct MetricOptions:
    CenterKind kind
    const double* spans  # The difference in each numeric column that counts as 1; 0 for its range.
    const double* mismatch  # The squared distance between two levels of each categorical column.
    const double* steps  # The Manhattan distance between them, for MANHATTAN_MEANS.
    double gamma  # Multiplies `mismatch`. If negative, half the numbers' mean standard deviation.

# Weighted distinct rows in content order: all those of a table, or a sample.
cdef struct RowSubset:
    Table table
    Points points
    int64_t* first_rows  # The first index of each in the whole table.
    int64_t sample_size  # The size that was requested; 0 for all the rows.

# A table prepared once, for any number of fits. It borrows the cells.
cdef struct TrainingData:
    Table table
    double total_weight
    double* bounds  # (n_numeric, 2): the minimum and the maximum.
    Centroids model_template  # The distance, without centers.
    double gamma
    SamplingKeys keys  # Set only if `subset` is a sample.
    RowSubset subset  # All distinct rows if they are few; otherwise MIN_SAMPLE_SIZE of them.

cdef extern void prepare_training(
    ExecutionContext* context,
    Arena* arena,
    Table table,
    MetricOptions metric_options,
    TrainingData* training,
) noexcept nogil
cdef extern RowSubset make_row_subset(
    ExecutionContext* context, const TrainingData* training, int64_t sample_size
) noexcept nogil
