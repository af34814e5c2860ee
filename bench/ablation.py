"""Switch each rule of DensityPeaks off in turn, and print the mean ARI of each suite with own k.

For a suite with a baseline table, such as `redundancy`, the ARI is against the baseline's labels.
"""

import argparse
from pathlib import Path

import pandas as pd
from measures import measure_agreement, measure_partition
from peers import Partition
from reporting import print_table
from suites import SUITES, load_suite
from tables import Case

from ampdc.table import infer_schema
from ampdc_c import Columns, PeaksModel
from ampdc_c._density_peaks import RULES

DEFAULT_SUITES = [name for name in SUITES if name.endswith("held-out") and "removal" not in name]


def encode_case(case: Case) -> Columns:
    schema, encoded = infer_schema(case.frame, numeric=case.numeric, categorical=case.categorical)
    level_counts = [len(column.levels) for column in schema.categorical_columns]
    return Columns(len(case.frame), encoded.numeric, encoded.codes, level_counts)


def score_rules(case: Case) -> dict[str, float]:
    """Return the ARI with all rules, under the key "none", and without each."""
    columns = encode_case(case)
    baseline = None if case.baseline is None else encode_case(case.baseline)
    scores = {}
    for name, flag in ({"none": 0} | RULES).items():
        labels = PeaksModel.fit(columns, disabled_rules=flag)[1]
        if baseline is None:
            results = [measure_partition(case, each, Partition(labels)) for each in case.references]
            scores[name] = max(result["ari"] for result in results)
        else:
            expected = PeaksModel.fit(baseline, disabled_rules=flag)[1]
            scores[name] = measure_agreement(case, labels, expected)["baseline_ari"]
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the data directory, with index.json")
    add("--cache", type=Path, default=Path("build/quality"), help="the cache directory")
    add("--suite", nargs="+", choices=SUITES, default=DEFAULT_SUITES, metavar="SUITE")
    arguments = parser.parse_args()
    rows = []
    for suite in arguments.suite:
        cases = load_suite(suite, arguments.data, arguments.cache)
        means = pd.DataFrame(map(score_rules, cases)).mean()
        rows.append({"Suite": suite} | {name: f"{mean:.3f}" for name, mean in means.items()})
    print_table("Mean ARI, by the rule that is switched off", rows)


if __name__ == "__main__":
    main()
