import datetime as dt
import sys

import pytest
import xlsxwriter

from ampdc import read_table

ROWS = [["city", "x", "day"], *([f"c{i % 3}", i + 0.5, dt.date(2024, 1, 1 + i)] for i in range(9))]


@pytest.fixture
def write_workbook(tmp_path):
    def write_sheets(**sheets):
        """Each sheet maps a cell, such as "B2", to the rows that start there."""
        path = tmp_path / "table.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
            for name, ranges in sheets.items():
                sheet = workbook.add_worksheet(name)
                for cell, rows in ranges.items():
                    first_row, first_column = xlsxwriter.utility.xl_cell_to_rowcol(cell)
                    for index, row in enumerate(rows, first_row):
                        sheet.write_row(index, first_column, row)
        return path

    return write_sheets


def test_table_among_cover_title_empty_rows_and_notes(write_workbook):
    rows = [["Customers"], [], *ROWS[:4], [], *ROWS[4:], [], ["Source:", "census"], ["Draft"]]
    path = write_workbook(cover={"A1": [["Read me"]]}, data={"B2": rows})
    frame = read_table(path)
    assert [dtype.kind for dtype in frame.dtypes] == list("OfM")
    assert frame["x"].tolist() == [row[1] for row in ROWS[1:]]
    assert len(read_table(path, skip_rows=3)) == 9
    with pytest.raises(ValueError, match="no sheet 'other'"):
        read_table(path, sheet="other")


def test_cell_error_names_the_sheet_row(write_workbook):
    path = write_workbook(data={"A3": [*ROWS[:4], [], ["c0", "oops"], *ROWS[4:]]})
    with pytest.raises(ValueError, match="'oops' in row 8 of the sheet"):
        read_table(path)


def test_distant_cell_is_refused_before_allocation(write_workbook):
    path = write_workbook(data={"A1": ROWS}, sparse={"A1": ROWS, "XFD1000000": [["note"]]})
    with pytest.raises(ValueError, match=r"'sparse' .* 1,000,000 rows and 16,384 columns"):
        read_table(path)
    assert len(read_table(path, sheet="data")) == 9


def test_missing_extra_is_named(read_content, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match="extra 'excel': pip install python-calamine"):
        read_content(b"PK\x03\x04")
