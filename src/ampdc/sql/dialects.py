"""The SQL that differs between engines: quoting, function names, and conversions of cells."""

from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

_NUMBER_PATTERN = r"'^[-+]?([0-9]{1,30}[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$'"


@cache
def _transpile_template(template: str, dialect_name: str) -> str:
    text = sqlglot.transpile(template, read="duckdb", write=dialect_name)[0]
    for index in range(3):
        text = text.replace(f"arg{index}", f"{{{index}}}")
    return text


@dataclass(frozen=True)
class Dialect:
    """An engine's syntax. The templates hold conversions that have no common semantics."""

    name: str  # In sqlglot.
    # For an engine without `* EXCEPT`, the clause that stops it from inlining a subquery.
    optimization_barrier: str | None = None
    header: str = ""  # A comment for whoever runs the query.
    max_query_length: int = 8_000_000
    least_function: str = "LEAST"
    # A cell as a double, with NULL for NaN; None for the portable form.
    number_template: str | None = None
    # A text as a double, or NULL if it is not a number; None for TRY_CAST.
    try_number_template: str | None = None
    # The seconds since 1970 of an ISO 8601 text, without and with a time zone.
    epoch_template: str = "EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMP))"
    zoned_epoch_template: str | None = None
    duration_template: str | None = None  # The seconds of an interval, if the engine has them.

    def format_call(self, template: str, *arguments: str) -> str:
        """Transpile a DuckDB expression, and substitute `arguments` for arg0, arg1 and arg2."""
        return _transpile_template(template, self.name).format(*arguments)

    def cast_double(self, expression: str) -> str:
        return self.format_call("CAST(arg0 AS DOUBLE)", expression)

    def quote_text(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.name)

    def quote_name(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def exclude_columns(self, names: list[str]) -> str:
        """Return the select list of all columns except `names`."""
        return self.format_call("* EXCLUDE (arg0)", ", ".join(names)) if names else "*"

    def read_number(self, cell: str) -> str:
        if self.number_template:
            return self.number_template.format(cell)
        return self.format_call("NULLIF(CAST(arg0 AS DOUBLE), CAST('NaN' AS DOUBLE))", cell)

    def try_parse_number(self, text: str) -> str:
        if self.try_number_template:
            return self.try_number_template.format(text, _NUMBER_PATTERN)
        return self.format_call("TRY_CAST(arg0 AS DOUBLE)", text)

    def parse_epoch(self, text: str, has_timezone: bool) -> str:
        template = (has_timezone and self.zoned_epoch_template) or self.epoch_template
        return self.cast_double(template.format(text))


# SQLite converts invalid text to 0 or NULL, and has no RAISE outside triggers. An invalid JSON path
# raises an error that quotes the path.
_SQLITE_NUMBER = "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL)"
_SQLITE = Dialect(
    "sqlite",
    optimization_barrier="LIMIT -1 OFFSET 0",
    least_function="MIN",
    number_template=(
        _SQLITE_NUMBER + " WHEN {0} <> '' THEN JSON_EXTRACT('0', 'not a number: ' || {0}) END"
    ),
    try_number_template=_SQLITE_NUMBER + " END",
    epoch_template=(
        "COALESCE(ROUND((JULIANDAY({0}) - 2440587.5) * 86400, 3),"
        " JSON_EXTRACT('0', 'invalid timestamp: ' || {0}))"
    ),
)
_ZONED_EPOCH = "EXTRACT(EPOCH FROM CAST({0} AS TIMESTAMPTZ))"
_INTERVAL_SECONDS = "EXTRACT(EPOCH FROM CAST({0} AS INTERVAL))"
_UNIX_MICROS = "UNIX_MICROS(CAST({0} AS TIMESTAMP)) / 1e6"

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        _SQLITE,
        Dialect("duckdb", zoned_epoch_template=_ZONED_EPOCH, duration_template=_INTERVAL_SECONDS),
        Dialect(
            "postgres",
            optimization_barrier="OFFSET 0",
            header="/* Run SET jit = off first: JIT compilation of this query can be slow. */\n",
            try_number_template="CASE WHEN {0} ~ {1} THEN CAST({0} AS DOUBLE PRECISION) END",
            zoned_epoch_template=_ZONED_EPOCH,
            duration_template=_INTERVAL_SECONDS,
        ),
        Dialect(
            "bigquery",
            max_query_length=1_000_000,
            number_template="IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
            epoch_template=_UNIX_MICROS,
        ),
        Dialect(
            "snowflake",
            try_number_template="TRY_TO_DOUBLE({0})",  # sqlglot would write a CAST that fails.
            epoch_template="DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ)) / 1e6",
            zoned_epoch_template="DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_TZ)) / 1e6",
        ),
        Dialect(
            "spark",
            epoch_template=(
                "UNIX_MICROS(FROM_UTC_TIMESTAMP(CAST({0} AS TIMESTAMP), CURRENT_TIMEZONE())) / 1e6"
            ),
            zoned_epoch_template=_UNIX_MICROS,
        ),
    )
}
