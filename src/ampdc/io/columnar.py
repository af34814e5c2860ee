"""Parquet and Arrow IPC, whose types and metadata are kept."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from ampdc.io.options import BATCH_BYTES
from ampdc.io.source import Source

_NANOSECOND_RANGE_MS = 2**63 // 10**6  # int64 nanoseconds span the years 1677 to 2262.


def open_parquet(path: Path) -> Source:
    int96_unit = _select_int96_unit(path)

    def open_file() -> pq.ParquetFile:
        return pq.ParquetFile(
            path, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit=int96_unit
        )

    with open_file() as file:
        schema = file.schema_arrow

    def read_batches(streaming: bool) -> Iterator[pa.Table]:
        with open_file() as file:
            if not (streaming and file.metadata.num_rows):
                yield file.read()
                return
            for batch in file.iter_batches(max(1, BATCH_BYTES // (16 * len(schema)))):
                yield pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata)

    return Source("Parquet", schema.names, read_batches)


def _select_int96_unit(path: Path) -> str:
    """Return nanoseconds, the precision of INT96, unless a timestamp would overflow them."""
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="ms") as file:
        paths = [column.path for column in file.schema if column.physical_type == "INT96"]
        for batch in file.iter_batches(columns=paths) if paths else []:
            for column in batch.columns:
                if not pa.types.is_timestamp(column.type):  # Nested, so not examined.
                    return "us"
                if (pc.max(pc.abs(column.cast(pa.int64()))).as_py() or 0) >= _NANOSECOND_RANGE_MS:
                    return "us"
    return "ns"


def open_arrow_ipc(path: Path, is_stream: bool) -> Source:
    with pa.OSFile(str(path)) as file:
        schema = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).schema

    def read_batches(streaming: bool) -> Iterator[pa.Table]:
        with pa.OSFile(str(path)) as file:
            reader = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file)
            batches: list[pa.RecordBatch] = []
            byte_count = 0
            for batch in (
                reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            ):
                batch.validate(full=True)  # The reader does not check offsets or indices.
                if streaming and byte_count >= BATCH_BYTES:
                    yield pa.Table.from_batches(batches, schema)
                    batches, byte_count = [], 0
                batches.append(batch)
                byte_count += batch.nbytes
            yield pa.Table.from_batches(batches, schema)

    return Source("Arrow IPC", schema.names, read_batches)
