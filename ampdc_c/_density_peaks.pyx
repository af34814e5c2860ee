"""The binding of DensityPeaks."""

import numpy as np

SAMPLE_SIZE = DEFAULT_SAMPLE_SIZE
SMALLEST_SAMPLE_SIZE = MIN_SAMPLE_SIZE
RULES = {
    "redundancy": RULE_REDUNDANCY,
    "screening": RULE_SCREENING,
    "duplicate discount": RULE_DUPLICATE_DISCOUNT,
    "tied covariance": RULE_TIED,
    "full covariance": RULE_FULL,
    "covariates": RULE_COVARIATES,
    "window start": RULE_WINDOW_START,
    "modes": RULE_MODES,
}
_STRUCTURES = (None, "none", "overlapping", "separated")
_CANDIDATE_KINDS = ("diagonal", "tied", "full", "modes")


from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c._columns cimport Columns, copy_to_array, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c._model cimport Model, copy_graph_arrays, copy_table
from ampdc_c.core.data.validation cimport validate_query_table
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.density_peaks.candidate_model cimport (
    DEFAULT_SAMPLE_SIZE,
    MIN_SAMPLE_SIZE,
    CandidateModel,
    PeaksOptions,
)
from ampdc_c.core.density_peaks.features cimport list_input_columns
from ampdc_c.core.density_peaks.parameters cimport (
    RULE_COVARIATES,
    RULE_DUPLICATE_DISCOUNT,
    RULE_FULL,
    RULE_MODES,
    RULE_REDUNDANCY,
    RULE_SCREENING,
    RULE_TIED,
    RULE_WINDOW_START,
)
from ampdc_c.core.density_peaks.peaks_archive cimport serialize_density_peaks
from ampdc_c.core.density_peaks.peaks_fit cimport (
    DensityPeaks,
    cut_density_peaks,
    fit_density_peaks,
    predict_density_peaks,
)
from ampdc_c.core.density_peaks.predict cimport Classifier, ExplanationBuffers, PredictionBuffers
from ampdc_c.core.density_peaks.redundancy cimport Redundancy
from ampdc_c.core.density_peaks.sampling cimport Sample
from ampdc_c.core.density_peaks.selection.candidates cimport Candidates
from ampdc_c.core.serialization.archive cimport ModelArchive


cdef tuple get_cluster_range(n_clusters):
    """Return the lowest and highest k that None, an integer or a range with step 1 allows."""
    if isinstance(n_clusters, range):
        return n_clusters[0], n_clusters[len(n_clusters) - 1]
    if n_clusters is not None and n_clusters < 1:
        raise ValueError(f"n_clusters must be at least 1, not {n_clusters}")
    return n_clusters or 0, n_clusters or 0


cdef object as_column_array(values, dtype, Columns columns, str name):
    n_columns = columns.table.n_numeric + columns.table.n_categorical
    array = np.array(values, dtype)
    if array.shape != (n_columns,) or not ((array >= 0) & (array <= max(1, n_columns - 1))).all():
        raise ValueError(f"{name} must have one flag or column index for each column")
    return array


cdef class PeaksModel(Model):
    """The candidate partitions of a table's sample, and the classifier for one of them."""

    cdef DensityPeaks peaks
    cdef PeaksModel owner  # Of the candidates' memory, in a model from `recut`.

    def __cinit__(self):
        self.metric = &self.peaks.candidate_model.metric

    @staticmethod
    def fit(
        Columns columns not None,
        n_clusters=None,
        int64_t sample_size=SAMPLE_SIZE,
        n_threads=0,
        *,
        column_groups=None,
        informative_missing=None,
        int disabled_rules=0,
        Columns first_sample=None,
        double rows_per_weight=1,
    ):
        """Return the model, and each row's label and outlier score. See PeaksOptions."""
        cdef PeaksModel model = PeaksModel.__new__(PeaksModel)
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef PeaksOptions options = PeaksOptions(
            max(1, sample_size), 0, 0, NULL, NULL, disabled_rules, NULL, rows_per_weight
        )
        options.min_clusters, options.max_clusters = get_cluster_range(n_clusters)
        if first_sample is not None:
            validate_query_table(&handle.context, &first_sample.table, &columns.table)
            if first_sample.row_weights is None:
                raise ValueError("first_sample must have row weights")
            options.first_sample = &first_sample.table
        if column_groups is not None:
            column_groups = as_column_array(column_groups, np.int32, columns, "column_groups")
            column_groups = np.minimum(column_groups, len(column_groups) - 1, dtype=np.int32)
            options.column_groups = <int32_t*>get_data_pointer(column_groups)
        if informative_missing is not None:
            flags = as_column_array(informative_missing, np.uint8, columns, "informative_missing")
            options.informative_missing = <uint8_t*>get_data_pointer(flags)
        labels, scores = np.empty(columns.n_rows, np.int32), np.empty(columns.n_rows, np.float32)
        cdef PredictionBuffers out = PredictionBuffers(
            <int32_t*>get_data_pointer(labels), <float*>get_data_pointer(scores), NULL
        )
        with nogil:
            fit_density_peaks(
                &handle.context, &model.arena, &columns.table, &options, &model.peaks, out
            )
        handle.raise_if_failed()
        return model, labels, scores

    def recut(self, Columns columns not None, n_clusters=None, centers=None, n_threads=0):
        """Return what `fit` does, from this model's candidates; `centers` index the sample."""
        cdef PeaksModel model = PeaksModel.__new__(PeaksModel)
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef const DecisionGraph* graph = &self.peaks.candidate_model.graph
        cdef const int32_t* points = NULL
        cdef int64_t low, high
        self.require_rows()
        model.peaks.candidate_model, model.owner = self.peaks.candidate_model, self.owner or self
        if centers is not None:
            centers = np.union1d(centers, graph.order[0]).astype(np.int32)
            if centers.min() < 0 or centers.max() >= graph.n_points:
                raise ValueError("centers must be rows of the sample")
            n_clusters, points = len(centers), <int32_t*>get_data_pointer(centers)
        low, high = get_cluster_range(n_clusters)
        labels, scores = np.empty(columns.n_rows, np.int32), np.empty(columns.n_rows, np.float32)
        cdef PredictionBuffers out = PredictionBuffers(
            <int32_t*>get_data_pointer(labels), <float*>get_data_pointer(scores), NULL
        )
        with nogil:
            cut_density_peaks(
                &handle.context, &model.arena, &columns.table, low, high, points, &model.peaks, out
            )
        handle.raise_if_failed()
        return model, labels, scores

    cdef void serialize(self, ModelArchive* archive) noexcept:
        serialize_density_peaks(archive, &self.peaks)

    @property
    def has_rows(self):
        """Whether the model holds its sample, which `to_arrays(include_rows=False)` omits."""
        return self.peaks.candidate_model.sample.table.n_rows > 0

    cdef int require_rows(self) except -1:
        if not self.has_rows:
            raise ValueError("the model was saved without include_rows=True, so it has no sample")
        return 0

    @property
    def n_clusters(self):
        return self.peaks.clustering.classifier.n_clusters

    @property
    def own_n_clusters(self):
        return self.peaks.candidate_model.n_clusters

    @property
    def rows_per_weight(self):
        return self.peaks.candidate_model.sample.rows_per_weight

    @property
    def components_are_rows(self):
        return self.peaks.clustering.classifier.holds_rows

    @property
    def structure(self):
        return _STRUCTURES[self.peaks.clustering.structure]

    def get_importances(self):
        return copy_to_array(self.peaks.clustering.importances, sum(self.shape), np.float64)

    def get_feature_columns(self):
        """Return the input column of each feature."""
        cdef const CandidateModel* model = &self.peaks.candidate_model
        cdef ContextHandle handle = ContextHandle()
        cdef int32_t* columns = list_input_columns(
            &handle.context, &model.feature_map, &model.sample.table
        )
        handle.raise_if_failed()
        return copy_to_array(
            columns, model.preprocessor.n_numeric + model.preprocessor.n_categorical, np.int32
        )

    def get_redundancy_sources(self):
        """Return, for each input column, the column that it is redundant with, or -1."""
        cdef const Redundancy* redundancy = &self.peaks.candidate_model.feature_map.redundancy
        if not redundancy.n_redundant:
            return np.full(sum(self.shape), -1, np.int32)
        return copy_to_array(redundancy.sources, sum(self.shape), np.int32)

    def get_sample(self):
        self.require_rows()
        return copy_table(&self.peaks.candidate_model.sample.table)

    def get_sample_rows(self):
        self.require_rows()
        cdef const Sample* sample = &self.peaks.candidate_model.sample
        return copy_to_array(sample.rows, sample.table.n_rows, np.int64)

    def get_graph(self):
        """Return each sampled row's rho, delta and parent."""
        self.require_rows()
        return copy_graph_arrays(&self.peaks.candidate_model.graph)

    def get_centers(self):
        self.require_rows()
        return copy_to_array(self.peaks.clustering.centers, self.n_clusters, np.int32)

    def get_candidates(self):
        """Return (k, kind, score, overlap, smallest fraction) for each candidate with a score."""
        cdef const Candidates* found = &self.peaks.candidate_model.candidates
        return [
            (
                found.sizes[i],
                _CANDIDATE_KINDS[found.kinds[i]],
                found.scores[i],
                found.overlaps[i],
                found.min_fractions[i],
            )
            for i in range(found.count)
            if found.scores[i] == found.scores[i]
        ]

    cdef int apply(
        self,
        Columns columns,
        n_threads,
        PredictionBuffers out,
        double* cluster_nll,
        double* surprises,
    ) except -1:
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef ExplanationBuffers explanations = ExplanationBuffers(cluster_nll, surprises)
        with nogil:
            predict_density_peaks(&handle.context, &self.peaks, &columns.table, out, explanations)
        return handle.raise_if_failed()

    def predict(self, Columns columns not None, n_threads=0):
        labels = np.empty(columns.n_rows, np.int32)
        cdef PredictionBuffers out = PredictionBuffers(
            <int32_t*>get_data_pointer(labels), NULL, NULL
        )
        self.apply(columns, n_threads, out, NULL, NULL)
        return labels

    def compute_outlier_scores(self, Columns columns not None, n_threads=0):
        scores = np.empty(columns.n_rows, np.float32)
        cdef PredictionBuffers out = PredictionBuffers(NULL, <float*>get_data_pointer(scores), NULL)
        self.apply(columns, n_threads, out, NULL, NULL)
        return scores

    def compute_probabilities(self, Columns columns not None, n_threads=0):
        probabilities = np.empty((columns.n_rows, self.n_clusters))
        cdef PredictionBuffers out = PredictionBuffers(
            NULL, NULL, <double*>get_data_pointer(probabilities)
        )
        self.apply(columns, n_threads, out, NULL, NULL)
        return probabilities

    def compute_cluster_nll(self, Columns columns not None, n_threads=0):
        """Return each row's negative log-likelihood under each cluster, up to a constant."""
        nll = np.empty((columns.n_rows, self.n_clusters))
        cdef PredictionBuffers out = PredictionBuffers(NULL, NULL, NULL)
        self.apply(columns, n_threads, out, <double*>get_data_pointer(nll), NULL)
        return nll

    @property
    def min_nll_offset(self):
        """The lowest NLL that a component's weight and covariance alone contribute."""
        cdef const Classifier* classifier = &self.peaks.clustering.classifier
        cdef float* offsets = classifier.block.nll_offsets or classifier.mixture.nll_offsets
        return float(copy_to_array(offsets, classifier.mixture.n_components, np.float32).min())

    def compute_surprises(self, Columns columns not None, n_threads=0):
        """Return each feature's term of the outlier statistic, with shape (rows, features)."""
        surprises = np.empty((columns.n_rows, len(self.get_feature_columns())))
        cdef PredictionBuffers out = PredictionBuffers(NULL, NULL, NULL)
        self.apply(columns, n_threads, out, NULL, <double*>get_data_pointer(surprises))
        return surprises
