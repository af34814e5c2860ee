"""Time and peak memory of every public feature, through Python, the command line and C.

Memory is the peak that a call adds to the process; for a command, it is the whole process. A dash
marks a case that is not run: quadratic work on a million rows, and Excel above 500,000 cells.
Requires Linux, which reports peak memory.
"""

import argparse
import ctypes
import gc
import io
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from matplotlib.figure import Figure
from reporting import print_table
from timing import measure_call, measure_time_and_memory
from workloads import Shape, generate_table

import ampdc
import ampdc_c
from ampdc.report import write_report
from ampdc.table import infer_schema

CLUSTER_COUNT = 8
SHAPES = {
    "300": Shape(300),
    "30k": Shape(30_000),
    "1M": Shape(1_000_000),
    "wide": Shape(3_000, 250, 250),
    "levels": Shape(30_000, 4, 4, level_count=1_000),
    "duplicates": Shape(1_000_000, distinct_count=3_000),
}
ESTIMATORS = {
    "DensityPeaks": ampdc.DensityPeaks,
    "AMDPC": ampdc.AMDPC,
    "KPrototypes": partial(ampdc.KPrototypes, CLUSTER_COUNT),
    "EncodedKMeans": partial(ampdc.EncodedKMeans, CLUSTER_COUNT),
}
SINGLE_RUN_SECONDS = 0.25  # A slower call is not repeated.
# A child process inherits its parent's peak memory, so a small process launches each command.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

type Job = Callable[[], object] | list[str | Path]  # A call, or the arguments of a command.
type Jobs = Iterator[tuple[str, Job]]


class Fixture:
    """A table, with the models and files made from it."""

    def __init__(self, shape: Shape, directory: Path, max_rows: int | None) -> None:
        case = generate_table(shape, max_rows)
        self.frame, self.true_labels = case.frame.round(4), case.labels
        self.categorical = case.categorical
        for name in self.categorical:
            self.frame[name] = self.frame[name].cat.rename_categories("level{}".format).astype(str)
        is_small = (shape.distinct_count or shape.row_count) < 100_000
        self.methods = [name for name in ESTIMATORS if name != "AMDPC" or is_small]
        self.directory = directory
        self.models: dict[str, Any] = {}

    def fit_model(self, method: str) -> Any:
        self.models[method] = ESTIMATORS[method]().fit(self.frame)
        return self.models[method]

    def get_model(self, method: str = "DensityPeaks") -> Any:
        return self.models.get(method) or self.fit_model(method)

    @cached_property
    def files(self) -> dict[str, Path]:
        files = {kind: self.directory / f"table.{kind}" for kind in ("csv", "parquet", "arff")}
        self.frame.to_parquet(files["parquet"])
        write_options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(self.frame), files["csv"], write_options)
        header = ["@relation table"]
        for name, column in self.frame.items():
            kind = f"{{{','.join(column.unique())}}}" if name in self.categorical else "numeric"
            header.append(f"@attribute {name} {kind}")
        body = files["csv"].read_bytes().partition(b"\n")[2]
        files["arff"].write_bytes("\n".join([*header, "@data\n"]).encode() + body)
        return files


def list_fit_jobs(fixture: Fixture) -> Jobs:
    for method in fixture.methods:
        yield f"{method} fit", partial(fixture.fit_model, method)
    yield (
        "MixedEncoder, sparse",
        partial(ampdc.MixedEncoder(sparse_output=True).fit_transform, fixture.frame),
    )
    for dtype in ("str", "object", "category"):
        frame = fixture.frame.astype(dict.fromkeys(fixture.categorical, "category"))
        frame = frame.astype(dict.fromkeys(fixture.categorical, dtype))
        yield f"schema alone, {dtype}", partial(infer_schema, frame)


def list_model_jobs(fixture: Fixture) -> Jobs:
    for method in fixture.methods:
        model, path = fixture.get_model(method), fixture.directory / "model"
        yield f"{method} predict", partial(model.predict, fixture.frame)
        yield f"{method} predict 1 row", partial(model.predict, fixture.frame[:1])
        if hasattr(model, "recut"):
            yield f"{method} recut", partial(model.recut, 3)
        yield f"{method} describe", lambda model=model: str(model.describe())
        yield f"{method} save", partial(model.save, path, include_rows=method == "AMDPC")
        yield f"{method} load", partial(ampdc.load, path)


def list_segmentation_jobs(fixture: Fixture) -> Jobs:
    """The analyses that follow a fit, beside that fit, which each should be faster than."""
    rng = np.random.default_rng(0)
    frame = fixture.frame.assign(
        revenue=rng.lognormal(fixture.true_labels / CLUSTER_COUNT),
        churned=rng.random(len(fixture.frame)) < 0.05 * (1 + fixture.true_labels),
    )
    outcomes = ["revenue", "churned"]
    for method in fixture.methods:
        model = ESTIMATORS[method](ignore=outcomes)
        yield f"{method} fit", partial(model.fit, frame)
        yield f"{method} compare_outcomes", partial(model.compare_outcomes, frame, outcomes)
        yield f"{method} measure_drift", partial(model.measure_drift, frame)
        yield f"{method} extract_rules", partial(model.extract_rules, frame)


def list_metric_jobs(fixture: Fixture) -> Jobs:
    model = fixture.get_model()
    for name in ("accuracy", "ari", "nmi", "rand_index", "f_score"):
        yield name, partial(getattr(ampdc.metrics, name), fixture.true_labels, model.labels_)
    yield "silhouette", partial(ampdc.metrics.silhouette, model, fixture.frame)
    yield (
        "stability, 3 resamples",
        partial(ampdc.metrics.stability, model, fixture.frame, n_resamples=3),
    )


def render_plot(plot: Callable[..., object], *arguments: object) -> None:
    figure = Figure()
    plot(*arguments, ax=figure.subplots())
    figure.savefig(io.BytesIO())


def list_plot_jobs(fixture: Fixture) -> Jobs:
    model = fixture.get_model()
    for name in ("decision_graph", "gamma", "profiles"):
        yield name, partial(render_plot, getattr(ampdc.plot, name), model)
    yield "cluster_map", partial(render_plot, ampdc.plot.cluster_map, model, fixture.frame)
    elbow_model = ampdc.EncodedKMeans(n_init=1).fit(fixture.frame[:3000])
    yield "elbow", partial(render_plot, ampdc.plot.elbow, elbow_model)
    yield "report", partial(write_report, model, fixture.frame, fixture.directory / "report.html")


def list_read_jobs(fixture: Fixture) -> Jobs:
    for kind, path in fixture.files.items():
        yield kind, partial(ampdc.read_table, path)
    if fixture.frame.size <= 500_000:
        fixture.frame.to_excel(fixture.directory / "table.xlsx", index=False)
        yield "xlsx", partial(ampdc.read_table, fixture.directory / "table.xlsx")


def list_command_jobs(fixture: Fixture) -> Jobs:
    table, model, output = (
        fixture.files["csv"],
        fixture.directory / "model",
        fixture.directory / "out.csv",
    )
    yield "inspect", ["inspect", table]
    yield "cluster -o --save", ["cluster", table, "-o", output, "--save", model]
    yield "predict -o", ["predict", model, table, "-o", output]
    yield "cluster --report", ["cluster", table, "--report", fixture.directory / "report.html"]


@cache
def load_library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(next(Path(ampdc_c.__file__).parent.rglob("libampdc.so*"))))
    library.ampdc_context_new.restype = ctypes.c_void_p
    library.ampdc_message.restype = ctypes.c_char_p
    return library


def list_c_jobs(fixture: Fixture) -> Jobs:
    """libampdc's own entry points, on columns that are already encoded."""
    c, pointer = load_library(), ctypes.c_void_p
    context, table, model = pointer(c.ampdc_context_new()), pointer(), pointer()

    def call(function: Any, *arguments: object) -> None:
        if function(context, *arguments):
            raise RuntimeError(c.ampdc_message(context).decode())

    def fit(method: int) -> None:
        c.ampdc_model_free(model)
        call(c.ampdc_fit, method, table, ctypes.byref(model))

    schema, encoded = infer_schema(fixture.frame)
    numbers, codes = (
        (pointer * len(arrays))(*(array.ctypes.data for array in arrays))
        for arrays in (encoded.numeric, encoded.codes)
    )
    n_levels = np.array([len(column.levels) for column in schema.categorical_columns], np.int32)
    labels, scores = np.empty(encoded.n_rows, np.int32), np.empty(encoded.n_rows, np.float32)
    columns = len(numbers), numbers, len(codes), codes, n_levels.ctypes
    call(c.ampdc_table_new, ctypes.c_int64(encoded.n_rows), *columns, ctypes.byref(table))
    for name, method in {"AMPDC_PEAKS": 2, "AMPDC_EXACT": 1}.items():
        if name == "AMPDC_PEAKS" or "AMDPC" in fixture.methods:
            yield f"{name} fit", partial(fit, method)
            yield f"{name} predict", partial(call, c.ampdc_predict, model, table, labels.ctypes)
        if name == "AMPDC_PEAKS":
            yield f"{name} score", partial(call, c.ampdc_score, model, table, scores.ctypes, None)
    c.ampdc_model_free(model)
    c.ampdc_table_free(table)
    c.ampdc_context_free(context)


SECTIONS = {
    "fit": list_fit_jobs,
    "use": list_model_jobs,
    "segments": list_segmentation_jobs,
    "metrics": list_metric_jobs,
    "plots": list_plot_jobs,
    "read": list_read_jobs,
    "cli": list_command_jobs,
    "c": list_c_jobs,
}


def measure_job(job: Job) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    if isinstance(job, list):
        command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "ampdc", *map(str, job)]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode:
            raise RuntimeError(f"{shlex.join(command[3:])} failed:\n{process.stderr}")
        seconds, kib = process.stdout.split()
        return float(seconds), int(kib) / 1e3
    # Release cached memory, which the call would otherwise reuse without raising the peak.
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    seconds, megabytes = measure_time_and_memory(job)
    if seconds <= SINGLE_RUN_SECONDS:
        seconds, _ = measure_call(job, repeats=2, min_total_seconds=0.02)
    return seconds, megabytes


def format_cell(seconds: float, megabytes: float) -> str:
    milliseconds = f"{seconds * 1e3:,.0f}" if seconds >= 0.01 else f"{seconds * 1e3:.2g}"
    return f"{milliseconds} ({megabytes:,.0f})" if megabytes >= 1 else milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--tables", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--max-rows", type=int, help="limit the size of tables, for a smoke test")
    args = parser.parse_args()
    gc.freeze()  # Excludes the imported modules from each collection.
    results: dict[str, dict[str, dict[str, str]]] = {section: {} for section in args.sections}
    for table in args.tables:
        with tempfile.TemporaryDirectory() as directory:
            fixture = Fixture(SHAPES[table], Path(directory), args.max_rows)
            for section, rows in results.items():
                print(f"{table}: {section}", file=sys.stderr)
                for feature, job in SECTIONS[section](fixture):
                    rows.setdefault(feature, {})[table] = format_cell(*measure_job(job))

    print_table("Tables", ({"Table": table, **asdict(SHAPES[table])} for table in args.tables))
    for section, rows in results.items():
        empty_cells = dict.fromkeys(args.tables, "-")
        print_table(
            f"{section}: milliseconds and, in parentheses, peak MB if at least 1",
            ({"Feature": feature, **empty_cells, **cells} for feature, cells in rows.items()),
        )


if __name__ == "__main__":
    main()
