"""Open a table in any supported format, and read it whole or in batches."""

import csv
import errno
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO
lazy from tempfile import TemporaryDirectory

import pyarrow as pa

from ampdc.exceptions import Argument, CellError, ParameterError
from ampdc.io.options import MAX_ROW_BYTES, ReadOptions, validate_column_count
from ampdc.io.source import DecisionLog, Source, rename_columns
lazy from ampdc.io.arff import open_arff
lazy from ampdc.io.columnar import open_arrow_ipc, open_parquet
lazy from ampdc.io.delimited import open_delimited
lazy from ampdc.io.excel import open_excel
lazy from ampdc.io.json_records import open_json
lazy from ampdc.io.statistical import open_statistical
lazy from ampdc.io.text_file import TextFile

# The first bytes of each binary format and compression.
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bz2": rb"BZh[1-9]1AY&SY",
    "parquet": rb"PAR1",
    "arrow_file": rb"ARROW1",
    "arrow_stream": rb"\xff\xff\xff\xff",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_COMPRESSIONS = ("gzip", "zstd", "bz2")
_BINARY_SUFFIXES = (".parquet", ".xlsx", ".arrow", ".feather", ".sav", ".dta", ".sas7bdat")
_ARFF_START_PATTERN = re.compile(r"(\s|%.*)*+@relation\s", re.I)
_JSON_START_PATTERN = re.compile(r'\s*((\[\s*)?\{\s*("(\\.|[^"\\])*"\s*:|\})|\[\s*[\[\]])')
_PREFIX_LENGTH = MAX_ROW_BYTES // 16
_PANDAS_INDEX_PATTERN = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class TableFile:
    """An open table. `label` names it in messages."""

    source: Source
    label: str
    decisions: DecisionLog

    def read_cells(self) -> pa.Table:
        """Return the whole table, with the cells as the file stores them."""
        with _prefix_errors(self.label):
            (cells,) = self.source.read_batches(False)
        return rename_columns(cells, self.source.names)

    def read_batches(self) -> Iterator[pa.Table]:
        """Yield the table in at least one batch, of bounded size if the format allows."""
        with _prefix_errors(self.label):
            for cells in self.source.read_batches(True):
                yield rename_columns(cells, self.source.names)

    def drop_artifact_columns(self, cells: pa.Table) -> pa.Table:
        """Drop the empty columns that trailing delimiters create, and an unnamed pandas index."""
        columns = enumerate(zip(self.source.titles, cells.columns, strict=True))
        return cells.select(
            [
                index
                for index, (title, column) in columns
                if (title.strip() or column.null_count < len(column))
                and not _PANDAS_INDEX_PATTERN.fullmatch(title)
            ]
        )

    def resolve_name(self, key: str | int) -> str:
        """Return the name of the column `key`: a position, or a name in any case and spacing."""
        names = self.source.names
        matches = self._names_by_key.get(_normalize_name(str(key)), [])
        if str(key) in matches:
            return str(key)
        if isinstance(key, str) and len(matches) == 1:
            return matches[0]
        if isinstance(key, int) and -len(names) <= key < len(names):
            return names[key]
        listed_names = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
        raise ValueError(f"{self.label} has no column {key!r}; its columns are {listed_names}")

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.source.names:
            groups.setdefault(_normalize_name(name), []).append(name)
        return groups


def _normalize_name(name: str) -> str:
    return "".join(unicodedata.normalize("NFC", name).replace("_", " ").split()).casefold()


@contextmanager
def open_table(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[TableFile]:
    """Open `path`, or standard input for "-".

    Within the block, a `CellError` gets the file's name and the location of its row.
    """
    label = "standard input" if path == "-" else os.fspath(path)
    with ExitStack() as stack:

        def copy_to_disk(stream: IO[bytes]) -> Path:
            directory = TemporaryDirectory(prefix="ampdc-", ignore_cleanup_errors=True)
            copy_path = Path(stack.enter_context(directory), "input")
            with copy_path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            return copy_path

        file_path = Path(path).expanduser()
        if path == "-":
            file_path = copy_to_disk(sys.stdin.buffer)
        elif file_path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "is a directory, not a file", label)
        elif not file_path.is_file():  # A pipe can be read only once.
            file_path = copy_to_disk(stack.enter_context(file_path.open("rb")))
        decisions = DecisionLog()
        with _prefix_errors(label):
            source = _open_source(file_path, options, decisions, copy_to_disk)
            validate_column_count(len(source.titles))
        try:
            yield TableFile(source, label, decisions)
        except CellError as error:
            error.source = label
            if error.row is not None:
                error.location = source.locate_row(error.row)
            raise


def _detect_file_type(path: Path, compression: str | None) -> str | None:
    with pa.input_stream(path, compression) as stream:
        signature = stream.read(32)
    return next((name for name, regex in _SIGNATURES.items() if re.match(regex, signature)), None)


def _open_source(
    path: Path,
    options: ReadOptions,
    decisions: DecisionLog,
    copy_to_disk: Callable[[IO[bytes]], Path],
) -> Source:
    suffix, compression = path.suffix.lower(), None
    file_type = "por" if suffix == ".por" else _detect_file_type(path, None)
    if file_type in _COMPRESSIONS:
        compression = file_type
        if file_type := _detect_file_type(path, compression):  # Binary formats need to seek.
            with pa.input_stream(path, compression) as stream:
                path = copy_to_disk(stream)
    if file_type in _COMPRESSIONS:
        raise ValueError("the file is compressed more than once")
    if file_type == "parquet":
        return open_parquet(path)
    if file_type in ("arrow_file", "arrow_stream"):
        return open_arrow_ipc(path, is_stream=file_type == "arrow_stream")
    if file_type == "excel":
        return open_excel(path, options, decisions)
    if file_type:
        return open_statistical(path, file_type, options, decisions)
    if suffix in _BINARY_SUFFIXES and path.stat().st_size:
        raise ValueError(f"the file is corrupt, or its format is not {suffix}")
    file = TextFile.from_path(path, compression, options.encoding, decisions)
    with file.open_text() as text:
        prefix = text.read(_PREFIX_LENGTH)
    if _ARFF_START_PATTERN.match(prefix):
        return open_arff(file)
    is_json = suffix in (".json", ".jsonl", ".ndjson") or _JSON_START_PATTERN.match(prefix)
    if is_json and options.delimiter is None:
        return open_json(file, prefix, options, decisions)
    return open_delimited(file, options, decisions)


@contextmanager
def _prefix_errors(label: str) -> Iterator[None]:
    """Add the file's name to the errors of a reader."""
    try:
        yield
    except (ParameterError, CellError) as error:
        error.source = label
        raise
    except UnicodeError as error:
        raise ParameterError(
            t"{label}: the text is not valid {getattr(error, 'encoding', 'Unicode')} throughout; "
            t"pass {Argument('encoding')}, which is usually cp1252 for files from Windows"
        ) from None
    except (ValueError, OSError, pa.ArrowException, csv.Error) as error:
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
            raise
        raise ValueError(f"{label}: {error}") from None
