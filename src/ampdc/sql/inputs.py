"""The encoding of a table's cells as numbers and codes, as in `Schema.encode`."""

from dataclasses import dataclass

from ampdc.exceptions import Argument, ParameterError
from ampdc.persistence.binary import get_sentinel_ranges
from ampdc.sql.arithmetic import format_number
from ampdc.sql.levels import encode_level_column, read_text
from ampdc.sql.pipeline import Pipeline
from ampdc.table import MISSING_MARKERS, Column, Schema
from ampdc.table.cells import SECONDS_PER_DAY
from ampdc.table.column import CODED_KINDS
from ampdc.table.levels import parse_plain_number


@dataclass(frozen=True)
class EncodedColumns:
    """The names of the query's columns that correspond to the arrays of `Encoded`."""

    numbers: list[str]  # NULL if missing.
    codes: list[str]  # -1 if missing, and the level count if unseen.


def encode_columns(pipeline: Pipeline, schema: Schema) -> EncodedColumns:
    """Define the encoding of each used column; raise ParameterError if one has none in SQL."""
    kinds = {"numeric", "datetime", "time", "ordinal", *CODED_KINDS}
    kinds |= {"duration"} if pipeline.dialect.duration_template else set()
    for column in schema.used_columns:
        if column.kind not in kinds:
            raise ParameterError(
                t"Column {column.name!r} has the kind {column.kind!r}, which the SQL dialect "
                t"{pipeline.dialect.name!r} cannot encode; fit the model with "
                t"{Argument('ignore', [column.name])}."
            )
    return EncodedColumns(
        [_encode_number_column(pipeline, column) for column in schema.numeric_columns],
        [encode_level_column(pipeline, column) for column in schema.categorical_columns],
    )


def _encode_number_column(pipeline: Pipeline, column: Column) -> str:
    if column.kind == "ordinal":
        rank = f"NULLIF({encode_level_column(pipeline, column)}, -1)"
        return pipeline.define_column("number", pipeline.dialect.cast_double(rank))
    if column.kind != "numeric":
        value = pipeline.define_column("seconds", _parse_seconds(pipeline, column))
    elif column.origin:
        return _encode_large_integers(pipeline, column)
    else:
        value = pipeline.read_source("number", column.name, pipeline.dialect.read_number)
    expression = f"{value} - {format_number(column.origin)}" if column.origin else value
    if column.subtype == "cyclic":
        expression += f" + CASE WHEN {value} < {column.origin} THEN {SECONDS_PER_DAY} ELSE 0 END"
    if sentinels := [
        f"WHEN {value} BETWEEN {format_number(low)} AND {format_number(high)} THEN NULL"
        for low, high in get_sentinel_ranges(column)
        if abs(low) < float("inf")
    ]:
        expression = f"CASE {' '.join(sentinels)} ELSE {expression} END"
    return value if expression == value else pipeline.define_column("number", expression)


def _encode_large_integers(pipeline: Pipeline, column: Column) -> str:
    """Subtract the origin before the cast, because a double cannot hold integers above 2^53."""
    markers = map(parse_plain_number, column.format.missing)
    sentinels = ", ".join(str(number) for number in markers if isinstance(number, int))

    def convert_cell(cell: str) -> str:
        difference = pipeline.dialect.cast_double(f"{cell} - {column.origin}")
        return (
            f"CASE WHEN {cell} NOT IN ({sentinels}) THEN {difference} END"
            if sentinels
            else difference
        )

    return pipeline.read_source("number", column.name, convert_cell)


def _parse_seconds(pipeline: Pipeline, column: Column) -> str:
    """Return the seconds of a time. Going through text accepts both typed and text columns."""
    dialect = pipeline.dialect
    text = f"TRIM({read_text(pipeline, column)})"
    markers = ", ".join(map(dialect.quote_text, sorted({*MISSING_MARKERS, *column.format.missing})))
    text = pipeline.define_column("text", f"CASE WHEN {text} NOT IN ({markers}) THEN {text} END")
    if column.kind == "duration":
        assert dialect.duration_template
        return dialect.cast_double(dialect.duration_template.format(text))
    if column.kind == "time":
        timestamp = f"'1970-01-01 ' || {text}"
    else:
        timestamp = _reorder_date(pipeline, text, column.format.dayfirst)
    return dialect.parse_epoch(pipeline.define_column("iso", timestamp), bool(column.timezone))


def _reorder_date(pipeline: Pipeline, text: str, dayfirst: bool | None) -> str:
    """Return a date in ISO order. Other text is made invalid, so that no engine guesses at it."""
    branches = [f"WHEN {text} LIKE '____-__-__%' THEN {text}"]
    dashed = f"REPLACE(REPLACE({text}, '/', '-'), '.', '-')"
    for first, second in () if dayfirst is None else ((2, 2), (1, 2), (2, 1), (1, 1)):
        fields = [
            f"{"'0' || " * (width == 1)}SUBSTR({text}, {start}, {width})"
            for start, width in ((1, first), (first + 2, second))
        ]
        month, day = fields[::-1] if dayfirst else fields
        year_start = first + second + 3
        branches.append(
            f"WHEN {dashed} LIKE '{'_' * first}-{'_' * second}-____%' THEN"
            f" SUBSTR({text}, {year_start}, 4) || '-' || {month} || '-' || {day}"
            f" || SUBSTR({text}, {year_start + 4})"
        )
    return f"CASE {' '.join(branches)} ELSE 'not a date: ' || {text} END"
