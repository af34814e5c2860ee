"""`ampdc cluster`."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ampdc.cli.console import Console
from ampdc.cli.flags import METHOD_PARAMETERS, METHODS
from ampdc.cli.inputs import (
    make_schema_arguments,
    open_input,
    read_training_cells,
    resolve_names,
)
from ampdc.cli.outputs import make_column_records, make_result_columns, validate_paths
from ampdc.io.read import TableFile
from ampdc.io.write import open_writer, validate_output
from ampdc.models import ClusterModel, RowScores, fit_model
from ampdc_c import progress


def run_command(args: Namespace, console: Console) -> None:
    outputs = {"-o": args.output, "--save": args.save, "--report": args.report}
    validate_paths({"the input": args.file}, outputs)
    validate_output(args.output or "-")
    if args.report:
        from ampdc.report import write_report  # A missing extra fails before the fit.
    with open_input(args) as file, progress(console.update_progress):
        parameters = make_schema_arguments(file, args) | _make_method_arguments(file, args)
        outcome_names = resolve_names(file, args.outcome)
        console.update_progress("reading the file")
        cells = read_training_cells(file)
        validate_output(args.output or "-", cells.num_rows, cells.num_columns + 1)
        table = file.drop_artifact_columns(cells)
        model = fit_model(METHODS[args.method], table, **parameters)
        if args.name:
            model = model.rename_clusters(dict(args.name))
        outcomes = model.compare_outcomes(table, outcome_names) if outcome_names else None
        if args.save:  # First, so that a later failure does not lose the fit.
            model.save(args.save, include_rows=args.include_rows)
        if args.report:
            console.update_progress("drawing the report")
            title = Path(file.label).name
            write_report(
                model,
                table,
                args.report,
                title,
                outcomes=outcome_names,
                include_rows=args.include_rows,
            )
        assert model.labels is not None
        if args.output:
            scores = RowScores(model.labels)
            if args.scores:
                scores = replace(model.predict_scores(model.encode(table)), labels=model.labels)
            console.update_progress("writing the rows")
            if args.output == "-":
                console.clear_progress()
            with open_writer(args.output, file.source, [cells]) as append_batch:
                append_batch(cells, make_result_columns(model, scores, args.scores))
    if args.json:
        record = _make_record(args.method, model)
        console.print_json(record | ({"outcomes": outcomes.to_records()} if outcomes else {}))
    else:
        text = str(model.describe())
        if outcomes:
            text += f"\n\n{outcomes.format_text(model.cluster_names)}"
        console.print_text(text, sys.stderr if args.output == "-" else None)
    if written_paths := [path for path in outputs.values() if path not in (None, "-")]:
        console.print_note(f"wrote {', '.join(written_paths)}")


def _make_method_arguments(file: TableFile, args: Namespace) -> dict[str, Any]:
    arguments = {name: getattr(args, name) for name in METHOD_PARAMETERS if name in args}
    if args.method in METHOD_PARAMETERS["random_state"]:
        arguments.setdefault("random_state", 0)
    if texts := arguments.get("informative_missing"):
        arguments["informative_missing"] = None in texts or resolve_names(file, texts)
    return arguments | {"n_clusters": args.clusters, "n_jobs": args.jobs}


def _make_record(method: str, model: ClusterModel) -> dict[str, object]:
    assert model.labels is not None
    record = {
        "structure": model.structure,
        "method": method,
        "rows": len(model.labels),
        "n_clusters": model.n_clusters,
        "sizes": np.bincount(model.labels, minlength=model.n_clusters).tolist(),
        "names": model.cluster_names,
    }
    if model.outliers is not None:
        record["outliers"] = int(model.outliers.sum())
    return record | {
        "columns": make_column_records(model.schema),
        "description": model.describe().to_dict(),
    }
