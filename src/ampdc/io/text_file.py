"""A text file, optionally compressed, with its encoding."""

import codecs
import io
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn, Self

import pyarrow as pa
lazy import chardet

from ampdc.exceptions import Argument, ParameterError
from ampdc.io.options import MAX_ROW_BYTES
from ampdc.io.source import DecisionLog

_SAMPLE_BYTES = 1 << 20
_SCAN_BYTES = 1 << 16
# Among all the encodings that chardet knows, it often misidentifies a table in cp1252.
_SUPPORTED_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252"


@dataclass(frozen=True)
class TextFile:
    path: Path
    compression: str | None
    encoding: str

    @classmethod
    def from_path(
        cls, path: Path, compression: str | None, encoding: str | None, decisions: DecisionLog
    ) -> Self:
        if encoding is not None:
            try:
                "".encode(encoding)
            except LookupError:
                raise ParameterError(t"{Argument('encoding', encoding)} is unknown.") from None
            return cls(path, compression, codecs.lookup(encoding).name)
        with pa.input_stream(path, compression) as stream:
            encoding = chardet.detect(
                stream.read(_SAMPLE_BYTES),
                max_bytes=_SAMPLE_BYTES,
                include_encodings=_SUPPORTED_ENCODINGS.split(),
            )["encoding"]
        if encoding is None:
            raise ValueError("the file is not delimited text or any other supported format")
        encoding = codecs.lookup(encoding).name.replace("ascii", "utf-8")
        decisions.add_decision("encoding", f"decoded as {encoding}", warn=encoding == "cp1252")
        return cls(path, compression, encoding)

    def open_bytes(self) -> pa.NativeFile:
        return pa.input_stream(self.path, self.compression)

    def open_text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open_bytes(), self.encoding, newline="")

    def may_contain(self, character: str) -> bool:
        """Return False only if a fast scan proves that the ASCII `character` is absent."""
        if self.compression or not self.encoding.startswith("utf-8"):
            return True
        with self.path.open("rb", buffering=0) as file:
            return any(
                ord(character) in block for block in iter(lambda: file.read(_SCAN_BYTES), b"")
            )

    def iterate_lines(self, skipped_line_count: int = 0) -> Iterator[str]:
        """Yield lines with their terminators, and raise at one that exceeds `MAX_ROW_BYTES`."""
        with self.open_text() as text:
            lines = enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1)
            for line_number, line in islice(lines, skipped_line_count, None):
                if len(line) > MAX_ROW_BYTES:
                    raise_row_length_error(line_number)
                yield line

    def iterate_blocks(self, skipped_line_count: int, length: int) -> Iterator[str]:
        """Yield whole lines, about `length` characters at a time, separated by line feeds."""
        with io.TextIOWrapper(self.open_bytes(), self.encoding) as text:
            for _ in range(skipped_line_count):
                text.readline()
            while block := text.read(min(length, MAX_ROW_BYTES)):
                block += text.readline(MAX_ROW_BYTES + 1)
                if len(block) - block.rfind("\n", 0, -1) > MAX_ROW_BYTES:
                    deque(self.iterate_lines(), 0)  # Raises with the number of the long line.
                yield block


def raise_row_length_error(line_number: int) -> NoReturn:
    raise ValueError(f"line {line_number} exceeds the limit of {MAX_ROW_BYTES >> 20} MiB for a row")
