"""A query as named expressions, which are scheduled into a chain of common table expressions.

The chain has only projections, so it neither drops nor repeats a row. Each stage passes on only the
columns that a later stage reads.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from ampdc.sql.dialects import Dialect

MAX_STAGE_COLUMNS = 1600  # PostgreSQL allows 1,664 in a select list, and SQLite 2,000.

_SOURCE_ALIAS = "ampdc_source"
_GENERATED_NAME = re.compile(r"\b_+[a-z]+\d+\b")


@dataclass(frozen=True)
class _Definition:
    expression: str
    stage: int
    inputs: list[str]


class Pipeline:
    """Collects the intermediate columns of one query. Expressions are text in `dialect`."""

    def __init__(self, dialect: Dialect, reserved_names: Iterable[str]) -> None:
        self.dialect = dialect
        self._definitions: dict[str, _Definition] = {}
        self._serial_numbers = count(1)
        self._length = 0
        depths = (len(name) - len(name.lstrip("_")) for name in reserved_names)
        self._prefix = "_" * (1 + max(depths, default=0))

    def read_source(self, role: str, name: str, convert: Callable[[str], str]) -> str:
        """Define a column as a conversion of the table's column `name`; return its name."""
        # SQLite reads an unknown quoted name as a string, unless the name is qualified.
        cell = f"{_SOURCE_ALIAS}.{self.dialect.quote_name(name)}"
        return self._add_definition(role, _Definition(convert(cell), 0, []))

    def define_column(self, role: str, expression: str) -> str:
        """Define a column in the first stage that has its inputs; return its name."""
        inputs = self._find_inputs(expression)
        stage = max((self._definitions[name].stage + 1 for name in inputs), default=0)
        return self._add_definition(role, _Definition(expression, stage, inputs))

    def _add_definition(self, role: str, definition: _Definition) -> str:
        name = f"{self._prefix}{role}{next(self._serial_numbers)}"
        self._definitions[name] = definition
        self._length += len(definition.expression)
        self._check_length(self._length)
        return name

    def _find_inputs(self, expression: str) -> list[str]:
        names = dict.fromkeys(_GENERATED_NAME.findall(expression))
        return [name for name in names if name in self._definitions]

    def _check_length(self, length: int) -> None:
        if length > (limit := self.dialect.max_query_length):
            raise ValueError(
                f"The query exceeds the limit of {limit:,} characters for the dialect "
                f"{self.dialect.name!r}; fit fewer columns, levels or clusters."
            )

    def branch_on(
        self, condition: str, build_general: Callable[[Pipeline], str], shortcut: str
    ) -> str:
        """Return the result of `build_general`, which equals `shortcut` unless `condition` holds.

        A row-oriented engine copies every column at every stage, so there the general stages go
        into a subquery that only the rows with `condition` evaluate.
        """
        if not self.dialect.optimization_barrier:
            return build_general(self)
        nested = Pipeline(self.dialect, ())
        nested._prefix, nested._serial_numbers = self._prefix, self._serial_numbers
        subquery = nested._render_subquery(build_general(nested), "ampdc_branch")
        return f"CASE WHEN {condition} THEN {subquery} ELSE {shortcut} END"

    def _schedule_stages(self, result: str) -> list[tuple[list[str], list[str]]]:
        """Return, for each stage that `result` needs, the columns it passes on and it defines."""
        live = dict.fromkeys(self._find_inputs(result))
        stages = []
        while live:
            if len(live) > MAX_STAGE_COLUMNS:
                raise ValueError(
                    f"The query needs {len(live):,} intermediate columns, and the limit is "
                    f"{MAX_STAGE_COLUMNS:,}; fit fewer columns or clusters."
                )
            stage = max(self._definitions[name].stage for name in live)
            passed = [name for name in live if self._definitions[name].stage < stage]
            defined = [name for name in live if self._definitions[name].stage == stage]
            stages.append((passed, defined))
            live = dict.fromkeys(passed)
            for name in defined:
                live |= dict.fromkeys(self._definitions[name].inputs)
        return stages[::-1]

    def _render_definitions(self, names: list[str]) -> list[str]:
        return [f"{self._definitions[name].expression} AS {name}" for name in names]

    def _render_subquery(self, result: str, stage_prefix: str) -> str:
        """Return a scalar subquery that is correlated with the enclosing row."""
        tables, source = [], ""
        for index, (passed, defined) in enumerate(self._schedule_stages(result), 1):
            items = [", ".join(passed), *self._render_definitions(defined)]
            suffix = f"{source} {self.dialect.optimization_barrier}"
            tables.append(_render_stage(f"{stage_prefix}{index}", items, suffix))
            source = f" FROM {stage_prefix}{index}"
        return f"({_render_with(tables)}SELECT {result}{source})"

    def _render_chain(self, result: str, source: str) -> str:
        """Return a query whose stages carry the table's columns, without correlation."""
        tables: list[str] = []
        available: list[str] = []
        for index, (passed, defined) in enumerate(self._schedule_stages(result), 1):
            retained = set(passed)
            star = self.dialect.exclude_columns([n for n in available if n not in retained])
            items = [star, *self._render_definitions(defined)]
            tables.append(_render_stage(f"ampdc_stage{index}", items, f" FROM {source}"))
            source, available = f"ampdc_stage{index}", passed + defined
        star = self.dialect.exclude_columns(available)
        return f"{_render_with(tables)}SELECT {star}, {result}\nFROM {source}"

    def render_query(self, table: str, result: str, result_name: str) -> str:
        """Return a SELECT of the columns of `table`, a quoted name, and of `result`."""
        source, alias = f"{table} AS {_SOURCE_ALIAS}", self.dialect.quote_name(result_name)
        if self.dialect.optimization_barrier:
            subquery = self._render_subquery(result, "ampdc_stage")
            query = f"SELECT {_SOURCE_ALIAS}.*, {subquery} AS {alias}\nFROM {source}"
        else:
            query = self._render_chain(f"{result} AS {alias}", source)
        self._check_length(len(query))
        return self.dialect.header + query


def _render_stage(name: str, items: list[str], suffix: str) -> str:
    select_list = ",\n  ".join(filter(None, items))
    return f"{name} AS (SELECT\n  {select_list}\n {suffix})"


def _render_with(tables: list[str]) -> str:
    return f"WITH {',\n'.join(tables)}\n" if tables else ""
