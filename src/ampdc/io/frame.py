"""`read_table`: a file as a pandas DataFrame."""

import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from ampdc.io.options import ReadOptions
from ampdc.io.read import open_table
from ampdc.table import ParseOptions, parse_table

_STORED_TYPE_FORMATS = ("Parquet", "Arrow IPC")  # Their strings are not parsed unless declared.


def read_table(
    path: str | os.PathLike[str],
    *,
    numeric: Iterable[str | int] = (),
    categorical: Iterable[str | int] = (),
    ignore: Iterable[str | int] = (),
    missing: Collection[str] | Mapping[str | None, Collection[str]] = (),
    delimiter: str | None = None,
    quote: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    skip_rows: int | None = None,
    skip_footer: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    value_labels: bool = True,
    keep_spelling: bool = False,
) -> pd.DataFrame:
    """Read a table from a file, with its numbers and dates parsed.

    The formats are delimited text, JSON, JSON Lines, Parquet, Arrow IPC, Excel, ARFF, SPSS, Stata
    and SAS, each optionally compressed with gzip, zstd or bzip2. A parameter that is None is
    inferred from the file.

    Parameters
    ----------
    path : str or path-like
        The file, or "-" for standard input.
    numeric, categorical, ignore : list of str or int
        Names or positions of columns to read as numbers or dates, to read as categories, and to
        leave unparsed.
    missing : list of str, or dict
        Additional markers of a missing value, such as "-999": for every column, or as a mapping
        from a column's name to its markers.
    delimiter : str, optional
        The character between cells.
    quote : str, optional
        The character that encloses a cell, or "" to read quotation marks as text.
    decimal : {".", ","}, optional
        The decimal mark.
    dayfirst : bool, optional
        Whether 01/02/2024 is the first of February.
    header : bool, optional
        Whether the table has a header.
    header_rows : int, optional
        The number of rows in the header. The first two provide the column names.
    skip_rows : int, optional
        The number of rows above the header.
    skip_footer : int, optional
        The number of non-empty rows below the data.
    encoding : str, optional
        The text encoding.
    sheet : str, optional
        The name of a workbook's sheet.
    value_labels : bool, default=True
        Whether to replace the codes of an SPSS, Stata or SAS file with their labels.
    keep_spelling : bool, default=False
        Whether labels that differ only in case, character width or a final period stay distinct.

    Returns
    -------
    pandas.DataFrame
        The rows of data, in file order.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous, or exceeds a size limit.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("shops.csv").write_text("Shops in 2024\\ncity;sales\\nBern;1,5\\nGenf;20,25\\n")
    >>> read_table("shops.csv")
       city  sales
    0  Bern   1.50
    1  Genf  20.25
    """
    options = ReadOptions(
        delimiter, quote, encoding, header, header_rows, skip_rows, skip_footer, sheet, value_labels
    )
    with open_table(path, options) as file:
        declared: dict[str, Any] = {
            kind: list(map(file.resolve_name, [keys] if isinstance(keys, str) else keys))
            for kind, keys in (
                ("numeric", numeric),
                ("categorical", categorical),
                ("ignore", ignore),
            )
        }
        if isinstance(missing, Mapping):
            missing = {key and file.resolve_name(key): value for key, value in missing.items()}
        parse_options = ParseOptions(
            decimal, dayfirst, missing, keep_spelling, file.source.default_decimal
        )
        cells = file.drop_artifact_columns(file.read_cells())
        keep_strings = file.source.format_name in _STORED_TYPE_FORMATS
        table = parse_table(cells, parse_options, **declared, keep_strings=keep_strings)
    columns = dict(zip(table.column_names, map(_convert_column, table.columns), strict=True))
    return pd.DataFrame(columns, copy=False)


def _convert_column(column: pa.ChunkedArray) -> Any:
    """Return a writable NumPy or pandas array with the column's exact values."""
    data_type = column.type
    if column.null_count and pa.types.is_boolean(data_type):
        return pd.BooleanDtype().__from_arrow__(column)
    if column.null_count and pa.types.is_integer(data_type):
        try:
            column = column.cast(pa.float64())
        except pa.ArrowInvalid:  # Above 2**53.
            dtype = pd.UInt64Dtype() if pa.types.is_uint64(data_type) else pd.Int64Dtype()
            return dtype.__from_arrow__(column)
    if pa.types.is_integer(data_type) or pa.types.is_floating(data_type):
        values = column.to_numpy()
        return values if values.flags.writeable else values.copy()
    try:
        values = column.to_pandas(date_as_object=False).array
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # For example, times in nanoseconds.
        return pd.arrays.ArrowExtensionArray(column)
    return values if pa.types.is_string(data_type) else values.copy()
