"""Compare clusters on columns that they were not fitted to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import ndtri, stdtrit

from ampdc._typing import FloatArray, LabelArray
from ampdc._validation import is_integer
from ampdc.exceptions import Argument, ParameterError
from ampdc.explain.formatting import (
    compute_significant_digits,
    format_table,
    format_value,
    shorten_text,
)
from ampdc.explain.records import RecordList
from ampdc.table import Column, ParseOptions, Table, as_table, infer_schema

MAX_LEVELS = 100
_MAX_INTEGER_LEVELS = 5  # An integer column of so few values may be codes, so it gets rates too.
_UPPER_QUANTILE = 0.975  # Of a two-sided 95% confidence interval.
_ARGUMENT = Argument("outcomes")


@dataclass(frozen=True)
class Estimate:
    """One cluster's mean of an outcome or, if `level` is not None, its rate of that level."""

    outcome: str
    cluster: int
    level: Any
    mean: float
    ci_low: float
    ci_high: float
    table_mean: float
    effect_size: float

    @property
    def title(self) -> str:
        """The outcome and its level."""
        name = shorten_text(self.outcome)
        return f"mean {name}" if self.level is None else f"{name} = {format_value(self.level)}"

    def format_number(self, value: float) -> str:
        """Return `value`, which is on this estimate's scale, as text."""
        if np.isnan(value):
            return "n/a"
        if self.level is not None:
            return f"{value:.1%}"
        bounds = np.nan_to_num([self.ci_low, self.ci_high], nan=self.mean)
        return format_value(value, max(4, compute_significant_digits(bounds) - 2))

    def format_interval(self) -> str:
        """Return the confidence interval as text."""
        low, high = map(self.format_number, (self.ci_low, self.ci_high))
        return low if np.isnan(self.ci_low) else f"{low} to {high}"


class Outcomes(RecordList[Estimate]):
    """The result of `compare_outcomes`, ordered by outcome, level and cluster."""

    _DTYPES: ClassVar = {"outcome": "str", "cluster": "int64", "level": "object"} | dict.fromkeys(
        ("mean", "ci_low", "ci_high", "table_mean", "effect_size"), "float64"
    )

    def group_by_level(self) -> list[list[Estimate]]:
        """Return the estimates of each outcome and level, less the first of exactly two levels."""
        groups = []
        for _, estimates in groupby(self, lambda estimate: estimate.outcome):
            by_level = [list(group) for _, group in groupby(estimates, lambda e: e.level)]
            is_binary = len(by_level) == 2 and by_level[0][0].level is not None
            groups += by_level[is_binary:]
        return groups

    def format_text(self, names: Sequence[str]) -> str:
        """Return a table for each outcome and level, given the clusters' `names`."""
        blocks = []
        for estimates in self.group_by_level():
            first = estimates[0]
            rows = [
                ("", "name", "mean" if first.level is None else "rate", "95% interval", "effect")
            ]
            rows += [
                (
                    str(estimate.cluster),
                    shorten_text(names[estimate.cluster], 50),
                    estimate.format_number(estimate.mean),
                    estimate.format_interval(),
                    "n/a" if np.isnan(estimate.effect_size) else f"{estimate.effect_size:+.2f}",
                )
                for estimate in estimates
            ]
            title = f"{first.title}: {first.format_number(first.table_mean)} in the whole table"
            blocks.append("\n".join([title, *format_table(rows)]))
        return "\n\n".join(blocks)


@dataclass(frozen=True)
class _Groups:
    """The rows that have a value of one outcome, by cluster."""

    labels: LabelArray
    n_clusters: int
    weights: FloatArray | None
    has_frequency_weights: bool

    def select_rows(self, mask: NDArray[np.bool_]) -> _Groups:
        weights = None if self.weights is None else self.weights[mask]
        return _Groups(self.labels[mask], self.n_clusters, weights, self.has_frequency_weights)

    def sum_values(self, values: FloatArray) -> FloatArray:
        weighted = values if self.weights is None else values * self.weights
        return np.asarray(np.bincount(self.labels, weighted, self.n_clusters), np.float64)

    def compute_sample_sizes(self, sizes: FloatArray) -> FloatArray:
        """Return `sizes` for frequency weights, and otherwise Kish's effective sample sizes."""
        if self.weights is None or self.has_frequency_weights:
            return sizes
        return np.nan_to_num(sizes**2 / self.sum_values(self.weights))


def _estimate_means(values: FloatArray, groups: _Groups, origin: float) -> list[Any]:
    """Return the means, Student's t intervals, the table's mean and Cohen's d."""
    scale = np.abs(values).max(initial=0) or 1.0  # So that the squares cannot overflow.
    values = values / scale
    sizes = np.bincount(groups.labels, groups.weights, groups.n_clusters).astype(float)
    sample_sizes, sums = groups.compute_sample_sizes(sizes), groups.sum_values(values)
    total, means = sizes.sum(), sums / sizes
    table_mean = sums.sum() / total
    squares = groups.sum_values((values - means[groups.labels]) ** 2)
    margins = np.sqrt(squares / sizes / (sample_sizes - 1))
    margins *= stdtrit(sample_sizes - 1, _UPPER_QUANTILE)
    # Pool the variances of the cluster and of all other rows.
    differences = means - (sums.sum() - sums) / (total - sizes)
    total_squares = squares.sum() + np.nansum(sizes * (means - table_mean) ** 2)
    within = (total_squares - sizes * (1 - sizes / total) * differences**2).clip(0)
    effects = differences / np.sqrt(within / total / (1 - 2 / sample_sizes.sum()))
    statistics = means, means - margins, means + margins, table_mean
    return [*(scale * statistic + origin for statistic in statistics), effects]


def _estimate_rates(codes: NDArray[np.integer], level_count: int, groups: _Groups) -> list[Any]:
    """Return the rates, Wilson intervals, the table's rates and Cohen's h, by level and cluster."""
    cells = codes.astype(np.intp) * groups.n_clusters + groups.labels
    flat_counts = np.bincount(cells, groups.weights, level_count * groups.n_clusters)
    counts: Any = flat_counts.reshape(level_count, -1)
    sizes, table_counts = counts.sum(axis=0), counts.sum(axis=1, keepdims=True)
    rates, other_rates = counts / sizes, (table_counts - counts) / (sizes.sum() - sizes)
    correction = ndtri(_UPPER_QUANTILE) ** 2 / groups.compute_sample_sizes(sizes)
    centers = (rates + correction / 2) / (1 + correction)
    margins = (correction * (rates * (1 - rates) + correction / 4)) ** 0.5 / (1 + correction)
    angle, other_angle = (2 * np.arcsin(r.clip(0, 1) ** 0.5) for r in (rates, other_rates))
    low, high = (centers - margins).clip(0, rates), (centers + margins).clip(rates, 1)
    return [rates, low, high, table_counts / sizes.sum(), angle - other_angle]


def _make_estimates(name: str, levels: Sequence[Any], statistics: list[Any]) -> Iterator[Estimate]:
    table = np.stack(np.broadcast_arrays(*statistics), axis=-1).reshape(len(levels), -1, 5)
    for level, rows in zip(levels, table.tolist(), strict=True):
        for cluster, row in enumerate(rows):
            yield Estimate(name, cluster, level, *row)


def _compare_column(column: Column, values: NDArray[Any], groups: _Groups) -> list[Estimate]:
    is_observed = values >= 0 if column.levels else ~np.isnan(values)
    if groups.weights is not None:
        is_observed &= groups.weights > 0
    if not is_observed.all():
        values, groups = values[is_observed], groups.select_rows(is_observed)
    estimates: list[Estimate] = []
    levels: Sequence[Any] = column.levels
    if not levels:
        estimates += _make_estimates(
            column.name, [None], _estimate_means(values, groups, column.origin)
        )
        is_codes = column.unit == "int" and len(np.unique(values[:1000])) <= _MAX_INTEGER_LEVELS
        if not is_codes or len(distinct := np.unique(values)) > _MAX_INTEGER_LEVELS:
            return estimates
        levels, values = column.decode(distinct).tolist(), distinct.searchsorted(values)
    rates = _make_estimates(column.name, levels, _estimate_rates(values, len(levels), groups))
    is_flag = column.kind == "boolean" and levels[0] == 0  # The rate of False adds nothing.
    return estimates + [rate for rate in rates if not (is_flag and rate.level == 0)]


def _encode_outcome(
    table: Table, outcome: str | int, parse_options: dict[str, Any]
) -> Iterator[tuple[Column, NDArray[Any]]]:
    """Infer the kind of one column as a fit would; yield it, or each option of a multilabel one."""
    if is_integer(outcome) and -table.n_columns <= int(outcome) < table.n_columns:
        outcome = table.names[int(outcome)]
    if outcome not in table.names:
        raise ParameterError(t"{_ARGUMENT} names {outcome!r}, which is not a column of X.")
    index = table.names.index(outcome)
    cells = table.select([index])
    markers = ParseOptions(missing=parse_options.get("missing")).get_markers()
    own_markers = [marker for key in (None, outcome, index) for marker in markers.get(key, ())]
    parse_options = parse_options | {"missing": own_markers}
    unusable = ParameterError(
        t"{_ARGUMENT} names {outcome!r}, which holds neither numbers nor up to {MAX_LEVELS} levels."
    )
    try:
        schema, encoded = infer_schema(cells, **parse_options)
    except ParameterError as error:
        # Its advice on declaring a column for clustering does not apply to an outcome.
        raise (unusable if Argument("text") in error.arguments else error) from None
    if schema.columns[0].n_missing == table.n_rows:
        raise ParameterError(t"{_ARGUMENT} names {outcome!r}, which has no values.")
    if not schema.used_columns:  # A constant.
        schema, encoded = infer_schema(cells, categorical=[0], **parse_options)
    for column, parts in schema.group_parts(encoded.numeric, encoded.codes):
        if (
            column.kind in ("datetime", "time")
            or column.embedding
            or len(column.levels) > MAX_LEVELS
        ):
            raise unusable
        yield from zip(column.parts, parts, strict=True)


def compare_outcomes(
    X: object,
    outcomes: Iterable[str | int] | str,
    labels: LabelArray,
    n_clusters: int,
    sample_weight: FloatArray | None = None,
    **parse_options: Any,
) -> Outcomes:
    """Estimate the mean or the rates of each column of `outcomes` in each cluster.

    Rows whose outcome is missing are left out. Whole-number weights count as copies of a row.
    Other weights are sampling weights: they change the estimates but add no observations.
    """
    table = as_table(X)
    has_frequency_weights = sample_weight is None or not (sample_weight % 1).any()
    groups = _Groups(labels, n_clusters, sample_weight, has_frequency_weights)
    estimates = []
    for outcome in dict.fromkeys([outcomes] if isinstance(outcomes, str) else outcomes):
        for column, values in _encode_outcome(table, outcome, parse_options):
            with np.errstate(divide="ignore", invalid="ignore"):  # An empty cluster gives NaN.
                estimates += _compare_column(column, values, groups)
    return Outcomes(estimates)
