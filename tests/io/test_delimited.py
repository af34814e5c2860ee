import bz2
import gzip
import io
import sys

import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from ampdc import read_table
from ampdc.io.options import MAX_ROW_BYTES
from ampdc.table import MAX_COLUMNS

HEADER = "city,joined,income,visits\n"
ROWS = [
    "Zürich,2024-01-31,1234.5,3\n",
    "Orléans,2024-02-01,-20.25,0\n",
    "Zürich,2023-12-05,,7\n",
    "Orléans,2024-03-14,99000.75,2\n",
    "Zürich,2024-04-02,15.5,1\n",
    "Zürich,2024-04-03,16.5,4\n",
]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
EXPECTED = pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"])


def assert_expected(frame):
    assert [dtype.kind for dtype in frame.dtypes] == list("OMfi")
    assert_frame_equal(frame, EXPECTED, check_dtype=False)


def format_dates(date_format):
    return EXPECTED.to_csv(index=False, date_format=date_format)


VARIANTS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",?,").replace(",", "  "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "currency": CLEAN.replace("1234.5", '"$1,234.50"').replace("-20.25", "(20.25)"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",1234.5", ', "1,234.5"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Customers\n\n" + CLEAN,
    "wide title": "Customers,,,\nExported:,today,,\n,,,\n" + CLEAN,
    "units": HEADER + ",,EUR,count\n" + BODY,
    "total": CLEAN + "Total,,100247,17\n",
    "blank lines": HEADER + "\n  \n" + BODY + "\n\n",
    "separator rows": CLEAN + ",,,\n,,,\n",
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "missing markers": CLEAN.replace(",,", ", N/A ,"),
    "blank string": CLEAN.replace(",,", '," ",'),
    "letter case": CLEAN.replace("Zürich", "ZÜRICH", 1),
    "final period": CLEAN.replace("Zürich", "Zürich.", 1),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "day first": format_dates("%d/%m/%Y"),
    "month first": format_dates("%m/%d/%Y"),
    "dotted dates": format_dates("%d.%m.%Y"),
    "month names": format_dates("%d %b %Y"),
    "utf-8-sig": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16-le": CLEAN.encode("utf-16-le"),
    "utf-16 title": ("Kunden\n\n" + CLEAN).encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(CLEAN.encode()),
    "source note": CLEAN + "Source: the 2024 census\n",
    "padded note": CLEAN + ",,,\nFigures are provisional,,,\nContact us,,,\n",
    "short note": CLEAN + "\nFigures are provisional\n",
    "total and note": CLEAN + "Total,,100247,17\n\n* Estimated, in part\n",
    "trailing delimiter in data": HEADER + BODY.replace("\n", ",\n"),
    "row count": CLEAN + "(6 rows)\n",
    "question row": HEADER + "Where do you live?,Since when?,Your income,Your visits\n" + BODY,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_equals_clean_file(read_content, variant):
    assert_expected(read_content(VARIANTS[variant]))


@pytest.mark.parametrize(
    ("name", "shape", "numeric_count"),
    [
        ("diagnosis.data", (120, 8), 1),
        ("adult-test.csv", (16_281, 15), 6),
        ("breast-cancer.csv", (286, 10), 1),
        ("titanic.csv", (891, 12), 7),
        ("hepatitis.arff", (155, 20), 6),
        ("Immunotherapy.xlsx", (90, 8), 8),
    ],
)
def test_published_files(data_dir, name, shape, numeric_count):
    frame = read_table(data_dir / "raw" / name)
    assert frame.shape == shape
    assert frame.select_dtypes("number").shape[1] == numeric_count
    assert frame.select_dtypes("datetime").empty


@pytest.mark.parametrize("title", ["", "Customers,,,\n,,,\n"])
def test_no_header(read_content, title):
    frame = read_content(title + BODY)
    assert list(frame) == ["column_1", "column_2", "column_3", "column_4"]
    assert_expected(frame.set_axis(EXPECTED.columns, axis=1))


def test_interior_row_of_empty_cells_is_kept(read_content):
    frame = read_content("a,b\n1,x\n,\n3,y\n")
    assert frame.isna().all(axis=1).tolist() == [False, True, False]


def test_none_and_na_are_missing_only_in_numeric_columns(read_content):
    frame = read_content("country,test,x\nNA,None,1.5\nFR,high,NA\nNA,?,None\nFR,low,2\n")
    assert frame["country"].tolist() == ["NA", "FR", "NA", "FR"]
    assert frame["test"].isna().tolist() == [False, False, True, False]
    assert frame["x"].isna().tolist() == [False, True, True, False]


def test_codes_keep_their_digits(read_content):
    frame = read_content("zip,big\n02134,9007199254740993\n90210,\n")
    assert frame["zip"].tolist() == ["02134", "90210"]
    assert frame["big"][0] == 9007199254740993


def test_short_codes_are_case_sensitive(read_content):
    frame = read_content("gene,sex\n" + "AA,M\nAa,M\naa,m\n" * 3)
    assert frame["gene"].nunique() == 3
    assert set(frame["sex"]) == {"M"}
    assert read_content(VARIANTS["letter case"], keep_spelling=True)["city"].nunique() == 3


def test_cells_after_the_head_determine_types(read_content):
    frame = read_content("x,y,z\n" + "1,2.5,a\n" * 140_000 + "1.5,NA,é\n")
    assert frame.iloc[-1].fillna(0).tolist() == [1.5, 0, "é"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Bern,2024-01-01,1\n" + BODY, "line 8 has 3 fields"),
        (CLEAN * 40 + "Bern,2024-01-01,1,2,3\n", "line 281 has 5 fields"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 opens a quote"),
        ("d,x\n01/02/2024,1\n03/04/2024,2\n", "01/02/2024.*dayfirst"),
        ("a;b\n1.234;x\n2.500;y\n", "1.234.*decimal"),
        (CLEAN.replace("15.5", "about 15"), "table.csv: .*'income' has 'about 15' on line 6"),
        (b"a,b\n" + b"1,x\n" * 300_000 + b"2,\xe9\n", "pass encoding"),
        (CLEAN + "Bern,2024-01-01\n", "line 8 has 2 fields"),
        (CLEAN + "Source: census\n" + BODY, "line 8 has 1 field "),
        ('a,b\n1,"big tv\n2,x\n3,"big tv\n4,y\n', "line 2 opens a quote"),
        ('a,b,c\n1,x,2\n1,"big tv,2\n2,x,3\n2,x,3\n3,27",4\n', "quote on line 3 encloses"),
        ('a,b\n"x\ny",1\n\nz,2\nw,3,4\n', "line 6 has 3 fields"),
        ('a,"b\n1,2\n3,4\n', "line 1 opens a quote"),
        ("", "no table"),
        (bytes(range(256)) * 9, "not delimited text"),
        (b"PAR1 and no more", "table.csv"),
        (gzip.compress(CLEAN.encode())[:-20], "table.csv"),
        (b"PK\x03\x04 and no more", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_or_ambiguous_file_raises(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


def test_options_override_inference(read_content):
    dates = "d,x\n01/02/2024,1\n03/04/2024,-999\n"
    assert read_content(dates, dayfirst=True)["d"].dt.month.tolist() == [2, 4]
    assert read_content(dates, dayfirst=False, missing=["-999"])["x"].isna().tolist() == [
        False,
        True,
    ]
    assert read_content("a;b\n1.234;x\n", decimal=",")["a"][0] == 1234
    assert read_content("a,b\nc,d\n", header=False).shape == (2, 2)
    assert list(read_content("a,b\nc,d\n1,2\n", skip_rows=1)) == ["c", "d"]
    assert read_content("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["a"][0] == "Łódź"
    frame = read_content("zip,code\n007,1\n010,2\n", numeric=["zip"], categorical=[1])
    assert frame["zip"].tolist() == [7, 10]
    assert frame["code"].dtype == "category"


def test_repeated_and_blank_names_are_made_unique(read_content):
    assert list(read_content("a,a,,b\n1,2,3,4\n")) == ["a", "a_2", "column_3", "b"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(VARIANTS["gzip"])))
    assert_expected(read_table("-"))


def test_frame_is_writable(read_content):
    frame = read_content(CLEAN)
    frame.iloc[0] = frame.iloc[1]
    assert frame.iloc[0].equals(frame.iloc[1])


@pytest.mark.parametrize("text", ["£35", "Besançon", "don\u2019t", "12°C"])
def test_cp1252_is_not_mistaken_for_another_code_page(read_content, text):
    frame = read_content(f"a,b\n{text},1\n".encode("cp1252"), ignore=["a"])
    assert frame["a"][0] == text


def test_quoted_line_breaks_are_kept(read_content):
    frame = read_content('a,b\n1,"12 Elm Road, Flat 2\nLeeds"\n2,"5" disk\n3,"x\ny"\n')
    assert frame["b"].tolist() == ["12 Elm Road, Flat 2\nLeeds", "5 disk", "x\ny"]


def test_quote_option_resolves_stray_quotes(read_content):
    content = 'a,b,c\n1,x,2\n1,"big tv,2\n2,x,3\n2,x,3\n3,27",4\n'
    assert read_content(content, quote="")["b"].tolist() == ["x", '"big tv', "x", "x", '27"']
    assert len(read_content(content, quote='"')) == 2


def test_cell_error_counts_titles_blank_lines_and_line_breaks(read_content):
    content = 'Sales\n\nnote,x\n"a\nb",1.5\n\n' + "c,2.5\nd,3.5\ne,4.5\nf,5.5\n" + "g,oops\n"
    with pytest.raises(ValueError, match="'oops' on line 11"):
        read_content(content)


def test_missing_markers_of_one_column(read_content):
    frame = read_content("a,b\n99,99\n1,2\n", missing={"A": ["99"]})
    assert frame.isna().to_numpy().tolist() == [[True, False], [False, False]]


@pytest.mark.parametrize("row_index", [5, 500])
def test_row_length_limit(read_content, row_index):
    def make_content(cell):
        return "a,note\n" + "1,k\n" * row_index + f"2,{cell}\n" + "3,k\n"

    cell = "w" * (MAX_ROW_BYTES - 8)
    assert read_content(make_content(cell), ignore=["note"])["note"][row_index] == cell
    with pytest.raises(ValueError, match=f"line {row_index + 2} exceeds the limit"):
        read_content(make_content(cell * 3))


def test_column_limit(read_content):
    with pytest.raises(ValueError, match=f"the limit is {MAX_COLUMNS:,}"):
        read_content(("a," * MAX_COLUMNS + "a\n") * 2)
