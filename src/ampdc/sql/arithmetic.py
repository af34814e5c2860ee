"""Arithmetic expressions, in the syntax that all dialects share."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampdc.sql.dialects import Dialect
from ampdc.sql.pipeline import Pipeline

_MAX_OPERANDS = 64  # Engines limit the depth of an expression and the arguments of a function.
_TIE_TOLERANCE = "1e-12"  # Relative. It absorbs the rounding of equal terms in another order.


def format_number(value: Any) -> str:
    """Return the shortest literal of a float32 or float64; its exponent makes it a double."""
    text = str(value if isinstance(value, np.floating) else float(value))
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def _reduce_operands(operands: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
    while len(operands) > 1:
        groups = batched(operands, _MAX_OPERANDS, strict=False)
        operands = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return operands[0]


def sum_terms(terms: Iterable[str]) -> str:
    """Return the sum of products or function calls; parenthesized if there are several."""
    return _reduce_operands(list(terms) or ["0"], lambda group: f"({' + '.join(group)})")


def multiply_terms(coefficients: NDArray[Any], names: Sequence[str]) -> list[str]:
    """Return the terms of a dot product that are not zero."""
    pairs = zip(coefficients, names, strict=True)
    return [f"{format_number(value)} * {name}" for value, name in pairs if value]


def count_true(conditions: Iterable[str]) -> str:
    return sum_terms(f"CASE WHEN {condition} THEN 1 ELSE 0 END" for condition in conditions)


def scale_number(name: str, scale: NDArray[np.float64]) -> str:
    """Apply a `Scale` of the core, whose first fields are half the origin and a factor."""
    return f"(5e-1 * {name} - {format_number(scale[0])}) * {format_number(scale[1])}"


def look_up_code(dialect: Dialect, code: str, values: NDArray[Any]) -> str:
    """Return the element of `values`, which start at code -1, for the column `code`."""
    literals = list(map(format_number, values))
    [(default, _)] = Counter(literals).most_common(1)
    branches = [f"WHEN {i} THEN {text}" for i, text in enumerate(literals, -1) if text != default]
    if not branches:
        return default
    # Without the cast, PostgreSQL would convert a decimal result in every row.
    return f"CASE {code} {' '.join(branches)} ELSE {dialect.cast_double(default)} END"


def is_constant_by_component(values: NDArray[Any]) -> bool:
    """Return whether `values` (..., components) cannot affect which component is nearest."""
    return bool((values == values[..., :1]).all())


def select_label(pipeline: Pipeline, costs: Sequence[str], labels: Iterable[int]) -> str:
    """Return the label of the lowest of `costs`; in a tie, the label that is listed first."""
    function = pipeline.dialect.least_function

    def define_minimum(role: str, operands: Sequence[str]) -> str:
        minimum = _reduce_operands(operands, lambda group: f"{function}({', '.join(group)})")
        return pipeline.define_column(role, minimum)

    costs_by_label: dict[int, list[str]] = {}
    for label, cost in zip(labels, costs, strict=True):
        costs_by_label.setdefault(label, []).append(cost)
    if len(costs_by_label) == 1:
        return str(*costs_by_label)
    names = {label: define_minimum("cost", group) for label, group in costs_by_label.items()}
    minimum = define_minimum("minimum", list(names.values()))
    limit = f"{minimum} + {_TIE_TOLERANCE} * ABS({minimum})"
    return f"CASE {' '.join(f'WHEN {n} <= {limit} THEN {label}' for label, n in names.items())} END"
