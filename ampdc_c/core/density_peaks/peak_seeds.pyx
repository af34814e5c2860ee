"""Build the decision graph of the sample, whose peaks initialize the mixtures."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ampdc_c.core.data.table cimport sum_row_weights
from ampdc_c.core.decision_graph.delta cimport allocate_graph, link_parents
from ampdc_c.core.decision_graph.knn_density cimport compute_knn_decision_graph
from ampdc_c.core.density_peaks.parameters cimport (
    MAX_FULL_COMPONENTS,
    MAX_SEEDS,
    ROWS_PER_PARAMETER,
)
from ampdc_c.core.distance.kd_order cimport make_kd_ordered_points
from ampdc_c.core.distance.metric cimport allocate_metric, multiply_scale
from ampdc_c.core.distance.tiles cimport Points
from ampdc_c.core.runtime.arena cimport arena_calloc, arena_rewind, scratch_calloc
from ampdc_c.core.runtime.kernels cimport EUCLIDEAN
from ampdc_c.core.runtime.radix_sort cimport argsort_descending


cdef void build_feature_metric(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    const double* weights,
    FittedMetric* metric,
) noexcept nogil:
    """Build the root mean square over the columns, with these `weights` (columns,).

    A mismatch counts 2, the expected squared difference of two values with unit variance.
    """
    cdef Table shape
    cdef double total = 0, factor
    cdef int n_numeric = preprocessor.n_numeric, column
    shape.n_numeric, shape.n_categorical = n_numeric, preprocessor.n_categorical
    allocate_metric(context, arena, &shape, EUCLIDEAN, metric)
    metric.log_thresholds = <double*>arena_calloc(context, arena, n_numeric, sizeof(double))
    if context.status:
        return
    for column in range(n_numeric + shape.n_categorical):
        total += weights[column]
    total = total or 1
    for column in range(n_numeric):
        factor = sqrt(weights[column] / total)
        metric.scales[column] = preprocessor.scales[column]
        multiply_scale(&metric.scales[column], factor)
        metric.log_thresholds[column] = preprocessor.log_thresholds[column] * factor
    for column in range(shape.n_categorical):
        metric.mismatch[column] = 2 * weights[n_numeric + column] / total


cdef int32_t* rank_density_peaks(
    ExecutionContext* context,
    Arena* arena,
    const FittedMetric* metric,
    const Table* sample,
    DecisionGraph* graph,
) noexcept nogil:
    """Fill `graph`, and return the rows in descending order of rho * delta.

    A peak whose subtree weighs less than a neighborhood is discounted, since it is an outlier.
    """
    cdef void* checkpoint = context.scratch.last
    cdef int32_t* seeds = <int32_t*>arena_calloc(context, arena, sample.n_rows, sizeof(int32_t))
    cdef double* scores = <double*>scratch_calloc(context, sample.n_rows, sizeof(double))
    cdef Points points
    cdef int64_t i, row
    make_kd_ordered_points(context, &context.scratch, metric, sample, &points)
    allocate_graph(context, arena, sample.n_rows, graph)
    if context.status:
        return NULL
    cdef double total = sum_row_weights(sample)
    cdef double n_neighbors = min(total - 1, 15.0, max(5.0, 0.03 * total))
    if n_neighbors > 0.5:
        compute_knn_decision_graph(context, metric, sample, &points, n_neighbors, graph)
    else:
        graph.rho[0] = 1
        link_parents(context, &points, 1, graph)
    for i in reversed(range(0 if context.status else sample.n_rows)):
        row = seeds[i] = graph.order[i]
        scores[row] += sample.row_weights[row]
        if i > 0:
            scores[graph.parent[row]] += scores[row]
        scores[row] = sqrt(min(scores[row], n_neighbors)) * (graph.rho[row] * graph.delta[row])
    argsort_descending(context, scores, seeds + 1, sample.n_rows - 1)
    arena_rewind(&context.scratch, checkpoint)
    return seeds


cdef int count_seeds(const Table* sample) noexcept nogil:
    cdef double size = sum_row_weights(sample)
    cdef double count = max(
        size / ROWS_PER_PARAMETER, min(<double>MAX_FULL_COMPONENTS, size / 3 + 1)
    )
    return min(<int64_t>min(count + 1e-6, <double>MAX_SEEDS), sample.n_rows)
