"""Generate a short name for each cluster from the columns that distinguish it."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ampdc.explain.contrast import MIN_SCORE, Contrast, make_contrasts
from ampdc.explain.summary import MIN_REPORTED_ROWS, Summary
from ampdc.table import Schema

_MAX_PHRASES = 3
_DECISIVE_SCORE = 0.95
_MAX_CANDIDATES = 30  # Columns that are considered for one name.


def _select_columns(contrasts: list[Contrast], is_named: NDArray[np.bool_]) -> dict[int, list[int]]:
    """Choose each name's columns greedily, until no other cluster fits all of its phrases."""
    scores = np.abs([contrast.scores[:-1] for contrast in contrasts]).round(12)

    @cache
    def get_phrase_ids(column: int) -> NDArray[np.intp]:
        ids: dict[str, int] = {}
        phrase_ids = np.full(len(is_named), -1)
        for cluster in np.flatnonzero(scores[column] >= MIN_SCORE).tolist():
            phrase_ids[cluster] = ids.setdefault(contrasts[column].get_phrase(cluster), len(ids))
        return phrase_ids

    selections = {}
    for cluster in np.flatnonzero(is_named).tolist():
        score = scores[:, cluster]
        ranked = np.argsort(-score, kind="stable")[:_MAX_CANDIDATES]
        candidates = ranked[score[ranked] >= MIN_SCORE].tolist()
        selected: list[int] = []
        rivals = np.flatnonzero(is_named & (np.arange(len(is_named)) != cluster))
        while candidates and len(selected) < _MAX_PHRASES:
            ids = map(get_phrase_ids, candidates)
            is_excluded = np.array(
                [phrase_ids[rivals] != phrase_ids[cluster] for phrase_ids in ids]
            )
            best = int((score[candidates] * is_excluded.sum(axis=1)).argmax()) if selected else 0
            # A phrase that excludes no cluster can only support a first one that is not decisive.
            is_supporting = len(selected) == 1 and score.max() < min(
                _DECISIVE_SCORE, 2 * score[candidates[best]]
            )
            if selected and not is_excluded[best].any() and not is_supporting:
                break
            selected.append(candidates.pop(best))
            rivals = rivals[~is_excluded[best]]
        selections[cluster] = selected
    return selections


def _add_values(
    contrasts: list[Contrast], phrases: dict[int, dict[int, str]], clusters: list[int]
) -> None:
    """Distinguish `clusters`, whose phrases are equal, by the typical value that differs most."""
    cells = [[contrast.get_cell(cluster) for cluster in clusters] for contrast in contrasts]
    column = max(range(len(cells)), key=lambda i: np.ptp([cell.shade for cell in cells[i]]))
    if len({cell.value for cell in cells[column]}) > 1:
        for cluster in clusters:
            phrases[cluster][column] = contrasts[column].get_value_phrase(cluster)


def generate_names(schema: Schema, summary: Summary) -> list[str]:
    """Return a distinct name for each cluster, such as "high income, no children".

    A cluster of fewer than `MIN_REPORTED_ROWS` rows is not named by its values, because names
    are written to files.
    """
    n_clusters = len(summary.exemplar_rows)
    if n_clusters == 1:
        return ["all rows"]
    contrasts = make_contrasts(schema, summary)
    is_named = ((summary.sizes >= MIN_REPORTED_ROWS) & ~summary.is_suppressed)[:-1]
    phrases = {
        cluster: {column: contrasts[column].get_phrase(cluster) for column in columns}
        for cluster, columns in (_select_columns(contrasts, is_named) if contrasts else {}).items()
    }
    groups = defaultdict(list)
    for cluster, by_column in phrases.items():
        groups[frozenset(by_column.values())].append(cluster)
    for clusters in groups.values():
        if len(clusters) > 1:
            _add_values(contrasts, phrases, clusters)
    names = []
    counts: Counter[str] = Counter()
    for cluster in range(n_clusters):
        name = ", ".join(phrases.get(cluster, {0: "small group"}).values()) or "near the average"
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return names
