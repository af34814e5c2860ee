"""Tests for drift between the training table and a new batch.

Every test compares the rate of one event, such as a level or a range of values, in the two. An
event has drifted if the difference is both statistically significant and large enough to matter.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from ampdc._columns import group_core_indices
from ampdc._typing import FloatArray
from ampdc.models.drift_baseline import DriftBaseline, DriftCounts
from ampdc.table import Column, Schema

# The probability of any false alarm in one report, by the Bonferroni correction.
FALSE_ALARM_RATE = 0.03
# A rate must change by this much, or by this factor.
MIN_RATE_DIFFERENCE = 0.05
MIN_RATE_RATIO = 2.0
# A projection fits its own training rows better than any others, so its components differ in a
# new batch even without drift.
MIN_COMPONENT_RATE_DIFFERENCE = 0.3


@dataclass(frozen=True)
class DriftFinding:
    """The result for one column, for the cluster shares, or for the outlier rate.

    Attributes
    ----------
    name : str
        The column's name, "cluster shares" or "outlier rate".
    statistic : float
        The absolute difference between `batch_rate` and `training_rate`.
    has_drift : bool
        Whether that difference is significant and large enough to matter.
    event : str
        The rows whose rate gives the strongest evidence of a change, such as "missing values".
    training_rate, batch_rate : float
        The fraction of such rows in the training table and in the batch.
    p_value : float
        The significance of the difference, corrected for all the tests of the report.
    """

    name: str
    statistic: float
    has_drift: bool
    event: str
    training_rate: float
    batch_rate: float
    p_value: float


@dataclass(frozen=True, repr=False)
class DriftReport:
    """The result of `measure_drift`. It prints as a list of what has drifted.

    Attributes
    ----------
    findings : tuple of DriftFinding
        The cluster shares, the outlier rate, and then each used column.
    row_count : float
        The number of rows in the batch, or their total weight.

    Examples
    --------
    >>> import ampdc
    >>> model = ampdc.KPrototypes(2).fit([[20, "rent"], [60, "own"]] * 100)
    >>> report = model.measure_drift([[20, "Rent "], [60, "owner"]] * 100)
    >>> report.has_drift
    True
    >>> report.to_frame().query("has_drift")["event"].tolist()[-1]
    'unseen levels'
    """

    findings: tuple[DriftFinding, ...]
    row_count: float

    @property
    def has_drift(self) -> bool:
        """Whether anything has drifted."""
        return any(finding.has_drift for finding in self.findings)

    def to_records(self) -> list[dict[str, Any]]:
        """List the findings in a form that `json.dumps` accepts.

        Returns
        -------
        list of dict
            The attributes of each `DriftFinding`.
        """
        return [{key: getattr(each, key) for key in _RECORD_KEYS} for each in self.findings]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the findings.

        Returns
        -------
        DataFrame
            A row for each `DriftFinding`, with its attributes as columns.
        """
        return pd.DataFrame(self.to_records())

    def __repr__(self) -> str:
        rows = f"{self.row_count:,.0f} row{'' if self.row_count == 1 else 's'}"
        lines = [
            f"  {each.name}: {each.event}: {each.training_rate:.1%} in training, "
            f"{each.batch_rate:.1%} now"
            for each in self.findings
            if each.has_drift
        ]
        return "\n".join([f"Drift in {rows}:", *lines]) if lines else f"No drift in {rows}."


_RECORD_KEYS = ("name", "statistic", "has_drift", "event", "training_rate", "batch_rate", "p_value")


@dataclass(frozen=True)
class _Comparison:
    """The counts of some events in the training sample and in the batch, with their totals.

    `min_difference` replaces both default limits on the size of a change, for a rate that is biased
    because the model was fitted on the training rows.
    """

    describe_event: Callable[[int], str] | str
    training: ArrayLike
    training_total: float
    batch: ArrayLike
    batch_total: float
    is_increase_only: bool = False
    min_difference: float | None = None


def _compute_divergence(rates: FloatArray, pooled_rates: FloatArray) -> FloatArray:
    """Return the Kullback-Leibler divergence between Bernoulli distributions."""
    p, q = np.array([rates, 1 - rates]), np.array([pooled_rates, 1 - pooled_rates])
    ratios = np.divide(p, q, out=np.ones_like(p), where=(p > 0) & (q > 0))
    return np.asarray((p * np.log(ratios)).sum(axis=0))


def _test_events(
    name: str, comparison: _Comparison, comparison_count: int
) -> tuple[float, DriftFinding]:
    """Return the log of the corrected p-value and the finding, for the strongest event."""
    training_total, batch_total = comparison.training_total, comparison.batch_total
    old = (np.atleast_1d(comparison.training) / training_total).clip(0, 1)
    new = (np.atleast_1d(comparison.batch) / batch_total).clip(0, 1)
    pooled = (old * training_total + new * batch_total) / (training_total + batch_total)
    # exp(-G / 2), for the G statistic of a 2 x 2 table, is the Chernoff bound on its p-value.
    # Unlike the chi-squared approximation, it holds for rare events and small batches.
    half_g = training_total * _compute_divergence(old, pooled)
    half_g += batch_total * _compute_divergence(new, pooled)
    if comparison.is_increase_only:
        half_g *= new > old
    log_p_values = np.log(comparison_count * len(old)) - half_g
    low, high = np.minimum(old, new), np.maximum(old, new)
    is_large = high - low >= (comparison.min_difference or MIN_RATE_DIFFERENCE)
    if comparison.min_difference is None:
        is_large |= (high >= MIN_RATE_RATIO * low) | (1 - low >= MIN_RATE_RATIO * (1 - high))
    has_drift = is_large & (log_p_values < np.log(FALSE_ALARM_RATE))
    index = int(np.lexsort((log_p_values, ~has_drift))[0])
    describe = comparison.describe_event
    return float(log_p_values[index]), DriftFinding(
        name,
        float(high[index] - low[index]),
        bool(has_drift[index]),
        describe if isinstance(describe, str) else describe(index),
        float(old[index]),
        float(new[index]),
        float(np.exp(min(log_p_values[index], 0))),
    )


def _format_edge(column: Column, edge: float) -> str:
    value = column.decode([edge])[0]
    return f"{value:,.6g}" if column.kind == "numeric" else str(value)


def _describe_level(column: Column, code: int) -> str:
    if column.parent_name is None:
        return f"level {column.levels[code]!r}"
    return f"rows {'with' if code else 'without'} {column.name}"


def _describe_range(column: Column, edges: FloatArray, index: int) -> str:
    """Describe an event of `_list_range_counts`."""
    if column.parent_name is not None:  # A component of an embedding means nothing to a reader.
        return "rows with similar content"
    if column.kind == "ordinal":
        if index < len(edges):
            return f"levels up to {column.levels[index]!r}"
        return f"level {column.levels[index - len(edges) + 1]!r}"
    if index < len(edges):
        return f"values below {_format_edge(column, edges[index])}"
    lower, upper = edges[index - len(edges) :][:2]
    return f"values from {_format_edge(column, lower)} to {_format_edge(column, upper)}"


def _list_range_counts(bin_counts: FloatArray) -> FloatArray:
    """Return the count below each edge, then the count between each two adjacent edges."""
    return np.concatenate([bin_counts.cumsum()[:-1], bin_counts[1:-1]])


def _count_singletons(level_counts: FloatArray) -> int:
    """Bound the number of levels that occur once in the table, from their counts in its sample.

    By the Good-Turing estimate, a new batch has unseen levels at the rate of such rows.
    """
    return int(np.count_nonzero(level_counts < 1.5))


def _compare_column(
    column: Column, old: FloatArray, new: FloatArray, edges: FloatArray | None, scale: float
) -> Iterator[_Comparison]:
    """Compare a core column. `scale` is the training table's weight over its sample's."""
    is_component = edges is not None and column.parent_name is not None
    limit = MIN_COMPONENT_RATE_DIFFERENCE if is_component else None
    # A text with no term of the vocabulary is missing, so that rate is biased too.
    missing_limit = limit and limit * old[:-1].sum() / old.sum()
    yield _Comparison(
        "missing values", old[-1], old.sum(), new[-1], new.sum(), False, missing_limit
    )
    old, new = old[:-1], new[:-1]
    if not (old.any() and new.any()):
        return
    if edges is None:
        unseen = _count_singletons(old[:-1]), old.sum() * scale, new[-1], new.sum()
        yield _Comparison("unseen levels", *unseen, is_increase_only=True)
        if new[:-1].any():
            counts = old[:-1], old[:-1].sum(), new[:-1], new[:-1].sum()
            yield _Comparison(partial(_describe_level, column), *counts)
    elif len(edges):
        counts = _list_range_counts(old), old.sum(), _list_range_counts(new), new.sum()
        yield _Comparison(partial(_describe_range, column, edges), *counts, min_difference=limit)


def compare_counts(
    schema: Schema, training_sizes: FloatArray, baseline: DriftBaseline, batch: DriftCounts
) -> DriftReport:
    """Test a batch against the baseline. `training_sizes` is the weight of each label."""
    if not batch.total:
        raise ValueError("X has no rows.")
    size = baseline.sample_size
    scale = training_sizes.sum() / size
    clusters = training_sizes / scale, size, batch.clusters, batch.total
    outliers = baseline.outlier_count, size, batch.outliers, batch.total
    # A row with an unseen level is often an outlier, and no training row has one.
    level_counts = baseline.columns[len(baseline.edges) :]
    unseen_rate = sum(_count_singletons(each[:-2]) for each in level_counts) / (size * scale)
    min_increase = MIN_RATE_DIFFERENCE + unseen_rate
    groups = [
        ("cluster shares", [_Comparison("cluster {}".format, *clusters)]),
        ("outlier rate", [_Comparison("outliers", *outliers, True, min_increase)]),
    ]
    core_columns = schema.numeric_columns + schema.categorical_columns
    edges = [*baseline.edges, *[None] * len(schema.categorical_columns)]
    for column, indices in group_core_indices(schema):
        comparisons = [
            comparison
            for i in indices
            for comparison in _compare_column(
                core_columns[i], baseline.columns[i], batch.columns[i], edges[i], scale
            )
        ]
        groups.append((column.name, comparisons))
    findings = []
    for name, comparisons in groups:
        results = [_test_events(name, each, len(groups) * len(comparisons)) for each in comparisons]
        findings.append(min(results, key=lambda result: (not result[1].has_drift, result[0]))[1])
    return DriftReport(tuple(findings), batch.total)
