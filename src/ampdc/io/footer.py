"""Remove the empty rows, totals and notes below a table's data."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ampdc.io.header import Row, Rows, is_value
from ampdc.io.source import DecisionLog

MAX_FOOTER_ROWS = 50
_SCAN_ROW_COUNT = 4096
_TOTAL_PATTERN = re.compile(
    r"(grand )?totals?:?|sum|summe|gesamt|totale|totaal|итого|合计|合計", re.I
)
_NOTE_PATTERN = re.compile(
    r"(data )?(sources?|notes?|footnotes?|quelle|fuente|fonte)\s*:|(©|copyright\b|\*+ ?\w|# )"
    r"|(last updated?|(generated|exported|downloaded|extracted|printed) (on|at|by|from))\b"
    r"|\(?\d+ (rows?|records?)\b|end of (report|file|data)\b|data from\b",
    re.I,
)


@dataclass
class FooterFilter:
    """Removes a table's footer. `head` has the first rows of data."""

    head: Rows
    skip_footer: int | None
    decisions: DecisionLog
    skipped_row_count: int = 0  # Rows of the footer that the parser has already removed.

    @property
    def max_row_count(self) -> int:
        return max(MAX_FOOTER_ROWS, self.skip_footer or 0)

    def filter_batches(self, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Yield `batches` without the footer; each one's last rows move to the next."""
        iterator = iter(batches)
        table = next(iterator)
        for batch in iterator:
            tail_start = self._find_tail(table)[0]
            if tail_start:
                yield table.slice(0, tail_start)
            table = pa.concat_tables([table.slice(tail_start), batch])
        tail_start, tail_end = self._find_tail(table)
        tail = _format_rows(table.slice(0, tail_end)[-1:])
        if tail and self.skip_footer is None and not self._may_be_footer(tail[0]):
            tail_start = tail_end - 1  # Converting the other rows of a wide table would be slow.
        else:
            tail = _format_rows(table[tail_start:tail_end])
        data_count = self.find_footer_start(tail)
        footer_count = sum(map(any, tail[data_count:])) + self.skipped_row_count
        if footer_count and self.skip_footer is None:
            reason = f"skipped {footer_count} row(s) of totals or notes below the data"
            self.decisions.add_decision("skip_footer", reason, warn=True)
        yield table.slice(0, tail_start + data_count)

    def find_footer_start(self, tail: Rows) -> int:
        """Return the index of the first row of `tail`, a file's last rows, after the data."""
        indices = [index for index, row in enumerate(tail) if any(row)]
        if self.skip_footer is not None:
            del indices[max(0, len(indices) - self.skip_footer + self.skipped_row_count) :]
            return indices[-1] + 1 if indices else 0
        data_count = len(indices)
        for position, index in reversed(list(enumerate(indices))):
            row = tail[index]
            if self._is_total(row):
                data_count = position
                continue
            if not self._is_note_candidate(row):
                break
            text, *other_cells = filter(None, row)
            is_phrase = text.endswith(":") or (" " in text and not other_cells)
            follows_empty_row = index > 0 and not any(tail[index - 1])
            if _NOTE_PATTERN.match(text) or (is_phrase and follows_empty_row):
                data_count = position  # The rows below a note continue it.
        return indices[data_count - 1] + 1 if data_count else 0

    def _may_be_footer(self, row: Row) -> bool:
        return not any(row) or self._is_total(row) or self._is_note_candidate(row)

    def _is_note_candidate(self, row: Row) -> bool:
        """Whether `row` starts with text and, unlike the data, has at most one more cell."""
        cell_count = sum(map(bool, row))
        data_counts = sorted(sum(map(bool, data_row)) for data_row in self.head) or [0]
        is_sparse = cell_count < min(3, data_counts[len(data_counts) // 2])
        index = next(index for index, cell in enumerate(row) if cell)
        return is_sparse and not is_value(row[index]) and not self._is_level(row, index)

    def _is_total(self, row: Row) -> bool:
        indices = [index for index, cell in enumerate(row) if cell and not is_value(cell)]
        if len(indices) != 1 or len(row) == 1 or any(row[: indices[0]]):
            return False
        return bool(_TOTAL_PATTERN.fullmatch(row[indices[0]])) and not self._is_level(
            row, indices[0]
        )

    def _is_level(self, row: Row, index: int) -> bool:
        """Whether another row of `head` has the same cell in this column."""
        matches = [other for other in self.head if other[index : index + 1] == [row[index]]]
        return len(matches) > (row in matches)

    def _find_tail(self, table: pa.Table) -> tuple[int, int]:
        """Return the range of the last rows that may be a footer, without trailing empty rows."""
        end = table.num_rows
        while end:
            start = max(0, end - _SCAN_ROW_COUNT)
            indices = np.flatnonzero(find_nonempty_rows(table.slice(start, end - start)))
            if len(indices):
                end = start + int(indices[-1]) + 1
                break
            end = start
        return max(0, end - 2 * self.max_row_count), end


def _format_rows(table: pa.Table) -> Rows:
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def find_nonempty_rows(table: pa.Table) -> NDArray[np.bool_]:
    is_nonempty = np.zeros(table.num_rows, bool)
    for column in table.columns:
        is_blank = column.is_null()
        if pa.types.is_string(column.type):
            is_blank = pc.or_kleene(is_blank, pc.utf8_is_space(column))
        is_nonempty |= ~is_blank.to_numpy()
        if is_nonempty.all():
            break
    return is_nonempty
