"""Simulate the false alarm and detection rates of `measure_drift`.

Each trial fits a model on rows from a population, and tests a fresh batch from the same
population: unchanged, and then with one fault in one column. A generated population has its own
random parameters in each trial. A real table is split at random into disjoint parts.

    python bench/drift.py [--trials N] [--batch-rows N] [--data DIRECTORY]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from reporting import print_table

import ampdc

METHODS = (ampdc.DensityPeaks, ampdc.AMDPC, ampdc.KPrototypes, ampdc.EncodedKMeans)
UNIT_FACTORS = (2.2, 1 / 2.54, 100, 1 / 1000)
FAULTS = ("units", "renamed level", "nulled column")
MIN_REAL_ROWS = 400


def make_population(rng, column_count):
    """Return a function that draws rows of overlapping clusters, with columns of many shapes."""
    cluster_count = rng.integers(2, 6)
    shares = rng.dirichlet(np.full(cluster_count, 5))
    means = rng.normal(0, 1.5, (column_count, cluster_count))
    logits = rng.normal(size=(column_count, cluster_count, 4))

    def draw_rows(row_count):
        clusters, columns = rng.choice(cluster_count, row_count, p=shares), {}
        for index in range(column_count):
            latent = rng.normal(means[index, clusters])
            match index % 8:
                case 0:
                    values = 50 + 8 * latent
                case 1:
                    values = np.exp(latent / 4 + 10)
                case 2:
                    values = rng.poisson(np.exp(1.5 + latent / 8))
                case 3:
                    values = np.where(rng.random(row_count) < 0.7, 0, np.exp(latent / 4 + 5))
                case 4:
                    values = np.where(rng.random(row_count) < 0.15, np.nan, 20 + 2 * latent)
                case 5 | 6:
                    codes = (logits[index, clusters] + rng.gumbel(size=(row_count, 4))).argmax(1)
                    values = pd.Categorical.from_codes(codes, list("abcd"))
                case _:  # A long tail of rare levels, many of which a fit never sees.
                    codes = rng.zipf(1.8, row_count).clip(max=300) - 1
                    values = pd.Categorical.from_codes(codes, [f"v{i}" for i in range(300)])
            columns[f"x{index}"] = values
        return pd.DataFrame(columns)

    return draw_rows


def inject_fault(fault, training, batch, used_names, rng):
    """Return a column's name and its faulty values, or None if `fault` applies to no column."""
    names = [name for name in used_names if training[name].notna().mean() > 0.5]
    if fault != "nulled column":
        needs_numbers = fault == "units"
        names = [name for name in names if (training[name].dtype != "category") == needs_numbers]
    if not names:
        return None
    column = batch[name := names[rng.integers(len(names))]]
    if fault == "units":
        return name, column * rng.choice(UNIT_FACTORS)
    if fault == "renamed level":  # The level of a random row, if at least 5% of the rows have it.
        shares = training[name].value_counts(normalize=True)
        shares = shares[shares >= min(0.05, shares.max())]
        level = rng.choice(shares.index, p=shares / shares.sum())
        return name, column.cat.rename_categories({level: "renamed"})
    return name, np.nan


def run_trial(method, training, batch, rng):
    """Return the counts of one model's tests, and a description of each error."""
    kinds = training.dtypes == "category"
    model = method(4, categorical=list(kinds.index[kinds]), numeric=list(kinds.index[~kinds]))
    report = model.fit(training).measure_drift(batch)
    counts = Counter({"batches": 1, "false alarms": report.has_drift})
    errors = [f"false alarm: {report}"] if report.has_drift else []
    used_names = [name for name in training if training[name].nunique() > 1]
    for fault in FAULTS:
        if injected := inject_fault(fault, training, batch, used_names, rng):
            name, values = injected
            findings = model.measure_drift(batch.assign(**{name: values})).findings
            is_detected = any(each.has_drift and each.name == name for each in findings)
            counts.update({fault: 1, f"detected {fault}": is_detected})
            errors += [] if is_detected else [f"missed {fault} in {name}"]
    return counts, errors


def generate_splits(rng, trials, batch_rows):
    """Yield the name of a setting, training rows and a batch."""
    for training_rows, column_count in (300, 8), (300, 32), (3000, 8), (20_000, 16):
        for _ in range(trials):
            draw_rows = make_population(rng, column_count)
            setting = f"generated, {training_rows:,} x {column_count}"
            yield setting, draw_rows(training_rows), draw_rows(batch_rows)


def split_real_tables(rng, directory, batch_rows):
    """Yield a random split of each labeled table that is large enough."""
    for name, entry in json.loads((directory / "index.json").read_text(encoding="utf-8")).items():
        dtypes = dict.fromkeys(entry["categorical"], "category")
        dtypes |= dict.fromkeys(entry["numeric"], float)
        table = pd.read_csv(directory / entry["file"], dtype=dtypes, usecols=list(dtypes))
        if len(table) >= MIN_REAL_ROWS + batch_rows:
            table = table.sample(frac=1, random_state=rng)
            yield f"real: {name}", table[batch_rows:][:20_000], table[:batch_rows]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=25, help="populations for each setting")
    parser.add_argument("--batch-rows", type=int, default=200)
    parser.add_argument("--data", type=Path, help="also split the tables of this index.json")
    parser.add_argument("--verbose", action="store_true", help="print each error")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    sources = [generate_splits(rng, args.trials, args.batch_rows)]
    if args.data:
        sources.append(split_real_tables(rng, args.data, args.batch_rows))
    totals = {}
    for setting, training, batch in (split for source in sources for split in source):
        for method in METHODS:
            if method is ampdc.AMDPC and len(training) * len(batch) > 10**9:
                continue  # Its prediction compares each new row with the training rows.
            counts, errors = run_trial(method, training, batch, rng)
            for key in setting.partition(":")[0], method.__name__, "all":
                totals.setdefault(key, Counter()).update(counts)
            for error in errors if args.verbose else ():
                print(setting, method.__name__, error)
    rows = [
        {"trials": key, "false alarms": f"{counts['false alarms']} of {counts['batches']}"}
        | {fault: f"{counts[f'detected {fault}']} of {counts[fault]}" for fault in FAULTS}
        for key, counts in sorted(totals.items())
    ]
    print_table(f"Batches of {args.batch_rows:,} rows: false alarms, and faults detected", rows)


if __name__ == "__main__":
    main()
