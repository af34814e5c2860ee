import pytest


@pytest.fixture
def read_arff(read_content):
    def read_instances(attributes, rows):
        header = "".join(f"@attribute {attribute}\n" for attribute in attributes)
        return read_content(f"% note\n@relation r\n{header}@data\n{rows}")

    return read_instances


@pytest.mark.parametrize(
    ("attribute", "rows", "expected"),
    [
        ('d date "MM/dd/yyyy"', "01/02/2024,1\n", ["2024-01-02 00:00:00"]),
        ("d date yyyyMMdd", "20241231,1\n", ["2024-12-31 00:00:00"]),
        ("d date \"d MMM yy 'at' HH:mm\"", "'3 Feb 21 at 10:05',1\n", ["2021-02-03 10:05:00"]),
        ("d date", "2024-12-31T01:02:03,1\n", ["2024-12-31 01:02:03"]),
        ("s {'a\\nb','a\\tb'}", "'a\\nb',1\n'a\\tb',2\n", ["a\nb", "a\tb"]),
        ("s {a,b}", "a,1 % it's a comment\n% another\n\nb,2\n", ["a", "b"]),
        ("s {'a b'}", "'a b',1\n\"a b\",3\n", ["a b"] * 2),
        ("s string", "'\\\"a\\\", {5%}',1\n'it\\'s',2\n", ['"a", {5%}', "it's"]),
        ("s string", "New York , 1\nO'Hare,2\n", ["New York", "O'Hare"]),
        ("s {'?',null}", "'?',1\nnull,2\n?,3\n", ["?", "null", "nan"]),
        ("s {bit, bIt}", "bit,1\nbIt,2\n", ["bit", "bIt"]),
        ("'it\\'s' numeric", "1,1\n", ["1"]),
        ("s {a}", "a,1,{5}\n", ["a"]),
        ("s {a}", "a 1\na\t2\n", ["a", "a"]),
        ("s {a}", "", []),
    ],
)
def test_first_column(read_arff, attribute, rows, expected):
    frame = read_arff([attribute, "x numeric"], rows)
    assert list(map(str, frame.iloc[:, 0])) == expected
    assert frame["x"].notna().all()


def test_nominal_attribute_has_its_declared_levels(read_arff):
    frame = read_arff(["grade {3,1,2}"], "1\n3\n")
    assert frame["grade"].cat.categories.tolist() == ["3", "1", "2"]


@pytest.mark.parametrize(
    ("attribute", "rows", "message"),
    [
        ("s {a}", "a,1\n% note\nb,2\n", "'b' on line 8, which is not a declared level"),
        ("s {a}", "a,1\n\na\n", "on line 8 has 1 values"),
        ("d date yyyyMMdd", "2024-12-31,1\n", "on line 6, which is not in the declared date"),
        ("s {a}", "{0 a}\n", "sparse ARFF"),
        ("s relational", "", "line 3 declares"),
    ],
)
def test_invalid_file_raises(read_arff, attribute, rows, message):
    with pytest.raises(ValueError, match=message):
        read_arff([attribute, "x numeric"], rows)
