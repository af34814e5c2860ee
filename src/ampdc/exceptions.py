"""Exceptions with fields, so that the command line can show flags and line numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Any

__all__ = ["Argument", "CellError", "MissingRowsError", "ParameterError"]

_MAX_VALUE_LENGTH = 80  # Characters of a cell that a message shows.


@dataclass(frozen=True)
class Argument:
    """A parameter that an error message mentions, with an optional value.

    Parameters
    ----------
    name : str
        The parameter's name in Python.
    value : object, optional
        A value to suggest. The default, `...`, mentions the parameter alone.

    Examples
    --------
    >>> print(Argument("max_rows"), Argument("max_rows", None))
    max_rows max_rows=None
    """

    name: str
    value: object = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


def _split_message(message: Template | str) -> Iterator[str | Argument]:
    """Format every interpolation of a template string except its `Argument` values."""
    for part in [message] if isinstance(message, str) else message:
        if isinstance(part, str):
            yield part
        elif isinstance(part.value, Argument):
            yield part.value
        else:
            yield format(convert(part.value, part.conversion), part.format_spec)


def _allocate_error[Error: Exception](error_type: type[Error]) -> Error:
    return error_type.__new__(error_type)


class _StructuredError(ValueError):
    """An error whose message is a sequence of strings and `Argument` values."""

    source: str | None = None  # The file that the error is about, which prefixes the message.

    def __init__(self, message: Template | str) -> None:
        self._parts = tuple(_split_message(message))
        super().__init__(str(self))

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """The parameters that the message mentions, in order."""
        return tuple(part for part in self._parts if isinstance(part, Argument))

    def format_message(self, format_argument: Callable[[Argument], str] = str) -> str:
        """Return the message, with each parameter written by `format_argument`."""
        text = "".join(p if isinstance(p, str) else format_argument(p) for p in self._parts)
        return ("" if self.source is None else f"{self.source}: ") + self._format_subject() + text

    def _format_subject(self) -> str:
        return ""

    def __str__(self) -> str:
        return self.format_message()

    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls the constructor with `args`, which holds only the formatted message.
        return _allocate_error, (type(self),), vars(self) | {"args": self.args}


class ParameterError(_StructuredError):
    """A parameter is invalid, or the data needs one that was not passed.

    Parameters
    ----------
    message : string.templatelib.Template or str
        The message. Interpolate an `Argument` for each parameter that it mentions; the property
        `arguments` lists them.

    Examples
    --------
    >>> error = ParameterError(t"Too many rows; pass {Argument('max_rows', None)}.")
    >>> print(error)
    Too many rows; pass max_rows=None.
    >>> error.format_message(lambda argument: f"--{argument.name} {argument.value}")
    'Too many rows; pass --max_rows None.'
    """


class MissingRowsError(ParameterError, AttributeError):
    """An operation needs training rows, and the model was saved without them.

    It is also an `AttributeError`, so `hasattr` is False for a fitted attribute that needs rows.

    Parameters
    ----------
    operation : str
        The method or attribute that needs the rows.

    Examples
    --------
    >>> MissingRowsError("recut").arguments
    (Argument(name='include_rows', value=True),)
    """

    def __init__(self, operation: str) -> None:
        super().__init__(
            t"{operation} needs training rows, and this model was saved without them; "
            t"fit it again and save it with {Argument('include_rows', True)}."
        )


class CellError(_StructuredError):
    """One cell of a table cannot be used.

    Parameters
    ----------
    column : str
        The column's name.
    row : int or None
        The row's index from 0, or None if it is unknown.
    value : object
        The cell.
    problem : string.templatelib.Template or str
        The clause that follows the cell in the message, with its final period.

    Attributes
    ----------
    column, row, value
        As passed. Code that reads a table in batches adds the batch's offset to `row`.
    partition : int or None
        The Dask partition within which `row` counts.
    source, location : str or None
        The file, and a phrase that replaces the row's index, if the table was read from a file.

    Examples
    --------
    >>> error = CellError("age", 3, "abc", "which is not a number.")
    >>> print(error)
    Column 'age' has 'abc' in row 3, which is not a number.
    >>> error.source, error.location = "people.csv", "on line 5"
    >>> print(error)
    people.csv: Column 'age' has 'abc' on line 5, which is not a number.
    """

    def __init__(
        self, column: str, row: int | None, value: object, problem: Template | str
    ) -> None:
        self.column, self.row, self.value = column, row, value
        self.partition: int | None = None
        self.location: str | None = None
        super().__init__(problem)

    def _format_subject(self) -> str:
        location = self.location
        if location is None:
            indices = {"row": self.row, "partition": self.partition}
            known = [f"{name} {index}" for name, index in indices.items() if index is not None]
            location = "in " + " of ".join(known) if known else ""
        value = repr(self.value)
        if len(value) > _MAX_VALUE_LENGTH:
            value = value[:_MAX_VALUE_LENGTH] + "..."
        return f"Column {self.column!r} has {value} {location}".rstrip() + ", "
