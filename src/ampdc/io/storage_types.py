"""Choose the type in which a typed format stores a column of text, without losing anything.

A column gets a type only if one notation of that type reproduces the text of every cell.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

_SAMPLE_SIZE = 64
_DECIMAL_PRECISION = 18
_DATE = r"\d{4}-\d\d-\d\d"
_FLOAT = r"-?\d+(\.\d+)?(e[-+]\d+)?"


def _format_with_arrow(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(pa.string())


@dataclass(frozen=True)
class _Notation:
    data_type: pa.DataType
    pattern: str  # A necessary condition for each cell.
    # Returns the canonical text of parsed values; None if `pattern` is sufficient.
    format_values: Callable[[pa.ChunkedArray], pa.ChunkedArray] | None = _format_with_arrow
    # Formats the floats for which Arrow's choice of an exponent differs from Python's.
    format_float: Callable[[float], str] | None = None

    def is_lossless(self, cells: pa.ChunkedArray, sample: list[str]) -> bool:
        """`sample` has the first cells, which exclude most notations without a slow failed cast."""
        if not all(re.fullmatch(self.pattern, cell) for cell in sample):
            return False
        try:
            values = cells.cast(self.data_type)
        except pa.ArrowInvalid:
            return False
        if self.format_values is None:
            return not pc.any(
                pc.invert(pc.match_substring_regex(cells, f"^({self.pattern})$"))
            ).as_py()
        changed = cells.filter(pc.not_equal(cells, self.format_values(values)))
        if (format_float := self.format_float) is None:
            return not len(changed)
        return all(format_float(float(cell)) == cell for cell in map(str, changed))


def _format_with_point(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(_format_with_arrow(values), r"^(-?\d+)$", r"\1.0")


_NOTATIONS = [
    _Notation(pa.int64(), r"-?\d+"),
    _Notation(pa.uint64(), r"\d+"),
    _Notation(pa.float64(), _FLOAT, format_float=lambda value: repr(value).removesuffix(".0")),
    _Notation(pa.float64(), _FLOAT, _format_with_point, repr),
    *(
        _Notation(pa.decimal128(_DECIMAL_PRECISION, scale), rf"-?\d+\.\d{{{scale}}}")
        for scale in range(1, 10)
    ),
    _Notation(pa.date32(), _DATE),
    *(
        _Notation(pa.timestamp("us"), rf"{_DATE}{separator}\d\d:\d\d{seconds}", None)
        for separator in " T"
        for seconds in ("", r":\d\d", r":\d\d\.\d{3}", r":\d\d\.\d{6}")
    ),
    *(_Notation(pa.bool_(), words, None) for words in ("true|false", "True|False", "TRUE|FALSE")),
]


def infer_storage_types(batches: Iterable[pa.Table]) -> dict[int, pa.DataType]:
    """Map the index of each string column that can be parsed losslessly to its type."""
    candidates: dict[int, list[_Notation]] = {}
    for batch in batches:
        for index, column in enumerate(batch.columns):
            if pa.types.is_string(column.type) and len(cells := column.drop_null()):
                sample = cells.slice(0, _SAMPLE_SIZE).to_pylist()
                notations = candidates.get(index, _NOTATIONS)
                candidates[index] = [item for item in notations if item.is_lossless(cells, sample)]
    return {index: notations[0].data_type for index, notations in candidates.items() if notations}
