"""What the two density-peak methods share: the decision graph and the arguments of `recut`."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from ampdc._typing import FloatArray, IndexArray
from ampdc._validation import make_parameter_error
from ampdc.exceptions import Argument, ParameterError


@dataclass(frozen=True, eq=False)
class DecisionGraph:
    """The density and the distance to a denser point, for each distinct row that a model stores.

    Attributes
    ----------
    rows : ndarray of shape (points,)
        Each point's index in the training table.
    rho, delta : ndarray of shape (points,)
        Its density, and its distance to its parent.
    parents : ndarray of shape (points,)
        The nearest denser point; -1 for the densest.
    centers : ndarray of shape (n_clusters,)
        The point at the center of each cluster, by label.
    outliers : ndarray of shape (points,), or None
        Which points are outliers, if the graph decides that.
    """

    rows: NDArray[np.int64]
    rho: FloatArray
    delta: FloatArray
    parents: IndexArray
    centers: IndexArray
    outliers: NDArray[np.bool_] | None = None


def _validate_threshold(name: str, value: object) -> float:
    if value is None:
        return -np.inf
    if not isinstance(value, Real) or value != value:
        raise make_parameter_error(name, "a number", value)
    return float(value)


def validate_recut_arguments(
    n_clusters: object, centers: object, min_rho: float | None, min_delta: float | None
) -> tuple[float, float] | None:
    """Check that the centers are specified in at most one way; return the thresholds, if any."""
    has_thresholds = min_rho is not None or min_delta is not None
    if (n_clusters is not None) + (centers is not None) + has_thresholds > 1:
        raise ParameterError(
            t"Pass only one of {Argument('n_clusters')}, {Argument('centers')}, "
            t"and {Argument('min_rho')} with {Argument('min_delta')}."
        )
    if not has_thresholds:
        return None
    return _validate_threshold("min_rho", min_rho), _validate_threshold("min_delta", min_delta)
