"""The binding of AMDPC and classic density peaks."""

from types import MappingProxyType

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c._columns cimport Columns, as_vector, copy_to_array, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c._model cimport Model, copy_graph_arrays, copy_table
from ampdc_c.core.amdpc.amdpc_fit cimport (
    AmdpcModel,
    AmdpcOptions,
    compute_amdpc_distances,
    find_amdpc_halo,
    fit_amdpc,
    get_default_amdpc_options,
    match_amdpc_rows,
    serialize_amdpc,
)
from ampdc_c.core.amdpc.center_selection cimport (
    GIVEN,
    INFLECTIONS,
    LARGEST_GAMMA,
    THRESHOLDS,
    CenterSelection,
    GraphClustering,
    cluster_graph,
)
from ampdc_c.core.decision_graph.delta cimport DecisionGraph, allocate_graph, link_parents
from ampdc_c.core.serialization.archive cimport ModelArchive

DENSITIES = ("knn", "gaussian", "cutoff")  # By DensityKind.
AMDPC_DEFAULTS = MappingProxyType(get_default_amdpc_options())


cdef object as_indices(values, limit, dtype, str name):
    array = np.asarray(values)
    if array.ndim != 1 or ((array < 0) | (array >= limit)).any():
        raise ValueError(f"{name} must be a sequence of integers from 0 to {limit - 1}")
    return np.ascontiguousarray(array, dtype)


cdef class ExactModel(Model):
    """The decision graph of a table. Its points are the distinct rows, in content order."""

    cdef AmdpcModel fitted

    def __cinit__(self):
        self.metric = &self.fitted.metric

    cdef void serialize(self, ModelArchive* archive) noexcept:
        serialize_amdpc(archive, &self.fitted)

    @staticmethod
    def fit(
        Columns columns not None,
        *,
        density=DENSITIES[AMDPC_DEFAULTS["density"]],
        euclidean=AMDPC_DEFAULTS["euclidean"],
        n_neighbors=AMDPC_DEFAULTS["n_neighbors"],
        neighbor_share=AMDPC_DEFAULTS["neighbor_fraction"],
        cutoff=AMDPC_DEFAULTS["cutoff"],
        cutoff_quantile=AMDPC_DEFAULTS["cutoff_quantile"],
        max_rows=AMDPC_DEFAULTS["max_rows"],
        n_threads=0,
    ):
        """Return the fitted model. `AmdpcOptions` in the core describes the options."""
        cdef ExactModel model = ExactModel.__new__(ExactModel)
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef AmdpcOptions options = AmdpcOptions(
            DENSITIES.index(density),
            euclidean,
            n_neighbors,
            neighbor_share,
            cutoff,
            cutoff_quantile,
            max_rows,
        )
        with nogil:
            fit_amdpc(&handle.context, &model.arena, columns.table, options, &model.fitted)
        handle.raise_if_failed()
        return model

    @property
    def n_neighbors(self):
        return self.fitted.n_neighbors

    @property
    def cutoff(self):
        return self.fitted.cutoff

    def get_points(self):
        """Return the distinct rows, each weighted by its number of copies."""
        return copy_table(&self.fitted.distinct)

    def get_graph(self):
        """Return each point's rho, delta and parent."""
        return copy_graph_arrays(&self.fitted.graph)

    def get_point_of_row(self):
        return copy_to_array(self.fitted.point_of_row, self.fitted.n_rows, np.int32)

    def get_first_rows(self):
        return copy_to_array(self.fitted.first_rows, self.fitted.graph.n_points, np.int64)

    def link_parents(self, rho, n_threads=0):
        """Run only the delta stage, and return the graph of the densities `rho`."""
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef DecisionGraph graph
        rho = as_vector(rho, np.float64, self.fitted.graph.n_points, "rho")
        allocate_graph(&handle.context, &handle.context.scratch, len(rho), &graph)
        graph.rho = <double*>get_data_pointer(rho)
        with nogil:
            link_parents(&handle.context, &self.fitted.points, self.fitted.metric.unit, &graph)
        handle.raise_if_failed()
        return copy_graph_arrays(&graph)

    def select_centers(self, *, n_clusters=None, centers=None, thresholds=None):
        """Return the centers, and each point's label and outlier flag.

        Without an argument, the inflection rule selects the centers.
        """
        cdef CenterSelection selection = CenterSelection(INFLECTIONS, 0, NULL, 0, 0)
        cdef ContextHandle handle = ContextHandle()
        n_points = self.fitted.graph.n_points
        if n_clusters is not None:
            selection.rule, selection.count = LARGEST_GAMMA, n_clusters
        elif centers is not None:
            centers = as_indices(centers, n_points, np.int32, "centers")
            selection.rule, selection.count = GIVEN, len(centers)
            selection.points = <int32_t*>get_data_pointer(centers)
        elif thresholds is not None:
            selection.rule = THRESHOLDS
            selection.min_rho, selection.min_delta = thresholds
        cdef GraphClustering result = cluster_graph(
            &handle.context, &handle.context.scratch, &self.fitted.graph, selection
        )
        handle.raise_if_failed()
        return (
            copy_to_array(result.centers, result.n_clusters, np.int32),
            copy_to_array(result.labels, n_points, np.int32),
            copy_to_array(result.outliers, n_points, np.bool_),
        )

    def match_rows(self, Columns columns not None, n_threads=0):
        """Return, for each row, the identical point or else the nearest."""
        cdef ContextHandle handle = ContextHandle(n_threads)
        points = np.empty(columns.table.n_rows, np.int32)
        cdef int32_t* out = <int32_t*>get_data_pointer(points)
        with nogil:
            match_amdpc_rows(&handle.context, &self.fitted, &columns.table, out)
        handle.raise_if_failed()
        return points

    def compute_distances(self, Columns columns not None, points, n_threads=0):
        """Return the distance from each row to each of `points`, in the units of delta."""
        cdef ContextHandle handle = ContextHandle(n_threads)
        points = as_indices(points, self.fitted.graph.n_points, np.int64, "points")
        distances = np.zeros((columns.table.n_rows, len(points)), np.float32)
        cdef int64_t n_points = len(points)
        cdef int64_t* indices = <int64_t*>get_data_pointer(points)
        cdef float* out = <float*>get_data_pointer(distances)
        with nogil:
            compute_amdpc_distances(
                &handle.context, &self.fitted, &columns.table, indices, n_points, out
            )
        handle.raise_if_failed()
        return distances * np.float64(self.metric.unit)

    def find_halo(self, labels, n_threads=0):
        """Return whether each point is less dense than its cluster's border."""
        cdef ContextHandle handle = ContextHandle(n_threads)
        n_points = self.fitted.graph.n_points
        labels = as_indices(labels, n_points, np.int32, "labels")
        labels = as_vector(labels, np.int32, n_points, "labels")
        halo = np.empty(n_points, np.bool_)
        cdef int32_t* point_labels = <int32_t*>get_data_pointer(labels)
        cdef uint8_t* out = <uint8_t*>get_data_pointer(halo)
        with nogil:
            find_amdpc_halo(&handle.context, &self.fitted, point_labels, out)
        handle.raise_if_failed()
        return halo
