"""KPrototypes beside kmodes, and EncodedKMeans beside scikit-learn's KMeans, with equal restarts.

ampdc starts from the DataFrame; the peers start from an encoded matrix. Times and costs are means
over a case's seeds, because both vary widely between random initializations.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from kmodes.kmodes import KModes
from kmodes.kprototypes import KPrototypes
from reporting import Row, make_parser, print_table
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from timing import measure_call
from workloads import Shape, Workloads

import ampdc

type Job = Callable[[], float]  # Fits a model and returns its cost.


@dataclass(frozen=True)
class Comparison:
    table: Shape | int  # An integer is a number of rows to sample from adult.
    n_clusters: int
    n_init: int
    seed_count: int = 1


ADULT_ROW_COUNT = 30_162
# The first word of a name selects the peer.
COMPARISONS = {
    "kmodes-3000": Comparison(3_000, 5, 10),
    "kmodes-30000": Comparison(30_000, 5, 2),
    "kmodes-wide": Comparison(Shape(1_000, 100, 100, 5), 5, 2),
    "kmodes-narrow": Comparison(Shape(3_000, 2, 1, 5), 5, 4),
    "kmodes-levels": Comparison(Shape(3_000, 4, 4, 5, level_count=1000), 5, 2),
    "kmodes-large-k": Comparison(Shape(3_000, cluster_count=30), 30, 2),
    "kmodes-categories": Comparison(Shape(3_000, 0, 15, 5), 5, 4),
    "kmeans-adult": Comparison(ADULT_ROW_COUNT, 8, 10, 3),
    "kmeans-adult-once": Comparison(ADULT_ROW_COUNT, 8, 1, 20),
    "kmeans-million": Comparison(Shape(1_000_000), 8, 10),
    "kmeans-million-once": Comparison(Shape(1_000_000), 8, 1, 3),
    "kmeans-small": Comparison(300, 4, 10, 20),
    "kmeans-wide": Comparison(Shape(20_000, 250, 250), 8, 3),
    "kmeans-numbers": Comparison(Shape(200_000, 30, 0), 8, 3, 3),
    "kmeans-numbers-overlapping": Comparison(Shape(200_000, 30, 0, 4), 8, 1, 3),
    "kmeans-narrow": Comparison(Shape(1_000_000, 2, 1), 8, 3, 3),
    "kmeans-narrow-once": Comparison(Shape(1_000_000, 2, 1), 8, 1, 5),
    "kmeans-levels": Comparison(Shape(30_000, 4, 4, level_count=1000), 8, 3),
    "kmeans-large-k": Comparison(Shape(100_000, cluster_count=200), 200, 1, 3),
}


def make_kmodes_jobs(
    comparison: Comparison, frame: pd.DataFrame, n_jobs: int
) -> Iterator[tuple[Job, Job]]:
    numbers, levels = frame.select_dtypes("number"), frame.select_dtypes("category")
    scaled = (numbers - numbers.min()) / (numbers.max() - numbers.min())
    matrix = np.column_stack([scaled, *(levels[name].cat.codes for name in levels)])
    categorical = list(range(numbers.shape[1], matrix.shape[1]))
    # Start kmodes' worker processes before the measurement.
    KModes(2, init="Huang", n_init=2 * n_jobs, n_jobs=n_jobs).fit(matrix[:50, categorical])
    k = comparison.n_clusters
    for seed in range(comparison.seed_count):
        options = {"n_init": comparison.n_init, "random_state": seed, "n_jobs": n_jobs}
        fit = partial(ampdc.KPrototypes(k, **options).fit, frame)
        if numbers.empty:  # KModes ignores n_init with its default initialization.
            fit_peer = partial(KModes(k, init="Huang", **options).fit, matrix)
        else:
            fit_peer = partial(KPrototypes(k, **options).fit, matrix, categorical=categorical)
        yield (lambda fit=fit: fit().cost_), (lambda fit=fit_peer: fit().cost_)


def make_kmeans_jobs(
    comparison: Comparison, frame: pd.DataFrame, n_jobs: int
) -> Iterator[tuple[Job, Job]]:
    matrix = ampdc.MixedEncoder(sparse_output=True).fit_transform(frame)
    if matrix.shape[1] < 20 * frame.shape[1]:  # A sparse matrix is faster only with many levels.
        matrix = matrix.toarray()
    k = comparison.n_clusters
    for seed in range(comparison.seed_count):
        options = {"n_init": comparison.n_init, "random_state": seed}
        fit = partial(ampdc.EncodedKMeans(k, **options, n_jobs=n_jobs).fit, frame)
        fit_peer = partial(KMeans(k, **options).fit, matrix)
        yield (lambda fit=fit: fit().inertia_), (lambda fit=fit_peer: fit().inertia_)


def run_comparison(name: str, workloads: Workloads, n_jobs: int, clock: Callable[[], float]) -> Row:
    comparison = COMPARISONS[name]
    table = comparison.table
    case = workloads.load(table) if isinstance(table, Shape) else workloads.load("adult", table)
    make_jobs = make_kmodes_jobs if name.startswith("kmodes") else make_kmeans_jobs
    with threadpool_limits(n_jobs):
        results = [
            [measure_call(job, clock=clock, single_run_seconds=1) for job in jobs]
            for jobs in make_jobs(comparison, case.frame, n_jobs)
        ]
    (seconds, cost), (peer_seconds, peer_cost) = np.mean(results, axis=0)
    return {
        "Case": name,
        "k": comparison.n_clusters,
        "Starts": comparison.n_init,
        "ampdc ms": seconds * 1e3,
        "Peer ms": peer_seconds * 1e3,
        "Speed-up": peer_seconds / seconds,
        "Cost / peer's": f"{cost / peer_cost:.4f}",
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("cases", nargs="*", help=f"prefixes of: {', '.join(COMPARISONS)}")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time on one thread")
    args = parser.parse_args()
    n_jobs, clock = (1, time.process_time) if args.cpu else (args.threads, time.perf_counter)
    workloads = Workloads(args.data, args.max_rows)
    names = [name for name in COMPARISONS if name.startswith(tuple(args.cases or [""]))]
    print_table("Centroid methods", (run_comparison(n, workloads, n_jobs, clock) for n in names))


if __name__ == "__main__":
    main()
