"""Conditions on one encoded column, and their text in the user's units."""

import datetime as dt
import keyword
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampdc.explain.formatting import decode_values
from ampdc.table import Column
from ampdc.table.cells import SECONDS_PER_DAY


@dataclass(frozen=True)
class Threshold:
    """`values >= value` if `is_lower_bound`, else `values < value`. A missing value fails."""

    index: int  # Of the encoded column, numeric columns first.
    value: float
    is_lower_bound: bool

    def evaluate_rows(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        return values >= self.value if self.is_lower_bound else values < self.value


@dataclass(frozen=True)
class Membership:
    """The code is among `codes`, or is not if `is_negated`. The code -1 is a missing value."""

    index: int
    codes: tuple[int, ...]
    is_negated: bool

    def evaluate_rows(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        if values.dtype.kind == "f":
            return np.asarray(np.isnan(values) != self.is_negated)
        is_member = np.logical_or.reduce([values == code for code in self.codes])
        return np.asarray(is_member != self.is_negated)


type Condition = Threshold | Membership


def find_round_number(column: Column, low: float, high: float) -> float:
    """Return the encoded value in `(low, high]` that is shortest in the user's units."""
    if column.kind in ("datetime", "time", "duration"):
        origin, steps = column.origin, [SECONDS_PER_DAY, 3600, 900, 60, 1]
        candidates = [(high + origin) // step * step - origin for step in steps]
    else:
        middle = low / 2 + high / 2
        exponent = int(np.log10(max(abs(low), abs(high))))
        candidates = [
            round(value * factor, digits) / factor
            for digits in range(max(-exponent - 1, -307), 17 - exponent)
            for factor in ((1,) if digits >= 0 and column.unit == "int" else (1, 2))
            for value in (middle, high)
        ]
    return next((value + 0.0 for value in candidates if low < value <= high), high)


def _format_name(name: str) -> str:
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def _format_literals(column: Column, encoded: Any) -> list[str]:
    literals = []
    for value in decode_values(column, np.array(encoded, float)):
        is_time = isinstance(value, dt.date | dt.time | dt.timedelta)
        if isinstance(value, dt.timedelta):
            value = f"{value.total_seconds():.15g}s"
        literals.append(repr(str(value)) if is_time else repr(value).removesuffix(".0"))
    return literals


def _format_membership(name: str, literals: list[str], is_negated: bool) -> str:
    if len(literals) == 1:
        return f"{name} {'!=' if is_negated else '=='} {literals[0]}"
    return f"{name} {'not in' if is_negated else 'in'} [{', '.join(literals)}]"


def _format_range(column: Column, thresholds: list[Threshold]) -> str:
    """Merge the `thresholds` on one column into one expression."""
    name = _format_name(column.name)
    low = max((t.value for t in thresholds if t.is_lower_bound), default=None)
    high = min((t.value for t in thresholds if not t.is_lower_bound), default=None)
    if column.kind == "ordinal":
        ranks = np.arange(len(column.levels))
        ranks = ranks[np.logical_and.reduce([t.evaluate_rows(ranks) for t in thresholds])]
        return _format_membership(name, _format_literals(column, ranks), False)
    if column.subtype == "cyclic":  # The encoded day starts at `origin`, and may span midnight.
        start, stop = _format_literals(column, [low or 0, high or 0])
        if start >= stop:
            is_until_midnight = stop == repr(str(dt.time()))
            return (
                f"{name} >= {start}"
                if is_until_midnight
                else (f"({name} >= {start} or {name} < {stop})")
            )
        return f"{start} <= {name} < {stop}"
    literals = _format_literals(column, [bound for bound in (low, high) if bound is not None])
    if len(literals) == 2:
        return f"{literals[0]} <= {name} < {literals[1]}"
    return f"{name} {'>=' if high is None else '<'} {literals[0]}"


def _format_levels(column: Column, source: Column, condition: Membership) -> str:
    name, codes, is_negated = _format_name(source.name), condition.codes, condition.is_negated
    if codes == (-1,):
        return f"{name}.{'notna' if is_negated else 'isna'}()"
    if source.kind == "multilabel":  # The search offers only code 1, or its negation.
        option = source.levels[source.parts.index(column)]
        return f"{option!r} {'not in' if is_negated else 'in'} {name}"
    if column.subtype == "checkbox":
        return f"{name}.{'isna' if is_negated else 'notna'}()"
    return _format_membership(name, _format_literals(column, codes), is_negated)


def format_conditions(
    conditions: list[Condition], columns: list[Column], sources: dict[str, Column]
) -> str:
    """Return the conjunction of `conditions` on `columns`, in the syntax of `DataFrame.query`."""
    expressions = []
    for condition in conditions:
        column = columns[condition.index]
        if isinstance(condition, Threshold) and column.source != column.name:  # A 0/1 option.
            condition = Membership(condition.index, (1,), not condition.is_lower_bound)
        if isinstance(condition, Membership):
            expressions.append(_format_levels(column, sources[column.source], condition))
        else:
            bounds = [
                c for c in conditions if isinstance(c, Threshold) and c.index == condition.index
            ]
            expressions.append(_format_range(column, bounds))
    return " and ".join(dict.fromkeys(expressions))
