"""Markdown output, and the command line of a benchmark that consists of sections."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from workloads import Workloads

type Row = Mapping[str, object]
type Rows = Iterable[Row]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(title: str, rows: Rows) -> None:
    """Print each row as soon as it is computed. The first row's keys are the header."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"\n## {title}\n\n| {' | '.join(row)} |\n{'|---' * len(row)}|")
        print(f"| {' | '.join(map(_format_cell, row.values()))} |", flush=True)


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Create a parser of the options `data` and `max_rows`, the arguments of `Workloads`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, required=True, help="the directory with index.json and labelled/"
    )
    parser.add_argument("--max-rows", type=int, help="limit the size of tables, for a smoke test")
    return parser


def run_sections(description: str | None, **sections: Callable[[Workloads], Rows]) -> None:
    """Print a table for each selected section, with its docstring as the title."""
    parser = make_parser(description)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    workloads = Workloads(arguments.data, arguments.max_rows)
    for name in arguments.only:
        print_table(f"{name}: {sections[name].__doc__}", sections[name](workloads))
