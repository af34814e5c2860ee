"""The tables that the speed benchmarks run on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from generators import make_planted_table
from tables import Case, load_labelled


@dataclass(frozen=True)
class Shape:
    """A generated table with planted clusters. Its rows repeat if `distinct_count` is set."""

    row_count: int
    numeric_count: int = 7
    categorical_count: int = 8
    cluster_count: int = 8
    level_count: int = 5
    distinct_count: int | None = None
    seed: int = 0


def generate_table(shape: Shape, max_rows: int | None = None) -> Case:
    row_count = min(shape.row_count, max_rows or shape.row_count)
    distinct_count = min(shape.distinct_count or row_count, row_count)
    case = make_planted_table(
        distinct_count,
        shape.numeric_count,
        shape.categorical_count,
        shape.cluster_count,
        shape.level_count,
        shape.seed,
    )
    if distinct_count == row_count:
        return case
    rows = np.arange(row_count) % distinct_count
    frame = case.frame.iloc[rows].reset_index(drop=True)
    return replace(case, frame=frame, labels=case.labels[rows])


@dataclass(frozen=True)
class Workloads:
    """A source of generated tables and public data sets, limited to `max_rows` rows each."""

    data_directory: Path
    max_rows: int | None = None

    def load(
        self, table: Shape | str, row_count: int | None = None, *, complete: bool = True
    ) -> Case:
        """Generate a table, or sample `row_count` rows of the data set of that name.

        With `complete`, a data set's rows with a missing value are dropped first.
        """
        limit = min(filter(None, (row_count, self.max_rows)), default=None)
        if isinstance(table, Shape):
            return generate_table(table, limit)
        return load_labelled(self.data_directory, table, limit, complete=complete)
