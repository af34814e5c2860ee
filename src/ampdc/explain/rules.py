"""Find a short conjunction of conditions that selects each cluster.

The search maximizes the F1 score on a bounded sample: it adds the best condition, fits the
earlier ones again, and repeats. Precision and recall are then measured on every row.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ampdc._typing import FloatArray, IndexArray, LabelArray
from ampdc.explain.conditions import (
    Condition,
    Membership,
    Threshold,
    find_round_number,
    format_conditions,
)
from ampdc.explain.distinct_rows import DistinctRows
from ampdc.explain.formatting import format_percent, format_table, shorten_text
from ampdc.explain.records import RecordList
from ampdc.table import Column, Schema
from ampdc_c import Columns

MAX_CONDITIONS = 4
SAMPLE_SIZE = 4000
_MAX_LEVELS = 3  # In one condition.
_BIN_COUNT = 64  # Of a column: quantile bins or its most frequent levels. Bin 0 is missing values.
_MIN_GAIN = 0.01  # The increase in F1 that justifies another condition.
_ROUNDING_LOSS = 0.002  # The decrease in F1 that a rounder threshold, or one level less, may cost.

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Rule:
    """A cluster's rule, with its precision and recall as a classifier of that cluster."""

    cluster: int
    rule: str
    precision: float
    recall: float


class Rules(RecordList[Rule]):
    """The result of `extract_rules`: one rule for each cluster that has rows."""

    _DTYPES: ClassVar = {
        "cluster": "int64",
        "rule": "str",
        "precision": "float64",
        "recall": "float64",
    }

    def format_text(self, names: Sequence[str] = ()) -> str:
        """Return the rules as a table."""
        rows = [
            (
                str(r.cluster),
                *map(format_percent, (r.precision, r.recall)),
                shorten_text(r.rule, 500),
            )
            for r in self
        ]
        return "\n".join(["Rules:", *format_table([("", "precision", "recall", "rule"), *rows])])


def _evaluate_conditions(
    conditions: Sequence[Condition], arrays: Sequence[NDArray[Any]], row_count: int
) -> Mask:
    mask = np.ones(row_count, bool)
    for condition in conditions:
        mask &= condition.evaluate_rows(arrays[condition.index])
    return mask


def _get_arrays(columns: Columns) -> list[NDArray[Any]]:
    return [*columns.numeric, *columns.codes]


def _bin_numbers(values: FloatArray) -> IndexArray:
    is_missing = np.isnan(values)
    ordered = np.sort(values[~is_missing])
    edges = np.unique(ordered)
    if len(edges) >= _BIN_COUNT:
        edges = np.unique(ordered[np.arange(_BIN_COUNT - 1) * len(ordered) // (_BIN_COUNT - 1)])
    return np.asarray(np.where(is_missing, 0, edges.searchsorted(values, "right")))


def _bin_levels(column: Column, codes: NDArray[np.int32]) -> tuple[IndexArray, IndexArray]:
    """Return each row's bin, and each bin's code, which is -1 if no condition may name it."""
    counts = np.bincount(codes + 1, minlength=len(column.levels) + 2)
    named = np.argsort(-counts[1:-1], kind="stable")[: _BIN_COUNT - 2]
    if column.source != column.name or column.subtype == "checkbox":
        named = np.array([1])  # An option is either selected or not.
    bins, bin_codes = np.full(len(counts), _BIN_COUNT - 1), np.full(_BIN_COUNT, -1)
    bins[0], bins[named + 1] = 0, np.arange(1, len(named) + 1)
    bin_codes[bins[named + 1]] = named
    return bins.take(codes + 1), bin_codes


def _find_maximum(scores: FloatArray) -> tuple[float, list[int]]:
    """Return the highest of `scores` and its indices. Rounding errors break no tie."""
    scores = scores.round(9)
    if not scores.size:
        return -1, []
    return scores.max(), [int(i) for i in np.unravel_index(scores.argmax(), scores.shape)]


class _RuleSearch:
    """A sample whose columns are binned, so that one histogram scores every condition.

    An array of weights has a first axis of length 2: outside the cluster, then inside it.
    """

    def __init__(self, columns: list[Column], indices: list[int], sample: DistinctRows) -> None:
        """Prepare the `columns` of `indices`, of which the numeric ones come first."""
        table = sample.to_columns()
        self._columns, self._indices, self._arrays = columns, indices, _get_arrays(table)
        self._labels, self._weights = sample.labels, sample.weights
        self._sizes = sample.compute_sizes()
        numeric = [_bin_numbers(self._arrays[i]) for i in indices if i < len(table.numeric)]
        self._n_numeric = len(numeric)
        levels = [_bin_levels(columns[i], self._arrays[i]) for i in indices[len(numeric) :]]
        self._bin_codes = np.reshape([codes for _, codes in levels], (-1, _BIN_COUNT))
        bins = np.array(numeric + [bins for bins, _ in levels], np.intp).reshape(-1, len(sample))
        self._bins = np.ascontiguousarray(bins.T + _BIN_COUNT * np.arange(len(indices)))

    def _compute_f1(self, cluster: int, weights: Any) -> Any:
        return 2 * weights[1] / (weights[0] + weights[1] + self._sizes[cluster])

    def _score_conditions(self, cluster: int, conditions: list[Condition]) -> float:
        mask = _evaluate_conditions(conditions, self._arrays, len(self._labels))
        weights = np.bincount(self._labels[mask] == cluster, self._weights[mask], 2)
        return float(self._compute_f1(cluster, weights))

    def _compute_histogram(self, mask: Mask) -> FloatArray:
        """Return the weight of the rows of `mask` by column and bin."""
        count = len(self._indices)
        bins, weights = self._bins[mask].ravel(), self._weights[mask].repeat(count)
        return np.asarray(np.bincount(bins, weights, count * _BIN_COUNT), float).reshape(count, -1)

    def _find_condition(self, cluster: int, others: list[Condition]) -> Condition:
        """Return the condition that scores best in conjunction with `others`."""
        mask = _evaluate_conditions(others, self._arrays, len(self._labels))
        is_member = self._labels == cluster
        weights = np.array([self._compute_histogram(mask & m) for m in (~is_member, is_member)])
        missing = weights[..., 0]
        sides = np.stack([missing, weights.sum(axis=2) - missing], axis=1)
        score, (is_negated, column) = _find_maximum(self._compute_f1(cluster, sides))
        condition: Condition = Membership(self._indices[column], (-1,), bool(is_negated))
        if level_match := self._find_levels(cluster, weights[:, self._n_numeric :], score):
            score, condition = level_match
        below = weights[:, : self._n_numeric, 1:].cumsum(axis=2)
        sides = np.stack([below, below[..., -1:] - below], axis=1)
        threshold_score, indices = _find_maximum(self._compute_f1(cluster, sides))
        if threshold_score > score:
            return self._fit_threshold(cluster, mask, self._indices[indices[1]], bool(indices[0]))
        return condition

    def _find_levels(
        self, cluster: int, weights: FloatArray, min_score: float
    ) -> tuple[float, Condition] | None:
        """Return the best condition on levels and its score, if that exceeds `min_score`."""
        # A level raises F1 if its precision exceeds F1 / 2, so rank the levels by that margin.
        margins = weights[1] - max(min_score, 0.5) / 2 * weights.sum(axis=0)
        gains = np.array([margins, -margins]) * (self._bin_codes >= 0)  # To include; to exclude.
        orders = np.argsort(-gains, axis=2, kind="stable")[..., :_MAX_LEVELS]
        selected = np.take_along_axis(weights[:, None], orders[None], 3).cumsum(axis=3)
        selected[:, 1] = weights.sum(axis=2, keepdims=True) - selected[:, 1]
        scores = self._compute_f1(cluster, selected) * (np.take_along_axis(gains, orders, 2) > 0)
        score, indices = _find_maximum(scores - _ROUNDING_LOSS * np.arange(_MAX_LEVELS))
        if score <= min_score:
            return None
        is_negated, column, last = indices
        codes = self._bin_codes[column, orders[is_negated, column, : last + 1]].tolist()
        index = self._indices[self._n_numeric + column]
        return score, Membership(index, tuple(sorted(codes)), bool(is_negated))

    def _fit_threshold(self, cluster: int, mask: Mask, index: int, is_lower: bool) -> Condition:
        """Scan every cut of one column, and return the roundest threshold near the best."""
        mask = mask & ~np.isnan(self._arrays[index])
        values, inverse = np.unique(self._arrays[index][mask], return_inverse=True)
        if len(values) < 2:
            return Membership(index, (-1,), True)
        cells = inverse + len(values) * (self._labels[mask] == cluster)
        below = (
            np.bincount(cells, self._weights[mask], 2 * len(values)).reshape(2, -1).cumsum(axis=1)
        )
        scores = self._compute_f1(cluster, below[:, -1:] - below if is_lower else below)[:-1]
        best = scores.argmax()  # Cut i lies between values i and i + 1.
        rejected = np.r_[-1, np.flatnonzero(scores < scores[best] - _ROUNDING_LOSS), len(scores)]
        after = rejected.searchsorted(best)
        low, high = values[[rejected[after - 1] + 1, rejected[after]]].tolist()
        return Threshold(index, find_round_number(self._columns[index], low, high), is_lower)

    def find_conditions(self, cluster: int) -> list[Condition]:
        """Return up to `MAX_CONDITIONS` conditions for `cluster`; none if none helps."""
        conditions: list[Condition] = []
        score = self._score_conditions(cluster, conditions)
        while self._indices and len(conditions) < MAX_CONDITIONS and score < 1 - _MIN_GAIN:
            extended = [*conditions, self._find_condition(cluster, conditions)]
            for index in range(len(conditions)):
                others = extended[:index] + extended[index + 1 :]
                extended[index] = self._find_condition(cluster, others)
            extended_score = self._score_conditions(cluster, extended)
            if extended_score < score + (_MIN_GAIN if conditions else 1e-9):
                break
            conditions, score = extended, extended_score
        return conditions


def extract_rules(
    schema: Schema,
    columns: Columns,
    labels: LabelArray,
    n_clusters: int,
    n_threads: int = 0,
    clusters: Iterable[int] | None = None,
) -> Rules:
    """Return a rule for each of `clusters`: by default, each one that has rows in `columns`."""
    rows = DistinctRows.find(columns, labels, n_clusters, n_threads)
    parts = [*schema.numeric_columns, *schema.categorical_columns]
    sources = {column.name: column for column in schema.used_columns}
    # The components of a text or vector column mean nothing to a reader.
    indices = [i for i, part in enumerate(parts) if sources[part.source].embedding is None]
    search = _RuleSearch(parts, indices, rows.draw_sample(SAMPLE_SIZE))
    arrays, weights = _get_arrays(columns), columns.row_weights

    def sum_weights(mask: Mask) -> float:
        return float(np.count_nonzero(mask) if weights is None else weights[mask].sum())

    rules = []
    for cluster in (
        np.flatnonzero(rows.compute_sizes()).tolist() if clusters is None else sorted(clusters)
    ):
        conditions = search.find_conditions(cluster)
        is_selected = _evaluate_conditions(conditions, arrays, columns.n_rows)
        is_member = labels == cluster
        true_weight = sum_weights(is_selected & is_member)
        precision, recall = (true_weight / sum_weights(mask) for mask in (is_selected, is_member))
        text = format_conditions(conditions, parts, sources) or "any row"
        rules.append(Rule(cluster, text, precision, recall))
    return Rules(rules)
