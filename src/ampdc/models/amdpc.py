"""The model of Liu's adaptive density peaks for mixed data, and of classic density peaks."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc._typing import FloatArray, LabelArray, NamedArrays
from ampdc._validation import (
    convert_core_errors,
    is_integer,
    validate_choice,
    validate_integer,
    validate_n_jobs,
    validate_real,
)
from ampdc.exceptions import Argument, ParameterError
from ampdc.explain.summary import Summary
from ampdc.models.base import ClusterIndices, ClusterModel
from ampdc.models.decision_graph import DecisionGraph, validate_recut_arguments
from ampdc.models.parameters import ClusterParameters
from ampdc.persistence.arrays import get_saved_array
from ampdc.table import Schema
from ampdc_c import AMDPC_DEFAULTS, Columns, ExactModel


@dataclass(eq=False, repr=False)
class AMDPCParameters(ClusterParameters):
    """The parameters of `ampdc.AMDPC`."""

    n_clusters: int | None = None
    n_neighbors: float = AMDPC_DEFAULTS["neighbor_fraction"]
    density: Literal["knn", "gaussian", "cutoff"] = "knn"
    _: KW_ONLY
    cutoff: float | None = None
    cutoff_quantile: float = AMDPC_DEFAULTS["cutoff_quantile"]
    metric: Literal["mixed", "euclidean"] = "mixed"
    max_rows: int | None = int(AMDPC_DEFAULTS["max_rows"])


def _validate_positive(name: str, value: object) -> float:
    return validate_real(name, value, is_exclusive=True)


def _validate_n_clusters(value: object) -> int | None:
    return None if value is None else validate_integer("n_clusters", value)


class AMDPCModel(ClusterModel):
    """A decision graph of all distinct rows, called points, and one choice of centers in it."""

    method = "AMDPC"
    parameters_type = AMDPCParameters
    compiled_type = ExactModel
    numeric_options = True
    parameters: AMDPCParameters
    compiled: ExactModel

    def __init__(
        self,
        parameters: AMDPCParameters,
        schema: Schema,
        compiled: ExactModel,
        center_points: NDArray[np.int32],
        point_indices: ClusterIndices,
        point_outliers: NDArray[np.bool_],
    ) -> None:
        self._point_of_row: NDArray[np.int32] = compiled.get_point_of_row()
        training_indices = point_indices[self._point_of_row]
        super().__init__(parameters, schema, compiled, len(center_points), training_indices)
        self._center_points = center_points
        self._point_indices = point_indices
        self._point_outliers = point_outliers

    @classmethod
    def fit_columns(cls, schema: Schema, columns: Columns, parameters: AMDPCParameters) -> Self:
        n_clusters = _validate_n_clusters(parameters.n_clusters)
        if n_clusters is not None and n_clusters > columns.n_rows:
            raise ParameterError(
                t"{Argument('n_clusters')} is {n_clusters}, but there are {columns.n_rows} rows."
            )
        metric = validate_choice("metric", parameters.metric, ("mixed", "euclidean"))
        n_neighbors = _validate_positive("n_neighbors", parameters.n_neighbors)
        cutoff, max_rows = parameters.cutoff, parameters.max_rows
        compiled = ExactModel.fit(
            columns,
            density=validate_choice("density", parameters.density, ("knn", "gaussian", "cutoff")),
            euclidean=metric == "euclidean",
            n_neighbors=n_neighbors if is_integer(parameters.n_neighbors) else 0,
            neighbor_share=n_neighbors,
            cutoff=0 if cutoff is None else _validate_positive("cutoff", cutoff),
            cutoff_quantile=_validate_positive("cutoff_quantile", parameters.cutoff_quantile),
            max_rows=2**62 if max_rows is None else validate_integer("max_rows", max_rows),
            n_threads=validate_n_jobs(parameters.n_jobs),
        )
        return cls(parameters, schema, compiled, *compiled.select_centers(n_clusters=n_clusters))

    @convert_core_errors()
    def recut(
        self,
        n_clusters: int | None = None,
        *,
        centers: ArrayLike | None = None,
        min_rho: float | None = None,
        min_delta: float | None = None,
    ) -> Self:
        """Return a model with other centers in the same graph; see `ampdc.AMDPC.recut`."""
        thresholds = validate_recut_arguments(n_clusters, centers, min_rho, min_delta)
        cut = self.compiled.select_centers(
            n_clusters=_validate_n_clusters(n_clusters),
            centers=None if centers is None else self._find_points(centers),
            thresholds=thresholds,
        )
        if centers is not None or thresholds:
            n_clusters = len(cut[0])
        parameters = replace(self.parameters, n_clusters=n_clusters)
        return type(self)(parameters, self.schema, self.compiled, *cut)

    def _find_points(self, centers: ArrayLike) -> NDArray[np.int32]:
        rows, row_count = np.asarray(centers), len(self._point_of_row)
        is_index_list = rows.ndim == 1 and rows.dtype.kind in "iu"
        if not is_index_list or ((rows < 0) | (rows >= row_count)).any():
            raise ParameterError(
                t"{Argument('centers')} must list row indices from 0 to {row_count - 1}."
            )
        return np.asarray(self._point_of_row[rows])

    def _get_refit_overrides(
        self, row_count: int, row_fraction: float, seed: int
    ) -> dict[str, Any]:
        count = self.parameters.n_neighbors
        if not is_integer(count):
            return {}
        return {"n_neighbors": max(1, min(int(count * row_fraction), row_count - 1))}

    @property
    def has_rows(self) -> bool:
        return True

    @cached_property
    def decision_graph(self) -> DecisionGraph:
        rho, delta, parents = self.compiled.get_graph()
        centers = self._center_points[self.cluster_order].astype(np.intp)
        rows = self.compiled.get_first_rows()
        return DecisionGraph(
            rows, rho, delta, parents.astype(np.intp), centers, self._point_outliers
        )

    @cached_property
    def rho(self) -> FloatArray:
        """Each training row's density."""
        return self.decision_graph.rho[self._point_of_row]

    @cached_property
    def delta(self) -> FloatArray:
        """Each training row's distance to its parent."""
        return self.decision_graph.delta[self._point_of_row]

    @cached_property
    def parent_rows(self) -> LabelArray:
        """Each training row's nearest denser row; -1 for the densest."""
        graph = self.decision_graph
        return np.where(graph.parents < 0, -1, graph.rows[graph.parents])[self._point_of_row]

    @cached_property
    def outliers(self) -> NDArray[np.bool_]:
        return self._point_outliers[self._point_of_row]

    @cached_property
    def halo(self) -> NDArray[np.bool_]:
        """Which training rows are less dense than their cluster's border."""
        if not self.compiled.cutoff:
            raise AttributeError("halo_ needs a fit with density='gaussian' or 'cutoff'.")
        return self.compiled.find_halo(self._point_indices, self.n_threads)[self._point_of_row]

    @cached_property
    def _summary(self) -> Summary:
        return Summary.compute(
            self.schema,
            self.compiled.get_points(),
            self._point_indices,
            self._center_points,
            self.compiled.get_first_rows()[self._center_points],
            is_normalized=True,
            n_threads=self.n_threads,
        )

    def _get_summary(self) -> Summary:
        return self._summary

    def _predict_indices(self, columns: Columns) -> ClusterIndices:
        return self._point_indices[self.compiled.match_rows(columns, self.n_threads)]

    def _compute_distances(self, columns: Columns) -> FloatArray:
        return self.compiled.compute_distances(columns, self._center_points, self.n_threads)

    def _classify_rows(self, columns: Columns) -> tuple[ClusterIndices, FloatArray]:
        indices = self._predict_indices(columns)
        return indices, self._compute_distances(columns)[np.arange(len(indices)), indices]

    def _compute_cell_costs(self, columns: Columns, indices: ClusterIndices) -> FloatArray:
        centers = self.compiled.get_points().take(self._center_points)
        scales = self.compiled.to_arrays()["scales"].reshape(-1, 4)
        costs = np.empty((sum(self.compiled.shape), columns.n_rows))
        squares, mismatches = np.split(costs, [len(scales)])
        for i, (half_origin, factor, mean, _) in enumerate(scales):
            with np.errstate(over="ignore"):
                row_values, center_values = (
                    np.nan_to_num((values / 2 - half_origin) * factor, nan=mean).clip(-1e100, 1e100)
                    for values in (columns.numeric[i], centers.numeric[i])
                )
            squares[i] = (row_values - center_values[indices]) ** 2
        for i, cost in enumerate(self.compiled.mismatch):
            mismatches[i] = cost * (columns.codes[i] != centers.codes[i][indices])
        if self.parameters.metric == "mixed":
            # The numeric columns together add 1 - exp(-r) to the distance, for a Euclidean norm r.
            totals = squares.sum(axis=0)
            squares *= -np.expm1(-np.sqrt(totals)) / np.where(totals > 0, totals, 1)
        return costs.T

    def _get_drift_sample(self) -> tuple[Columns, float]:
        return self.compiled.get_points(), np.inf

    def _describe_exposed_rows(self) -> str:
        return "An AMDPC model consists of its training rows"

    def _to_arrays(self, include_rows: bool) -> NamedArrays:
        cut: NamedArrays = {
            "centers": self._center_points,
            "outliers": self._point_outliers.view(np.uint8),
        }
        return self.compiled.to_arrays() | cut

    @classmethod
    def _restore(
        cls, parameters: AMDPCParameters, schema: Schema, compiled: ExactModel, arrays: NamedArrays
    ) -> Self:
        centers, indices, _ = compiled.select_centers(
            centers=get_saved_array(arrays, "centers", np.int32)
        )
        outliers = get_saved_array(arrays, "outliers", np.uint8, len(indices)) > 0
        return cls(parameters, schema, compiled, centers, indices, outliers)
