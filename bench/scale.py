"""DensityPeaks beside scikit-learn and other density methods, from 300 rows to ten million."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from peers import run_kmeans_sweep
from reporting import Row, Rows, run_sections
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import measure_best_time, measure_call, measure_time_and_memory, run_in_new_process
from workloads import Case, Shape, Workloads

from ampdc import AMDPC, DensityPeaks

BENCH_DIRECTORY = Path(__file__).parent
PLOT_PATH = BENCH_DIRECTORY.parent / "docs" / "scaling.png"


def run_sweep(case: Case) -> NDArray:
    return run_kmeans_sweep(case.frame, case.numeric, case.categorical)


def compare_fit(case: Case, peer_seconds: float, peer_labels: NDArray) -> Row:
    model = DensityPeaks(numeric=case.numeric, categorical=case.categorical)
    seconds = measure_best_time(partial(model.fit, case.frame))

    def format_result(labels: NDArray) -> str:
        return f"{labels.max() + 1}, {adjusted_rand_score(case.labels, labels):.3f}"

    return {
        "Table": case.name,
        "Shape": "{:,} x {}".format(*case.frame.shape),
        "ampdc s": seconds,
        "Peer s": peer_seconds,
        "Speed-up": peer_seconds / seconds,
        "k, ARI": format_result(model.labels_),
        "Peer's k, ARI": format_result(peer_labels),
    }


def compare_with_sweep(workloads: Workloads) -> Rows:
    """The whole fit, beside scikit-learn's k-means for k = 2 to 15 selected by silhouette."""
    for table in [
        "cleveland",
        Shape(300, cluster_count=4),
        Shape(3_000),
        "adult",
        Shape(10_000, 250, 250),
        "diabetes130",
        "kdd99_10pct",
        Shape(1_000_000),
    ]:
        case = workloads.load(table, complete=table == "adult")
        yield compare_fit(case, *measure_call(partial(run_sweep, case)))


def measure_fit(workloads: Workloads, row_count: int) -> Row:
    case, model = workloads.load(Shape(row_count)), DensityPeaks()
    model.fit(case.frame[:100])  # Excludes imports from the measurement.
    _, megabytes = measure_time_and_memory(partial(model.fit, case.frame))
    with tempfile.TemporaryDirectory() as directory:
        model.save(path := Path(directory, "model"))
        file_size = path.stat().st_size
    return {
        "Rows": len(case.frame),
        "Seconds": measure_best_time(partial(model.fit, case.frame)),
        "ARI": adjusted_rand_score(case.labels, model.labels_),
        "Table MB": case.frame.memory_usage().sum() / 1e6,
        "Additional peak MB": megabytes,
        "Model file MB": file_size / 1e6,
    }


def measure_growth(workloads: Workloads) -> Rows:
    """Time, peak memory and model file size, each in a new process. Linux only."""
    for row_count in (100_000, 1_000_000, 10_000_000):
        yield run_in_new_process(measure_fit, workloads, row_count)


def compare_with_full_sample(workloads: Workloads) -> Rows:
    """The default fit, which samples rows, beside a fit on all of 50,000 rows."""
    for cluster_count in (3, 8, 30):
        frame = workloads.load(Shape(50_000, cluster_count=cluster_count)).frame
        sampled, full = DensityPeaks().fit(frame), DensityPeaks(sample_size=50_000).fit(frame)
        yield {
            "Planted k": cluster_count,
            "k, sampled": sampled.n_clusters_,
            "k, all rows": full.n_clusters_,
            "ARI between them": f"{adjusted_rand_score(sampled.labels_, full.labels_):.4f}",
        }


def measure_rare_cluster_recovery(workloads: Workloads) -> Rows:
    """The ARI of one cluster against the rest, when it has 2,000 of a million rows."""
    for seed in range(10):
        case = workloads.load(Shape(1_200_000, cluster_count=6, seed=seed))
        rare_rows = np.flatnonzero(case.labels == 0)[:2000]
        rows = np.concatenate([rare_rows, np.flatnonzero(case.labels > 0)])
        labels = DensityPeaks().fit(case.frame.iloc[rows]).labels_
        rare_label = np.bincount(labels[: len(rare_rows)]).argmax()
        score = adjusted_rand_score(case.labels[rows] == 0, labels == rare_label)
        yield {"Seed": seed, "ARI": score}


def compare_predict(workloads: Workloads) -> Rows:
    """`predict` beside a pipeline of ColumnTransformer and KMeans."""
    case = workloads.load(Shape(1_000_000))
    for dtype in ("category", "str", "object"):
        frame = case.frame.astype(dict.fromkeys(case.categorical, dtype))
        encoder = make_column_transformer(
            (StandardScaler(), case.numeric),
            (OneHotEncoder(handle_unknown="ignore"), case.categorical),
        )
        peer = make_pipeline(encoder, KMeans(8, random_state=0))
        models = [model.fit(frame[:10_000]) for model in (DensityPeaks(), peer)]
        for rows in (frame[:1], frame):
            seconds, peer_seconds = (measure_best_time(partial(m.predict, rows)) for m in models)
            yield {
                "dtype": dtype,
                "Rows": len(rows),
                "ampdc ms": seconds * 1e3,
                "Peer ms": peer_seconds * 1e3,
                "Speed-up": peer_seconds / seconds,
            }


def measure_isolated_peer(package: str, python: str, points: NDArray) -> tuple[float, NDArray]:
    """Return the seconds and labels of isolated_peers.py under a `python` version specifier."""
    with tempfile.TemporaryDirectory() as directory:
        points_path, labels_path = Path(directory, "points.npy"), Path(directory, "labels.npy")
        np.save(points_path, np.ascontiguousarray(points))  # fast_hdbscan requires C order.
        command = ["uv", "run", "--quiet", "--isolated", "--no-project", "--python", python]
        command += ["--with", package, BENCH_DIRECTORY / "isolated_peers.py", package]
        output = subprocess.check_output([*command, points_path, labels_path], text=True)
        return float(output.split()[-1]), np.load(labels_path)


def compare_with_hdbscan(workloads: Workloads) -> Rows:
    """A million 2-D points, beside fast_hdbscan after JIT compilation. Requires uv."""
    case = workloads.load(Shape(1_000_000, 2, 0))
    yield compare_fit(case, *measure_isolated_peer("fast-hdbscan", "3.15", case.frame.to_numpy()))


def compare_with_dadapy(workloads: Workloads) -> Rows:
    """Adult's numeric columns, beside DADApy. Requires uv, and Python 3.11 or 3.12 for DADApy."""
    case = workloads.load("adult")
    points = StandardScaler().fit_transform(case.frame[case.numeric])
    distinct_points = np.unique(points, axis=0)  # DADApy's density requires distinct points.
    peer_seconds, _ = measure_isolated_peer("dadapy", ">=3.11,<3.13", distinct_points)
    seconds = measure_best_time(partial(DensityPeaks().fit, points))
    yield {"ampdc s": seconds, "Peer s": peer_seconds, "Speed-up": peer_seconds / seconds}


def plot_scaling(workloads: Workloads) -> Rows:
    """The times in docs/scaling.png, which a run without --max-rows rewrites."""
    row_counts = [300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 10**6, 3 * 10**6, 10**7]
    methods = {
        "DensityPeaks": (lambda case: DensityPeaks().fit(case.frame), 10**7),
        "AMDPC, exact": (lambda case: AMDPC().fit(case.frame), 100_000),
        "scikit-learn k-means sweep": (run_sweep, 10**6),
    }
    axes = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    for name, (fit, max_rows) in methods.items():
        times = {}
        for count in row_counts:
            if count <= min(max_rows, workloads.max_rows or max_rows):
                times[count] = measure_best_time(partial(fit, workloads.load(Shape(count))), 1)
                yield {"Method": name, "Rows": count, "Seconds": times[count]}
        axes.loglog(list(times), list(times.values()), "o-", label=name)
    axes.set(xlabel="rows", ylabel="seconds to fit and select k")
    axes.grid(alpha=0.3)
    axes.legend()
    if workloads.max_rows is None:
        axes.figure.savefig(PLOT_PATH, dpi=100)


if __name__ == "__main__":
    run_sections(
        __doc__,
        sweep=compare_with_sweep,
        growth=measure_growth,
        sampling=compare_with_full_sample,
        rare=measure_rare_cluster_recovery,
        predict=compare_predict,
        hdbscan=compare_with_hdbscan,
        dadapy=compare_with_dadapy,
        plot=plot_scaling,
    )
