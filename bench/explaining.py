"""Time descriptions, outcomes, rules, scores and the report, beside the usual alternative."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from reporting import Row, Rows, run_sections
from sklearn.metrics import silhouette_score
from sklearn.tree import DecisionTreeClassifier
from timing import measure_best_time
from workloads import Shape, Workloads

import ampdc
from ampdc.explain.outcomes import compare_outcomes
from ampdc.explain.rules import MAX_CONDITIONS, extract_rules
from ampdc.explain.summary import Summary
from ampdc.metrics._silhouette import MAX_ROWS

ROW_COUNTS = (300, 30_000, 1_000_000)
MAX_EXACT_ROWS = 30_000

type Task = Callable[[], object]


def summarize_with_pandas(table: pd.DataFrame, labels: np.ndarray) -> object:
    groups, numeric = table.groupby(labels), table.select_dtypes("number").columns
    counts = [groups[name].value_counts() for name in table.columns.difference(numeric)]
    return groups[numeric].quantile([0.1, 0.5, 0.9]), counts


def make_tasks(table: pd.DataFrame, path: Path) -> dict[str, tuple[Task, Task | None]]:
    """Return each task and its peer. Peers get labels and an encoded matrix for free."""
    estimator = ampdc.EncodedKMeans(6, n_init=1, max_iter=5, random_state=0).fit(table)
    model, labels = estimator.model_, estimator.labels_
    schema, columns = model.schema, model.encode(table)
    matrix = np.asarray(estimator.encoder_.transform(table), np.float32)
    outcome = schema.numeric_columns[0].name
    tasks: dict[str, tuple[Task, Task | None]] = {
        "summary in fit / pandas groupby": (
            lambda: Summary.compute(schema, columns, labels, np.arange(6)),
            lambda: summarize_with_pandas(table, labels),
        ),
        "outcome, given labels / pandas groupby": (
            lambda: compare_outcomes(table, [outcome], labels, 6).to_frame(),
            lambda: table.groupby(labels)[outcome].agg(["mean", "std", "count"]),
        ),
        "rules, given labels / scikit-learn tree": (
            lambda: extract_rules(schema, columns, labels, 6),
            lambda: DecisionTreeClassifier(max_depth=MAX_CONDITIONS).fit(matrix, labels),
        ),
        "sampled silhouette / scikit-learn": (
            lambda: ampdc.metrics.silhouette(estimator, table),
            lambda: silhouette_score(matrix, labels, sample_size=MAX_ROWS, random_state=0),
        ),
        "describe, as text": (lambda: str(estimator.describe()), None),
        "stability": (lambda: ampdc.metrics.stability(estimator, table), None),
        "profiles": (lambda: ampdc.plot.profiles(estimator, Figure().add_subplot()), None),
        "map": (lambda: ampdc.plot.cluster_map(estimator, table, Figure().add_subplot()), None),
        "report": (lambda: ampdc.report.write_report(estimator, table, path), None),
    }
    if len(table) <= MAX_EXACT_ROWS:
        tasks["exact silhouette / scikit-learn"] = (
            lambda: ampdc.metrics.silhouette(estimator, table, max_rows=None),
            lambda: silhouette_score(matrix, labels),
        )
    return tasks


def compare_times(task: Task, peer: Task | None) -> Row:
    seconds = measure_best_time(task)
    peer_seconds = measure_best_time(peer) if peer else None
    return {
        "ampdc ms": seconds * 1e3,
        "peer ms": peer_seconds * 1e3 if peer_seconds else "",
        "ratio": peer_seconds / seconds if peer_seconds else "",
    }


def measure_tasks(workloads: Workloads) -> Rows:
    """Explaining six clusters of a generated table with 15 columns."""
    with tempfile.TemporaryDirectory() as directory:
        for row_count in ROW_COUNTS:
            table = workloads.load(Shape(row_count)).frame
            for name, (task, peer) in make_tasks(table, Path(directory, "report.html")).items():
                yield {"rows": len(table), "task": name, **compare_times(task, peer)}


if __name__ == "__main__":
    run_sections(__doc__, explaining=measure_tasks)
