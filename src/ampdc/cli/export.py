"""`ampdc export`."""

import sys
from argparse import Namespace
from pathlib import Path

from ampdc.cli.console import Console
from ampdc.cli.outputs import validate_paths
from ampdc.io.atomic import atomic_path
from ampdc.models import load_model


def run_command(args: Namespace, console: Console) -> None:
    validate_paths({"the model": args.model}, {"-o": args.output})
    model = load_model(args.model)
    if args.format == "sql":
        table = getattr(args, "table", Path(args.model).stem)
        query = model.export_sql(table, getattr(args, "dialect", "postgres"), args.include_rows)
        content = f"{query}\n".encode()
    else:
        content = model.export_binary(args.include_rows)
    if args.output == "-":
        sys.stdout.buffer.write(content)
        return
    with atomic_path(args.output) as path:
        path.write_bytes(content)
    console.print_note(f"wrote {args.output}")
