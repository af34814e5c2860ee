"""Header and footer rules, including rows of data that they must not remove."""

import pytest

BODY = "".join(f"{20 + i},{'Yes' if i % 2 else 'No'},{i % 5}.5\n" for i in range(20))
TABLE = "age,owner,score\n" + BODY


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Q1,Q2,Q3\nYour age,Do you own one?,Rate it\n", ["Q1", "Q2", "Q3"]),
        (
            "Q1,Q2,Q3\nAge,Own,Rate\n" + ",".join(['"{""ImportId"":""Q""}"'] * 3) + "\n",
            ["Q1", "Q2", "Q3"],
        ),
        ("Age,Car,\n,Owner,Score\n", ["Age", "Car - Owner", "Car - Score"]),
        ("Person,Person,Car\nage,owner,score\n", ["Person - age", "Person - owner", "Car"]),
        ("age,owner,score\n-,,-\n", ["age", "owner", "score"]),
        ("Survey,,\nage,owner,score\n", ["age", "owner", "score"]),
        ("Exported:,today,\n,,\nage,owner,score\n", ["age", "owner", "score"]),
    ],
)
def test_header_rows_are_not_data(read_content, header, expected):
    frame = read_content(header + BODY)
    assert len(frame) == 20
    assert list(frame) == expected


@pytest.mark.parametrize(
    "row", [",Maybe,\n", "NA,Maybe,NA\n", ",Yes,\n", "19,Maybe,0.25\n", "19,,\n"]
)
def test_unusual_first_or_last_row_is_data(read_content, row):
    assert len(read_content("age,owner,score\n" + row + BODY)) == 21
    assert len(read_content(TABLE + row)) == 21


@pytest.mark.parametrize("row", ["Jane Doe,,\n", "Total,3,4\n"])
def test_last_row_that_resembles_a_footer_is_data(read_content, row):
    assert len(read_content("name,x,y\nTotal,1,2\nAnn Lee,2,3\nBo Chan,5,6\n" + row)) == 4


def test_first_row_with_stray_words_is_reported(read_content):
    rows = "".join(f"name {i},{i}.5,{i}.25\n" for i in range(20))
    with pytest.raises(ValueError, match="'absent' on line 2"):
        read_content("name,x,y\nAnn,absent,absent\n" + rows)


def test_dashes_are_units_unless_they_mark_missing_values(read_content):
    content = "age,owner,score\n-,,-\n" + BODY
    assert len(read_content(content + "40,No,\n")) == 21
    assert len(read_content(content + "40,No,-\n")) == 22


def test_first_row_of_unique_text_is_data(read_content):
    rows = "".join(f"name {i},city {i},{'ab'[i % 2]}\n" for i in range(20))
    assert len(read_content("name,city,group\nAnn,Bern,c\n" + rows)) == 21


@pytest.mark.parametrize("has_age", [False, True])
def test_checkbox_header_repeats_its_cells(read_content, has_age):
    rows = ["Bus,Train,Car,Taxi", *["Bus,,Car,", ",Train,,Taxi"] * 5]
    if has_age:
        rows = [f"{index or 'age'},{row}" for index, row in enumerate(rows)]
    frame = read_content("\n".join(rows))
    assert (len(frame), list(frame)) == (10, rows[0].split(","))


def test_header_without_a_title_for_row_names(read_content):
    frame = read_content('"x"\t"y"\n"a"\t1\t2\n"b"\t3\t4\n')
    assert frame.to_dict("list") == {"column_1": ["a", "b"], "x": [1, 3], "y": [2, 4]}


def test_header_rows_overrides_inference(read_content):
    content = "a,b,c\nYour age,Own?,Rate it\n" + BODY
    assert len(read_content(content, header_rows=1, ignore=["a", "c"])) == 21
    assert len(read_content(TABLE, header_rows=3)) == 18
    assert len(read_content(TABLE, header_rows=0, ignore=[0, 2])) == 21


def test_skip_footer_overrides_inference(read_content):
    assert len(read_content(TABLE + "Total,,99\n", skip_footer=0, ignore=["age"])) == 21
    assert len(read_content(TABLE + "1,No,2\n\n7\n", skip_footer=2)) == 20
    with pytest.raises(ValueError, match="line 22 has 1 field"):
        read_content(TABLE + "Source: census\n", skip_footer=0)


def test_skipped_rows_are_logged(read_content, caplog):
    read_content("Survey\n" + TABLE + "Source: census\n")
    assert [record.args[1].name for record in caplog.records] == ["skip_rows", "skip_footer"]
