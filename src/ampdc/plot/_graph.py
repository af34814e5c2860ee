"""The decision graph of a density-peak model, and its sorted gamma."""

import numpy as np
from matplotlib.axes import Axes

from ampdc._typing import FloatArray, IndexArray
from ampdc.models import DecisionGraph, get_model
from ampdc.plot._style import annotate_clusters, get_cluster_colors, prepare_axes

_GRID_SIZE = 400
_GRAY = "#9aa3ad"
_MAX_VALUE = 1e305  # The margins of an axis overflow near the largest float.


def _get_graph(model: object) -> DecisionGraph:
    fitted = get_model(model)
    if (graph := fitted.decision_graph) is None:
        raise TypeError(f"{fitted.method} has no decision graph: that needs DensityPeaks or AMDPC.")
    return graph


def rank_centers(graph: DecisionGraph) -> tuple[FloatArray, IndexArray]:
    """Return gamma in descending order, and the rank of each center in it, from 1."""
    values = (graph.rho * graph.delta).clip(max=_MAX_VALUE)
    order = np.argsort(-values, kind="stable")
    return values[order], order.argsort()[graph.centers] + 1


def _drop_hidden_points(points: FloatArray) -> FloatArray:
    """Keep one of the `points`, of shape (2, count), in each cell of a fine grid."""
    if not points.size:
        return points
    x, y = (((v - v.min()) / (np.ptp(v) or 1) * (_GRID_SIZE - 1)).astype(int) for v in points)
    return points[:, np.unique(x * _GRID_SIZE + y, return_index=True)[1]]


def _mark_centers(ax: Axes, x: FloatArray, y: FloatArray) -> None:
    labels = np.arange(len(x))
    colors = get_cluster_colors(labels)
    ax.scatter(x, y, s=45, c=colors, edgecolors="black", lw=0.7, zorder=3, label="centers")
    ax.margins(0.05, 0.08)
    annotate_clusters(ax, labels, x, y)


def decision_graph(model: object, ax: Axes | None = None) -> Axes:
    """Plot each row's density against its distance to a denser row, and mark the centers.

    Parameters
    ----------
    model : DensityPeaks or AMDPC
        A fitted estimator. If it was loaded, it must have been saved with `include_rows=True`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [20, 21, 22, 23, 24, 60, 61, 62, 63, 64]}
    >>> ampdc.plot.decision_graph(ampdc.AMDPC(2).fit(table)).get_xlabel()
    'density (rho)'
    """
    graph, ax = _get_graph(model), prepare_axes(ax)
    points = np.array([graph.rho, graph.delta.clip(max=_MAX_VALUE)])
    is_outlier = np.zeros(len(graph.rho), bool) if graph.outliers is None else graph.outliers
    x, y = _drop_hidden_points(points[:, ~is_outlier])
    ax.scatter(x, y, s=9, c=_GRAY, lw=0, rasterized=True, label="rows")
    if is_outlier.any():
        x, y = _drop_hidden_points(points[:, is_outlier])
        ax.scatter(x, y, s=18, c="#c0392b", marker="x", lw=0.8, rasterized=True, label="outliers")
    _mark_centers(ax, *points[:, graph.centers])
    ax.set(xlabel="density (rho)", ylabel="distance to a denser row (delta)")
    ax.set_title("Decision graph", loc="left")
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        fontsize=8,
        borderaxespad=0,
        handletextpad=0.1,
        columnspacing=0.8,
    )
    return ax


def gamma(model: object, ax: Axes | None = None) -> Axes:
    """Plot the largest products of rho and delta in descending order, and mark the centers.

    Parameters
    ----------
    model : DensityPeaks or AMDPC
        A fitted estimator. If it was loaded, it must have been saved with `include_rows=True`.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [20, 21, 22, 23, 24, 60, 61, 62, 63, 64]}
    >>> ampdc.plot.gamma(ampdc.AMDPC(2).fit(table)).get_xlabel()
    'rank'
    """
    values, ranks = rank_centers(_get_graph(model))
    ax = prepare_axes(ax)
    shown = values[: max(30, 2 * len(ranks), ranks.max())]
    ax.plot(np.arange(1, len(shown) + 1), shown, ".-", color=_GRAY, lw=0.8)
    _mark_centers(ax, ranks.astype(float), values[ranks - 1])
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="rank", ylabel="gamma")
    ax.set_title("Sorted gamma", loc="left")
    return ax
