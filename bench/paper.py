"""Rerun the experiments of the AMDPC paper, and test the encoded k-means article's claim."""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from reporting import make_parser, print_table
from timing import measure_call
from workloads import Case, Workloads

import ampdc
from ampdc import metrics

DATA_SETS = ("heart", "cleveland", "credit", "acute", "adult")
SCORES = {
    "ACC": metrics.accuracy,
    "NMI": metrics.nmi,
    "Rand": metrics.rand_index,
    "ARI": metrics.ari,
    "F": metrics.f_score,
}
PERCENTS = range(1, 21)
RUN_COUNT = 100

# The paper's k-prototypes is one start from random rows, with its scores averaged over many runs.
ONE_START = partial(ampdc.KPrototypes, 2, n_init=1, init="forgy")
DPC_M = partial(ampdc.AMDPC, 2, density="gaussian")


def get_fit_options(case: Case) -> dict[str, Any]:
    return {"numeric": case.numeric, "categorical": case.categorical, "n_jobs": 1}


def compute_scores(case: Case) -> Iterator[dict[str, object]]:
    methods = {
        "AMDPC": [ampdc.AMDPC()],
        "AMDPC, 2 centers": [ampdc.AMDPC(2)],
        "DPC_M": [DPC_M()],
        "k-prototypes, 1 start": [ONE_START(random_state=seed) for seed in range(RUN_COUNT)],
        "k-prototypes, default": [ampdc.KPrototypes(2)],
    }
    for name, models in methods.items():
        runs = [
            model.set_params(**get_fit_options(case)).fit_predict(case.frame) for model in models
        ]
        means = {
            key: f"{np.mean([score(case.labels, run) for run in runs]):.3f}"
            for key, score in SCORES.items()
        }
        yield {"Data": case.name, "Method": name, "k": models[0].n_clusters_, **means}


def score_adult_samples(workloads: Workloads) -> Iterator[dict[str, object]]:
    """Measure the accuracy over random samples, since the paper does not list its 3,000 rows."""
    case = workloads.load("adult")
    samples = [
        case.frame.sample(min(3000, len(case.frame)), random_state=seed) for seed in range(20)
    ]
    for name, model in {"AMDPC, 2 centers": ampdc.AMDPC(2), "DPC_M": DPC_M()}.items():
        model.set_params(**get_fit_options(case))
        accuracies = [metrics.accuracy(case.labels[s.index], model.fit_predict(s)) for s in samples]
        yield {
            "Method": name,
            "Min": min(accuracies),
            "Mean": np.mean(accuracies),
            "Max": max(accuracies),
        }


def score_center_choices(case: Case) -> dict[str, object]:
    """Measure DPC_M's accuracy with each of the five runners-up in gamma as the second center."""
    model = DPC_M(**get_fit_options(case)).fit(case.frame).recut(6)
    first, *others = sorted(model.center_indices_, key=lambda row: -model.gamma_[row])
    partitions = (model.recut(centers=[first, other]).labels_ for other in others)
    accuracies = [metrics.accuracy(case.labels, labels) for labels in partitions]
    return {"Data": case.name, "Min ACC": min(accuracies), "Max ACC": max(accuracies)}


def sweep_neighbor_counts(case: Case) -> Iterator[dict[str, object]]:
    for percent in PERCENTS:
        model = ampdc.AMDPC(n_neighbors=percent / 100, **get_fit_options(case)).fit(case.frame)
        yield {
            "Data": case.name,
            "percent": percent,
            "k": model.n_clusters_,
            "automatic": metrics.accuracy(case.labels, model.labels_),
            "two_centers": metrics.accuracy(case.labels, model.recut(2).labels_),
        }


def summarize_sweep(sweep_results: pd.DataFrame) -> Iterator[dict[str, object]]:
    for name, rows in sweep_results.groupby("Data", sort=False):
        best = rows[rows["automatic"] == rows["automatic"].max()]
        yield {
            "Data": name,
            "ACC at 10%": rows.set_index("percent")["automatic"][10],
            "Best ACC": best["automatic"].iloc[0],
            "Best at, %": " ".join(map(str, best["percent"])),
            "Settings with k = 2": f"{(rows['k'] == 2).sum()} of {len(rows)}",
        }


def plot_sweep(sweep_results: pd.DataFrame, path: Path) -> None:
    figure = Figure((10, 2.6), layout="constrained")
    panels = figure.subplots(1, len(DATA_SETS), sharey=True)
    for ax, (name, rows) in zip(panels, sweep_results.groupby("Data", sort=False), strict=True):
        wrong_k_rows = rows[rows["k"] != 2]
        ax.plot(rows["percent"], rows["two_centers"], color="0.7", lw=3, label="two largest gamma")
        ax.plot(rows["percent"], rows["automatic"], lw=1, label="inflection rule")
        ax.plot(
            wrong_k_rows["percent"],
            wrong_k_rows["automatic"],
            "x",
            color="C3",
            ms=4,
            label="not two clusters",
        )
        ax.set(title=name, xlabel="K, % of rows", xticks=[1, 5, 10, 15, 20])
        ax.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("ACC")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


def measure_fit_times(case: Case) -> dict[str, object]:
    """CPU time of the whole fit on one thread."""
    amdpc_seconds, dpc_seconds, prototypes_seconds = (
        measure_call(
            partial(method(**get_fit_options(case)).fit, case.frame), 10, time.process_time
        )[0]
        for method in (ampdc.AMDPC, DPC_M, ONE_START)
    )
    return {
        "Data": case.name,
        "AMDPC ms": amdpc_seconds * 1e3,
        "AMDPC / DPC_M": amdpc_seconds / dpc_seconds,
        "AMDPC / k-prototypes": amdpc_seconds / prototypes_seconds,
    }


def compare_centroid_methods(workloads: Workloads) -> pd.DataFrame:
    """Compute both centroid methods' mean ARI over five seeds on each mixed table, given k."""
    index = json.loads((workloads.data_directory / "index.json").read_text(encoding="utf-8"))
    rows = []
    for name in sorted(index):
        if index[name]["kind"] == "mixed" and index[name]["file"].startswith("labelled/"):
            case = workloads.load(name, 2000, complete=False)
            row: dict[str, object] = {"Data": name}
            for method in (ampdc.EncodedKMeans, ampdc.KPrototypes):
                models = (
                    method(case.n_classes, random_state=s, **get_fit_options(case))
                    for s in range(5)
                )
                runs = [metrics.ari(case.labels, model.fit_predict(case.frame)) for model in models]
                row[method.__name__] = np.mean(runs)
            rows.append(row)
    return pd.DataFrame(rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--plot", type=Path, default=Path("k-sweep.png"))
    args = parser.parse_args()
    workloads = Workloads(args.data, args.max_rows)
    cases = [workloads.load(name, 3000) for name in DATA_SETS]
    print_table("Scores", [row for case in cases for row in compute_scores(case)])
    print_table("ACC on 20 samples of adult", score_adult_samples(workloads))
    print_table("DPC_M with other centers", map(score_center_choices, cases))
    sweep_results = pd.DataFrame(row for case in cases for row in sweep_neighbor_counts(case))
    print_table("K from 1% to 20% of the rows", summarize_sweep(sweep_results))
    plot_sweep(sweep_results, args.plot)
    print_table("Times", map(measure_fit_times, cases))
    aris = compare_centroid_methods(workloads)
    print_table("Encoded k-means against k-prototypes: ARI", aris.to_dict("records"))
    difference = aris["EncodedKMeans"] - aris["KPrototypes"]
    print(
        f"\nMeans: {aris['EncodedKMeans'].mean():.3f} and {aris['KPrototypes'].mean():.3f}. "
        f"Encoded k-means leads by over 0.01 on {(difference > 0.01).sum()} of {len(aris)} tables "
        f"and trails by that on {(difference < -0.01).sum()}."
    )


if __name__ == "__main__":
    main()
