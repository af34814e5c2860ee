"""Convert the caller's columns to the features that the model reads."""

from dataclasses import dataclass

import numpy as np

from ampdc.reference.distance import Ints
from ampdc.reference.peaks.redundancy import Redundancy, list_input_columns, reduce_table
from ampdc.reference.peaks.sampling import Table


@dataclass(frozen=True)
class FeatureMap:
    """The columns that remain without redundancy, then the indicators of missingness."""

    redundancy: Redundancy
    n_levels: Ints  # Of the input columns.
    indicator_columns: Ints

    def list_input_columns(self) -> Ints:
        return np.array([*list_input_columns(self.redundancy), *self.indicator_columns], int)

    def reduce_table(self, table: Table) -> Table:
        numbers, codes, _ = reduce_table(self.redundancy, table.numbers, table.codes, self.n_levels)
        weights = table.column_weights.copy()
        for first, members in self.redundancy.groups.items():
            weights[first] = weights[members].max()
        return Table(numbers, codes, table.weights, weights[list_input_columns(self.redundancy)])

    def make_feature_table(self, table: Table) -> Table:
        reduced, columns = self.reduce_table(table), self.indicator_columns
        is_missing = np.hstack([np.isnan(table.numbers), table.codes < 0])
        codes = np.hstack([reduced.codes, is_missing[:, columns]])
        weights = np.append(reduced.column_weights, table.column_weights[columns])
        return Table(reduced.numbers, codes, table.weights, weights)

    def list_feature_groups(self, column_groups: Ints | None) -> Ints:
        """Return a group index for each feature. An indicator is a group of its own."""
        columns = np.array(list_input_columns(self.redundancy), int)
        groups = columns if column_groups is None else column_groups[columns]
        return np.append(groups, len(self.redundancy.kinds) + self.indicator_columns)
