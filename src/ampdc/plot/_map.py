"""A two-dimensional embedding of rows under the model's own distance."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
lazy from sklearn.decomposition import KernelPCA

from ampdc._typing import FloatArray
from ampdc.explain.distinct_rows import DistinctRows
from ampdc.metrics._rows import label_distinct_rows
from ampdc.models import ClusterModel, get_model
from ampdc.plot._style import annotate_clusters, get_cluster_colors, prepare_axes
from ampdc_c import compute_distances

MAX_ROWS = 1500


def _embed_distances(distances: FloatArray) -> FloatArray:
    """Return two coordinates for each row, by classical multidimensional scaling."""
    points = np.zeros((len(distances), 2))
    if distances.any():
        scaling = KernelPCA(2, kernel="precomputed", random_state=0, copy_X=False)
        points[:] = scaling.fit_transform(-0.5 * (distances / distances.max()) ** 2)
    return points


def _find_central_point(points: FloatArray) -> FloatArray:
    """Return the point nearest the median, which may itself lie outside a curved cluster."""
    return np.asarray(points[((points - np.median(points, axis=0)) ** 2).sum(axis=1).argmin()])


def draw_map(model: ClusterModel, rows: DistinctRows, ax: Axes) -> Axes:
    """Draw a sample of `rows` on `ax`."""
    sample = rows.draw_sample(MAX_ROWS)
    # A sample has two rows of every cluster, and there may be thousands of clusters.
    step = -(-len(sample) // (2 * MAX_ROWS))
    sample = sample.take_rows(np.arange(0, len(sample), step), sample.weights[::step])
    distances = compute_distances(model.compiled, sample.to_columns(), model.n_threads)
    points = _embed_distances(distances.astype(float))
    order = np.random.default_rng(0).permutation(len(sample))  # No cluster is drawn on top.
    area, colors = np.clip(8000 / len(sample), 9, 36), get_cluster_colors(sample.labels[order])
    x, y = points[order].T
    ax.scatter(x, y, area, colors, lw=0, alpha=0.75, rasterized=True)
    labels, starts = np.unique(sample.labels, return_index=True)
    x, y = np.transpose([_find_central_point(part) for part in np.split(points, starts[1:])])
    ax.scatter(x, y, 36, get_cluster_colors(labels), edgecolors="black", lw=0.7)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="#d5d9de")
    ax.set_aspect("equal", "datalim")
    ax.apply_aspect()
    annotate_clusters(ax, labels, x, y)
    ax.set_title("Map of the rows", loc="left")
    if len(sample) < len(rows):
        ax.set_xlabel(f"a sample of {len(sample):,} of the {len(rows):,} distinct rows")
    return ax


def cluster_map(
    model: object, X: object, ax: Axes | None = None, *, sample_weight: ArrayLike | None = None
) -> Axes:
    """Plot a sample of `X` in two dimensions that approximate the model's distances.

    Clusters that overlap on the map may still be separated in the other dimensions.

    Parameters
    ----------
    model : estimator
        A fitted ampdc estimator.
    X : table
        The rows to sample, which are colored by their predicted cluster.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of w counts as w copies of the row.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [20, 21, 22, 23, 24, 60, 61, 62, 63, 64]}
    >>> ampdc.plot.cluster_map(ampdc.KPrototypes(2).fit(table), table).get_title("left")
    'Map of the rows'
    """
    fitted = get_model(model)
    return draw_map(fitted, label_distinct_rows(fitted, X, sample_weight), prepare_axes(ax))
