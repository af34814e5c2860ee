"""McCaffrey's encoding, which puts every kind of column on a similar scale for k-means."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ampdc._columns import compute_numeric_bounds, group_core_indices
from ampdc._typing import FloatArray, IndexArray
from ampdc._validation import validate_choice
from ampdc.table import Column, Schema
from ampdc_c import Columns

type BinaryEncoding = Literal["single", "nominal"]

# Rows are encoded in chunks, so that transposing columns into rows stays within the CPU cache.
_CELLS_PER_CHUNK = 1 << 16
_MIN_CHUNK_ROWS = 1024


def scale_min_max(values: FloatArray, minimum: Any, maximum: Any) -> FloatArray:
    """Map `minimum` to 0 and `maximum` to 1, or everything to 0 if they are equal."""
    # The operands are halved because their difference can exceed the largest float.
    half_range = np.where(maximum > minimum, maximum / 2 - minimum / 2, np.inf)
    return np.asarray((values / 2 - minimum / 2) / half_range)


def _flatten_block(block: Any) -> NDArray[Any]:
    """Return one column of a dense or sparse matrix as a vector."""
    return np.ravel(block.toarray() if hasattr(block, "toarray") else block)


@dataclass(frozen=True)
class NumericBlock:
    """The one matrix column that encodes a number, a time or an ordinal rank."""

    column: Column
    minimum: float
    maximum: float
    mean: float
    suffixes = ("",)

    def encode(self, values: FloatArray) -> tuple[FloatArray, int]:
        """Return the cell that each value sets, and its offset in the block."""
        imputed = np.where(np.isnan(values), self.mean, values)
        return scale_min_max(imputed, self.minimum, self.maximum) * np.sqrt(self.column.weight), 0

    def encode_means(self, means: FloatArray) -> FloatArray:
        """Return the block for these means."""
        return self.encode(means)[0][:, None]

    def decode(self, block: Any) -> FloatArray:
        """Return the values of a block."""
        fraction = _flatten_block(block) / np.sqrt(self.column.weight)
        return np.asarray(self.minimum * (1 - fraction) + self.maximum * fraction)


@dataclass(frozen=True)
class CategoricalBlock:
    """The matrix columns that encode a category: one-hot, or one column for two levels."""

    column: Column
    suffixes: tuple[str, ...]
    is_single: bool

    @classmethod
    def make_all(cls, schema: Schema, binary: object) -> list[Self]:
        """Return the block of each categorical column."""
        allows_single = validate_choice("binary", binary, ("single", "nominal")) == "single"
        blocks = []
        for column in schema.categorical_columns:
            levels = (*column.levels, None) if column.n_missing else column.levels
            is_single = allows_single and len(levels) == 2
            blocks.append(cls(column, tuple(f"_{each}" for each in levels[is_single:]), is_single))
        return blocks

    @property
    def base_value(self) -> float:
        """The value of the cell that a level sets, before the column's weight."""
        return 0.5 if self.is_single else 1 / len(self.suffixes)

    @property
    def differing_cell_count(self) -> int:
        """The number of cells in which two levels differ."""
        return 1 if self.is_single else 2

    @property
    def _weighted_value(self) -> float:
        return float(self.base_value * np.sqrt(self.column.weight))

    @cached_property
    def _cells_by_code(self) -> tuple[FloatArray, IndexArray]:
        """The value and the offset of the cell that each code sets: levels, unseen, missing."""
        level_count = len(self.column.levels)
        offsets = np.r_[np.arange(level_count), -1, level_count if self.column.n_missing else -1]
        if self.is_single:
            values = np.where(offsets < 0, 0.5, offsets)
            return values * self._weighted_value, np.zeros_like(offsets)
        return (offsets >= 0) * self._weighted_value, np.maximum(offsets, 0)

    def encode(self, codes: NDArray[np.int32]) -> tuple[FloatArray, IndexArray]:
        """Return the cell that each code sets, and its offset in the block."""
        values, offsets = self._cells_by_code
        return values.take(codes), offsets.take(codes)

    def encode_means(self, fractions: FloatArray) -> FloatArray:
        """Return the block for these fractions of the levels and of missing values."""
        return fractions[:, self.is_single :][:, : len(self.suffixes)] * self._weighted_value

    def decode(self, block: Any) -> IndexArray:
        """Return the codes of a block; -1 for a row that is no closer to any one level."""
        if self.is_single:
            difference = _flatten_block(block) - self._weighted_value / 2
            return np.asarray(np.where(difference == 0, -1, difference > 0), np.intp)
        has_level = _flatten_block(block.max(axis=1)) > 0
        return np.where(has_level, _flatten_block(block.argmax(axis=1)), -1)


class MixedEncoding:
    """A fitted encoding: a block of matrix columns for each core column, in the table's order."""

    def __init__(
        self, schema: Schema, binary: object, bounds: FloatArray, means: FloatArray
    ) -> None:
        blocks: list[Any] = []
        for column, minimum, maximum, mean in zip(
            schema.numeric_columns, *bounds, means, strict=True
        ):
            if column.levels:  # Ranks are 0 to n - 1, so these bounds give steps of 1 / (n + 1).
                minimum, maximum = -1.0, len(column.levels)
            blocks.append(NumericBlock(column, minimum, maximum, mean))
        blocks += CategoricalBlock.make_all(schema, binary)
        self.schema = schema
        self._core_indices = [i for _, indices in group_core_indices(schema) for i in indices]
        self.blocks = [blocks[index] for index in self._core_indices]
        *self._offsets, self.width = accumulate((len(b.suffixes) for b in self.blocks), initial=0)

    @classmethod
    def fit(cls, schema: Schema, columns: Columns, binary: object) -> Self:
        """Return the encoding with the ranges and weighted means of `columns`."""
        weights = np.ones(columns.n_rows) if columns.row_weights is None else columns.row_weights
        means = []
        for values in columns.numeric:
            is_missing = np.isnan(values)
            rows = ~is_missing if is_missing.any() else slice(None)
            # Normalizing the weights first keeps the sum finite.
            means.append((values[rows] * (weights[rows] / (weights[rows].sum() or 1))).sum())
        return cls(schema, binary, compute_numeric_bounds(columns), np.array(means))

    def _encode_chunk(self, columns: Columns, rows: slice) -> tuple[FloatArray, IndexArray]:
        """Return the cell that each column sets in each row, and its index, by column and row."""
        arrays: list[NDArray[Any]] = [*columns.numeric, *columns.codes]
        shape = len(self.blocks), len(range(columns.n_rows)[rows])
        cells, indices = np.empty(shape), np.empty(shape, np.intp)
        for i, (block, core_index) in enumerate(zip(self.blocks, self._core_indices, strict=True)):
            cells[i], offsets = block.encode(arrays[core_index][rows])
            indices[i] = self._offsets[i] + offsets
        return cells, indices

    def _split_rows(self, row_count: int) -> list[slice]:
        step = max(_MIN_CHUNK_ROWS, _CELLS_PER_CHUNK // max(1, len(self.blocks)))
        return [slice(start, start + step) for start in range(0, row_count, step)]

    def encode_dense(self, columns: Columns) -> FloatArray:
        """Return the matrix of these rows."""
        matrix = np.zeros((columns.n_rows, self.width))
        for rows in self._split_rows(columns.n_rows):
            cells, indices = self._encode_chunk(columns, rows)
            matrix[rows].ravel()[indices + np.arange(cells.shape[1]) * self.width] = cells
        return matrix

    def encode_sparse(self, columns: Columns) -> tuple[FloatArray, NDArray[np.int32], IndexArray]:
        """Return the `data`, `indices` and `indptr` of the matrix in CSR form."""
        shape = columns.n_rows, len(self.blocks)
        data, indices = np.empty(shape), np.empty(shape, np.int32)
        for rows in self._split_rows(columns.n_rows):
            data[rows], indices[rows] = (array.T for array in self._encode_chunk(columns, rows))
        return data.ravel(), indices.ravel(), np.arange(columns.n_rows + 1) * len(self.blocks)

    def encode_means(
        self, row_count: int, means: FloatArray, fractions: list[FloatArray]
    ) -> FloatArray:
        """Return the matrix for the means of numeric columns and the level fractions of others."""
        arrays = [*means, *fractions]
        pairs = zip(self.blocks, self._core_indices, strict=True)
        encoded = [block.encode_means(arrays[index]) for block, index in pairs]
        return np.hstack([np.empty((row_count, 0)), *encoded])

    def decode(self, matrix: Any) -> list[NDArray[Any]]:
        """Return the values or codes of each core column, numeric columns first."""
        decoded = {
            index: block.decode(matrix[:, offset : offset + len(block.suffixes)])
            for block, offset, index in zip(
                self.blocks, self._offsets, self._core_indices, strict=True
            )
        }
        return [decoded[index] for index in sorted(decoded)]
