from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.distance.metric cimport FittedMetric, scale_or_impute
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.runtime.kernels cimport CostTables, Scale
from ampdc_c.core.serialization.archive cimport ModelArchive


cdef enum:
    MAX_CLUSTERS = 1_000_000  # The SIMD kernels hold cluster indices in float32.

cdef enum CenterKind:
    MODES  # K-prototypes.
    MEANS  # K-means on one-hot columns, whose means are the frequencies of the levels.
    MANHATTAN_MEANS

# The centers of a centroid method. A categorical column has a category for each code from -1 to
# n_levels, and the categories of all columns are concatenated.
cdef struct Centroids:
    FittedMetric metric
    CenterKind kind
    int n_clusters
    int32_t* n_levels
    double* steps  # (n_categorical,): the cost of a different level in assignment.
    double* means  # (n_numeric, n_clusters), scaled.
    double* frequencies  # (categories, n_clusters). A mode has frequency 1.
    # update_column_costs derives the next two from the above.
    double* squared_offsets  # (n_categorical, n_clusters): (1 + sum of squared frequencies) / 2.
    CostTables cost_tables

cdef extern void* copy_to_arena(
    ExecutionContext* context, Arena* arena, const void* items, int64_t count, size_t size
) noexcept nogil
cdef extern void allocate_centroids(
    ExecutionContext* context,
    Arena* arena,
    const Centroids* model_template,
    int n_clusters,
    Centroids* model,
) noexcept nogil
cdef extern void set_center_to_row(
    Centroids* model, int cluster, const Table* table, int64_t row
) noexcept nogil
cdef extern void update_column_costs(Centroids* model, int column) noexcept nogil
cdef extern void update_cost_tables(ExecutionContext* context, Centroids* model) noexcept nogil
cdef extern void serialize_centroids(ModelArchive* archive, Centroids* model) noexcept nogil
cdef extern void validate_centroid_queries(
    ExecutionContext* context, const Centroids* model, const Table* queries
) noexcept nogil
cdef extern void label_rows(
    ExecutionContext* context, const Centroids* model, const Table* table, int32_t* labels
) noexcept nogil
cdef extern void predict_centroids(
    ExecutionContext* context, const Centroids* model, const Table* queries, int32_t* labels
) noexcept nogil


cdef inline int64_t count_center_categories(const Centroids* model) noexcept nogil:
    return model.cost_tables.category_offsets[model.metric.n_categorical]


cdef inline int64_t get_center_category(
    const Centroids* model, int64_t column, int32_t code
) noexcept nogil:
    return model.cost_tables.category_offsets[column] + code + 1


cdef inline double scale_and_clip(const Scale* scale, double value) noexcept nogil:
    """Return `value` as the scale_numbers kernel does, but in double precision."""
    return min(max(scale_or_impute(scale, value), -1e9), 1e9)


cdef inline int count_columns(const Centroids* model) noexcept nogil:
    return model.metric.n_numeric + model.metric.n_categorical


cdef inline double estimate_cost_update_work(const Centroids* model) noexcept nogil:
    """Return the work of `update_column_costs` on an average column."""
    return 30.0 * model.n_clusters * (
        1 + count_center_categories(model) // max(1, count_columns(model))
    )


cdef inline double estimate_labeling_work(const Centroids* model) noexcept nogil:
    """Return the work of finding one row's nearest center."""
    return 0.5 * (model.n_clusters + 4.0) * (count_columns(model) + 4)
