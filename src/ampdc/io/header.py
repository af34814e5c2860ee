"""Find the title rows and the header rows above a table's data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ampdc.io.options import ReadOptions, validate_column_count
from ampdc.io.source import DecisionLog, make_unique_names
from ampdc.table import MISSING_NUMBER_MARKERS

type Row = Sequence[str]
type Rows = Sequence[Row]

# An approximate test for a number or a date.
VALUE_PATTERN = re.compile(
    r"[-+\u2212($€£¥ ]*[.,]?\d[\d.,:/\s]*+(-\d\d?-\d[-+\d:. TZ]*|[eE][-+]?\d+)?[-)%€]?"
)
_UNIT_PATTERN = re.compile(r"-?|\(.*\)|\[.*\]")
_QUALTRICS_ID_PATTERN = re.compile(r"""\{["']ImportId["']:""")
_SURVEYMONKEY_LABELS = frozenset(["Response", "Open-Ended Response"])
_MAX_TITLE_ROWS = 50
_SAMPLE_ROW_COUNT = 50
# An unexpected label scores 2 above numbers and 1 above categories.
_MIN_SUBHEADER_SCORE = 3


@dataclass(frozen=True)
class Header:
    titles: list[str]
    data_start: int  # Index of the first row of data.


@dataclass(frozen=True)
class _ColumnSample:
    """A row's cell in one column, and the non-missing cells below it."""

    cell: str
    cells_below: list[str]
    has_missing: bool
    is_repeated: bool  # Whether `cell`, even if it is a missing marker, occurs below.

    @property
    def has_values(self) -> bool:
        """Whether most cells below are numbers or dates."""
        return 2 * sum(map(is_value, self.cells_below)) > len(self.cells_below)

    @property
    def has_levels(self) -> bool:
        return 0 < 2 * len(set(self.cells_below)) <= len(self.cells_below)

    @property
    def is_checkbox(self) -> bool:
        """Whether each cell below is either missing or equal to `cell`."""
        return self.has_missing and set(self.cells_below) == {self.cell}


def is_value(cell: str) -> bool:
    return bool(VALUE_PATTERN.fullmatch(cell))


def find_header(head: Rows, options: ReadOptions, decisions: DecisionLog) -> Header:
    """Locate the header and the data in `head`, a file's first rows."""
    stripped = {i: [cell.strip() for cell in row] for i, row in enumerate(head)}
    indices = [i for i, row in stripped.items() if any(row) and i >= (options.skip_rows or 0)]
    if not indices:
        raise ValueError("the file contains no table")
    rows = [stripped[i] for i in indices]
    validate_column_count(max(map(len, rows)))
    if options.header is not False and _lacks_one_title(rows):
        # R omits the title of its row names, and some programs end only data rows with a delimiter.
        titles = list(head[indices[0]])
        titles.insert(0 if any(row[-1] for row in rows[1:]) else len(titles), "")
        decisions.add_decision("header", "the header has no name for the first or the last column")
        return Header(titles, indices[0] + 1)
    header_row_count = 0 if options.header is False else options.header_rows
    if options.skip_rows is None and (title_count := _count_title_rows(rows, header_row_count)):
        rows, indices = rows[title_count:], indices[title_count:]
        reason = f"skipped the title rows above row {indices[0] + 1}, which have few cells"
        decisions.add_decision("skip_rows", reason, warn=True)
    if header_row_count is None:
        header_row_count = _count_header_rows(rows, options.header, decisions)
    if not header_row_count:
        return Header(make_unique_names([""] * len(rows[0])), indices[0])
    titles = list(head[indices[0]]) if header_row_count == 1 else _merge_titles(rows[:2])
    return Header(titles, indices[:header_row_count][-1] + 1)


def _lacks_one_title(rows: Rows) -> bool:
    """Whether the first row is a header with one field fewer than every row of data."""
    if len(rows[0]) < 2 or {len(row) - 1 for row in rows[1:]} != {len(rows[0])}:
        return False
    return not any(map(is_value, rows[0])) and not _is_header(rows[1:])


def _count_header_rows(rows: Rows, has_header: bool | None, decisions: DecisionLog) -> int:
    if len(rows) > 2 and any(map(_QUALTRICS_ID_PATTERN.match, rows[2])):
        count, reason = 3, "the header has 3 rows: Qualtrics names, questions and import IDs"
    elif not (has_header or _is_header(rows)):
        decisions.add_decision("header", "no header: the first row resembles the data", warn=True)
        return 0
    elif _is_subheader(rows[1:]):
        count, reason = 2, "the header has 2 rows: the second has labels or units, and no data"
    else:
        count, reason = 1, "the header has 1 row"
    decisions.add_decision("header_rows", reason, warn=count > 1)
    return count


def _merge_titles(rows: Rows) -> list[str]:
    """Use the upper title, followed by the lower one where the upper spans several columns."""
    pairs = list(zip_longest(rows[0], rows[-1][: len(rows[0])], fillvalue=""))
    group = ""
    groups = [group := title or group for title in rows[0]]
    spans = Counter(group for group, (_, lower) in zip(groups, pairs, strict=True) if lower)
    return [
        f"{group} - {lower}" if group and lower and spans[group] > 1 else upper or lower
        for group, (upper, lower) in zip(groups, pairs, strict=True)
    ]


def _count_title_rows(rows: Rows, header_row_count: int | None) -> int:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    cell_counts = [sum(map(bool, row)) for row in rows]
    max_count = max(n for row, n in zip(rows, cell_counts, strict=True) if len(row) == width)
    for i, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if len(row) != width or row[0].startswith("```"):
            continue
        if _is_group_header(rows[i:], is_declared=(header_row_count or 0) > 1):
            return i
        if 3 * cell_counts[i] > 2 * max_count:
            # A sparse row above data is data, or a header with blank names.
            if any(is_value(above[0]) for above in rows[:i]):
                break
            has_one_cell = i and width > 2 and max(cell_counts[:i]) == 1 and _is_header(rows)
            if i and not has_one_cell and not _is_header(rows[i:]):
                break
            return i
    comment_prefixes = ("#", "```", "sep=")
    is_comment = [len(row) != width and row[0].startswith(comment_prefixes) for row in rows]
    return is_comment.index(False)


def _is_group_header(rows: Rows, is_declared: bool) -> bool:
    """Whether the first row has titles that span columns, without which the next is incomplete."""
    if len(rows) < 3 or len(rows[0]) != len(rows[1]):
        return False
    upper, lower = rows[:2]
    if sum(map(bool, upper)) < 2 or upper[0].endswith(":"):
        return False
    lower_titles = [title for title in lower if title]
    is_incomplete = len(set(lower_titles)) < len(lower_titles) or any(
        above and not below for above, below in zip(upper, lower, strict=True)
    )
    return is_declared or (is_incomplete and _is_header(rows) and _is_subheader(rows[1:]))


def _sample_columns(rows: Rows) -> Iterator[_ColumnSample]:
    body = [row for row in rows[1 : _SAMPLE_ROW_COUNT + 1] if len(row) == len(rows[0])]
    for index, cell in enumerate(rows[0]):
        below = [row[index] for row in body if row[index].lower() not in MISSING_NUMBER_MARKERS]
        is_repeated = any(row[index] == cell for row in body)
        yield _ColumnSample(cell, below, len(below) < len(body), is_repeated)


def _is_header(rows: Rows) -> bool:
    if len(rows) > 1 and _has_numbered_titles(rows):
        return True
    score = 0
    for column in _sample_columns(rows):
        if column.cell.lower() in MISSING_NUMBER_MARKERS:
            continue
        if is_value(column.cell):
            score -= 2
        elif column.has_values:
            score += 5
        elif column.is_repeated:
            score -= 0 if column.is_checkbox and all(rows[0]) else 2
        elif column.has_levels or not column.cells_below:
            score += 1
    return score >= 0


def _has_numbered_titles(rows: Rows) -> bool:
    """Whether the first row's numbers are names: 0, 1, 2, ... or increasing years."""
    cells = list(filter(is_value, rows[0]))
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in cells):
        return False
    numbers = list(map(int, cells))
    if numbers == list(range(sum(map(bool, rows[0])))):
        return len(numbers) > 3 or not "".join(rows[1]).isdecimal()
    has_years_below = any(re.fullmatch(r"(19|20)\d\d", cell) for cell in rows[1])
    is_increasing = numbers == sorted(set(numbers))
    return is_increasing and numbers[0] >= 1900 and numbers[-1] < 2100 and not has_years_below


def _is_subheader(rows: Rows) -> bool:
    """Whether the first row has units or labels: no cell of it could be a value of its column."""
    if len(rows) < 3:
        return False
    # A checkbox or constant column may repeat its label.
    columns = [c for c in _sample_columns(rows) if c.cell and set(c.cells_below) != {c.cell}]
    for column in columns:
        # "-" may mean that the column has no unit.
        is_missing = column.cell != "-" and column.cell.lower() in MISSING_NUMBER_MARKERS
        if is_missing or column.is_repeated or is_value(column.cell):
            return False
    numeric_labels = {column.cell for column in columns if column.has_values}
    others = [column for column in columns if not column.has_values]
    if numeric_labels and all(_UNIT_PATTERN.fullmatch(column.cell) for column in others):
        return True
    score = 2 * len(numeric_labels - {"-"})
    score += sum(3 if c.cell in _SURVEYMONKEY_LABELS else c.has_levels for c in others)
    return score >= _MIN_SUBHEADER_SCORE
