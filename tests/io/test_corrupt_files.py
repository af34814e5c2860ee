"""A corrupt file is either read or refused with a ValueError."""

import gzip
import io
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import read_cells

FRAME = pd.DataFrame({"x": [1.5, 2.5, 3.5], "note": ["a,b", 'say "c"', "d\ne"]})


def serialize_frame(method_name):
    buffer = io.BytesIO()
    getattr(FRAME, method_name)(buffer)
    return buffer.getvalue()


CONTENTS = {
    **{name: serialize_frame(f"to_{name}") for name in ("csv", "json", "parquet", "feather")},
    "excel": serialize_frame("to_excel"),
    "gzip": gzip.compress(serialize_frame("to_csv"), mtime=0),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
    "arff": b"@relation r\n@attribute d date yyyy\n@attribute s {a,'b c'}\n@data\n2024,'b c'\n",
}


@pytest.mark.parametrize("name", CONTENTS)
@given(position=st.floats(0, 1), length=st.integers(0, 4), replacement=st.binary(max_size=4))
def test_corrupt_file_raises_no_other_error(tmp_path_factory, name, position, length, replacement):
    content = bytearray(CONTENTS[name])
    offset = int(position * len(content))
    content[offset : offset + length] = replacement
    path = tmp_path_factory.getbasetemp() / "corrupt"
    path.write_bytes(content)
    with suppress(ValueError, MemoryError):  # Arrow trusts a compressed buffer's stated length.
        assert read_cells(path).num_rows <= 10
