"""Read and copy table files without parsing or clustering them."""

import pyarrow as pa

from ampdc.io.options import ReadOptions
from ampdc.io.read import open_table
from ampdc.io.write import open_writer


def read_cells(path):
    with open_table(path, ReadOptions()) as file:
        return file.read_cells()


def copy_table(input_path, output_path):
    """Copy a table in batches, with each row's index in its batch as the column `cluster`."""
    with (
        open_table(input_path, ReadOptions()) as file,
        open_writer(str(output_path), file.source, file.read_batches()) as append_batch,
    ):
        for cells in file.read_batches():
            append_batch(cells, {"cluster": pa.array(range(cells.num_rows), pa.int64())})
