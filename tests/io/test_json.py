import gzip
import json

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

FRAME = pd.DataFrame({"city": ["Zürich", "Bern", None], "x": [1.5, 2.0, 3.0], "n": [1, 2, 3]})
RECORDS = json.loads(FRAME.to_json(orient="records"))
LINES = FRAME.to_json(orient="records", lines=True, force_ascii=False)
VARIANTS = {
    "array": json.dumps(RECORDS, indent=2),
    "lines": LINES,
    "lines with crlf and a bom": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
    "absent key": LINES.replace('"city":null,', ""),
    "envelope": json.dumps({"count": 3, "links": [{"a": 1}], "results": RECORDS}),
    "lists": json.dumps({name: [row[name] for row in RECORDS] for name in FRAME}),
    "rows": json.dumps([list(FRAME), *(list(row.values()) for row in RECORDS)]),
    "columns": FRAME.to_json(),
    "split": FRAME.to_json(orient="split"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_equals_frame(read_content, variant):
    assert_frame_equal(read_content(VARIANTS[variant]), FRAME)


def test_rows_keyed_by_index(read_content):
    frame = read_content(FRAME.to_json(orient="index"))
    assert_frame_equal(frame.drop(columns="index"), FRAME)


@pytest.fixture(params=["array", "lines"])
def read_records(request, read_content):
    def serialize_and_read(records, **options):
        lines = list(map(json.dumps, records))
        content = "\n".join(lines) if request.param == "lines" else f"[{','.join(lines)}]"
        return read_content(content, **options)

    return serialize_and_read


def test_nested_values(read_records):
    frame = read_records([{"a": {"b": {"c": 1}}, "tags": ["x", "y"]}, {"a": None, "tags": []}])
    assert frame["a.b.c"].fillna(0).tolist() == [1, 0]
    assert list(map(list, frame["tags"])) == [["x", "y"], []]


@pytest.mark.parametrize(
    "cells",
    [[10**19 + 1, 10**19 + 2], [1, "a"], ["2024-01-01T10:00:00+02:00"] * 2, [2**60 + 1, 0.5]],
)
def test_cells_are_unchanged(read_records, cells):
    frame = read_records([{"a": cell} for cell in cells], ignore=["a"])
    assert list(map(str, frame["a"])) == list(map(str, cells))


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"a": 1}\n{"a": 2}\n{"a": }\n', "not valid JSON.*line 3"), ("[]", "no table")],
)
def test_invalid_file_raises(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


def test_brackets_in_a_csv_header(read_content):
    assert list(read_content("[id],{name}\n1,a\n")) == ["[id]", "{name}"]
