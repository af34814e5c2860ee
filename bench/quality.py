"""Score DensityPeaks and its peers, and print Markdown tables.

The suites whose names end in `held-out` are for reporting only: tune nothing on them. Tables and
peer scores are cached; delete the cache after changing a generator or a peer. A peer is shown for
a suite once it has a score for every table. An asterisk marks scores read from the data directory.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from measures import MEASURES, count_clusters, measure_agreement, measure_partition
from peers import DEFAULT_MAX_K, PEERS, Partition, Task, run_peer
from quality_report import DENSITY_PEAKS, format_suite, format_summary
from suites import SUITES, is_generated, load_suite
from tables import Case

import ampdc

COLUMNS = [
    "suite",
    "case",
    "method",
    "told",
    "k",
    *(name for name in MEASURES if name != "right_k"),
]
MAX_PEER_ROWS = 10_000  # several peers need all pairwise distances

# suite: (file in the data directory, its column names)
RECORDED_SCORES = {
    "shared": ("peer_scores.csv", ["case", "method", "told", "ari", "k"]),
    "numeric": ("numeric/scores.csv", ["case", "method", "told", "k", "ari"]),
    "simulated": ("simulated/scores.csv", ["case", "method", "told", "k", "ari"]),
}


def _fit_density_peaks(case: Case, k: int | None) -> Partition:
    model = ampdc.DensityPeaks(k, numeric=case.numeric, categorical=case.categorical)
    model.fit(case.frame)
    structure = getattr(model, "structure_", None)  # absent when scoring version 0.1.0
    return Partition(
        model.labels_,
        confidence=model.predict_proba(case.frame).max(axis=1),
        is_outlier=model.outliers_,
        is_separated=None if structure is None else structure == "separated",
    )


def _run_method(
    method: str, suite: str, case: Case, given_ks: set[int]
) -> dict[int | None, Partition]:
    if method == DENSITY_PEAKS:
        return {k: _fit_density_peaks(case, k) for k in (None, *given_ks)}
    max_k = max(DEFAULT_MAX_K, round(1.25 * case.n_classes))
    if not is_generated(suite) and suite != "numeric":
        max_k = DEFAULT_MAX_K
    task = Task(case.frame, case.numeric, case.categorical, max_k, is_generated(suite))
    return run_peer(method, task, given_ks)


def _score_references(method: str, suite: str, case: Case) -> Iterator[dict[str, float]]:
    """Yield the scores with own k and with told k, each for the reference with the best ARI."""
    references = [(labels, count_clusters(labels)) for labels in case.references]
    partitions = _run_method(method, suite, case, {k for _, k in references if k > 1})
    for told in (False, True):
        scores = [
            measure_partition(case, labels, partition)
            for labels, k in references
            if (partition := partitions.get(k if told else None))
        ]
        if scores:
            yield max(scores, key=lambda score: score["ari"]) | {"told": told}


def score_cases(method: str, suite: str, cases: list[Case]) -> Iterator[pd.DataFrame]:
    """Run `method` on each case, and yield its scores with the columns `COLUMNS`."""
    baselines: dict[str, Partition] = {}
    for case in cases:
        if case.baseline is None:
            scores = list(_score_references(method, suite, case))
        else:
            if case.baseline.name not in baselines:
                partitions = _run_method(method, suite, case.baseline, set())
                baselines[case.baseline.name] = partitions[None]
            labels = _run_method(method, suite, case, set())[None].labels
            agreement = measure_agreement(case, labels, baselines[case.baseline.name].labels)
            scores = [agreement | {"told": False}]
        key = {"suite": suite, "case": case.name, "method": method}
        yield pd.DataFrame([key | score for score in scores]).reindex(columns=COLUMNS)


def _read_peer_scores(path: Path, suite: str) -> pd.DataFrame:
    # The suite name "null" is one of pandas' default missing value markers.
    scores = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return scores[scores["suite"] == suite]


def _update_peer_scores(path: Path, peer: str, suite: str, cases: list[Case]) -> None:
    """Append to `path` the scores of `peer` on the cases that are not there yet."""
    cached = _read_peer_scores(path, suite)
    cached_names = set(cached.loc[cached["method"] == peer, "case"])
    pending = [case for case in cases if case.name not in cached_names]
    if pending and all(len(case.frame) <= MAX_PEER_ROWS for case in cases):
        print(f"{suite}: running {peer} on {len(pending)} tables", file=sys.stderr)
        for scores in score_cases(peer, suite, pending):
            scores.to_csv(path, mode="a", header=False, index=False)


def _read_recorded_scores(data_directory: Path, suite: str) -> pd.DataFrame:
    file_name, columns = RECORDED_SCORES[suite]
    scores = pd.read_csv(data_directory / file_name, header=0, names=columns)
    return scores.assign(method=scores["method"] + "*", told=scores["told"].isin([True, "told"]))


def _join_case_details(cases: list[Case], scores: pd.DataFrame) -> pd.DataFrame:
    """Add each case's group and `right_k`, and drop the methods that lack a case."""
    details = pd.DataFrame(
        [(case.name, case.group, case.n_classes) for case in cases],
        columns=["case", "group", "true_k"],
    )
    scores = details.merge(scores).astype({"told": bool})
    scores = scores[scores.groupby("method")["case"].transform("nunique") == len(cases)]
    return scores.assign(right_k=scores["k"] == scores["true_k"])


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the data directory, with index.json")
    add("--cache", type=Path, default=Path("build/quality"), help="the cache directory")
    add("--suite", nargs="+", choices=SUITES, default=SUITES, metavar="SUITE", help="%(choices)s")
    add("--tuning", action="store_true", help="skip the held-out suites")
    add("--run-peers", nargs="+", choices=PEERS, default=(), help="compute their missing scores")
    add("--each", action="store_true", help="also print each table's score, unless held out")
    return parser.parse_args()


def main() -> None:
    arguments = _parse_arguments()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    peer_path = arguments.cache / "peers.csv"
    if not peer_path.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(peer_path, index=False)
    results = {}
    for suite in arguments.suite:
        is_held_out = suite.endswith("held-out")
        if arguments.tuning and is_held_out:
            continue
        cases = load_suite(suite, arguments.data, arguments.cache)
        for peer in arguments.run_peers:
            _update_peer_scores(peer_path, peer, suite, cases)
        scores = [*score_cases(DENSITY_PEAKS, suite, cases), _read_peer_scores(peer_path, suite)]
        if suite in RECORDED_SCORES:
            scores.append(_read_recorded_scores(arguments.data, suite))
        results[suite] = _join_case_details(cases, pd.concat(scores))
        print(format_suite(suite, results[suite], arguments.each and not is_held_out), flush=True)
    print(format_summary(results))


if __name__ == "__main__":
    main()
