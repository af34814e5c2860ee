"""`ampdc predict`, one batch at a time."""

from argparse import Namespace

import numpy as np

from ampdc.cli.console import Console
from ampdc.cli.inputs import encode_batches, open_input
from ampdc.cli.outputs import make_result_columns, validate_paths
from ampdc.explain.formatting import format_count
from ampdc.io.write import open_writer, validate_output
from ampdc.models import RowScores, load_model


def run_command(args: Namespace, console: Console) -> None:
    validate_paths({"the input": args.file, "the model": args.model}, {"-o": args.output})
    validate_output(args.output)
    model = load_model(args.model).with_n_jobs(args.jobs)
    sizes = np.zeros(model.n_clusters, np.int64)
    with (
        open_input(args) as file,
        open_writer(args.output, file.source, file.read_batches()) as append_batch,
    ):
        for cells, columns in encode_batches(file, model, args):
            if not sizes.any():
                model.warn_unusable_columns(columns)
            if args.scores:
                scores = model.predict_scores(columns)
            else:
                scores = RowScores(model.predict_columns(columns))
            console.clear_progress()
            append_batch(cells, make_result_columns(model, scores, args.scores))
            sizes += np.bincount(scores.labels, minlength=len(sizes))
            console.update_progress(f"labeled {sizes.sum():,} rows")
    row_count = int(sizes.sum())
    if args.json:
        console.print_json({"rows": row_count, "n_clusters": len(sizes), "sizes": sizes.tolist()})
    elif args.output != "-":
        console.print_note(f"wrote {format_count(row_count, 'row')} to {args.output}")
