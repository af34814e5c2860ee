"""Weka's ARFF: typed attribute declarations, followed by one instance on each line."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ampdc.exceptions import CellError
from ampdc.io.options import BATCH_BYTES
from ampdc.io.source import Source, make_unique_names
from ampdc.io.text_file import TextFile
from ampdc.table.cells import mask_texts

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE_PATTERN = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*"
    rf"(?:\{{((?:{_QUOTED}|[^}}])*+)\}}|date\b\s*({_QUOTED}|[^\s%]*)|(?:numeric|real|integer|string)\b)",
    re.I,
)
# Group 1 is a value. Weka ends an unquoted value at a space, but files with commas often do not.
_COMMA_TOKEN = rf"\s*({_QUOTED}|[^,%{{]*[^\s,%{{]|)\s*(?:,|$)"
_SPACE_TOKEN = rf"[\s,]*({_QUOTED}|[^\s,]+)[\s,]*"
# Group 1 precedes an instance weight in braces or a comment.
_CONTENT = rf"^((?:(?:^|[\s,])(?:{_QUOTED})|[^%{{])*).*"
_SEPARATOR = "\x1f"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# Fields of Java's SimpleDateFormat, by their letter or by the whole run of it.
_DATE_FIELDS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_DATE_FIELDS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"}
_DATE_FIELDS |= {"EEEE": "%A", "E": "%a", "Z": "%z", "X": "%z", "z": "%Z"}


@dataclass(frozen=True)
class _Attribute:
    title: str
    levels: list[str] | None
    date_format: str | None  # For `strptime`. Without it, dates are in ISO 8601 and stay text.


def open_arff(file: TextFile) -> Source:
    attributes, header_line_count = _read_header(file)
    titles = [attribute.title for attribute in attributes]
    names = make_unique_names(titles)

    def locate_row(row_index: int) -> str:
        lines = enumerate(file.iterate_lines(header_line_count), header_line_count + 1)
        line_numbers = (number for number, line in lines if line.strip()[:1] not in "%")
        return f"on line {next(islice(line_numbers, row_index, None))}"

    def convert_column(values: pa.Array, row_offset: int, has_quotes: bool, index: int) -> pa.Array:
        tokens = values.take(np.arange(index, len(values), len(names)))
        return _convert_values(tokens, attributes[index], row_offset, has_quotes)

    def parse_batches() -> Iterator[pa.Table]:
        row_offset = 0
        for block in file.iterate_blocks(header_line_count, BATCH_BYTES):
            rows = _split_lines(block, len(names))
            counts = pc.list_value_length(rows)
            if (index := pc.index(pc.not_equal(counts, len(names)), True).as_py()) >= 0:
                raise ValueError(
                    f"the instance {locate_row(row_offset + index)} has {counts[index]} values "
                    f"for {len(names)} attributes"
                )
            has_quotes = "'" in block or '"' in block
            convert = partial(convert_column, rows.flatten(), row_offset, has_quotes)
            with ThreadPoolExecutor(pa.cpu_count()) as executor:
                columns = list(executor.map(convert, range(len(names))))
            row_offset += len(rows)
            yield pa.table(columns, names)

    def read_batches(streaming: bool) -> Iterator[pa.Table]:
        batches = parse_batches()
        no_values = pa.array([], pa.string())
        first = next(
            batches, pa.table([_convert_values(no_values, a, 0, False) for a in attributes], names)
        )
        yield first if streaming else pa.concat_tables([first, *batches])
        yield from batches

    return Source("ARFF", titles, read_batches, locate_row, is_typed=False)


def _read_header(file: TextFile) -> tuple[list[_Attribute], int]:
    """Return the attributes, and the number of lines above the data."""
    attributes: list[_Attribute] = []
    for line_number, line in enumerate(map(str.strip, file.iterate_lines()), 1):
        if line.lower().startswith("@data") and attributes:
            return attributes, line_number
        if line.lower().startswith("@attribute"):
            if not (match := _ATTRIBUTE_PATTERN.match(line)):
                raise ValueError(f"line {line_number} declares an attribute of an unsupported type")
            title, nominal, date_format = match.groups()
            levels = None
            if nominal is not None:
                tokens = re.findall(_COMMA_TOKEN if "," in nominal else _SPACE_TOKEN, nominal)
                levels = list(dict.fromkeys(map(_unquote_token, filter(None, tokens))))
            date_format = _convert_date_format(_unquote_token(date_format)) if date_format else None
            attributes.append(_Attribute(_unquote_token(title), levels, date_format))
    raise ValueError("the ARFF file has no @attribute or @data line")


def _unquote_token(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _convert_date_format(java_format: str) -> str:
    def convert_field(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1] or "'"
        if directive := _DATE_FIELDS.get(match[0]) or _DATE_FIELDS.get(match[2]):
            return directive
        raise ValueError(f"the date format {java_format!r} has the unsupported field {match[0]!r}")

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", convert_field, java_format.replace("%", "%%"))


def _split_lines(block: str, attribute_count: int) -> pa.ListArray:
    """Return the tokens of each line that is neither blank nor a comment."""
    lines = pc.utf8_trim_whitespace(pc.split_pattern([block], "\n").flatten())
    lines = lines.filter(pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "%")))
    if pc.any(pc.starts_with(lines, "{")).as_py():
        raise ValueError("sparse ARFF is not supported; save the data as dense ARFF or CSV")
    if not any(character in block for character in " \t\f'\"%{"):
        return pc.split_pattern(pc.utf8_rtrim(lines, ","), ",")
    lines = pc.utf8_rtrim(pc.replace_substring_regex(lines, _CONTENT, r"\1"), ", \t")

    def split_tokens(pattern: str) -> pa.ListArray:
        separated = pc.replace_substring_regex(lines, pattern, rf"\1{_SEPARATOR}")
        return pc.split_pattern(pc.utf8_rtrim(separated, _SEPARATOR), _SEPARATOR)

    rows = split_tokens(_COMMA_TOKEN)
    is_complete = pc.equal(pc.list_value_length(rows), attribute_count)
    if is_complete.false_count:
        return pc.if_else(is_complete, rows, split_tokens(_SPACE_TOKEN))
    return rows


def _convert_values(
    tokens: pa.Array, attribute: _Attribute, row_offset: int, may_have_quotes: bool
) -> pa.Array:
    tokens = mask_texts(tokens, ["?", ""])
    has_quotes = may_have_quotes and pc.any(pc.match_substring_regex(tokens, "^['\"]")).as_py()
    if attribute.levels is None and attribute.date_format is None and not has_quotes:
        return tokens
    encoded = tokens.dictionary_encode()
    texts = list(map(_unquote_token, encoded.dictionary.to_pylist()))
    if attribute.levels is not None:
        levels = pa.array(attribute.levels, pa.string())
        indices = pc.index_in(pa.array(texts, pa.string()), levels).take(encoded.indices)
        values, problem = pa.DictionaryArray.from_arrays(indices, levels), "a declared level"
    elif attribute.date_format is not None:
        dates = pa.array(
            [_parse_date(text, attribute.date_format) for text in texts], pa.timestamp("us")
        )
        values, problem = dates.take(encoded.indices), "in the declared date format"
    else:
        return pa.array(texts, pa.string()).take(encoded.indices)
    if (index := pc.index(pc.and_(values.is_null(), tokens.is_valid()), True).as_py()) >= 0:
        value = _unquote_token(tokens[index].as_py())
        raise CellError(attribute.title, row_offset + index, value, f"which is not {problem}.")
    return values


def _parse_date(text: str, date_format: str) -> datetime | None:
    try:
        return datetime.strptime(text, date_format)
    except ValueError, re.PatternError:  # The second means that the format repeats a field.
        return None
