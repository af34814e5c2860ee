"""A schema inferred from merged sketches equals that of the whole table."""

import numpy as np
import pandas as pd
import pytest

from ampdc.distributed.column_sketch import infer_sketched_schema, merge_sketches, sketch_partition
from ampdc.exceptions import CellError
from ampdc.table import infer_schema

LIMIT = 200


def infer_from_partitions(partitions, **declared):
    indices = range(partitions[0].shape[1])
    sketches = [sketch_partition(frame, indices, LIMIT, declared) for frame in partitions]
    return infer_sketched_schema(partitions[0][:0], merge_sketches(sketches, LIMIT), declared)


def test_sampled_sketches_keep_what_decides_a_kind():
    rng = np.random.default_rng(0)
    rows, numbers = np.arange(3000), rng.normal(50, 5, 3000).round(3)
    days = pd.to_datetime(rng.integers(9000, size=3000), unit="D")
    frame = pd.DataFrame(
        {
            "sentinel": np.where(rows % 1500 == 7, -999, numbers),
            "price": np.where(rows == 2500, "refused", [f"${number}" for number in numbers]),
            "day": days.strftime("%d/%m/%Y"),
            "checkbox": np.where(rows < 100, "Bus", None),
        }
    )
    declared = {"missing": {"price": "refused"}}
    partitions = [frame[:1000], frame[1000:]]
    schema = infer_from_partitions(partitions, **declared)
    assert schema == infer_schema(frame, **declared)[0]
    assert [column.n_missing for column in schema.columns] == [2, 1, 0, 0]
    with pytest.raises(CellError, match="'price' has 'refused', which"):
        infer_from_partitions(partitions)


def test_ordered_categories_that_differ_by_partition_are_merged():
    orders = ["small", "large"], ["small", "medium", "large"]
    partitions = [pd.DataFrame({"x": pd.Categorical(o, o, ordered=True)}) for o in orders]
    (column,) = infer_from_partitions(partitions).columns
    assert (column.kind, column.levels) == ("ordinal", ("small", "medium", "large"))
