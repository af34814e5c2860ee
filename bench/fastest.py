"""Each task beside its fastest peer, in one run, on one thread and on two.

A speed-up is the peer's time divided by ampdc's. ampdc always starts from the DataFrame or file.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from exact import compute_cdist_density, split_columns
from numpy.typing import NDArray
from reporting import Row, Rows, make_parser, print_table
from sklearn.metrics import adjusted_rand_score, pairwise_distances, silhouette_score
from threadpoolctl import threadpool_limits
from timing import measure_call
from workloads import Case, Shape, Workloads

import ampdc

type Matrix = NDArray[np.float32]
type Labels = NDArray[np.int64]

TABLES: dict[str, Shape | str] = {
    "adult": "adult",
    "small": Shape(300),
    "million": Shape(1_000_000),
    "numbers": Shape(200_000, 30, 0),
    "wide": Shape(50_000, 256, 0),
    "narrow": Shape(1_000_000, 2, 1),
    "levels": Shape(30_000, 4, 4, level_count=250),
    "duplicates": Shape(1_000_000, distinct_count=3_000),
}
KMEANS_CLUSTER_COUNTS = {"numbers": (8, 256), "wide": (64,)}
SWEEP_CLUSTER_COUNTS = range(2, 16)
SILHOUETTE_ROW_COUNT = 2_000
PROCESS_RUN_COUNT = 5
POLARS_PROGRAM = "import sys, polars; polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])"

measure = partial(measure_call, repeats=3, min_total_seconds=0.6, single_run_seconds=2)


def iterate_thread_counts() -> Iterator[int]:
    """Yield 1 and 2, with the OpenMP and BLAS pools of the peers limited accordingly."""
    for thread_count in (1, 2):
        with threadpool_limits(thread_count):
            faiss.omp_set_num_threads(thread_count)
            yield thread_count


def compare_times(thread_count: int, seconds: float, peer_seconds: float) -> Row:
    return {
        "Threads": thread_count,
        "ampdc ms": seconds * 1e3,
        "Peer ms": peer_seconds * 1e3,
        "Speed-up": peer_seconds / seconds,
    }


def encode_with_numpy(frame: pd.DataFrame) -> Matrix:
    """Compute `MixedEncoder`'s encoding of a table without missing values, so costs compare."""
    numbers = frame.select_dtypes("number").to_numpy(np.float32)
    categories = [column.array for _, column in frame.select_dtypes("category").items()]
    level_counts = [len(column.categories) for column in categories]
    offset = numbers.shape[1]
    width = offset + sum(1 if count == 2 else count for count in level_counts)
    matrix = np.zeros((len(frame), width), np.float32)
    minimum = numbers.min(axis=0)
    value_range = numbers.max(axis=0) - minimum
    np.divide(numbers - minimum, np.where(value_range, value_range, 1), out=matrix[:, :offset])
    row_offsets = np.arange(0, matrix.size, width)
    for column, level_count in zip(categories, level_counts, strict=True):
        if level_count == 2:
            matrix[:, offset] = column.codes * np.float32(0.5)
            offset += 1
        else:
            matrix.reshape(-1)[offset:][row_offsets + column.codes] = 1 / level_count
            offset += level_count
    return matrix


def train_faiss(matrix: Matrix, cluster_count: int, seed: int = 0) -> faiss.Kmeans:
    # min_points_per_centroid only controls a warning.
    model = faiss.Kmeans(matrix.shape[1], cluster_count, seed=seed, min_points_per_centroid=1)
    model.train(matrix)
    return model


def compute_faiss_cost(frame: pd.DataFrame, cluster_count: int, seed: int) -> float:
    matrix = encode_with_numpy(frame)
    squared_distances, _ = train_faiss(matrix, cluster_count, seed).assign(matrix)
    return float(squared_distances.sum(dtype=np.float64))


def compare_kmeans(name: str, case: Case) -> Rows:
    """EncodedKMeans beside NumPy encoding, faiss and assignment; one start, mean of 3 seeds."""
    for cluster_count in KMEANS_CLUSTER_COUNTS.get(name, (8,)):
        for thread_count in iterate_thread_counts():
            results = []
            for seed in range(3):
                model = ampdc.EncodedKMeans(
                    cluster_count, n_init=1, random_state=seed, n_jobs=thread_count
                )
                seconds, _ = measure(partial(model.fit, case.frame))
                peer = measure(partial(compute_faiss_cost, case.frame, cluster_count, seed))
                results.append((seconds, model.inertia_, *peer))
            seconds, cost, peer_seconds, peer_cost = np.mean(results, axis=0)
            yield {
                "k": cluster_count,
                **compare_times(thread_count, seconds, peer_seconds),
                "Cost / peer's": f"{cost / peer_cost:.3f}",
            }


def run_faiss_sweep(matrix: Matrix) -> Labels:
    """Assign every row for each k, and select by scikit-learn's sampled silhouette."""
    partitions = (train_faiss(matrix, k).assign(matrix)[1] for k in SWEEP_CLUSTER_COUNTS)
    score = partial(silhouette_score, matrix, sample_size=SILHOUETTE_ROW_COUNT, random_state=0)
    return max(partitions, key=score)


def run_tuned_faiss_sweep(matrix: Matrix) -> Labels:
    """Compute the sample's distances once, and assign every row only for the selected k."""
    sample_size = min(SILHOUETTE_ROW_COUNT, len(matrix))
    sample = matrix[np.random.default_rng(0).choice(len(matrix), sample_size, replace=False)]
    score = partial(silhouette_score, pairwise_distances(sample), metric="precomputed")
    models = (train_faiss(matrix, k) for k in SWEEP_CLUSTER_COUNTS)
    return max(models, key=lambda model: score(model.assign(sample)[1])).assign(matrix)[1]


def compare_density_peaks(_: str, case: Case) -> Rows:
    """DensityPeaks beside two faiss sweeps of k = 2 to 15 on a matrix that is already encoded."""
    matrix = encode_with_numpy(case.frame)
    for thread_count in iterate_thread_counts():
        seconds, model = measure(partial(ampdc.DensityPeaks(n_jobs=thread_count).fit, case.frame))
        peer_seconds, peer_labels = measure(partial(run_faiss_sweep, matrix))
        tuned_seconds, _labels = measure(partial(run_tuned_faiss_sweep, matrix))
        yield {
            **compare_times(thread_count, seconds, peer_seconds),
            "Tuned peer ms": tuned_seconds * 1e3,
            "Speed-up over tuned": tuned_seconds / seconds,
            "ARI": f"{adjusted_rand_score(case.labels, model.labels_):.3f}",
            "Peer's ARI": f"{adjusted_rand_score(case.labels, peer_labels):.3f}",
        }


def measure_process(thread_count: int, output_path: Path, *arguments: str | Path) -> float:
    """Time a Python process that takes `arguments` and then writes the new file `output_path`."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), str(thread_count))
    command = [sys.executable, *arguments, output_path]
    run = partial(subprocess.run, command, env=os.environ | limits, capture_output=True, check=True)
    times = []
    for _ in range(PROCESS_RUN_COUNT):
        output_path.unlink(missing_ok=True)
        times.append(measure_call(run, repeats=1, min_total_seconds=0)[0])
    return min(times)


def compare_command_line(_: str, case: Case) -> Rows:
    """`ampdc cluster in.csv -o out.csv` beside a process that copies the table with polars."""
    frame = case.frame.round(4)
    for name in case.categorical:  # As text, so that the levels are not read as numbers.
        frame[name] = frame[name].cat.rename_categories("level{}".format)
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "in.csv"), Path(directory, "out.csv")
        frame.to_csv(input_path, index=False)
        for thread_count in iterate_thread_counts():
            run = partial(measure_process, thread_count, output_path)
            seconds = run("-m", "ampdc", "cluster", input_path, "-o")
            peer_seconds = run("-c", POLARS_PROGRAM, input_path)
            yield {
                **compare_times(thread_count, seconds, peer_seconds),
                "Time / peer's": seconds / peer_seconds,
            }


def compare_amdpc(_: str, case: Case) -> Rows:
    """The whole AMDPC fit beside the density alone by SciPy's single-threaded `cdist`."""
    peer_seconds, peer_rho = measure(partial(compute_cdist_density, *split_columns(case)))
    for thread_count in iterate_thread_counts():
        seconds, model = measure(partial(ampdc.AMDPC(n_jobs=thread_count).fit, case.frame))
        yield {
            **compare_times(thread_count, seconds, peer_seconds),
            "Max rho difference": f"{np.abs(model.rho_ - peer_rho).max():.0e}",
        }


def compare_thread_counts(name: str, case: Case) -> Rows:
    """Each fit on two threads beside one, with the serial fraction by Amdahl's law."""
    models = [ampdc.DensityPeaks(), ampdc.KPrototypes(8), ampdc.EncodedKMeans(8)]
    for model in [*models, ampdc.AMDPC()] if name == "adult" else models:
        serial_seconds, parallel_seconds = (
            measure(partial(model.set_params(n_jobs=thread_count).fit, case.frame))[0]
            for thread_count in iterate_thread_counts()
        )
        yield {
            "Estimator": type(model).__name__,
            "One thread ms": serial_seconds * 1e3,
            "Two threads ms": parallel_seconds * 1e3,
            "Speed-up": serial_seconds / parallel_seconds,
            "Serial fraction": f"{2 * parallel_seconds / serial_seconds - 1:.2f}",
        }


# Each section's comparison, and the tables that it runs on by default.
SECTIONS: dict[str, tuple[Callable[[str, Case], Rows], str]] = {
    "kmeans": (compare_kmeans, "adult million numbers wide narrow levels duplicates"),
    "peaks": (compare_density_peaks, "adult million wide narrow levels duplicates"),
    "cli": (compare_command_line, "small million levels"),
    "amdpc": (compare_amdpc, "adult"),
    "threads": (compare_thread_counts, "adult million"),
}


def run_section(section: str, table_names: list[str] | None, workloads: Workloads) -> Rows:
    compare, default_names = SECTIONS[section]
    for name in table_names or default_names.split():
        case = workloads.load(TABLES[name])
        for row in compare(name, case):
            yield {"Table": name, "Shape": "{:,} x {}".format(*case.frame.shape), **row}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="replace the default tables")
    arguments = parser.parse_args()
    workloads = Workloads(arguments.data, arguments.max_rows)
    for section in arguments.only:
        title = f"{section}: {SECTIONS[section][0].__doc__}"
        print_table(title, run_section(section, arguments.tables, workloads))


if __name__ == "__main__":
    main()
