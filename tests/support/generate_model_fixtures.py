"""Add to tests/models a file in the current format for each clusterer that has none.

A JSON file beside each holds rows to predict and the expected results. The files of a released
format never change: they show that later versions still read it.

Run it in `tests/` as `python -m support.generate_model_fixtures`.
"""

import json
from pathlib import Path

import pandas as pd

import ampdc
from ampdc.persistence.migrations import FORMAT_VERSION
from support.clusterers import CLUSTERERS, make_customers, make_estimator

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "models"
# The columns of a description that are stored statistics. Its wording is free to change.
STORED_STATISTICS = ("cluster", "size", "exemplar_row", "column", "low", "median", "high")


def make_mixed_dtype_table(seed):
    """Return a table with a date, an ordinal column, an identifier and missing cells."""
    table = make_customers(seed)
    table["joined"] = [f"20{10 + row % 3 * 5}-03-{1 + row % 28:02}" for row in range(90)]
    table["size"] = ["S", "M", "L"] * 30
    table["customer_id"] = range(1000, 1090)
    table.loc[::13, "salary"] = table.loc[::17, "town"] = None
    return table


def make_all_kinds_table(seed):
    """Return `make_mixed_dtype_table` with a multilabel, a text and a formatted number column."""
    notes = ["late parcel", "friendly staff", "high price", "lost parcel", "helpful staff", "price"]
    return make_mixed_dtype_table(seed).assign(
        channels=["web;app", "shop", "app;phone", "web", "shop;phone", "phone"] * 15,
        note=notes * 15,
        fee=[f"€{1 + row % 3},{row % 50:02}" for row in range(90)],
    )


def fit_all_kinds_model(method):
    """Return an estimator that uses every part of the current file format."""
    options = {"ordinal": {"size": ["S", "M", "L"]}, "multilabel": ["channels"], "text": ["note"]}
    table = make_all_kinds_table(seed=0)
    previous = ampdc.KPrototypes(init=table[:3], **options).fit(table)
    model = make_estimator(method, weights={1: 2.0}, **options).fit(table)
    return model.align_labels(previous, table).rename_clusters({1: "Members"})


def record_behavior(model, rows):
    """Return the results that a loaded model must reproduce, as JSON values."""
    rows = pd.DataFrame(rows)
    description = model.describe().to_frame()[list(STORED_STATISTICS)]
    return {
        "predictions": model.predict(rows).tolist(),
        "description": json.loads(description.to_json(double_precision=6)),
        "names": model.cluster_names_,
    }


def main():
    directory = FIXTURE_DIRECTORY / f"v{FORMAT_VERSION}"
    directory.mkdir(parents=True, exist_ok=True)
    new_rows = make_all_kinds_table(seed=1)[:18].replace("Lima", "Quito")
    rows = json.loads(new_rows.to_json(orient="records"))
    for method in CLUSTERERS:
        path = directory / f"{method.__name__}.ampdc"
        if not path.exists():
            fit_all_kinds_model(method).save(path, include_rows=method is ampdc.AMDPC)
            record = {"rows": rows, "expected": record_behavior(ampdc.load(path), rows)}
            path.with_suffix(".json").write_text(json.dumps(record) + "\n", encoding="utf-8")
            print(f"wrote {path}")


if __name__ == "__main__":
    main()
