"""The binding of k-prototypes and encoded k-means."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ampdc_c._columns cimport Columns, as_vector, copy_to_array, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c._model cimport Model
from ampdc_c.core.centroid.center_costs cimport (
    COSTS_BY_CLUSTER,
    COSTS_BY_COLUMN,
    COSTS_BY_ROW,
    CostLayout,
    compute_center_costs,
)
from ampdc_c.core.centroid.centroid_fit cimport (
    CentroidOptions,
    CentroidResult,
    InitMethod,
    fit_centroids,
)
from ampdc_c.core.centroid.centroids cimport (
    Centroids,
    count_center_categories,
    predict_centroids,
    serialize_centroids,
)
from ampdc_c.core.centroid.importance_sample cimport SamplingKeys, WeightedRows, draw_weighted_rows
from ampdc_c.core.centroid.training_data cimport (
    MetricOptions,
    RowSubset,
    TrainingData,
    prepare_training,
)
from ampdc_c.core.runtime.arena cimport arena_rewind
from ampdc_c.core.runtime.context cimport Arena
from ampdc_c.core.serialization.archive cimport ModelArchive, serialize_double, serialize_int64

CENTER_KINDS = ("modes", "means", "manhattan")
CENTROID_INIT_METHODS = ("k-means++", "forgy", "random-partition")


cdef class CentroidModel(Model):
    """Cluster centers and their distance. It holds no rows."""

    cdef Centroids centroids
    cdef readonly double cost
    cdef readonly double gamma
    cdef readonly int64_t n_iterations

    def __cinit__(self):
        self.metric = &self.centroids.metric

    cdef void serialize(self, ModelArchive* archive) noexcept:
        serialize_centroids(archive, &self.centroids)
        serialize_double(archive, "cost", &self.cost, 0, INFINITY)
        serialize_double(archive, "gamma", &self.gamma, 0, INFINITY)
        serialize_int64(archive, "n_iterations", &self.n_iterations, 0, 1LL << 62)

    @property
    def n_clusters(self):
        return self.centroids.n_clusters

    @property
    def n_levels(self):
        return copy_to_array(self.centroids.n_levels, self.metric.n_categorical, np.int32)

    def get_means(self):
        """Return the means of shape (numeric columns, n_clusters + 1), in the input's units.

        The last of each column is the table's mean. A constant column has NaN.
        """
        n_numeric = self.metric.n_numeric
        scales = copy_to_array(self.metric.scales, (n_numeric, 4), np.float64)
        half_origins, factors, table_means, _ = np.hsplit(scales, 4)
        means = copy_to_array(self.centroids.means, (n_numeric, self.n_clusters), np.float64)
        factors = np.where(factors > 0, factors, np.nan)
        return 2 * (half_origins + np.hstack([means, table_means]) / factors)

    def get_level_frequencies(self):
        """Return an array (n_clusters, levels + 1) for each categorical column; missing is last."""
        cdef Centroids* model = &self.centroids
        frequencies = copy_to_array(
            model.frequencies, (count_center_categories(model), model.n_clusters), np.float64
        )
        columns = np.split(frequencies, np.cumsum(self.n_levels + 2))[:-1]
        return [np.roll(column[:-1], -1, axis=0).T for column in columns]

    def predict(self, Columns columns not None, n_threads=0):
        """Return the index of each row's nearest center."""
        cdef ContextHandle handle = ContextHandle(n_threads)
        labels = np.empty(columns.table.n_rows, np.int32)
        cdef int32_t* label_data = <int32_t*>get_data_pointer(labels)
        with nogil:
            predict_centroids(&handle.context, &self.centroids, &columns.table, label_data)
        handle.raise_if_failed()
        return labels

    cdef object fill_costs(self, Columns columns, labels, CostLayout layout, row_shape, n_threads):
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef const int32_t* label_data = NULL
        if layout != COSTS_BY_CLUSTER:
            labels = as_vector(labels, np.int32, columns.table.n_rows, "labels")
            label_data = <int32_t*>get_data_pointer(labels)
        costs = np.zeros((columns.table.n_rows, *row_shape))
        cdef double* cost_data = <double*>get_data_pointer(costs)
        with nogil:
            compute_center_costs(
                &handle.context, &self.centroids, &columns.table, label_data, layout, cost_data
            )
        handle.raise_if_failed()
        return costs

    def compute_costs(self, Columns columns not None, n_threads=0):
        """Return the costs of shape (rows, n_clusters): squared distances, or Manhattan ones."""
        return self.fill_costs(columns, None, COSTS_BY_CLUSTER, [self.n_clusters], n_threads)

    def compute_row_costs(self, Columns columns not None, n_threads=0):
        """Return the labels of `predict`, and each row's cost at that center."""
        labels = self.predict(columns, n_threads)
        return labels, self.fill_costs(columns, labels, COSTS_BY_ROW, [], n_threads)

    def compute_cell_costs(self, Columns columns not None, labels, n_threads=0):
        """Return the costs at `labels`, of shape (rows, columns) with the numeric columns first."""
        return self.fill_costs(columns, labels, COSTS_BY_COLUMN, [sum(self.shape)], n_threads)


cdef object broadcast_column_costs(values, length, name):
    array = np.array(np.broadcast_to(values, length), np.float64)
    if not ((array >= 0) & (array <= 1e12)).all():
        raise ValueError(f"{name} must be numbers from 0 to 1e12")
    return array


cdef class CentroidTrainer:
    """A table prepared for any number of fits.

    `spans` is the difference in each numeric column that counts as 1, or 0 for its range.
    `mismatch` is the squared distance between two levels of each categorical column, and `steps`
    the Manhattan one. `gamma` multiplies `mismatch`; None derives it from the numbers' deviations.
    """

    cdef Arena arena
    cdef TrainingData training
    cdef Columns columns  # Owns the cells that `training` borrows.
    cdef int n_threads

    def __cinit__(
        self, Columns columns not None, kind, *, spans=0, mismatch=1, steps=1, gamma=1, n_threads=0
    ):
        cdef ContextHandle handle = ContextHandle(n_threads)
        spans = broadcast_column_costs(spans, columns.table.n_numeric, "spans")
        mismatch = broadcast_column_costs(mismatch, columns.table.n_categorical, "mismatch")
        steps = broadcast_column_costs(steps, columns.table.n_categorical, "steps")
        cdef MetricOptions options = MetricOptions(
            CENTER_KINDS.index(kind),
            <double*>get_data_pointer(spans),
            <double*>get_data_pointer(mismatch),
            <double*>get_data_pointer(steps),
            gamma if gamma is not None and gamma >= 0 else -1,
        )
        self.columns, self.n_threads = columns, n_threads
        with nogil:
            prepare_training(&handle.context, &self.arena, columns.table, options, &self.training)
        handle.raise_if_failed()

    def __dealloc__(self):
        arena_rewind(&self.arena, NULL)

    @property
    def min_distinct_count(self):
        """The number of distinct rows; a lower bound if that exceeds 8,192."""
        if self.training.subset.sample_size:
            return self.training.keys.min_distinct_count
        return self.training.subset.table.n_rows

    def get_bounds(self):
        """Return the minimum and the maximum of each numeric column, of shape (2, columns)."""
        bounds = copy_to_array(self.training.bounds, (self.columns.table.n_numeric, 2), np.float64)
        return np.where(np.isinf(bounds), np.nan, bounds).T.copy()

    def draw_uniform_sample(self, int64_t size):
        """Return the indices and weights of about `size` distinct rows, independent of row order.

        A table with at most 8,192 distinct rows is returned whole.
        """
        cdef ContextHandle handle = ContextHandle(self.n_threads)
        cdef const RowSubset* subset = &self.training.subset
        cdef SamplingKeys keys = self.training.keys
        cdef WeightedRows drawn = WeightedRows(
            subset.table.n_rows, subset.first_rows, subset.table.row_weights
        )
        keys.importances = NULL
        if subset.sample_size:
            with nogil:
                drawn = draw_weighted_rows(
                    &handle.context, &handle.context.scratch, &self.training.table, &keys, size
                )
        handle.raise_if_failed()
        rows = copy_to_array(drawn.rows, drawn.count, np.int64)
        return rows, copy_to_array(drawn.weights, drawn.count, np.float64)

    def fit(self, n_clusters, *, init, n_init, max_iter, seed, tol=None, include_labels=True):
        """Return the best model, each row's label (or None), and the row nearest to each center.

        `init` is one of CENTROID_INIT_METHODS, or the Columns of the initial centers.
        """
        cdef CentroidModel model = CentroidModel.__new__(CentroidModel)
        cdef ContextHandle handle = ContextHandle(self.n_threads)
        cdef CentroidOptions options = CentroidOptions(
            n_clusters, <InitMethod>0, NULL, n_init, max_iter, -1 if tol is None else tol, seed
        )
        cdef CentroidResult result
        if isinstance(init, Columns):
            options.initial_centers = &(<Columns>init).table
        else:
            options.init_method = CENTROID_INIT_METHODS.index(init)
        n_rows = self.columns.table.n_rows
        labels = np.empty(n_rows, np.int32) if include_labels else None
        exemplar_rows = np.empty(np.clip(n_clusters, 0, n_rows), np.int64)
        result.labels = <int32_t*>get_data_pointer(labels) if include_labels else NULL
        result.exemplar_rows = <int64_t*>get_data_pointer(exemplar_rows)
        with nogil:
            fit_centroids(
                &handle.context, &model.arena, &self.training, options, &model.centroids, &result
            )
        handle.raise_if_failed()
        model.cost, model.n_iterations = result.cost, result.n_iterations
        model.gamma = self.training.gamma
        return model, labels, exemplar_rows
