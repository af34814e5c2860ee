"""A self-contained HTML report on a fitted model."""

import base64
import io
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib import style
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_hex
lazy from matplotlib.figure import Figure

from ampdc import plot
from ampdc._typing import FilePath, FloatArray, LabelArray
from ampdc._validation import is_integer, validate_choice
from ampdc.exceptions import MissingRowsError
from ampdc.explain.description import Description
from ampdc.explain.distinct_rows import DistinctRows
from ampdc.explain.outcomes import Estimate
from ampdc.explain.render import render_template
from ampdc.explain.rules import extract_rules
from ampdc.explain.summary import Summary
from ampdc.io.atomic import atomic_path
from ampdc.metrics._silhouette import compute_silhouettes
from ampdc.metrics._stability import (
    STABLE_JACCARD,
    UNSTABLE_JACCARD,
    compute_stabilities,
    draw_resamples,
    draw_rows,
)
from ampdc.models import ClusterModel, get_model
from ampdc.models.density_peaks import DensityPeaksModel
from ampdc.plot._graph import rank_centers
from ampdc.plot._map import draw_map
from ampdc.plot._style import compute_shade_color, get_cluster_colors, prepare_axes
from ampdc_c import Columns

__all__ = ["write_report"]

_MAX_CLUSTERS = 200
_MAX_PROFILE_CLUSTERS = 12
_MAX_COLUMNS = 15  # In the importance chart and the profile table.
_MAX_OVERVIEW_OUTCOMES = 3
_MAX_CANDIDATES = 5
# Each candidate for k takes this many fits, each to half of this many rows.
_STABILITY_RESAMPLES, _STABILITY_ROWS = 4, 4000


@dataclass(frozen=True)
class _Image:
    source: str
    caption: str


@dataclass(frozen=True)
class _Chart:
    """The estimates of one outcome and level, with their marks' positions in percent."""

    first: Estimate
    by_cluster: dict[int, Estimate]
    positions: list[list[float]]
    max_effect: float


def _render_image(draw: Callable[[Axes], object], caption: str) -> _Image:
    buffer = io.BytesIO()
    with style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": "ampdc"}]):
        figure = Figure((5.2, 3.9), layout="constrained")
        draw(prepare_axes(figure.add_subplot()))
        figure.savefig(buffer, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return _Image(f"data:image/svg+xml;base64,{encoded}", caption)


def _render_images(model: ClusterModel, rows: DistinctRows) -> list[_Image]:
    caption = "Similar rows are close. Groups that overlap here may differ in other dimensions."
    images = [_render_image(partial(draw_map, model, rows), caption)]
    if model.elbow_costs:
        caption = "After the elbow, another cluster lowers the cost little."
        images.append(_render_image(partial(plot.elbow, model), caption))
    with suppress(MissingRowsError):
        if graph := model.decision_graph:
            ranks = rank_centers(graph)[1]
            caption = "A density peak is a row that is far from every denser row. "
            if ranks.max() > len(ranks):
                caption += "These centers are not all among the highest peaks."
            else:
                caption += "These centers are the highest peaks, by the product of the two axes."
            images.append(_render_image(partial(plot.decision_graph, model), caption))
    return images


def _describe_rows(
    model: ClusterModel, columns: Columns, labels: LabelArray, include_rows: bool
) -> Description:
    """Describe the clusters by the rows of `columns`, with the fitted names and exemplars."""
    first_rows = np.zeros(model.n_clusters, np.intp)  # Replaced below.
    summary = Summary.compute(model.schema, columns, labels, first_rows, n_threads=model.n_threads)
    fitted = model.summary
    summary = replace(summary, exemplar_rows=fitted.exemplar_rows, exemplars=fitted.exemplars)
    return Description(
        model.schema,
        summary if include_rows else summary.remove_rows(),
        is_k_given=is_integer(model.parameters.n_clusters),
        structure=model.structure,
        names=model.cluster_names,
    )


def _select_candidates(model: ClusterModel) -> list[dict[str, Any]]:
    """Return the fitted k, then the values of k that rank highest or are nearest to it."""
    k, requested = model.n_clusters, model.parameters.n_clusters
    if not isinstance(model, DensityPeaksModel):
        costs = sorted(model.elbow_costs.items(), key=lambda item: abs(item[0] - k))
        return [{"n_clusters": count, "cost": cost} for count, cost in costs] or [{"n_clusters": k}]
    candidates = {candidate["n_clusters"]: candidate for candidate in model.candidates}
    fitted = candidates.pop(k, {"n_clusters": k}) | {"min_size": model.summary.sizes.min()}
    distances = {
        count: min(rank, abs(count - k))
        for rank, count in enumerate(candidates, 1)
        if not isinstance(requested, range) or count in requested
    }
    return [fitted, *(candidates[count] for count in sorted(distances, key=distances.__getitem__))]


def _assess_candidates(
    model: ClusterModel, rows: DistinctRows
) -> tuple[list[dict[str, Any]], FloatArray]:
    """Return a few candidates for k with their stability, and that of each fitted cluster."""
    k = model.n_clusters
    sample = rows.take_rows(*draw_rows(rows, 1, _STABILITY_ROWS, np.random.default_rng(0)))
    row_fraction = sample.weights.sum() / rows.weights.sum()
    refit_labels = model.make_refitter(sample.to_columns(), 0, row_fraction)
    rng = np.random.default_rng(0)
    resamples = list(draw_resamples(model, sample, _STABILITY_RESAMPLES, _STABILITY_ROWS, rng))
    candidates, stabilities = [], {}
    for candidate in _select_candidates(model)[:_MAX_CANDIDATES]:
        count = candidate["n_clusters"]
        stabilities[count] = np.full(count, np.nan)
        # A method refuses a count that half of the rows cannot support; its stability is unknown.
        with suppress(ValueError):
            if count > 1:
                labeled = sample
                if count != k:
                    labeled = replace(sample, labels=refit_labels(count), n_clusters=count)
                stabilities[count] = compute_stabilities(labeled, resamples)
        known = stabilities[count][~np.isnan(stabilities[count])]
        candidates.append(candidate | {"stability": known.mean() if len(known) else np.nan})
    return sorted(candidates, key=lambda candidate: candidate["n_clusters"]), stabilities[k]


def _rank_importances(model: ClusterModel, description: Description) -> list[tuple[str, float]]:
    """Return the method's importances or, if it has none, each column's share of the scores."""
    values = model.feature_importances if isinstance(model, DensityPeaksModel) else None
    names = [column.name for column in model.schema.columns]
    if values is None:
        names = [contrast.column.name for contrast in description.contrasts]
        values = description.summary.sizes[:-1] @ description.scores
    ranked = np.argsort(-values, kind="stable")[:_MAX_COLUMNS]
    return [(names[index], values[index] / values.sum()) for index in ranked if values[index] > 0]


def _make_chart(estimates: list[Estimate]) -> _Chart:
    marks = np.array([[e.ci_low, e.mean, e.ci_high, e.table_mean] for e in estimates]) / 2
    low, high = np.nanmin(marks), np.nanmax(marks)
    positions = ((marks - low) / (high - low or 1) * 100).round(1).tolist()
    max_effect = np.abs(np.nan_to_num([estimate.effect_size for estimate in estimates])).max()
    return _Chart(estimates[0], {e.cluster: e for e in estimates}, positions, max_effect)


def _select_overview_charts(charts: list[_Chart]) -> list[_Chart]:
    """Return the level with the largest effect, for each of the first few outcomes."""
    by_outcome = groupby(charts, lambda chart: chart.first.outcome)
    selected = [max(group, key=lambda chart: chart.max_effect) for _, group in by_outcome]
    return selected[:_MAX_OVERVIEW_OUTCOMES]


def write_report(
    model: object,
    X: object,
    path: FilePath,
    title: str = "Cluster report",
    *,
    sample_weight: ArrayLike | None = None,
    outcomes: Iterable[str | int] = (),
    include_rows: bool = False,
) -> None:
    """Write an HTML page that describes the rows of `X` in the clusters of `model`.

    The page has no scripts and needs no other file. It replaces `path` only once it is complete.

    Parameters
    ----------
    model : estimator
        A fitted ampdc estimator.
    X : table
        The training table or new rows.
    path : str or path-like
        The file to write.
    title : str, default "Cluster report"
        The page's heading.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of w counts as w copies of the row.
    outcomes : list of column names or indices, optional
        Columns of `X` to compare across the clusters, as `compare_outcomes` does.
    include_rows : bool, default False
        Whether to show an exemplar row of each cluster, and the statistics of clusters with fewer
        than five rows.

    Returns
    -------
    None

    Examples
    --------
    >>> import pathlib, ampdc
    >>> table = {"age": [20, 21, 22, 23, 24, 60, 61, 62, 63, 64], "churned": [1, 1, 0, 0, 0] * 2}
    >>> model = ampdc.KPrototypes(2, ignore=["churned"]).fit(table)
    >>> ampdc.report.write_report(model, table, "report.html", outcomes=["churned"])
    >>> "2 clusters in 10 rows" in pathlib.Path("report.html").read_text()
    True
    """
    fitted = get_model(model)
    if validate_choice("include_rows", include_rows, (False, True)) and not fitted.has_rows:
        raise MissingRowsError("A report with exemplars")
    columns = fitted.encode(X, sample_weight)
    labels = fitted.predict_columns(columns)
    rows = DistinctRows.find(columns, labels, fitted.n_clusters, fitted.n_threads)
    description = _describe_rows(fitted, columns, labels, include_rows)
    sections, notes = description.make_sections(_MAX_CLUSTERS)
    summary = description.summary
    shown = {
        label
        for label in description.get_largest_labels(_MAX_CLUSTERS)
        if summary.sizes[label] and not summary.is_suppressed[label]
    }
    charts = [
        _make_chart([estimate for estimate in estimates if estimate.cluster in shown])
        for estimates in fitted.compare_outcomes(X, outcomes, sample_weight).group_by_level()
        if shown
    ]
    rules = extract_rules(
        fitted.schema, columns, labels, fitted.n_clusters, fitted.n_threads, shown
    )
    silhouette, silhouettes = np.nan, np.full(fitted.n_clusters, np.nan)
    if np.count_nonzero(summary.sizes[:-1]) > 1:
        silhouette, silhouettes = compute_silhouettes(fitted, rows)
    candidates, stabilities = _assess_candidates(fitted, rows)
    profile_labels = description.get_largest_labels(_MAX_PROFILE_CLUSTERS)
    page = render_template(
        "report.html",
        title=str(title),
        model=fitted,
        description=description,
        sections=sections,
        notes=notes,
        silhouette=silhouette,
        silhouettes=silhouettes,
        stabilities=stabilities,
        charts=charts,
        overview_charts=_select_overview_charts(charts),
        candidates=candidates,
        importances=_rank_importances(fitted, description),
        rules=list(rules),
        profile_labels=profile_labels,
        profile_contrasts=description.rank_contrasts(profile_labels)[:_MAX_COLUMNS],
        images=_render_images(fitted, rows),
        get_cluster_color=lambda label: to_hex(tuple(get_cluster_colors(label))),
        get_shade_color=lambda shade: to_hex(compute_shade_color(shade)),
        STABLE_JACCARD=STABLE_JACCARD,
        UNSTABLE_JACCARD=UNSTABLE_JACCARD,
    )
    with atomic_path(path) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8", errors="replace")
