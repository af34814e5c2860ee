import pytest

from ampdc import read_table


@pytest.fixture
def read_content(tmp_path):
    """Write text or bytes to a file, and return what `read_table` reads from it."""

    def write_and_read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return write_and_read
