"""Labelled tables: generated, or read from the public data directory."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class LabelledTable:
    frame: pd.DataFrame
    numeric: list[str]
    categorical: list[str]
    labels: np.ndarray


def make_planted_table(n_rows, n_numeric, n_categorical, n_clusters, n_levels, seed):
    """Return well-separated clusters of equal expected size."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_clusters, size=n_rows)
    noise = rng.standard_normal((n_numeric, n_rows))
    numbers = {f"x{i}": row + rng.normal(0, 4, n_clusters)[labels] for i, row in enumerate(noise)}
    categories = {}
    for i, codes in enumerate(rng.integers(n_levels, size=(n_categorical, n_rows), dtype=np.int32)):
        modes = rng.integers(n_levels, size=n_clusters, dtype=np.int32)
        codes = np.where(rng.random(n_rows, dtype=np.float32) < 0.85, modes[labels], codes)
        categories[f"c{i}"] = pd.Categorical.from_codes(codes, [f"v{j}" for j in range(n_levels)])
    return LabelledTable(pd.DataFrame(numbers | categories), [*numbers], [*categories], labels)


def load_labelled(data_dir, name, max_rows=None, complete=False):
    """Read a table with the column kinds of index.json; `complete` drops incomplete rows."""
    entry = json.loads((data_dir / "index.json").read_text(encoding="utf-8"))[name]
    dtypes = dict.fromkeys(entry["categorical"], str) | dict.fromkeys(entry["numeric"], float)
    frame = pd.read_csv(data_dir / entry["file"], dtype=dtypes, keep_default_na=False, na_values="")
    if complete:
        frame = frame.dropna()
    if max_rows is not None and len(frame) > max_rows:
        frame = frame.sample(max_rows, random_state=0)
    frame = frame.astype(dict.fromkeys(entry["categorical"], "category")).reset_index(drop=True)
    labels = pd.factorize(frame["label"], sort=True)[0]
    features = frame[[name for name in frame if name in dtypes]]
    return LabelledTable(features, entry["numeric"], entry["categorical"], labels)
