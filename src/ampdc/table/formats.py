"""How cells are written as text: the caller's options, and each column's fitted format."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ampdc._validation import make_parameter_error, validate_choice

# Missing in any column. Among labels, "NA" may be Namibia and "None" an answer.
MISSING_MARKERS = frozenset(["", "?", "nan", "NaN", "null", "NULL", "<NA>", "#N/A", "\\N"])
# Missing among numbers and dates, in any letter case. Eurostat writes ":", with an optional flag.
MISSING_NUMBER_MARKERS = frozenset(
    [
        *(marker.lower() for marker in MISSING_MARKERS),
        *("na", "n/a", "n.a.", "n.a", "none", "nil", "nat", "missing", "unknown"),
        *(".", "..", "...", "-", "--", "---", "\u2212", "\u2013", "\u2014"),
        *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
        *(":", ": c", ": m", ": n", ": u", ": z", ": bc", ": bu", ": cd", ": @c"),
    ]
)
# The number markers that are levels beside a few integers, as in 1, 2, 3 or None.
ANSWER_MARKERS = frozenset(["none", "unknown"])

# The options that one cell cannot always determine, and their values.
AMBIGUOUS_OPTIONS: dict[str, tuple[Any, Any]] = {"decimal": (".", ","), "dayfirst": (True, False)}

type MissingMarkers = str | float | Iterable[object] | Mapping[Any, object] | None


@dataclass(frozen=True)
class ParseOptions:
    """How to parse text cells. An option that is None is inferred.

    Parameters
    ----------
    decimal : {".", ","}, optional
        The decimal mark.
    dayfirst : bool, optional
        Whether 01/02/2024 is the first of February.
    missing : str, list or dict, optional
        More markers of a missing value. A dict gives them by column; its key None means all.
    keep_spelling : bool, optional
        Keep apart labels that differ only in letter case, letter width or a final period.
    default_decimal : {".", ",", None}, default "."
        The decimal mark if no column determines it. With None, that is an error.

    Examples
    --------
    >>> ParseOptions(decimal=",", missing={"age": [-1]}).decimal
    ','
    """

    decimal: str | None = None
    dayfirst: bool | None = None
    missing: MissingMarkers = None
    keep_spelling: bool | None = None
    default_decimal: str | None = "."

    def __post_init__(self) -> None:
        booleans = (None, True, False)
        marks = (None, ".", ",")
        choices = {"decimal": marks, "default_decimal": marks}
        for name in ("decimal", "default_decimal", "dayfirst", "keep_spelling"):
            value = validate_choice(name, getattr(self, name), choices.get(name, booleans))
            object.__setattr__(self, name, value)

    def get_markers(self) -> dict[Any, set[str]]:
        """Return `missing` as sets of strings by column, with the key None for all columns."""
        by_column = self.missing if isinstance(self.missing, Mapping) else {None: self.missing}
        markers = {}
        for key, given in by_column.items():
            if isinstance(given, Mapping):
                raise make_parameter_error("missing", "markers, or a dict of them by column", given)
            is_list = isinstance(given, Iterable) and not isinstance(given, str)
            values: Any = given if is_list else [given]
            markers[key] = {str(value).strip() for value in values if value is not None}
        return markers


@dataclass(frozen=True)
class CellFormat:
    """How one column's text is parsed, at fit and afterwards."""

    decimal: str | None = None
    dayfirst: bool | None = None
    missing: tuple[str, ...] = ()  # The caller's markers, and inferred sentinel values.
    keep_spelling: bool = False
    # The unit or currency of numbers: "" if they had none, None to accept every currency.
    # For durations, "h" means that 41:11 is hours and minutes.
    unit: str | None = ""
    has_magnitudes: bool = False  # Whether the suffixes m, b and t are powers of ten.
    max_year: int | None = None  # The latest year that two digits can mean.
    delimiters: str = ""  # The characters between the options of a multilabel cell.

    def add_markers(self, markers: Collection[str]) -> Self:
        """Return this format with more markers of a missing value."""
        return replace(self, missing=tuple(sorted({*self.missing, *markers}))) if markers else self


def find_common_choice(choices: Iterable[Any]) -> Any:
    """Return the one value other than None among `choices`, or None if there are more or fewer."""
    distinct = set(choices) - {None}
    return distinct.pop() if len(distinct) == 1 else None
