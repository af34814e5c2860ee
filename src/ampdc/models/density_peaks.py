"""The model of the default method: density peaks that determine their own number of clusters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc._columns import replace_row_weights
from ampdc._typing import ColumnList, FloatArray, IndexArray, LabelArray, NamedArrays
from ampdc._validation import (
    convert_core_errors,
    validate_cluster_counts,
    validate_integer,
    validate_n_jobs,
)
from ampdc.exceptions import Argument, MissingRowsError, ParameterError
from ampdc.explain.summary import Summary
from ampdc.models.base import ClusterIndices, ClusterModel, Refitter, RowScores
from ampdc.models.decision_graph import DecisionGraph, validate_recut_arguments
from ampdc.models.labeling import invert_permutation
from ampdc.models.parameters import ClusterParameters, TableParameters, get_parameter_values
from ampdc.models.peaks_columns import (
    flag_informative_missing,
    list_column_groups,
    mark_redundant_columns,
    sum_by_input_column,
)
from ampdc.table import Schema, is_dask
from ampdc_c import DEFAULT_SAMPLE_SIZE, Columns, PeaksModel
from ampdc_c._density_peaks import SMALLEST_SAMPLE_SIZE
lazy from ampdc.distributed.fit import PartitionedTable
lazy from ampdc.distributed.partitions import WeightedPartitions
lazy from ampdc.distributed.predict import predict_partitions, sum_partitions
lazy from ampdc.models.drift import DriftReport


@dataclass(eq=False, repr=False, kw_only=True)
class DensityPeaksParameters(ClusterParameters):
    """The parameters of `ampdc.DensityPeaks`."""

    sample_size: int = DEFAULT_SAMPLE_SIZE
    informative_missing: bool | ColumnList = False


def _validate_sample_size(parameters: DensityPeaksParameters) -> int:
    return validate_integer("sample_size", parameters.sample_size, SMALLEST_SAMPLE_SIZE)


def _fit_compiled(
    schema: Schema, columns: Columns, parameters: DensityPeaksParameters, **options: Any
) -> tuple[PeaksModel, ClusterIndices, NDArray[np.float32]]:
    return PeaksModel.fit(
        columns,
        validate_cluster_counts(parameters.n_clusters),
        _validate_sample_size(parameters),
        validate_n_jobs(parameters.n_jobs),
        column_groups=list_column_groups(schema),
        informative_missing=flag_informative_missing(schema, parameters.informative_missing),
        **options,
    )


class DensityPeaksModel(ClusterModel):
    """Candidate clusterings of a sample, and the classifier for one of them.

    `_table` is the training table, which `recut` labels again: `Columns` after a fit in memory, a
    `PartitionedTable` after a Dask fit, and None after `load`, when the sample represents it.
    """

    method = "DensityPeaks"
    parameters_type = DensityPeaksParameters
    compiled_type = PeaksModel
    outlier_threshold = 0.0
    parameters: DensityPeaksParameters
    compiled: PeaksModel

    def __init__(
        self,
        parameters: DensityPeaksParameters,
        schema: Schema,
        compiled: PeaksModel,
        summary: Summary,
        table: Columns | PartitionedTable | None = None,
        training_indices: ClusterIndices | None = None,
        training_scores: NDArray[np.float32] | None = None,
    ) -> None:
        schema = mark_redundant_columns(schema, compiled.get_redundancy_sources())
        super().__init__(parameters, schema, compiled, compiled.n_clusters, training_indices)
        self._summary = summary
        self._table = table
        self._training_scores = training_scores

    # Fitting.

    @classmethod
    @convert_core_errors()
    def fit(
        cls, X: object, parameters: Any, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Self:
        if not is_dask(X):
            return super().fit(X, parameters, sample_weight, **options)
        options |= get_parameter_values(parameters, TableParameters)
        table = PartitionedTable(X, sample_weight, options, _validate_sample_size(parameters))
        compiled, _, _ = _fit_compiled(
            table.schema,
            table.sample,
            parameters,
            first_sample=table.first_sample,
            rows_per_weight=table.rows_per_weight,
        )
        return cls._from_partitions(parameters, table.remap_sample_indices(compiled), table, None)

    @classmethod
    def fit_columns(
        cls, schema: Schema, columns: Columns, parameters: DensityPeaksParameters
    ) -> Self:
        result = _fit_compiled(schema, columns, parameters)
        return cls._from_columns(parameters, schema, columns, *result)

    @classmethod
    def _from_columns(
        cls,
        parameters: DensityPeaksParameters,
        schema: Schema,
        columns: Columns,
        compiled: PeaksModel,
        indices: ClusterIndices,
        scores: NDArray[np.float32],
    ) -> Self:
        n_threads = validate_n_jobs(parameters.n_jobs)
        centers = _get_center_rows(compiled)
        summary = Summary.compute(schema, columns, indices, centers, n_threads=n_threads)
        return cls(parameters, schema, compiled, summary, columns, indices, scores)

    @classmethod
    def _from_partitions(
        cls,
        parameters: DensityPeaksParameters,
        compiled: PeaksModel,
        table: PartitionedTable,
        center_points: IndexArray | None,
    ) -> Self:
        """Finish a model that was cut on the sample alone, by `center_points` or `n_clusters`."""
        n_clusters = validate_cluster_counts(parameters.n_clusters)
        n_threads = validate_n_jobs(parameters.n_jobs)
        sample = table.calibrate_sample(compiled, n_threads)
        # Repeating the cut numbers the clusters by their sizes in the whole table.
        compiled, indices, _ = compiled.recut(sample, n_clusters, center_points, n_threads)
        rows = _get_center_rows(compiled)
        centers = np.searchsorted(table.sample_rows, rows)
        summary = Summary.compute(table.schema, sample, indices, centers, rows, n_threads=n_threads)
        return cls(parameters, table.schema, compiled, summary, table)

    @convert_core_errors()
    def recut(
        self,
        n_clusters: int | range | None = None,
        *,
        centers: ArrayLike | None = None,
        min_rho: float | None = None,
        min_delta: float | None = None,
    ) -> Self:
        """Return a model with other clusters of the same sample; see `ampdc.DensityPeaks.recut`."""
        self._require_rows("recut")
        if thresholds := validate_recut_arguments(n_clusters, centers, min_rho, min_delta):
            graph = self.decision_graph
            centers = graph.rows[(graph.rho > thresholds[0]) & (graph.delta > thresholds[1])]
        count = validate_cluster_counts(n_clusters)
        points = None if centers is None else self._find_points(centers)
        table = self._table
        if isinstance(table, Columns):
            self._check_table_is_unchanged(table)
        columns = table if isinstance(table, Columns) else self._get_weighted_sample()
        compiled, indices, scores = self.compiled.recut(columns, count, points, self.n_threads)
        n_clusters = n_clusters if points is None else compiled.n_clusters
        parameters = replace(self.parameters, n_clusters=n_clusters)
        if isinstance(table, Columns):
            return self._from_columns(parameters, self.schema, table, compiled, indices, scores)
        if table is not None:
            return self._from_partitions(parameters, compiled, table, points)
        exemplars = compiled.get_centers(), _get_center_rows(compiled)
        summary = Summary.compute(
            self.schema, columns, indices, *exemplars, n_threads=self.n_threads
        )
        return type(self)(parameters, self.schema, compiled, summary)

    def _make_refitter(self, columns: Columns, parameters: Any) -> Refitter:
        """Fit once, and then recut, which gives the same labels."""
        compiled: PeaksModel | None = None

        def refit_labels(n_clusters: int) -> LabelArray:
            nonlocal compiled
            if compiled is None:
                with_count = replace(parameters, n_clusters=n_clusters)
                compiled, indices, _ = _fit_compiled(self.schema, columns, with_count)
            else:
                count = validate_cluster_counts(n_clusters)
                _, indices, _ = compiled.recut(columns, count, None, self.n_threads)
            return indices.astype(np.int64)

        return refit_labels

    def _find_points(self, centers: ArrayLike) -> IndexArray:
        rows, sample_rows = np.asarray(centers), self.compiled.get_sample_rows()
        if rows.ndim != 1 or rows.dtype.kind not in "iu" or not np.isin(rows, sample_rows).all():
            raise ParameterError(
                t"{Argument('centers')} must list row indices that are in sample_indices_."
            )
        order = np.argsort(sample_rows)
        return order.take(np.searchsorted(sample_rows, rows, sorter=order))

    def _check_table_is_unchanged(self, table: Columns) -> None:
        """The table may share the caller's memory, which avoids a copy in `fit`."""
        assert self._training_scores is not None
        scores = self.compute_outlier_scores(table)
        if not np.allclose(scores, self._training_scores, rtol=1e-4, atol=1e-3):
            raise ValueError("The table was changed in place after fit: fit again.")

    def _get_weighted_sample(self) -> Columns:
        """Return the sample, weighted to represent the whole table."""
        sample = self.compiled.get_sample()
        assert sample.row_weights is not None
        return replace_row_weights(sample, sample.row_weights * self.compiled.rows_per_weight)

    # Results of the fit.

    @property
    def has_rows(self) -> bool:
        return self.compiled.has_rows

    def _require_rows(self, operation: str) -> None:
        if not self.has_rows:
            raise MissingRowsError(operation)

    def _get_summary(self) -> Summary:
        return self._summary

    def _get_frame(self) -> Any:
        """Return the training table if it is a Dask DataFrame, or else None."""
        table = self._table
        return None if table is None or isinstance(table, Columns) else table.frame

    @cached_property
    def labels(self) -> Any:
        if (frame := self._get_frame()) is not None:
            return self.predict(frame)
        return super().labels

    @cached_property
    def outlier_scores(self) -> Any:
        """Each training row's outlier score, or None if the model's file did not hold them."""
        if (frame := self._get_frame()) is not None:
            return self.map_rows(type(self).compute_outlier_scores, frame, "outlier_score")
        return self._training_scores

    @cached_property
    def outliers(self) -> Any:
        return None if self.outlier_scores is None else self.outlier_scores > 0

    @cached_property
    def decision_graph(self) -> DecisionGraph:
        """The decision graph of the sample, in ascending order of row index."""
        self._require_rows("The decision graph")
        rows = self.compiled.get_sample_rows()
        order = np.argsort(rows)
        new_points = invert_permutation(order)
        rho, delta, points = self.compiled.get_graph()
        points = points[order]
        parents = np.where(points < 0, -1, new_points[points])
        centers = new_points[self.compiled.get_centers()[self.cluster_order]]
        return DecisionGraph(rows[order], rho[order], delta[order], parents, centers)

    @property
    def structure(self) -> str | None:
        return self.compiled.structure

    @property
    def feature_importances(self) -> FloatArray | None:
        """Each input column's fraction of the information; None for a model of format 1."""
        if self.structure is None:
            return None
        return sum_by_input_column(self.schema, self.compiled.get_importances())

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """The rows of `candidates_`, in descending order of score."""
        table_weight, own_count = self._summary.sizes[-1], self.compiled.own_n_clusters
        # The choice of a format 1 model need not have the highest score.
        ranking = sorted(self.compiled.get_candidates(), key=lambda c: (c[0] != own_count, -c[2]))
        return [
            {
                "n_clusters": n_clusters,
                "score": score,
                "overlap": overlap,
                "compact": kind != "modes",
                "min_size": float(np.rint(min_fraction * table_weight)),
                "model": kind,
            }
            for n_clusters, kind, score, overlap, min_fraction in ranking
        ]

    # New rows.

    def map_rows(
        self, function: Callable[[Self, Columns], NDArray[Any]], X: object, name: str
    ) -> Any:
        if not is_dask(X):
            return super().map_rows(function, X, name)
        return predict_partitions(X, self.schema, partial(function, self._copy_for_workers()), name)

    def measure_drift(self, X: object, sample_weight: ArrayLike | None = None) -> DriftReport:
        if not is_dask(X):
            return super().measure_drift(X, sample_weight)
        self._require_drift_baseline()  # Computed here once, not by each worker.
        partitions = WeightedPartitions(X, sample_weight)
        counts = sum_partitions(partitions, self.schema, self._copy_for_workers().count_drift)
        return self.test_drift(counts)

    def _copy_for_workers(self) -> Self:
        return self.with_n_jobs(1)._replace(
            _table=None, _training_indices=None, _training_scores=None
        )

    def _predict_indices(self, columns: Columns) -> ClusterIndices:
        return self.compiled.predict(columns, self.n_threads)

    def compute_probabilities(self, columns: Columns) -> FloatArray:
        """Return the probability of each label for each row."""
        return self._order_by_label(self.compiled.compute_probabilities(columns, self.n_threads))

    def compute_outlier_scores(self, columns: Columns) -> NDArray[np.float32]:
        """Return each row's outlier score; see `ampdc.DensityPeaks.outlier_score`."""
        return self.compiled.compute_outlier_scores(columns, self.n_threads)

    def predict_scores(self, columns: Columns) -> RowScores:
        labels = self.predict_columns(columns)
        probability = self.compute_probabilities(columns)[np.arange(len(labels)), labels]
        return RowScores(labels, probability, self.compute_outlier_scores(columns))

    def _classify_rows(self, columns: Columns) -> tuple[ClusterIndices, NDArray[np.float32]]:
        return self._predict_indices(columns), self.compute_outlier_scores(columns)

    def _compute_distances(self, columns: Columns) -> FloatArray:
        """Return sqrt(2 NLL), as a Mahalanobis distance is, with softplus keeping it positive."""
        nll = self.compiled.compute_cluster_nll(columns, self.n_threads)
        nll -= self.compiled.min_nll_offset
        return np.sqrt(2 * np.logaddexp(0, nll, out=nll))

    def _compute_cell_costs(self, columns: Columns, indices: ClusterIndices) -> FloatArray:
        surprises = self.compiled.compute_surprises(columns, self.n_threads)
        costs = np.zeros((columns.n_rows, sum(self.compiled.shape)))
        for feature, column in enumerate(self.compiled.get_feature_columns()):
            costs[:, column] += surprises[:, feature]
        return costs

    def _get_drift_sample(self) -> tuple[Columns, float] | None:
        if not self.has_rows:
            return None
        sample = self.compiled.get_sample()
        return sample, max(sample.n_rows, self.parameters.sample_size)

    # Files.

    def __getstate__(self) -> dict[str, Any]:
        """Omit the training table, unless the sample holds all of its rows anyway."""
        table = self._table
        is_within_sample = (
            isinstance(table, Columns)
            and table.n_rows <= self.parameters.sample_size
            and (table.row_weights is None or table.row_weights.all())
        )
        return super().__getstate__() | {"_table": table if is_within_sample else None}

    def _describe_exposed_rows(self) -> str | None:
        if self.has_rows and self.compiled.components_are_rows:
            return "This model labels by the nearest of some training rows"
        return super()._describe_exposed_rows()

    def _to_arrays(self, include_rows: bool) -> NamedArrays:
        return self.compiled.to_arrays(include_rows) | self._summary.to_arrays(include_rows)

    @classmethod
    def _restore(
        cls,
        parameters: DensityPeaksParameters,
        schema: Schema,
        compiled: PeaksModel,
        arrays: NamedArrays,
    ) -> Self:
        summary = Summary.from_arrays(arrays, schema, compiled.n_clusters)
        return cls(parameters, schema, compiled, summary)


def _get_center_rows(compiled: PeaksModel) -> NDArray[np.int64]:
    return compiled.get_sample_rows()[compiled.get_centers()]
