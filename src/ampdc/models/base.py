"""The base class of fitted models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from ampdc._columns import encode_rows, encode_training_rows, get_level_counts
from ampdc._typing import FilePath, FloatArray, IndexArray, LabelArray, NamedArrays
from ampdc._validation import (
    convert_core_errors,
    is_integer,
    validate_choice,
    validate_integer,
    validate_n_jobs,
)
from ampdc.exceptions import Argument, MissingRowsError, ParameterError
from ampdc.explain.summary import Summary
from ampdc.models.batch_warnings import log_unusable_columns
from ampdc.models.decision_graph import DecisionGraph
from ampdc.models.labeling import (
    invert_permutation,
    match_clusters,
    merge_names,
    validate_cluster_names,
    validate_label_map,
)
from ampdc.models.parameters import ClusterParameters, TableParameters, get_parameter_values
from ampdc.persistence.arrays import get_saved_array
from ampdc.persistence.model_file import SavedModel, write_model
from ampdc.table import Schema, as_table
from ampdc_c import Columns, Model
lazy from ampdc.explain.description import Description
lazy from ampdc.explain.naming import generate_names
lazy from ampdc.explain.outcomes import Outcomes, compare_outcomes
lazy from ampdc.explain.rules import Rules, extract_rules
lazy from ampdc.models.drift import DriftReport, compare_counts
lazy from ampdc.models.drift_baseline import DriftBaseline, DriftCounts
lazy from ampdc.models.row_explanation import tabulate_contributions
lazy from ampdc.persistence.binary import export_binary
lazy from ampdc.sql import export_sql

type ClusterIndices = NDArray[np.int32]
type Refitter = Callable[[int], LabelArray]  # From a number of clusters to a new fit's labels.


@dataclass(frozen=True, eq=False)
class RowScores:
    """Each row's label and, if the method has them, that label's probability and outlier score."""

    labels: LabelArray
    probability: NDArray[np.floating[Any]] | None = None
    outlier_score: NDArray[np.floating[Any]] | None = None


class ClusterModel(ABC):
    """A fitted clustering with its schema. It is immutable: methods return modified copies.

    The compiled model identifies a cluster by its *index*, and users by its *label*. They differ
    only after `align_labels`. The private hooks that a method implements work in indices, and the
    public members in labels.

    Attributes
    ----------
    parameters : ClusterParameters
        The parameters of the fit.
    schema : Schema
        The kind of each column.
    compiled : ampdc_c.Model
        The method's model in the core.
    n_clusters : int
        The number of clusters.
    label_map : ndarray of shape (n_clusters,)
        The label of each cluster index.
    custom_names : dict of int to str
        The names that replace generated ones, by label.
    """

    method: ClassVar[str]
    parameters_type: ClassVar[type[ClusterParameters]]
    compiled_type: ClassVar[type[Model]]
    numeric_options: ClassVar[bool] = False  # As in `infer_schema`.
    outlier_threshold: ClassVar[float | None] = None  # None for a quantile of the training scores.

    def __init__(
        self,
        parameters: ClusterParameters,
        schema: Schema,
        compiled: Model,
        n_clusters: int,
        training_indices: ClusterIndices | None = None,
    ) -> None:
        self.parameters = parameters
        self.schema = schema
        self.compiled = compiled
        self.n_clusters = n_clusters
        self.label_map: LabelArray = np.arange(n_clusters, dtype=np.int64)
        self.custom_names: dict[int, str] = {}
        self._training_indices = training_indices

    # Hooks that each method implements.

    @classmethod
    @abstractmethod
    def fit_columns(cls, schema: Schema, columns: Columns, parameters: Any) -> Self:
        """Validate `parameters`, and fit encoded rows."""

    @classmethod
    @abstractmethod
    def _restore(cls, parameters: Any, schema: Schema, compiled: Any, arrays: NamedArrays) -> Self:
        """Invert `_to_arrays`; raise ValueError if `arrays` are invalid."""

    @abstractmethod
    def _to_arrays(self, include_rows: bool) -> NamedArrays:
        """Return the arrays of the compiled model, and any others that `_restore` needs."""

    @abstractmethod
    def _predict_indices(self, columns: Columns) -> ClusterIndices:
        """Return each row's cluster index."""

    @abstractmethod
    def _get_summary(self) -> Summary:
        """Return the statistics of the clusters, by index."""

    @abstractmethod
    def _compute_distances(self, columns: Columns) -> FloatArray:
        """Return non-negative distances, by row and cluster index."""

    @abstractmethod
    def _compute_cell_costs(self, columns: Columns, indices: ClusterIndices) -> FloatArray:
        """Return non-negative values, by row and core column, in proportion to each cell's part of
        the row's distance from the cluster in `indices`."""

    @abstractmethod
    def _classify_rows(self, columns: Columns) -> tuple[ClusterIndices, NDArray[np.floating]]:
        """Return each row's cluster index, and a score to compare with `outlier_threshold`."""

    @abstractmethod
    def _get_drift_sample(self) -> tuple[Columns, float] | None:
        """Return weighted rows that represent the training table, and the most independent rows
        that they can be worth; None if the model has no rows."""

    def _get_refit_overrides(
        self, row_count: int, row_fraction: float, seed: int
    ) -> dict[str, Any]:
        """Return the parameters that `make_refitter` must change for a subsample."""
        return {}

    # Fitting and copying.

    @classmethod
    @convert_core_errors()
    def fit(
        cls,
        X: object,
        parameters: ClusterParameters,
        sample_weight: ArrayLike | None = None,
        **options: Any,
    ) -> Self:
        """Infer the schema of `X` and fit it. `options` are further arguments of `infer_schema`."""
        options |= get_parameter_values(parameters, TableParameters)
        options["numeric_options"] = cls.numeric_options
        n_threads = validate_n_jobs(parameters.n_jobs)
        schema, columns = encode_training_rows(X, sample_weight, n_threads, **options)
        return cls.fit_columns(schema, columns, parameters)

    def make_refitter(self, columns: Columns, seed: int, row_fraction: float) -> Refitter:
        """Prepare new fits to `columns`, which are `row_fraction` of the rows."""
        overrides = self._get_refit_overrides(columns.n_rows, row_fraction, seed)
        # A fit accepts no unseen level, so those cells become missing.
        codes = [
            np.where(column == unseen_code, -1, column)
            for column, unseen_code in zip(columns.codes, columns.n_levels, strict=True)
        ]
        weights = columns.column_weights, columns.row_weights
        columns = Columns(columns.n_rows, columns.numeric, codes, columns.n_levels, *weights)
        return self._make_refitter(columns, replace(self.parameters, **overrides))

    def _make_refitter(self, columns: Columns, parameters: Any) -> Refitter:
        def refit_labels(n_clusters: int) -> LabelArray:
            model = self.fit_columns(
                self.schema, columns, replace(parameters, n_clusters=n_clusters)
            )
            assert model.labels is not None
            return model.labels

        return refit_labels

    def _get_uncached_state(self) -> dict[str, Any]:
        """Return the attributes, except the values of public cached properties."""
        return {
            name: value
            for name, value in vars(self).items()
            if name.startswith("_")
            or not isinstance(getattr(type(self), name, None), cached_property)
        }

    def _replace(self, **attributes: object) -> Self:
        """Return a shallow copy with other attributes.

        Public cached properties depend on labels or names, so the copy computes them again.
        """
        other = object.__new__(type(self))
        vars(other).update(self._get_uncached_state() | attributes)
        return other

    def __getstate__(self) -> dict[str, Any]:
        return self._get_uncached_state()

    def with_n_jobs(self, n_jobs: int | None) -> Self:
        """Return this model, or a copy of it, that uses `n_jobs` threads."""
        if n_jobs == self.parameters.n_jobs:
            return self
        return self._replace(parameters=replace(self.parameters, n_jobs=n_jobs))

    def with_schema(self, schema: Schema) -> Self:
        """Return a copy that parses text as `schema` does, a result of `self.schema.adapt`."""
        return self._replace(schema=schema)

    # Results of the fit.

    @property
    def n_threads(self) -> int:
        """The thread count as the core takes it."""
        return validate_n_jobs(self.parameters.n_jobs)

    @property
    def has_rows(self) -> bool:
        """Whether the model has the training rows that `save(include_rows=True)` writes."""
        return self._get_summary().exemplars is not None

    @cached_property
    def cluster_order(self) -> IndexArray:
        """The cluster index of each label: the inverse of `label_map`."""
        return invert_permutation(self.label_map)

    @cached_property
    def labels(self) -> LabelArray | None:
        """The label of each training row, or None if the model's file did not hold them."""
        indices = self._training_indices
        return None if indices is None else self._to_labels(indices)

    @property
    def outliers(self) -> NDArray[np.bool_] | None:
        """Which training rows are outliers, or None if that is unknown."""
        return None

    @property
    def structure(self) -> str | None:
        """Whether the clusters are separated, or None if the method has no such test."""
        return None

    @property
    def decision_graph(self) -> DecisionGraph | None:
        """The decision graph, or None if the method has none."""
        return None

    @property
    def elbow_costs(self) -> dict[int, float]:
        """The cost at each number of clusters that was tried; empty if there was no search."""
        return {}

    @cached_property
    def summary(self) -> Summary:
        """The statistics of the clusters, by label."""
        return self._get_summary().reorder_clusters(self.cluster_order)

    def describe(self, top: int | None = 5) -> Description:
        """Describe each cluster by up to `top` columns."""
        top = None if top is None else validate_integer("top", top)
        is_k_given, names = is_integer(self.parameters.n_clusters), self.cluster_names
        return Description(
            self.schema, self.summary, top, is_k_given, structure=self.structure, names=names
        )

    def compare_outcomes(
        self, X: object, outcomes: Iterable[str | int] | str, sample_weight: ArrayLike | None = None
    ) -> Outcomes:
        """Compare the columns `outcomes` of `X` across the clusters of its rows."""
        table, parameters = as_table(X), self.parameters
        columns = self.encode(table, sample_weight)
        return compare_outcomes(
            table,
            outcomes,
            self.predict_columns(columns),
            self.n_clusters,
            columns.row_weights,
            decimal=parameters.decimal,
            dayfirst=parameters.dayfirst,
            missing=parameters.missing,
            keep_spelling=parameters.keep_spelling,
            default_decimal=self.schema.default_decimal,
        )

    def extract_rules(self, X: object, sample_weight: ArrayLike | None = None) -> Rules:
        """Find a short rule for each cluster, and measure it on the rows of `X`."""
        columns = self.encode(as_table(X), sample_weight)
        labels = self.predict_columns(columns)
        return extract_rules(self.schema, columns, labels, self.n_clusters, self.n_threads)

    # Names and labels.

    @cached_property
    def cluster_names(self) -> list[str]:
        """The name of each cluster, by label."""
        return merge_names(generate_names(self.schema, self.summary), self.custom_names)

    def rename_clusters(self, mapping: Mapping[int, str]) -> Self:
        """Return a copy in which the labels of `mapping` have these names."""
        names = validate_cluster_names(mapping, self.n_clusters, self.custom_names)
        return self._replace(custom_names=names)

    def align_labels(self, previous: object, X: object) -> Self:
        """Return a copy whose labels and names match those of `previous` on the rows of `X`."""
        previous = get_model(previous, "previous")
        new_labels, sources = match_clusters(
            self.predict_columns(self.encode(X)),
            self.n_clusters,
            previous.predict_columns(previous.encode(X)),
            previous.n_clusters,
        )
        inherited = {label: previous.cluster_names[source] for label, source in sources.items()}
        retained = {
            i: name for i, name in self.custom_names.items() if name not in inherited.values()
        }
        names = {int(new_labels[label]): name for label, name in (retained | inherited).items()}
        return self._replace(label_map=new_labels[self.label_map], custom_names=names)

    def _to_labels(self, indices: ClusterIndices) -> LabelArray:
        return indices.astype(np.int64) if self._is_identity_map else self.label_map.take(indices)

    def _order_by_label(self, matrix: FloatArray) -> FloatArray:
        """Reorder a matrix that has a column for each cluster index."""
        return matrix if self._is_identity_map else matrix[:, self.cluster_order]

    @property
    def _is_identity_map(self) -> bool:
        return bool((self.label_map[1:] > self.label_map[:-1]).all())

    # New rows.

    def encode(self, X: object, sample_weight: ArrayLike | None = None) -> Columns:
        """Encode the rows of `X` under the fitted schema."""
        return encode_rows(self.schema, X, sample_weight, self.n_threads)

    def map_rows(
        self, function: Callable[[Self, Columns], NDArray[Any]], X: object, name: str
    ) -> Any:
        """Return `function(self, encoded X)`, which has one entry for each row.

        A method that accepts Dask overrides this to return a lazy result of this `name`.
        """
        return function(self, self.encode(X))

    def predict_columns(self, columns: Columns) -> LabelArray:
        """Return each row's label."""
        return self._to_labels(self._predict_indices(columns))

    def predict(self, X: object) -> Any:
        """Return the label of each row of `X`."""
        return self.map_rows(type(self)._predict_with_warnings, X, "cluster")

    def _predict_with_warnings(self, columns: Columns) -> LabelArray:
        self.warn_unusable_columns(columns)
        return self.predict_columns(columns)

    def warn_unusable_columns(self, columns: Columns) -> None:
        """Log a warning if every cell of a used column is missing or an unseen level."""
        log_unusable_columns(self.schema, columns, lambda: self._get_summary().sizes[-1])

    def predict_scores(self, columns: Columns) -> RowScores:
        """Return each row's label, with the scores that the method has."""
        return RowScores(self.predict_columns(columns))

    def compute_distances(self, columns: Columns) -> FloatArray:
        """Return each row's distance to each label's cluster."""
        return self._order_by_label(self._compute_distances(columns))

    def compute_score(self, columns: Columns) -> float:
        """Return the mean simplified silhouette of the rows; 0 for a model of one cluster."""
        if not columns.n_rows:
            raise ValueError("X has no rows.")
        if self.n_clusters == 1:
            return 0.0
        distances = self._compute_distances(columns)
        assigned = np.arange(columns.n_rows), self._predict_indices(columns)
        own = distances[assigned]
        distances[assigned] = np.inf
        other = reduce(np.minimum, distances.T)
        larger = np.maximum(own, other)
        widths = np.divide(other - own, larger, out=np.zeros_like(own), where=larger > 0)
        return float(np.average(widths, weights=columns.row_weights))

    def explain_rows(self, X: object, top: int = 3) -> pd.DataFrame:
        """Return the `top` cells of each row by their part of its distance from its cluster."""
        top, table = validate_integer("top", top), as_table(X, allow_no_rows=True)
        columns = self.encode(table)
        indices = self._predict_indices(columns)
        distances = self._compute_distances(columns)[np.arange(len(indices)), indices]
        costs = self._compute_cell_costs(columns, indices)
        totals = costs.sum(axis=1)
        costs *= np.divide(distances, totals, out=np.zeros_like(totals), where=totals > 0)[:, None]
        labels, typical_values = self._to_labels(indices), self.summary.get_typical_values()
        return tabulate_contributions(self.schema, table, labels, costs, typical_values, top)

    # Drift.

    @cached_property
    def _drift_baseline(self) -> DriftBaseline | None:
        """Computed on first use, so that `fit` does not pay for it; `from_saved` sets it."""
        if (result := self._get_drift_sample()) is None:
            return None
        sample, max_size = result
        size = min(self._get_summary().sizes[-1], max_size)
        _, scores = self._classify_rows(sample)
        return DriftBaseline.compute(self.schema, sample, size, scores, self.outlier_threshold)

    def _require_drift_baseline(self) -> DriftBaseline:
        if self._drift_baseline is None:
            raise ValueError(
                "This model has no drift baseline, as format 1 had none: fit it again."
            )
        return self._drift_baseline

    def count_drift(self, columns: Columns) -> DriftCounts:
        """Count a batch of rows. The counts of several batches add up for `test_drift`."""
        baseline = self._require_drift_baseline()
        indices, scores = self._classify_rows(columns)
        sizes = np.bincount(indices, columns.row_weights, self.n_clusters).astype(np.float64)
        return baseline.count_batch(columns, sizes[self.cluster_order], scores, self.n_threads)

    def test_drift(self, counts: DriftCounts) -> DriftReport:
        """Compare the result of `count_drift` with the training table."""
        baseline = self._require_drift_baseline()
        return compare_counts(self.schema, self.summary.sizes[:-1], baseline, counts)

    def measure_drift(self, X: object, sample_weight: ArrayLike | None = None) -> DriftReport:
        """Compare the rows of `X` with the training table."""
        return self.test_drift(self.count_drift(self.encode(X, sample_weight)))

    # Files.

    def _get_saved_parameters(self) -> dict[str, Any]:
        return get_parameter_values(self.parameters, self.parameters_type)

    def _describe_exposed_rows(self) -> str | None:
        """Return why the parameters that `predict` needs contain a training row, if they do."""
        if not self.has_rows:  # The model passed this check when it was saved.
            return None
        summary, indices = self._get_summary(), self._training_indices
        sizes = summary.sizes[:-1]
        is_single_row = summary.is_small[:-1] & (sizes > 0) & (sizes <= 1)
        if indices is not None:
            is_single_row = np.bincount(indices, minlength=self.n_clusters) == 1
        if not is_single_row.any():
            return None
        label = self.label_map[is_single_row].min()
        return f"Cluster {label} has one row, so its center is a training row"

    def _validate_include_rows(self, include_rows: bool) -> bool:
        """Raise ParameterError if writing the model would expose a row without `include_rows`."""
        include_rows = validate_choice("include_rows", include_rows, (False, True))
        if not include_rows and (reason := self._describe_exposed_rows()):
            raise ParameterError(t"{reason}; pass {Argument('include_rows', True)} to write it.")
        return include_rows

    def save(self, path: FilePath, include_rows: bool = False) -> None:
        """Write the model to `path`, with its training rows only if `include_rows`."""
        include_rows = self._validate_include_rows(include_rows)
        if include_rows and not self.has_rows:
            raise MissingRowsError("save")
        arrays = self._to_arrays(include_rows) | self.schema.to_arrays()
        if self._drift_baseline is not None:
            arrays |= self._drift_baseline.to_arrays()
        parameters, schema = self._get_saved_parameters(), self.schema.to_json()
        labeling = self.custom_names, self.label_map.tolist()
        write_model(path, SavedModel(self.method, parameters, schema, arrays, *labeling))

    def export_binary(self, include_rows: bool = False) -> bytes:
        """Return the model as the buffer that the C library's `ampdc_model_deserialize` reads."""
        content = export_binary(self)
        self._validate_include_rows(include_rows)
        return content

    def export_sql(self, table: str, dialect: str = "postgres", include_rows: bool = False) -> str:
        """Return one SELECT of the columns of `table` and each row's label."""
        query = export_sql(self, table, dialect)  # First, as no argument fixes its errors.
        self._validate_include_rows(include_rows)
        return query

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        """Rebuild a model from the content of its file; raise ValueError if that is invalid."""
        if unknown := saved.parameters.keys() - {each.name for each in fields(cls.parameters_type)}:
            raise ValueError(f"its parameters {sorted(unknown)} are unknown")
        schema = Schema.from_json(saved.schema, saved.arrays)
        if get_saved_array(saved.arrays, "n_levels", np.int32).tolist() != get_level_counts(schema):
            raise ValueError("its arrays do not match its levels")
        compiled = cls.compiled_type.from_arrays(saved.arrays)
        if compiled.shape != (len(schema.numeric_columns), len(schema.categorical_columns)):
            raise ValueError("its arrays do not match its columns")
        model = cls._restore(
            cls.parameters_type(**saved.parameters), schema, compiled, saved.arrays
        )
        model.custom_names = validate_cluster_names(saved.cluster_names, model.n_clusters, {})
        if saved.label_map is not None:
            model.label_map = validate_label_map(saved.label_map, model.n_clusters)
        if (baseline := DriftBaseline.from_arrays(saved.arrays, schema)) is not None:
            model._drift_baseline = baseline
        return model


def get_model(estimator: object, name: str = "model") -> ClusterModel:
    """Return the model of a fitted estimator, or `estimator` itself if it is a model.

    `name` is the argument that a TypeError mentions. An unfitted estimator raises NotFittedError.
    """
    model = estimator.model_ if hasattr(type(estimator), "model_") else estimator  # type: ignore[attr-defined]
    if not isinstance(model, ClusterModel):
        raise TypeError(f"{name} must be a fitted ampdc estimator, not {type(estimator).__name__}.")
    return model
