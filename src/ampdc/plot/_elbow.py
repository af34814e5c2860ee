"""The cost of a centroid method against its number of clusters."""

from matplotlib.axes import Axes

from ampdc.models import get_model
from ampdc.plot._style import get_cluster_colors, prepare_axes


def elbow(model: object, ax: Axes | None = None) -> Axes:
    """Plot the cost at each number of clusters that was tried, and mark the selected one.

    Parameters
    ----------
    model : KPrototypes or EncodedKMeans
        An estimator that was fitted with `n_clusters` as None or a range.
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
    >>> ampdc.plot.elbow(ampdc.KPrototypes().fit(table)).get_xlabel()
    'clusters'
    """
    fitted = get_model(model)
    costs, k = fitted.elbow_costs, fitted.n_clusters
    if not costs:
        raise TypeError(
            "An elbow plot needs KPrototypes or EncodedKMeans, with n_clusters None or a range."
        )
    ax = prepare_axes(ax)
    ax.plot(list(costs), list(costs.values()), ".-", color="0.5", lw=0.8)
    color = get_cluster_colors([0])
    ax.scatter(k, costs[k], 70, color, zorder=3, clip_on=False, label=f"elbow, k = {k}")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set_ylim(bottom=0)
    ax.set(xlabel="clusters", ylabel="inertia" if fitted.method == "EncodedKMeans" else "cost")
    ax.set_title("Elbow", loc="left")
    ax.legend(frameon=False)
    return ax
