"""Plots of a fitted model. Each draws on `ax`, or on a new figure, and returns the axes."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "plots and reports need the extra 'plot': pip install matplotlib", name=error.name
    ) from None

from ampdc.plot._elbow import elbow
from ampdc.plot._graph import decision_graph, gamma
from ampdc.plot._map import cluster_map
from ampdc.plot._profiles import profiles

__all__ = ["cluster_map", "decision_graph", "elbow", "gamma", "profiles"]
