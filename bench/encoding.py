"""Typing and encoding a table, beside scikit-learn's encoders and pandas' get_dummies."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import measure_best_time

from ampdc import MixedEncoder
from ampdc.table import infer_schema

NUMBERS = [f"float{i}" for i in range(4)] + [f"int{i}" for i in range(3)]
LEVEL_COUNTS = {f"label{i}": n for i, n in enumerate((2, 3, 5, 6, 7, 14, 16, 40))}


def make_table(n_rows: int) -> pd.DataFrame:
    """Seven number columns and eight of labels."""
    rng = np.random.default_rng(0)
    columns = {
        name: rng.normal(size=n_rows) if name.startswith("float") else rng.integers(90, size=n_rows)
        for name in NUMBERS
    }
    for name, n_levels in LEVEL_COUNTS.items():
        levels = np.array([f"{name} level {i}" for i in range(n_levels)], object)
        columns[name] = levels[rng.integers(n_levels, size=n_rows)]
    return pd.DataFrame(columns)


def make_containers(frame: pd.DataFrame) -> dict[str, tuple[object, object]]:
    """Our input and scikit-learn's, which is the same except that it gets pandas for Arrow."""
    pandas = {
        f"pandas {dtype}": frame.astype(dict.fromkeys(LEVEL_COUNTS, dtype))
        for dtype in ("str", "object", "category")
    }
    polars = pl.from_pandas(frame)
    categories = polars.cast(dict.fromkeys(LEVEL_COUNTS, pl.Categorical))
    same = pandas | {"polars str": polars, "polars category": categories}
    return {name: (X, X) for name, X in same.items()} | {"Arrow": (pa.table(frame), frame)}


def print_times(task: str, ours: float, theirs: float) -> None:
    print(f"{task:<44}{ours * 1e3:>12.3f}{theirs * 1e3:>17.3f}{theirs / ours:>8.1f}x", flush=True)


def time_multilabel(row_count: int) -> None:
    """Cells of about 3 of 20 options, beside pandas' `str.get_dummies`."""
    is_selected = np.random.default_rng(0).random((row_count, 20)) < 0.15
    options = np.array([f"option {i}" for i in range(20)], object)
    cells = pd.Series([";".join(options[row]) for row in is_selected])
    print_times(
        f"multilabel, {row_count:,} rows, str.get_dummies",
        measure_best_time(partial(infer_schema, cells.to_frame("options"))),
        measure_best_time(partial(cells.str.get_dummies, ";")),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1_000_000])
    sizes = parser.parse_args().rows
    peer = make_column_transformer(
        (StandardScaler(), NUMBERS), (OneHotEncoder(), list(LEVEL_COUNTS))
    )
    print(f"{'':<44}{'ampdc ms':>12}{'peer ms':>17}{'ratio':>9}")
    for n_rows in sizes:
        repeats = 3 if n_rows > 10_000 else 30
        for name, (ours, theirs) in make_containers(make_table(n_rows)).items():
            print_times(
                f"fit {n_rows:,} rows, {name}",
                measure_best_time(partial(infer_schema, ours), repeats=repeats),
                measure_best_time(partial(peer.fit_transform, theirs), repeats=repeats),
            )
            print_times(
                f"encode {n_rows:,} rows, {name}",
                measure_best_time(partial(infer_schema(ours)[0].encode, ours), repeats=repeats),
                measure_best_time(partial(peer.transform, theirs), repeats=repeats),
            )
    frame = make_containers(make_table(max(sizes)))["pandas str"][0]
    for name, threshold in {"dense": 0, "sparse": 1}.items():
        pair = MixedEncoder(sparse_output=bool(threshold)), clone(peer)
        pair[1].set_params(sparse_threshold=threshold)
        times = (measure_best_time(partial(encoder.fit_transform, frame)) for encoder in pair)
        print_times(f"MixedEncoder, {max(sizes):,} rows, {name}", *times)
    time_multilabel(max(sizes))
    frame = make_table(1000)
    schema, _ = infer_schema(frame)
    peer.fit(frame)
    for name, (ours, theirs) in make_containers(frame.head(1)).items():
        print_times(
            f"encode one row, {name}",
            measure_best_time(partial(schema.encode, ours), repeats=30),
            measure_best_time(partial(peer.transform, theirs), repeats=30),
        )


if __name__ == "__main__":
    main()
