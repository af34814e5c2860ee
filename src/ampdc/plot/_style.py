"""The axes, colors and cluster labels that all plots share."""

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from ampdc._typing import FloatArray

_MAX_ANNOTATIONS = 60
_LABEL_OFFSETS = np.array([(0, 9.5), (12, 0), (-12, 0), (0, -10)])  # In points, by preference.
_LABEL_SIZE = (11.5, 9)
_PALETTE = np.vstack(
    [
        colormaps["tab10"](np.arange(10)),
        colormaps["tab20b"](np.arange(0, 20, 4)),
        colormaps["Set2"](np.arange(6)),
        colormaps["tab20b"](np.arange(2, 20, 4)),
        colormaps["Dark2"](np.arange(7)),
    ]
)


def prepare_axes(ax: Axes | None, figure_size: tuple[float, float] = (6.4, 4.4)) -> Axes:
    """Return `ax`, or the axes of a new figure, without the top and right spines."""
    if ax is None:
        from matplotlib import pyplot  # Importing it selects a GUI backend.

        ax = pyplot.figure(figsize=figure_size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def get_cluster_colors(labels: ArrayLike) -> FloatArray:
    """Return the RGBA color of each label."""
    return np.asarray(_PALETTE[np.asarray(labels) % len(_PALETTE)])


def compute_shade_color(shade: float) -> tuple[float, float, float]:
    """Map a `shade` from -1 to 1 to an RGB color from blue through white to orange."""
    red, green, blue = 1 - abs(shade) * (
        1 - np.array(to_rgb("#ef7a4d" if shade > 0 else "#5b9fd8"))
    )
    return red, green, blue


def annotate_clusters(ax: Axes, labels: ArrayLike, x: ArrayLike, y: ArrayLike) -> None:
    """Write each label beside its point, unless it would cover another label or point."""
    positions = np.column_stack([x, y])[:_MAX_ANNOTATIONS]
    ax.autoscale_view()
    in_axes = (ax.transData + ax.transAxes.inverted()).transform(positions)
    occupied = points = in_axes * ax.bbox.size * 72 / ax.figure.dpi
    for label, position, point in zip(np.asarray(labels), positions, points, strict=False):
        for offset in _LABEL_OFFSETS:
            if not (np.abs(occupied - point - offset) < _LABEL_SIZE).all(axis=1).any():
                occupied = np.vstack([occupied, point + offset])
                ax.annotate(
                    str(label),
                    tuple(position),
                    tuple(offset),
                    textcoords="offset points",
                    ha="center",
                    va="center",
                    fontsize=8,
                    fontweight="bold",
                    color="black",
                    path_effects=[patheffects.withStroke(linewidth=2, foreground="white")],
                ).set_in_layout(False)
                break
