"""No cell changes between any input format and any output format."""

import csv
import datetime as dt
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from support.files import copy_table, read_cells

ROW_COUNT = 4
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
INTEGERS = st.integers(-(2**63), 2**63 - 1)
DATETIMES = st.datetimes().map(lambda value: value.replace(microsecond=0))
AMBIGUOUS_TEXT = st.sampled_from(
    ["1", "1.1", "1.10", "007", "+44", "1E5", "$100", "€100", "1,2", "NA", "5%", "=1+1", "true"]
)
TEXT_CELLS = [
    AMBIGUOUS_TEXT,
    st.text("ab é,;\t\n\"'\\<&=", min_size=1, max_size=4).map("x{}x".format),
    st.integers(0, 10**22).map(str),
    st.decimals(-999, 999, places=2).map(str),
    *(cells.map(str) for cells in (INTEGERS, FLOATS, DATETIMES, st.dates(), st.booleans())),
]
JSON_CELLS = [*TEXT_CELLS, INTEGERS, FLOATS, st.booleans()]
ARROW_CELLS = [*JSON_CELLS, st.decimals(-1e20, 1e20, places=2), st.datetimes(), st.dates()]
ARROW_CELLS += [st.times(), st.timedeltas(-dt.timedelta(9999), dt.timedelta(9999))]
# The writers that create these inputs round a float to 16 digits.
DOUBLE_CELLS = [*TEXT_CELLS, st.integers(-(10**9), 10**9).map(lambda value: value / 100)]


def list_rows(columns):
    return list(zip(*columns.values(), strict=True))


def write_csv(columns, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *list_rows(columns)])


def write_arff(columns, path):
    lines = ["@relation r", *(f"@attribute {name} string" for name in columns), "@data"]
    lines += [",".join("?" if c is None else repr(c) for c in row) for row in list_rows(columns)]
    path.write_text("\n".join(lines), encoding="utf-8")


def write_json(columns, path):
    path.write_text(json.dumps(columns))


def write_json_lines(columns, path):
    records = (dict(zip(columns, row, strict=True)) for row in list_rows(columns))
    path.write_text("\n".join(map(json.dumps, records)))


def write_parquet(columns, path):
    pq.write_table(pa.table(columns), path)


def write_ipc(columns, path):
    table = pa.table(columns)
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)


def write_excel(columns, path):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as workbook:
        sheet = workbook.add_worksheet()
        for index, (name, cells) in enumerate(columns.items()):
            sheet.write_column(0, index, [name, *cells])


def write_spss(columns, path):
    pyreadstat.write_sav(pd.DataFrame(columns), path)


def write_stata(columns, path):
    pyreadstat.write_dta(pd.DataFrame(columns), path)


def write_sas(columns, path):
    pyreadstat.write_xport(pd.DataFrame(columns), path)


CELLS_BY_WRITER = {
    write_csv: TEXT_CELLS,
    write_arff: TEXT_CELLS,
    write_json: JSON_CELLS,
    write_json_lines: JSON_CELLS,
    write_parquet: ARROW_CELLS,
    write_ipc: ARROW_CELLS,
    write_excel: DOUBLE_CELLS,
    write_spss: DOUBLE_CELLS,
    write_stata: DOUBLE_CELLS,
    write_sas: DOUBLE_CELLS,
}
PARSERS = {
    bool: lambda text: text.lower() == "true",
    int: int,
    float: float,
    Decimal: Decimal,
    dt.date: dt.datetime.fromisoformat,
    dt.datetime: dt.datetime.fromisoformat,
    dt.time: dt.time.fromisoformat,
    dt.timedelta: pd.Timedelta,
}


def normalize_value(value):
    """Make equal what Excel does not distinguish: a date and its midnight, and number types."""
    if type(value) is dt.date:
        return dt.datetime.combine(value, dt.time())
    return Decimal(repr(value)) if isinstance(value, float) else value


def assert_same_cell(original, copy, is_formula_guarded):
    if original is None or copy is None:
        assert original is copy
    elif isinstance(original, str) and isinstance(copy, str):
        assert copy == ("'" if is_formula_guarded and original == "=1+1" else "") + original
    elif isinstance(original, str):
        parse_text = Decimal if type(copy) is int else PARSERS[type(copy)]
        assert normalize_value(parse_text(original)) == normalize_value(copy) or (
            float(original) == copy and repr(float(original)) == original
        )
    else:
        value = PARSERS[type(original)](copy) if isinstance(copy, str) else copy
        assert normalize_value(value) == normalize_value(original)


@pytest.mark.parametrize("suffix", [".csv", ".tsv.gz", ".csv.zst", ".parquet", ".xlsx"])
@pytest.mark.parametrize("write_input", CELLS_BY_WRITER, ids=lambda function: function.__name__)
@settings(max_examples=5)
@given(data=st.data())
def test_cells_are_unchanged(tmp_path_factory, write_input, suffix, data):
    columns = {"key": [f"k{index}" for index in range(ROW_COUNT)]}
    for index, cells in enumerate(CELLS_BY_WRITER[write_input]):
        values = data.draw(st.lists(cells, min_size=ROW_COUNT - 1, max_size=ROW_COUNT - 1))
        columns[f"c{index}"] = [*values, None]
    directory = tmp_path_factory.mktemp("round_trip")
    write_input(columns, directory / "input")
    copy_table(directory / "input", directory / f"output{suffix}")
    output = read_cells(directory / f"output{suffix}").to_pydict()
    assert list(output) == [*columns, "cluster"]
    is_formula_guarded = write_input is not write_csv and suffix not in (".parquet", ".xlsx")
    for name, cells in columns.items():
        assert len(set(output[name])) == len(set(cells))
        for original, copy in zip(cells, output[name], strict=True):
            assert_same_cell(original, copy, is_formula_guarded)
