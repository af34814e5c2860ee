"""Markdown tables of the quality benchmark: a row for each measure, a column for each method."""

import pandas as pd
from measures import ERROR_MEASURES, MEASURES

DENSITY_PEAKS = "DensityPeaks"

# The measures of a suite and of its variants: (measure, told k). The first is also shown for each
# group of tables, and optionally for each table.
DEFAULT_MEASURES = [("ari", False), ("ari", True), ("right_k", False)]
SUITE_MEASURES = {
    "planted": [*DEFAULT_MEASURES, ("outlier_recall", False)],
    "null": [("right_k", False), ("separated", False)],
    "single": [("separated", False), ("right_k", False)],
    "separated": [("separated", False), ("ari", False)],
    "clean": [("false_outliers", False)],
    "overlapping": [("calibration_error", True), ("ari", True), ("ari", False)],
    "missingness": [("missingness_cluster", False), ("ari", False)],
    "redundancy": [("preserved", False), ("baseline_ari", False)],
    "row-removal": [("same_k", False), ("baseline_ari", False)],
}
# The tables and groups that the summary shows beside the mean of their suite.
SUMMARY_SUBSETS = {"shared": ["iris", "penguins", "wine"], "noise-columns": ["3 of 250"]}


def _get_base_name(suite: str) -> str:
    return suite.removesuffix("-held-out").removesuffix("-large")


def _list_measures(suite: str) -> list[tuple[str, bool, str]]:
    """Return (measure, told k, title) for each measure of `suite`."""
    return [
        (measure, told, f"{MEASURES[measure]}, {'told' if told else 'own'} k")
        for measure, told in SUITE_MEASURES.get(_get_base_name(suite), DEFAULT_MEASURES)
    ]


def _format_means(scores: pd.DataFrame, measure: str, told: bool) -> pd.Series:
    scores = scores[scores["told"] == told]
    means = scores[measure].astype(float).groupby(scores["method"], sort=False).mean()
    return means.dropna().map("{:.3f}".format).astype(str)


def _format_table(title: str, rows: dict[str, pd.Series]) -> str:
    cells = pd.concat(rows, axis=1).T.fillna("")
    lines = [["Mean", *cells.columns], ["---"] + ["--:"] * cells.shape[1], *cells.itertuples()]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def format_suite(suite: str, scores: pd.DataFrame, include_cases: bool) -> str:
    """Format the measures of `suite`; `include_cases` adds each table's first measure and k."""
    measures = _list_measures(suite)
    rows = {title: _format_means(scores, measure, told) for measure, told, title in measures}
    measure, told, title = measures[0]
    for group, subset in scores.groupby("group", sort=False):
        table_count = subset["case"].nunique()
        rows[f"{title}: {group} ({table_count})"] = _format_means(subset, measure, told)
    for name, subset in scores[scores["told"] == told].groupby("case") if include_cases else ():
        cluster_counts = subset.set_index("method")["k"].map(" (k={:.0f})".format)
        rows[f"{title}: {name}"] = _format_means(subset, measure, told) + cluster_counts
    return _format_table(f"{suite} ({scores['case'].nunique()} tables)", rows)


def format_summary(results: dict[str, pd.DataFrame]) -> str:
    """Format the first two measures of every suite, for DensityPeaks and the best peer of each."""
    rows = {}
    for suite, scores in results.items():
        measures = _list_measures(suite)
        for measure, told, title in measures[:2]:
            rows[f"{suite}: {title}"] = _compare_best_peer(scores, measure, told)
        measure, told, title = measures[0]
        for name in SUMMARY_SUBSETS.get(_get_base_name(suite), ()):
            subset = scores[(scores["case"] == name) | (scores["group"] == name)]
            rows[f"{suite}, {name}: {title}"] = _compare_best_peer(subset, measure, told)
    return _format_table("Summary", rows)


def _compare_best_peer(scores: pd.DataFrame, measure: str, told: bool) -> pd.Series:
    means = _format_means(scores, measure, told)
    peers = means[~means.index.str.startswith((DENSITY_PEAKS, "ampdc"))].astype(float)
    row = {DENSITY_PEAKS: means.get(DENSITY_PEAKS, ""), "Best peer": ""}
    if not peers.empty:
        best = peers.idxmin() if measure in ERROR_MEASURES else peers.idxmax()
        row["Best peer"] = f"{means[best]} {best}"
    return pd.Series(row)
