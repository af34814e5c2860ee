"""The model file format: an uncompressed ZIP archive of one JSON record and raw arrays."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
lazy import zipfile

import numpy as np

from ampdc._typing import FilePath, NamedArrays
from ampdc.io.atomic import atomic_path
from ampdc.persistence.migrations import FORMAT_VERSION, migrate_model
from ampdc.persistence.parameters import decode_parameter, encode_parameter

RECORD_NAME = "model.json"
DTYPES = {"f64": "<f8", "f32": "<f4", "i64": "<i8", "i32": "<i4", "u8": "|u1"}


@dataclass(frozen=True)
class SavedModel:
    """The content of a model file, in the current format."""

    method: str
    parameters: dict[str, Any]
    schema: object
    arrays: NamedArrays
    cluster_names: dict[int, str] = field(default_factory=dict)
    label_map: list[int] | None = None


def make_corrupt_model_error(path: FilePath, cause: object) -> ValueError:
    """Return the error for a file that is not a valid model."""
    return ValueError(f"{path} is not an ampdc model, or is damaged: {cause}")


def write_model(path: FilePath, saved: SavedModel) -> None:
    """Replace the file at `path` atomically."""
    suffixes = {np.dtype(code): suffix for suffix, code in DTYPES.items()}
    record = {
        "format": "ampdc",
        "version": FORMAT_VERSION,
        "method": saved.method,
        "parameters": {name: encode_parameter(value) for name, value in saved.parameters.items()},
        "schema": saved.schema,
        "cluster_names": sorted(saved.cluster_names.items()),
        "label_map": saved.label_map,
        "arrays": sorted(saved.arrays),
    }
    # A bare ZipInfo has no timestamp, so the same model always gives the same bytes.
    with atomic_path(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(RECORD_NAME), json.dumps(record))
        for name, array in sorted(saved.arrays.items()):
            stored = array.astype(array.dtype.newbyteorder("<"), copy=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.{suffixes[stored.dtype]}"), stored.tobytes())


def read_model(path: FilePath) -> SavedModel:
    """Read a file of any supported format version; raise ValueError if it is invalid."""
    with Path(path).open("rb") as file:
        try:
            members = _read_members(zipfile.ZipFile(file), os.fstat(file.fileno()).st_size)
            record = json.loads(members.pop(RECORD_NAME))
            version = record["version"]
            if record["format"] != "ampdc" or type(version) is not int or version < 1:
                raise ValueError("its format is unknown")
            if version <= FORMAT_VERSION:
                arrays = _parse_arrays(members)
                if sorted(arrays) != record["arrays"]:
                    raise ValueError(f"its arrays differ from the list in {RECORD_NAME}")
                migrate_model(version, record, arrays)
                return _parse_record(record, arrays)
        except KeyError as error:
            raise make_corrupt_model_error(path, f"{error} is absent or unknown") from None
        except (
            zipfile.BadZipFile,
            ValueError,
            TypeError,
            OSError,
            EOFError,
            RuntimeError,
        ) as error:
            raise make_corrupt_model_error(path, error) from None
    raise ValueError(
        f"{path} has model format {version}, and this ampdc reads up to {FORMAT_VERSION}: "
        "upgrade ampdc."
    )


def _read_members(archive: zipfile.ZipFile, file_size: int) -> dict[str, bytes]:
    members = archive.infolist()
    # With no compressed or overlapping members, memory use is bounded by the file's size.
    if any(member.compress_type or member.flag_bits & 1 for member in members):
        raise ValueError("it has compressed or encrypted members")
    if sum(max(member.file_size, member.compress_size) for member in members) > file_size:
        raise ValueError("its members are larger than the file")
    return {member.filename: archive.read(member) for member in members}


def _parse_arrays(members: dict[str, bytes]) -> NamedArrays:
    arrays = {}
    for filename, content in members.items():
        name, _, suffix = filename.rpartition(".")
        stored = np.frombuffer(content, DTYPES[suffix])
        arrays[name] = stored.astype(stored.dtype.newbyteorder("="))
    return arrays


def _parse_record(record: dict[str, Any], arrays: NamedArrays) -> SavedModel:
    match record:
        case {
            "method": str(method),
            "parameters": dict(encoded),
            "schema": schema,
            "cluster_names": list(names),
            "label_map": list() | None as label_map,
        }:
            parameters = {name: decode_parameter(value) for name, value in encoded.items()}
            return SavedModel(method, parameters, schema, arrays, dict(names), label_map)
    raise ValueError(f"a key of {RECORD_NAME} is absent or has the wrong type")
