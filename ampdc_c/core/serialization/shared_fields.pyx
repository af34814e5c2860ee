"""Serialize the structs that several methods share. The array names are keys of the model file."""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, int32_t

from ampdc_c.core.data.table cimport set_column_pointers
from ampdc_c.core.data.validation cimport validate_query_table
from ampdc_c.core.decision_graph.delta cimport restore_graph
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN, SATURATING
from ampdc_c.core.serialization.archive cimport (
    FLOAT64,
    INT32,
    is_loaded,
    serialize_array,
    serialize_double,
    serialize_int,
    serialize_int64,
)


cdef void serialize_metric(ModelArchive* archive, FittedMetric* metric) noexcept nogil:
    """Save or load every field except `log_thresholds`."""
    serialize_int(archive, "form", <int*>&metric.kind, SATURATING, EUCLIDEAN)
    serialize_int(archive, "n_numeric", &metric.n_numeric, 0, INT32_MAX // 8)
    serialize_int(archive, "n_categorical", &metric.n_categorical, 0, INT32_MAX // 8)
    serialize_array(
        archive, "scales", FLOAT64, &metric.scales, 4 * metric.n_numeric, -DBL_MAX, DBL_MAX
    )
    serialize_array(archive, "mismatch", FLOAT64, &metric.mismatch, metric.n_categorical, 0, 1e30)
    serialize_double(archive, "unit", &metric.unit, 5e-324, DBL_MAX)


cdef void serialize_table(
    ModelArchive* archive, const FittedMetric* metric, Table* table
) noexcept nogil:
    """Save or load a table that `allocate_table` laid out, with the columns of `metric`."""
    cdef int n_numeric = metric.n_numeric, n_categorical = metric.n_categorical
    cdef double* numbers = NULL if archive.is_loading else table.numbers[0]
    cdef int32_t* codes = NULL if archive.is_loading else table.codes[0]
    serialize_int64(archive, "n_points", &table.n_rows, 1, INT32_MAX)
    serialize_array(archive, "row_weights", FLOAT64, &table.row_weights, table.n_rows, 1e-300, 1e30)
    serialize_array(archive, "n_levels", INT32, &table.n_levels, n_categorical, 0, INT32_MAX - 2)
    serialize_array(
        archive,
        "column_weights",
        FLOAT64,
        &table.column_weights,
        n_numeric + n_categorical,
        0,
        1e12,
    )
    serialize_array(archive, "numbers", FLOAT64, &numbers, table.n_rows * n_numeric, NAN, NAN)
    serialize_array(archive, "codes", INT32, &codes, table.n_rows * n_categorical, -1, INT32_MAX)
    if is_loaded(archive):
        table.n_numeric, table.n_categorical = n_numeric, n_categorical
        set_column_pointers(archive.context, archive.arena, table, numbers, codes)
        validate_query_table(archive.context, table, table)


cdef void serialize_graph(
    ModelArchive* archive, int64_t n_points, DecisionGraph* graph
) noexcept nogil:
    serialize_array(archive, "rho", FLOAT64, &graph.rho, n_points, 0, DBL_MAX)
    serialize_array(archive, "delta", FLOAT64, &graph.delta, n_points, 0, INFINITY)
    serialize_array(archive, "parent", INT32, &graph.parent, n_points, -1, n_points - 1)
    if is_loaded(archive):
        graph.n_points = n_points
        restore_graph(archive.context, archive.arena, graph)
