"""The base class of results that are a list of records."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

lazy import pandas as pd

from ampdc.explain.formatting import convert_to_json


class RecordList[Record]:
    """Records that convert to a DataFrame and to JSON."""

    _DTYPES: ClassVar[dict[str, str]]  # The public keys, which are attributes of a record.

    def __init__(self, records: Iterable[Record]) -> None:
        self._records = list(records)

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each record."""
        rows = [[getattr(record, key) for key in self._DTYPES] for record in self]
        return pd.DataFrame(rows, columns=list(self._DTYPES), dtype=object).astype(self._DTYPES)

    def to_records(self) -> list[dict[str, Any]]:
        """Return one dict of plain values for each record, for `json.dumps`."""
        return [{key: convert_to_json(getattr(r, key)) for key in self._DTYPES} for r in self]
