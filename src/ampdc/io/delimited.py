"""Delimited text: the layout is inferred from the first lines, and Arrow parses the rest."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, islice, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ampdc.exceptions import Argument, ParameterError
from ampdc.io.dialect import Dialect, infer_dialect
from ampdc.io.footer import FooterFilter
from ampdc.io.header import find_header
from ampdc.io.options import BATCH_BYTES, HEAD_ROW_COUNT, MAX_ROW_BYTES, ReadOptions
from ampdc.io.source import DELIMITED_FORMAT, DecisionLog, Source, make_unique_names
from ampdc.io.text_file import TextFile, raise_row_length_error

_MAX_HEAD_LENGTH, _MIN_HEAD_LINES = 1 << 20, 10  # A very wide table gets a shorter head.
_EMPTY_ROW_PATTERN = re.compile(r"[\s,;|\x00\x1a]*|```")
_MIN_ENCLOSED_DELIMITERS = 6  # With fewer, a multiline cell may resemble rows by chance.


def open_delimited(file: TextFile, options: ReadOptions, decisions: DecisionLog) -> Source:
    lines, head_length = [], 0
    for line in islice(file.iterate_lines(), HEAD_ROW_COUNT + (options.skip_rows or 0)):
        lines.append(line)
        head_length += len(line)
        if head_length > _MAX_HEAD_LENGTH and len(lines) >= _MIN_HEAD_LINES + (
            options.skip_rows or 0
        ):
            break
    dialect = infer_dialect(lines[options.skip_rows :], options.delimiter, options.quote)
    if options.delimiter is None:
        reason = f"the delimiter {dialect.delimiter!r} gives the most rows the same field count"
        decisions.add_decision("delimiter", reason)
    if options.quote is None and dialect.quote == "'":
        decisions.add_decision("quote", "apostrophes enclose cells")
    records = list(dialect.parse_records(lines))
    header = find_header([cells for _, cells in records], options, decisions)
    line_counts = [line_count for line_count, _ in records[: header.data_start]]
    _validate_header_quotes(lines, line_counts, dialect)
    head = [list(map(str.strip, cells)) for _, cells in records[header.data_start :] if cells]
    footer = FooterFilter(head, options.skip_footer, decisions)
    reader = _BodyReader(
        file,
        dialect,
        make_unique_names(header.titles),
        max(line_counts, default=0),
        footer,
        is_quote_declared=options.quote is not None,
    )
    return Source(
        DELIMITED_FORMAT,
        header.titles,
        lambda streaming: footer.filter_batches(reader.read_batches(streaming)),
        reader.locate_row,
        is_typed=False,
        default_decimal="." if dialect.delimiter in ", " else None,
    )


@dataclass
class _BodyReader:
    """Reads the rows below the header as string columns, in which an empty cell is null.

    Arrow neither counts lines nor rejects unbalanced quotes, so any sign of a malformed record
    triggers one validation pass with the `csv` module.
    """

    file: TextFile
    dialect: Dialect
    names: list[str]
    header_line_count: int
    footer: FooterFilter
    is_quote_declared: bool
    _is_validated: bool = False

    def read_batches(self, streaming: bool) -> Iterator[pa.Table]:
        self.footer.skipped_row_count = row_count = 0
        # Without quotes, Arrow can split the file among threads without lexing it serially.
        has_quotes = bool(self.dialect.quote) and self.file.may_contain(self.dialect.quote)
        if self.dialect.is_padded:
            tables = self._parse_padded(streaming)
        else:
            tables = self._parse_with_arrow(streaming, has_quotes)
        try:
            for table in tables:
                if has_quotes:
                    self._validate_multiline_cells(table, row_count)
                row_count += table.num_rows
                yield table
        except pa.ArrowInvalid as error:
            self._validate_records()
            if row_count or any(len(cells) == len(self.names) for _, cells in self._read_records()):
                raise ValueError(f"cannot split the file into rows: {error}") from None
        if self.footer.skipped_row_count:
            self._validate_records()
        if not row_count:
            yield self._make_schema().empty_table()

    def locate_row(self, row_index: int) -> str:
        width = len(self.names)
        line_numbers = (number for number, cells in self._read_records() if len(cells) == width)
        return f"on line {next(islice(line_numbers, row_index, None))}"

    def _make_schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(self.names, pa.string()))

    def _handle_invalid_row(self, text: str) -> str:
        """Skip a row with the wrong field count, as long as it may belong to the footer."""
        self.footer.skipped_row_count += not _EMPTY_ROW_PATTERN.fullmatch(text)
        return "skip" if self.footer.skipped_row_count <= self.footer.max_row_count else "error"

    def _parse_with_arrow(self, streaming: bool, has_quotes: bool) -> Iterator[pa.Table]:
        options = (
            pyarrow.csv.ReadOptions(
                column_names=self.names,
                skip_rows=self.header_line_count,
                block_size=MAX_ROW_BYTES,
                encoding=self.file.encoding.removesuffix("-sig"),  # Arrow skips the BOM itself.
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char=has_quotes and self.dialect.quote,
                newlines_in_values=has_quotes,
                invalid_row_handler=lambda row: self._handle_invalid_row(row.text),
            ),
            pyarrow.csv.ConvertOptions(
                column_types=self._make_schema(), null_values=[""], strings_can_be_null=True
            ),
        )
        if not streaming:
            if (table := pyarrow.csv.read_csv(self.file.open_bytes(), *options)).num_rows:
                yield table
            return
        with pyarrow.csv.open_csv(self.file.open_bytes(), *options) as reader:
            for blocks in batched(reader, BATCH_BYTES // MAX_ROW_BYTES, strict=False):
                yield pa.Table.from_batches(blocks)

    def _parse_padded(self, streaming: bool) -> Iterator[pa.Table]:
        def is_data(cells: list[str]) -> bool:
            if len(cells) != len(self.names):
                self._handle_invalid_row("".join(cells))
            return len(cells) == len(self.names)

        def make_table(rows: tuple[list[str], ...]) -> pa.Table:
            columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
            return pa.table([pc.if_else(pc.equal(c, ""), None, c) for c in columns], self.names)

        rows = filter(is_data, (cells for _, cells in self._read_records()))
        batch_size = max(1, BATCH_BYTES // (256 * len(self.names)))
        tables = map(make_table, batched(rows, batch_size, strict=False))
        if streaming:
            yield from tables
        elif parts := list(tables):
            yield pa.concat_tables(parts)

    def _read_records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Yield the number of each record's first line, and its cells."""
        line_count = 0  # Below the header, up to the end of the previous record.
        consumed: list[str] = []  # The lines of the current record.

        def read_lines() -> Iterator[str]:
            for line in self.file.iterate_lines(self.header_line_count):
                consumed.append(line)
                yield line

        lines = read_lines()
        while True:
            try:
                for _, cells in self.dialect.parse_records(lines, strict=strict):
                    line_number = self.header_line_count + line_count + 1
                    if len(consumed) > 1 and sum(map(len, consumed)) > MAX_ROW_BYTES:
                        raise_row_length_error(line_number)
                    yield line_number, cells
                    line_count += len(consumed)
                    consumed.clear()
                return
            except csv.Error:
                line_number = self.header_line_count + line_count + 1
                # Text after a closing quote loses nothing if the record ends on the same line.
                (_, cells), *_ = self.dialect.parse_records([consumed[0].rstrip("\r\n") + "\n"])
                if len(consumed) > 1 or cells[-1].endswith("\n"):
                    raise _make_quote_error(line_number) from None
                yield line_number, cells
                line_count += 1
                consumed.clear()

    def _validate_records(self) -> None:
        """Raise at the first unbalanced quote, or at a wrong field count above the footer."""
        if self._is_validated:
            return
        records, previous = self._read_records(strict=True), [""]
        for line_number, cells in records:
            if len(cells) != len(self.names) and not _EMPTY_ROW_PATTERN.fullmatch("".join(cells)):
                rest = [row for _, row in islice(records, 2 * self.footer.max_row_count)]
                tail = [list(map(str.strip, row)) for row in (previous, cells, *rest)]
                footer = FooterFilter(self.footer.head, self.footer.skip_footer, DecisionLog())
                if next(records, None) or footer.find_footer_start(tail) > 1:
                    raise ParameterError(
                        t"line {line_number} has {len(cells)} field{'s' * (len(cells) != 1)} and "
                        t"the table has {len(self.names)}; correct it, or pass "
                        t"{Argument('delimiter')}, {Argument('skip_rows')} or "
                        t"{Argument('skip_footer')}"
                    )
            previous = cells
        self._is_validated = True

    def _validate_multiline_cells(self, table: pa.Table, row_offset: int) -> None:
        """Raise if stray quotes have merged several rows into one cell."""
        separator_count = len(self.names) - 1
        for column in filter(_has_line_break, table.columns):
            is_multiline = pc.match_substring_regex(column, "[\r\n]")
            cells = column.filter(is_multiline)
            if not len(cells):
                continue
            delimiter_counts = pc.count_substring(cells, self.dialect.delimiter)
            max_count = pc.max(delimiter_counts).as_py()
            if max_count >= separator_count or is_multiline[-1].as_py():
                self._validate_records()
            # Two stray quotes may be valid syntax, as in `"big tv` and, on a later line, `27"`.
            line_counts = pc.count_substring_regex(cells, "[\r\n]+")
            has_rows = pc.equal(delimiter_counts, pc.multiply(line_counts, separator_count))
            if max_count >= _MIN_ENCLOSED_DELIMITERS and pc.all(has_rows).as_py():
                if self.is_quote_declared:
                    continue
                row_index = row_offset + pc.index(is_multiline, True).as_py()
                raise ParameterError(
                    t"a quote {self.locate_row(row_index)} encloses lines that resemble rows; "
                    t"correct it, or pass {Argument('quote', '')} to read quotes as text or "
                    t"{Argument('quote', self.dialect.quote)} to accept the cell"
                )


def _has_line_break(column: pa.ChunkedArray) -> bool:
    """Search the column's character buffers, which is much faster than a search of each cell."""
    buffers = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in characters or b"\r" in characters for characters in buffers)


def _validate_header_quotes(lines: list[str], line_counts: list[int], dialect: Dialect) -> None:
    """Raise at an unbalanced quote in the records that end after each of `line_counts` lines."""
    for start, end in pairwise([0, *line_counts]):
        if end - start > 1:
            try:
                list(dialect.parse_records(lines[start:end], strict=True))
            except csv.Error:
                raise _make_quote_error(start + 1) from None


def _make_quote_error(line_number: int) -> ParameterError:
    return ParameterError(
        t"line {line_number} opens a quote that is not closed at the end of a cell; correct it, "
        t"or pass {Argument('quote', '')} to read quotes as text"
    )
