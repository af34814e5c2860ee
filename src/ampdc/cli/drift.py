"""`ampdc drift`, one batch at a time."""

import operator
from argparse import Namespace
from functools import reduce

from ampdc.cli.console import Console
from ampdc.cli.inputs import encode_batches, open_input
from ampdc.models import load_model

DRIFT_EXIT_STATUS = 3


def run_command(args: Namespace, console: Console) -> int:
    model = load_model(args.model).with_n_jobs(args.jobs)
    with open_input(args) as file:
        counts = (model.count_drift(columns) for _, columns in encode_batches(file, model, args))
        report = model.test_drift(reduce(operator.add, counts))
    if args.json:
        console.print_json({"has_drift": report.has_drift, "tests": report.to_records()})
    else:
        console.print_text(str(report))
    return DRIFT_EXIT_STATUS if report.has_drift else 0
