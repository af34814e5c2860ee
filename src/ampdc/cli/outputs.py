"""Validate the output paths before any work, and build what the subcommands write."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

lazy from ampdc.models import ClusterModel, RowScores
lazy from ampdc.table import Schema


def validate_paths(inputs: Mapping[str, str], outputs: Mapping[str, str | None]) -> None:
    """`inputs` maps a description to its path, and `outputs` maps a flag to its path."""
    descriptions = {_identify_file(path): description for description, path in inputs.items()}
    for flag, name in outputs.items():
        if name == "-" and flag != "-o":
            raise ValueError(f"{flag} needs the name of a file")
        if name is None or name == "-":
            continue
        path = Path(name)
        if path.is_dir():
            raise ValueError(f"cannot write {name}: it is a directory")
        if path.exists() and not path.is_file():  # A device or a pipe.
            continue
        directory = path.resolve().parent
        if not directory.is_dir():
            raise ValueError(f"cannot write {name}: there is no directory {directory}")
        if not all(os.access(part, os.W_OK) for part in (directory, path) if part.exists()):
            raise ValueError(f"cannot write {name}: permission denied")
        if description := descriptions.get(identity := _identify_file(name)):
            raise ValueError(f"{flag} {name} would overwrite {description}; choose another name")
        descriptions[identity] = f"the file of {flag}"


def _identify_file(name: str) -> object:
    """Return a value that is equal for all of a file's names, links and redirections."""
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).expanduser().stat()
        return status.st_dev, status.st_ino
    return os.path.normcase(Path(name).resolve())


def make_result_columns(
    model: ClusterModel, scores: RowScores, include_scores: bool
) -> dict[str, pa.Array]:
    """Return the columns to append to the input's rows."""
    # `pa.array` would import `numpy.ma`.
    buffers = [None, pa.py_buffer(scores.labels)]
    columns = {"cluster": pa.Array.from_buffers(pa.int64(), len(scores.labels), buffers)}
    if include_scores:
        columns["cluster_name"] = pa.array(model.cluster_names).take(columns["cluster"])
        optional = {"probability": scores.probability, "outlier_score": scores.outlier_score}
        columns |= {name: pa.array(value) for name, value in optional.items() if value is not None}
    return columns


def make_column_records(schema: Schema) -> list[dict[str, object]]:
    return [
        {"name": c.name, "kind": c.kind, "missing": c.n_missing, "reason": c.reason}
        for c in schema.columns
    ]
