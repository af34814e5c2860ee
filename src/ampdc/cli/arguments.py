"""The subcommands, their flags and their help."""

import sys
from argparse import (
    SUPPRESS,
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Sequence
from functools import partial
from typing import NoReturn
lazy from importlib.metadata import version

from ampdc.cli.flags import METHOD_PARAMETERS, METHODS, format_flag
from ampdc.exceptions import Argument

_EXAMPLES = """examples:
  ampdc inspect customers.csv
  ampdc cluster customers.csv -o clustered.csv --save customers.ampdc
  ampdc predict customers.ampdc new.csv -o labeled.csv

`ampdc COMMAND --help` lists a command's options."""
_FILE_HELP = "CSV, JSON, Parquet, Arrow, Excel, ARFF, SPSS, Stata or SAS; - for standard input"
_MODEL_HELP = "a file from `ampdc cluster --save` or `model.save`"
_OUTPUT_HELP = "write every row and its cluster to a .csv, .tsv, .csv.gz, .parquet or .xlsx file"
_SCORES_HELP = "also write each row's cluster name, probability and outlier score"
_JOBS_HELP = "the number of threads (default: all)"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ampdc: error: {message} (see {self.prog} --help)\n")


class _VersionAction(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        print("ampdc", version("ampdc"))
        parser.exit()


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    parser = _Parser(
        prog="ampdc",
        description="Cluster tables that mix numbers and categories.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show the version")
    commands = parser.add_subparsers(
        dest="command", metavar="COMMAND", title="commands", prog="ampdc"
    )
    for name, operands, summary, add_flags in [
        ("cluster", "FILE", "find a table's clusters and describe them", _add_cluster_flags),
        ("inspect", "FILE", "show how a file would be read, and why", _add_inspect_flags),
        ("predict", "MODEL FILE", "label new rows with a saved model", _add_predict_flags),
        ("drift", "MODEL FILE", "test new rows against the training data", _add_drift_flags),
        ("export", "MODEL --format FORMAT", "write a model as SQL or for C", _add_export_flags),
        ("config", "", "print compiler flags for the C library", _add_config_flags),
    ]:
        command = commands.add_parser(
            name,
            help=summary,
            usage=f"%(prog)s {operands}".rstrip() + " [options]",
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        add_flags(command)
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help(sys.stderr)
        parser.exit(2)
    if conflict := _find_conflict(args):
        commands.choices[args.command].error(conflict)
    return args


def _find_conflict(args: Namespace) -> str | None:
    match args:
        case Namespace(command="config", cflags=False, libs=False):
            return "pass --cflags, --libs or both"
        case Namespace(output="-", json=True):
            return "the rows and --json cannot both go to standard output; pass a file to -o"
        case Namespace(output=None, scores=True):
            return "--scores needs -o"
        case Namespace(include_rows=True, save=None, report=None):
            return "--include-rows needs --save or --report"
        case Namespace(method="amdpc", save=str(), include_rows=False):
            return "an amdpc model consists of its training rows, so --save needs --include-rows"
        case Namespace(method="amdpc", clusters=range()):
            return "--method amdpc needs one number for -k, not a range"
        case Namespace(format="binary", output="-") if sys.stdout.isatty():
            return "--format binary needs -o"
        case Namespace(format="binary") if "dialect" in args or "table" in args:
            return "--dialect and --table need --format sql"
    for parameter, methods in METHOD_PARAMETERS.items():
        if parameter in args and args.method not in methods:
            return f"{format_flag(Argument(parameter))} needs --method {' or '.join(methods)}"
    return None


def _add_cluster_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("-o", "--output", metavar="OUT", help=f"{_OUTPUT_HELP}; - for standard output")
    add(
        "-k",
        "--clusters",
        metavar="N",
        type=_parse_cluster_counts,
        help="the number of clusters, or a range such as 4-7 (default: estimated)",
    )
    add(
        "--method",
        choices=METHODS,
        default="peaks",
        help="peaks (the default) suits any size and needs no tuning; amdpc is the exact "
        "published method; kprototypes and kmeans use the elbow unless -k is one number",
    )
    add(
        "--name",
        metavar="LABEL=NAME",
        type=_parse_cluster_name,
        action="append",
        default=[],
        help="name a cluster, as in 0=Savers",
    )
    add("--scores", action="store_true", help=_SCORES_HELP)
    add("--report", metavar="PAGE.html", help="write a page of profiles and plots")
    add("--save", metavar="MODEL", help="save the model for predict, drift and export")
    add("--include-rows", action="store_true", help="put training rows in the model and the report")
    add("--json", action="store_true", help="print the summary as JSON")
    _add_column_flags(parser)
    add = partial(parser.add_argument_group("options of one method").add_argument, default=SUPPRESS)
    add(
        "--informative-missing",
        metavar="COL",
        nargs="?",
        action="append",
        help="peaks: treat missingness as a trait, in these columns or else in all",
    )
    add(
        "--neighbors",
        dest="n_neighbors",
        metavar="K",
        type=lambda text: int(text) if text.isdecimal() else _parse_number(text),
        help="amdpc: a count, or a fraction of the rows such as 0.05",
    )
    add("--density", choices=["knn", "gaussian", "cutoff"], help="amdpc: the density estimate")
    add(
        "--max-rows",
        metavar="N",
        type=lambda text: None if text.lower() == "none" else _parse_integer(text),
        help="amdpc: the limit on distinct rows, since time is quadratic; none for no limit",
    )
    add(
        "--seed",
        dest="random_state",
        metavar="N",
        type=_parse_count,
        help="kprototypes, kmeans: the random seed (default: 0)",
    )
    _add_read_flags(parser)


def _add_inspect_flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_FILE_HELP)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    _add_column_flags(parser)
    _add_read_flags(parser)


def _add_predict_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", default="-", help=f"{_OUTPUT_HELP} (default: -)")
    add("--scores", action="store_true", help=_SCORES_HELP)
    _add_drift_flags(parser, "print the cluster sizes as JSON; needs -o")


def _add_drift_flags(parser: ArgumentParser, json_help: str = "print the result as JSON") -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL_HELP)
    parser.add_argument("file", metavar="FILE", help=_FILE_HELP)
    parser.add_argument("--json", action="store_true", help=json_help)
    _add_read_flags(parser, "By default, as at the fit or inferred from the file.")


def _add_export_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL_HELP)
    add("--format", required=True, choices=["sql", "binary"], help="a query, or a model for C")
    add("-o", "--output", metavar="OUT", default="-", help="default: standard output")
    add("--include-rows", action="store_true", help="permit training rows in the export")
    add = partial(add, metavar="NAME", default=SUPPRESS)
    add("--dialect", help="sqlite, duckdb, postgres (the default), bigquery, snowflake or spark")
    add("--table", help="the table that the query reads (default: the model file's name)")


def _add_config_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--cflags", action="store_true", help="the flags that find ampdc.h")
    parser.add_argument("--libs", action="store_true", help="the flags that link libampdc")


def _add_column_flags(parser: ArgumentParser) -> None:
    description = "Repeat a flag, or list names with commas. Other columns are inferred."
    group = parser.add_argument_group("columns", description)
    add = partial(group.add_argument, action="append", default=[], metavar="COL")
    add("--ignore", help="exclude from the clustering, but keep in the output")
    add("--outcome", help="exclude from the clustering, and compare the clusters on it")
    add("--numeric", help="treat as numbers or dates")
    add("--categorical", help="treat as unordered labels")
    add("--ordinal", metavar="COL=A,B,C", type=_parse_ordinal, help="treat as these ordered levels")
    add("--multilabel", help="treat as sets of options, such as 'Bus, Train'")
    add("--text", help="treat as free text")
    add("--weight", metavar="COL=W", type=_parse_weight, help="use the weight W instead of 1")


def _add_read_flags(
    parser: ArgumentParser, description: str = "By default, inferred from the file."
) -> None:
    parser.add_argument("--jobs", metavar="N", type=_parse_integer, help=_JOBS_HELP)
    add = parser.add_argument_group("reading", description).add_argument
    add("--delimiter", metavar="CHAR", type=_parse_character, help="such as ; or tab")
    add("--quote", metavar="CHAR", type=_parse_character, help="\" or ', or none")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1250")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header", action=BooleanOptionalAction, help="whether the table has a header")
    add("--header-rows", metavar="N", type=_parse_count, help="rows in the header")
    add("--skip-rows", metavar="N", type=_parse_count, help="rows above the header")
    add("--skip-footer", metavar="N", type=_parse_count, help="non-empty rows below the data")
    add(
        "--no-value-labels",
        dest="value_labels",
        action="store_false",
        help="keep the codes of an SPSS, Stata or SAS file",
    )
    add("--decimal", metavar="MARK", choices=[".", ","], help="the decimal mark: . or ,")
    add_order = partial(add, dest="dayfirst", default=None)
    add_order("--day-first", action="store_true", help="01/02/2024 is in February")
    add_order("--month-first", action="store_false", help="01/02/2024 is in January")
    add(
        "--missing",
        metavar="[COL=]TEXT",
        action="append",
        default=[],
        help="a marker of missing values, such as -999, in every column or in one",
    )
    add("--keep-spelling", action=BooleanOptionalAction, help="keep Paris and PARIS distinct")


def _parse_integer(text: str, minimum: int = 1) -> int:
    if not text.isdecimal() or int(text) < minimum:
        raise ArgumentTypeError(f"expected an integer of at least {minimum}, not {text!r}")
    return int(text)


def _parse_count(text: str) -> int:
    return _parse_integer(text, minimum=0)


def _parse_cluster_counts(text: str) -> int | range:
    low, _, high = text.partition("-")
    if not (low and high):
        return _parse_integer(text)
    return range(_parse_integer(low), _parse_integer(high, minimum=int(low)) + 1)


def _parse_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a number, not {text!r}") from None


def _parse_character(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " ", "none": ""}.get(text, text)


def _validate_pair(parts: tuple[str, str, str], example: str) -> tuple[str, str]:
    if not all(parts):
        raise ArgumentTypeError(f"expected a pair such as {example}, not {''.join(parts)!r}")
    return parts[0], parts[2]


def _parse_ordinal(text: str) -> tuple[str, list[str]]:
    name, levels = _validate_pair(text.partition("="), "size=small,medium,large")
    return name, levels.split(",")


def _parse_weight(text: str) -> tuple[str, float]:
    name, weight = _validate_pair(text.rpartition("="), "income=2")
    return name, _parse_number(weight)


def _parse_cluster_name(text: str) -> tuple[int, str]:
    label, name = _validate_pair(text.partition("="), "0=Savers")
    return _parse_count(label), name
