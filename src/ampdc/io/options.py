"""The options and size limits of the file readers."""

from dataclasses import dataclass

from ampdc.exceptions import Argument, ParameterError
from ampdc.table import MAX_COLUMNS

MAX_ROW_BYTES = 4 << 20  # Also Arrow's block size, since a row may span only two blocks.
BATCH_BYTES = 32 << 20
HEAD_ROW_COUNT = 200  # Rows from which the dialect and the header are inferred.


@dataclass(frozen=True)
class ReadOptions:
    """Where a file's table is and how it is stored. None means inferred; see `read_table`."""

    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    sheet: str | None = None
    value_labels: bool = True

    def __post_init__(self) -> None:
        delimiter = self.delimiter
        if delimiter is not None and (
            len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n'
        ):
            raise ParameterError(
                t"{Argument('delimiter')} must be one ASCII character, not {delimiter!r}."
            )
        if self.quote not in (None, '"', "'", ""):
            raise ParameterError(
                t"{Argument('quote')} must be a quotation mark or empty, not {self.quote!r}."
            )
        for name in ("header_rows", "skip_rows", "skip_footer"):
            if (row_count := getattr(self, name)) is not None and row_count < 0:
                raise ParameterError(t"{Argument(name)} must be at least 0, not {row_count}.")


def validate_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise ValueError(f"the table has {column_count:,} columns; the limit is {MAX_COLUMNS:,}")
