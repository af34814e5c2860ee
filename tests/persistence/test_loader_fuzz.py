"""Corrupt model files at random. Each must raise ValueError on loading, or else be usable.

For a longer search, in `tests/`: `python -m persistence.test_loader_fuzz SECONDS [FIRST_SEED]`.
"""

import io
import itertools
import json
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
from support.clusterers import CLUSTERERS
from support.generate_model_fixtures import (
    FIXTURE_DIRECTORY,
    fit_all_kinds_model,
    make_all_kinds_table,
)

import ampdc
from ampdc.persistence.model_file import DTYPES, RECORD_NAME

ROWS = make_all_kinds_table(seed=1)
EDGE_FLOATS = [0.0, -1.0, 0.5, 5e-324, 1e-40, 1e29, 1e39, 1e308, -1e308, np.inf, -np.inf, np.nan]
EDGE_JSON = [None, True, "", "x", "\ud800", [], [[]], [None], {}, {"pairs": [[[], 1]]}, 2, 10**30]

# A predicate on the result of each attribute that a model may have.
OPERATIONS = {
    "predict": lambda model: set(model.predict(ROWS)) <= set(range(model.n_clusters_)),
    "describe": lambda model: "cluster" in str(model.describe()).lower(),
    "transform": lambda model: model.transform(ROWS).shape == (90, model.n_clusters_),
    "explain_rows": lambda model: len(model.explain_rows(ROWS, top=1)) == 90,
    "measure_drift": lambda model: model.measure_drift(ROWS).row_count == 90,
    "predict_proba": lambda model: model.predict_proba(ROWS).shape == (90, model.n_clusters_),
    "recut": lambda model: model.recut(2).n_clusters_ == 2,
    "halo_": lambda model: model.halo_.shape == model.labels_.shape,
}


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def make_valid_files(directory):
    """Return the members of a file of each method, with and without rows, and of format 1."""
    models = [fit_all_kinds_model(method) for method in CLUSTERERS]
    models.append(ampdc.AMDPC(3, density="gaussian", metric="euclidean").fit(ROWS))
    files = [read_members(path) for path in sorted(FIXTURE_DIRECTORY.glob("v1/*.ampdc"))]
    for model in models:
        for include_rows in (True, isinstance(model, ampdc.AMDPC)):
            model.save(directory / "valid", include_rows)
            files.append(read_members(directory / "valid"))
    return files


def walk_json(node):
    """Yield every container in a JSON value with each of its keys."""
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from walk_json(node[key])


def corrupt_record(content, rng):
    record = json.loads(content)
    (node, key), (source, source_key) = rng.choices(list(walk_json(record)), k=2)
    if rng.random() < 0.15:
        del node[key]
    else:
        copied = json.loads(json.dumps(source[source_key]))
        node[key] = rng.choice([copied, rng.choice(EDGE_JSON), rng.choice(EDGE_FLOATS)])
    return json.dumps(record).encode()


def corrupt_array(content, dtype, rng):
    array = np.frombuffer(content, dtype).copy()
    if not len(array) or rng.random() < 0.1:
        return np.resize(array, rng.choice([0, 1, len(array) + 1, len(array) // 2])).tobytes()
    index = rng.randrange(len(array))
    if array.dtype.kind == "f":
        values = EDGE_FLOATS
    else:
        values = [0, 1, -1, -2, int(array.max()) + 1, 2**31 - 3, 2**31 - 1, -(2**31), 2**63 - 1]
    with np.errstate(all="ignore"):
        value = np.array(rng.choice([rng.choice(values), rng.choice(array)])).astype(dtype)
    array[rng.choice([index, index, slice(index, None), slice(None)])] = value
    return array.tobytes()


def make_corrupt_file(files, seed):
    """Most corruptions keep the checksums valid, since only those pass the ZIP reader."""
    rng = random.Random(seed)
    members = dict(rng.choice(files))
    corrupts_archive = rng.random() < 0.1
    for _ in range(0 if corrupts_archive else rng.choice([1, 1, 1, 2, 4])):
        name = RECORD_NAME if rng.random() < 0.4 else rng.choice(list(members))
        if name == RECORD_NAME:
            members[name] = corrupt_record(members[name], rng)
        else:
            members[name] = corrupt_array(members[name], DTYPES[name.rpartition(".")[2]], rng)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    content = bytearray(buffer.getvalue())
    for _ in range(rng.randint(1, 4) if corrupts_archive else 0):
        content[-rng.randint(1, rng.choice([22, 1500, len(content)]))] = rng.randrange(256)
    return content


def use_corrupt_file(files, seed, directory):
    """Return the outcome of loading the file, and that of each operation if it loads."""
    (directory / "corrupt").write_bytes(make_corrupt_file(files, seed))
    with warnings.catch_warnings(action="ignore"):
        try:
            model = ampdc.load(directory / "corrupt")
        except ValueError as error:
            assert "damaged" in str(error) or "upgrade" in str(error)
            return [("load", "raised")]
        outcomes = [("load", "passed")]
        for name, is_result_valid in OPERATIONS.items():
            try:
                if hasattr(model, name):
                    assert is_result_valid(model), name
                    outcomes.append((name, "passed"))
            except ampdc.MissingRowsError:
                continue
            except ValueError:  # For example, the file now names a column that ROWS lacks.
                outcomes.append((name, "raised"))
    return outcomes


def test_corrupt_file_is_rejected_or_usable(tmp_path):
    files = make_valid_files(tmp_path)
    counts = Counter(
        each for seed in range(300) for each in use_corrupt_file(files, seed, tmp_path)
    )
    assert counts["load", "raised"] > 100
    assert counts["predict", "passed"] > 0.8 * counts["load", "passed"] > 30
    for name in OPERATIONS:
        assert counts[name, "passed"] > counts[name, "raised"], counts


def main(seconds, first_seed=0):
    counts, failures, deadline = Counter(), Counter(), time.monotonic() + seconds
    with tempfile.TemporaryDirectory() as name:
        files = make_valid_files(Path(name))
        for seed in itertools.count(first_seed):
            if time.monotonic() > deadline:
                break
            print(f"seed {seed}", end="\r", file=sys.stderr)  # Identifies the input of a crash.
            try:
                counts.update(use_corrupt_file(files, seed, Path(name)))
            except Exception as error:
                failure = (
                    f"{type(error).__name__} at {traceback.extract_tb(error.__traceback__)[-1]}"
                )
                if failure not in failures:
                    print(f"seed {seed}: {traceback.format_exc()}")
                failures[failure] += 1
    print(*(f"{count:8} {outcome}" for outcome, count in (counts + failures).items()), sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
