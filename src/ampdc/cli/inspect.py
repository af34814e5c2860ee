"""`ampdc inspect`."""

from argparse import Namespace

from ampdc.cli.console import Console
from ampdc.cli.flags import format_flag
from ampdc.cli.inputs import make_schema_arguments, open_input, read_training_cells
from ampdc.cli.outputs import make_column_records
from ampdc.exceptions import Argument
from ampdc.explain.formatting import format_count
from ampdc.table import infer_schema


def run_command(args: Namespace, console: Console) -> None:
    with open_input(args) as file:
        arguments = make_schema_arguments(file, args)
        cells = file.drop_artifact_columns(read_training_cells(file))
        schema, _ = infer_schema(cells, n_threads=args.jobs, **arguments)
    layout = [
        {"reason": decision.reason, "override": format_flag(Argument(decision.parameter))}
        for decision in file.decisions
    ]
    format_name = file.source.format_name
    if args.json:
        record = {"rows": cells.num_rows, "format": format_name, "layout": layout}
        console.print_json(record | {"columns": make_column_records(schema)})
    else:
        lines = [f"{file.label}: {format_count(cells.num_rows, 'row')}, {format_name}"]
        lines += [f"  {item['reason']} ({item['override']})" for item in layout]
        console.print_text("\n".join([*lines, str(schema)]))
