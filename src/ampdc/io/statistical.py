"""SPSS, Stata and SAS files, through pyreadstat."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ampdc.io.options import ReadOptions
from ampdc.io.source import DecisionLog, Source, import_extra, make_table_source

FORMAT_NAMES = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}


def open_statistical(
    path: Path, file_type: str, options: ReadOptions, decisions: DecisionLog
) -> Source:
    """Read a file whose `file_type` is a key of `FORMAT_NAMES`."""
    pyreadstat = import_extra("pyreadstat", "stats")
    arguments: dict[str, Any] = {"output_format": "dict"}
    if options.encoding and file_type != "por":
        arguments["encoding"] = options.encoding
    try:
        columns, metadata = getattr(pyreadstat, f"read_{file_type}")(path, **arguments)
        value_labels = metadata.variable_value_labels
        catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        if file_type == "sas7bdat" and (catalog := next(filter(Path.is_file, catalogs), None)):
            formats = pyreadstat.read_sas7bcat(catalog, **arguments)[1].value_labels
            variables = metadata.variable_to_label.items()
            value_labels = {name: formats[key] for name, key in variables if key in formats}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"invalid {FORMAT_NAMES[file_type]} file: {error}") from None
    arrays = {name: _convert_cells(cells) for name, cells in columns.items()}
    for name, labels in value_labels.items() if options.value_labels else []:
        array = _apply_labels(arrays[name], labels, metadata.variable_measure.get(name))
        if array is not None:
            arrays[name] = array
            decisions.add_decision("value_labels", "replaced codes with their value labels")
    return make_table_source(FORMAT_NAMES[file_type], pa.table(arrays))


def _convert_cells(cells: list[Any]) -> pa.Array:
    array = pa.array(cells, from_pandas=True)
    if pa.types.is_string(array.type):  # These formats have no other missing value for a string.
        return pc.if_else(pc.equal(array, ""), None, array)
    if pa.types.is_floating(array.type):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.int64())
    return array


def _apply_labels(
    codes: pa.Array, labels: Mapping[Any, str], measure: str | None
) -> pa.Array | None:
    """Return the labels of `codes`, or None if some have no label, as on a 1 to 7 scale."""
    observed = codes.unique().drop_null().to_pylist()
    if not observed or not all(code in labels for code in observed):
        return None
    observed.sort()
    counts = Counter(labels[code] for code in observed)
    levels = [labels[c] if counts[labels[c]] == 1 else f"{labels[c]} ({c})" for c in observed]
    indices = pc.index_in(codes, pa.array(observed, codes.type))
    if measure == "ordinal":
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=True)
    return pa.array(levels).take(indices)
