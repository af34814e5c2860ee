"""The interface that every file format implements."""

import logging
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType

import pyarrow as pa

from ampdc.exceptions import Argument

logger = logging.getLogger("ampdc")

DELIMITED_FORMAT = "delimited text"


@dataclass(frozen=True)
class Decision:
    """One inferred property of a file's layout, and the parameter that overrides it."""

    parameter: str
    reason: str


class DecisionLog(list[Decision]):
    """The decisions made while a file is read, without duplicates."""

    def add_decision(self, parameter: str, reason: str, *, warn: bool = False) -> None:
        if (decision := Decision(parameter, reason)) not in self:
            self.append(decision)
            if warn:
                logger.warning("%s; to override, pass %s", reason, Argument(parameter))


def locate_record(row_index: int) -> str:
    return f"in record {row_index + 1}"


@dataclass(frozen=True)
class Source:
    """An open file, whose cells are as the file stores them."""

    format_name: str
    titles: Sequence[str]  # The header as written; empty where a column has no name.
    # Yields at least one table: bounded batches if passed True, and otherwise exactly one.
    read_batches: Callable[[bool], Iterator[pa.Table]]
    locate_row: Callable[[int], str] = locate_record  # For example, "on line 14".
    is_typed: bool = True  # False if the format stores numbers as text.
    default_decimal: str | None = "."  # The decimal mark that the format implies.

    @cached_property
    def names(self) -> list[str]:
        return make_unique_names(self.titles)


def make_table_source(format_name: str, table: pa.Table) -> Source:
    """Return the source of a format that is read in one piece."""
    return Source(format_name, table.column_names, lambda _: iter([table]))


def make_unique_names(titles: Sequence[str]) -> list[str]:
    """Normalize whitespace, name blank titles `column_N`, and number duplicates from `_2`."""
    normalized = [" ".join(unicodedata.normalize("NFC", title).split()) for title in titles]
    reserved = set(normalized)
    names: dict[str, None] = {}
    suffixes: dict[str, int] = {}
    for position, title in enumerate(normalized, 1):
        name = stem = title or f"column_{position}"
        while name in names or (name != title and name in reserved):
            suffixes[stem] = suffixes.get(stem, 1) + 1
            name = f"{stem}_{suffixes[stem]}"
        names[name] = None
    return list(names)


def rename_columns(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """Rename the columns and, unlike `Table.rename_columns`, keep the schema's metadata."""
    return table.rename_columns(list(names)).replace_schema_metadata(table.schema.metadata)


def import_extra(module_name: str, extra_name: str) -> ModuleType:
    try:
        return import_module(module_name)
    except ImportError:
        raise ImportError(
            f"this file format needs the extra {extra_name!r}: "
            f"pip install {module_name.replace('_', '-')}"
        ) from None
