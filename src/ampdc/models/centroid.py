"""What k-prototypes and encoded k-means share: restarts, the choice of k, and the centers."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
lazy from sklearn.utils import check_random_state

from ampdc._columns import encode_rows, replace_row_weights
from ampdc._typing import FloatArray, IndexArray, NamedArrays, RandomState
from ampdc._validation import (
    make_parameter_error,
    validate_cluster_counts,
    validate_integer,
    validate_n_jobs,
    validate_real,
)
from ampdc.exceptions import Argument, ParameterError
from ampdc.explain.summary import Summary
from ampdc.models.base import ClusterIndices, ClusterModel
from ampdc.models.elbow import select_elbow
from ampdc.models.parameters import ClusterParameters
from ampdc.persistence.arrays import get_saved_array
from ampdc.table import Schema
from ampdc_c import CENTROID_INIT_METHODS, CentroidModel, CentroidTrainer, Columns

# At this fraction of the first cost, the metric distinguishes no further rows.
ZERO_COST_RATIO = 1e-24
DRIFT_SAMPLE_SIZE = 8192


@dataclass(eq=False, repr=False)
class CentroidParameters(ClusterParameters):
    """The parameters of both centroid methods."""

    n_init: int = 10
    _: KW_ONLY
    init: object = "k-means++"
    max_iter: int = 300
    tol: float | None = None
    max_clusters: int = 10
    random_state: RandomState = 0


def _draw_seed(random_state: RandomState) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**32, dtype=np.int64))
    return validate_integer("random_state", random_state, 0)


def _validate_init(init: object, schema: Schema) -> str | Columns:
    requirement = (
        f"{', '.join(CENTROID_INIT_METHODS)} or a table of initial centers with the columns of X"
    )
    if isinstance(init, str):
        if init not in CENTROID_INIT_METHODS:
            raise make_parameter_error("init", requirement, init)
        return init
    try:
        return encode_rows(schema, init)
    except (TypeError, ValueError) as error:
        raise ParameterError(t"{Argument('init')} must be {requirement}. {error}") from None


def _search_n_clusters(
    trainer: CentroidTrainer, candidates: range | None, max_clusters: int, options: dict[str, Any]
) -> tuple[int, dict[int, float]]:
    """Return the elbow among `candidates`, and the cost at each k that was fitted."""
    if candidates is None:
        candidates, first, last = range(1, max_clusters + 1), 1, max_clusters
    elif len(candidates) == 1 or candidates[0] >= trainer.min_distinct_count:
        return candidates[0], {}
    else:  # A candidate's score needs the costs on both sides of it.
        first, last = max(1, candidates.start - 1), max(max_clusters, candidates.stop)
    costs = {}
    for k in range(first, min(last, trainer.min_distinct_count) + 1):
        costs[k] = trainer.fit(k, **options, include_labels=False)[0].cost
        if costs[k] <= ZERO_COST_RATIO * costs[first]:
            break
    return select_elbow(costs, candidates), costs


def _draw_drift_sample(columns: Columns, trainer: CentroidTrainer) -> Columns:
    """Return a weighted copy of the distinct rows or, of many, of a uniform sample."""
    rows, weights = trainer.draw_uniform_sample(DRIFT_SAMPLE_SIZE)
    return replace_row_weights(columns.take(rows), weights)


class CentroidClusterModel(ClusterModel):
    """Cluster centers under a distance that a subclass defines in `_make_trainer`.

    Attributes
    ----------
    bounds : ndarray of shape (2, numeric columns)
        The minimum and the maximum of each numeric column in the training rows.
    """

    compiled_type = CentroidModel
    numeric_options = True
    parameters: CentroidParameters
    compiled: CentroidModel

    def __init__(
        self,
        parameters: CentroidParameters,
        schema: Schema,
        compiled: CentroidModel,
        summary: Summary,
        bounds: FloatArray,
        elbow_costs: dict[int, float],
        training_indices: ClusterIndices | None = None,
        drift_sample: Columns | None = None,
    ) -> None:
        super().__init__(parameters, schema, compiled, compiled.n_clusters, training_indices)
        self.bounds = bounds
        self._summary = summary
        self._elbow_costs = elbow_costs
        self._drift_sample = drift_sample

    @classmethod
    @abstractmethod
    def _make_trainer(
        cls, schema: Schema, columns: Columns, parameters: Any, n_threads: int
    ) -> CentroidTrainer:
        """Validate the method's own parameters, and prepare `columns` under its distance."""

    @abstractmethod
    def compute_encoded_centers(self) -> FloatArray:
        """Return the centers in the method's encoding, with one row for each label."""

    @classmethod
    def fit_columns(cls, schema: Schema, columns: Columns, parameters: CentroidParameters) -> Self:
        init = _validate_init(parameters.init, schema)
        options: dict[str, Any] = {
            "init": init,
            "n_init": validate_integer("n_init", parameters.n_init),
            "max_iter": validate_integer("max_iter", parameters.max_iter, 0),
            "seed": _draw_seed(parameters.random_state),
        }
        max_clusters = validate_integer("max_clusters", parameters.max_clusters, 3)
        candidates = validate_cluster_counts(parameters.n_clusters)
        if isinstance(init, Columns):
            if candidates is not None and len(candidates) > 1:
                requirement = "an integer or None if init is a table"
                raise make_parameter_error("n_clusters", requirement, candidates)
            candidates = candidates or range(init.n_rows, init.n_rows + 1)
        n_threads = validate_n_jobs(parameters.n_jobs)
        trainer = cls._make_trainer(schema, columns, parameters, n_threads)
        if parameters.tol is not None:
            options["tol"] = validate_real("tol", parameters.tol)
        n_clusters, costs = _search_n_clusters(trainer, candidates, max_clusters, options)
        compiled, indices, exemplar_rows = trainer.fit(n_clusters, **options)
        summary = Summary.compute(schema, columns, indices, exemplar_rows, n_threads=n_threads)
        return cls(
            parameters,
            schema,
            compiled,
            summary,
            trainer.get_bounds(),
            costs,
            indices,
            _draw_drift_sample(columns, trainer),
        )

    def _get_refit_overrides(
        self, row_count: int, row_fraction: float, seed: int
    ) -> dict[str, Any]:
        # Fixed initial centers would lead every refit to the same result.
        return {"random_state": seed, "init": self._get_init_name()}

    def _get_init_name(self) -> str:
        init = self.parameters.init
        return init if isinstance(init, str) else CENTROID_INIT_METHODS[0]

    @property
    def elbow_costs(self) -> dict[int, float]:
        return self._elbow_costs

    def compute_means(self) -> FloatArray:
        """Return the means by numeric column and label, with the table's mean as a last label."""
        minimum, maximum = self.bounds[:, :, None]
        means = self.compiled.get_means()[:, np.append(self.cluster_order, -1)]
        # Scaling and summation leave rounding error on a mean that should be an integer, such as 0.
        tolerance = np.minimum(1e-12 * maximum - 1e-12 * minimum, 1e-7)
        means = np.where(np.abs(means - np.rint(means)) < tolerance, np.rint(means) + 0.0, means)
        return np.where(np.isnan(means), minimum, means)

    def compute_level_fractions(self) -> list[FloatArray]:
        """Return, for each categorical column, fractions by label and level, with missing last."""
        return [
            fractions[self.cluster_order] for fractions in self.compiled.get_level_frequencies()
        ]

    def compute_modes(self) -> list[IndexArray]:
        """Return, for each categorical column, each label's modal code; -1 for missing."""
        return [
            np.where(fractions[:, -1] > fractions[:, :-1].max(axis=1), -1, fractions.argmax(axis=1))
            for fractions in self.compute_level_fractions()
        ]

    def _get_summary(self) -> Summary:
        return self._summary

    def _predict_indices(self, columns: Columns) -> ClusterIndices:
        return self.compiled.predict(columns, self.n_threads)

    def _compute_distances(self, columns: Columns) -> FloatArray:
        costs = self.compiled.compute_costs(columns, self.n_threads)
        return costs if self._is_cost_a_distance else np.sqrt(costs, out=costs)

    @property
    def _is_cost_a_distance(self) -> bool:
        """Whether a row's cost is its distance from the center, and not the square of that."""
        return False

    def _compute_cell_costs(self, columns: Columns, indices: ClusterIndices) -> FloatArray:
        return self.compiled.compute_cell_costs(columns, indices, self.n_threads)

    def _classify_rows(self, columns: Columns) -> tuple[ClusterIndices, FloatArray]:
        return self.compiled.compute_row_costs(columns, self.n_threads)

    def _get_drift_sample(self) -> tuple[Columns, float] | None:
        return None if self._drift_sample is None else (self._drift_sample, DRIFT_SAMPLE_SIZE)

    def __getstate__(self) -> dict[str, Any]:
        """Replace the sampled rows with their aggregates."""
        aggregates = {"_drift_baseline": self._drift_baseline, "_drift_sample": None}
        return super().__getstate__() | aggregates

    def _get_saved_parameters(self) -> dict[str, Any]:
        # A table of initial centers usually consists of training rows.
        return super()._get_saved_parameters() | {"init": self._get_init_name()}

    def _to_arrays(self, include_rows: bool) -> NamedArrays:
        return {
            **self.compiled.to_arrays(),
            **self._summary.to_arrays(include_rows),
            "bounds": self.bounds.ravel(),
            "elbow": np.array(list(self._elbow_costs.values()), np.float64),
            "elbow_n_clusters": np.array(list(self._elbow_costs), np.int64),
        }

    @classmethod
    def _restore(
        cls,
        parameters: CentroidParameters,
        schema: Schema,
        compiled: CentroidModel,
        arrays: NamedArrays,
    ) -> Self:
        bounds = get_saved_array(arrays, "bounds", np.float64, 2 * compiled.shape[0])
        costs = get_saved_array(arrays, "elbow", np.float64)
        counts = get_saved_array(arrays, "elbow_n_clusters", np.int64, len(costs))
        if (counts < 1).any() or (np.diff(counts) != 1).any():
            raise ValueError("array 'elbow_n_clusters' is not a range of positive integers")
        summary = Summary.from_arrays(arrays, schema, compiled.n_clusters)
        elbow_costs = dict(zip(counts.tolist(), costs.tolist(), strict=True))
        return cls(parameters, schema, compiled, summary, bounds.reshape(2, -1), elbow_costs)
