"""Type aliases that several packages share."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type LabelArray = NDArray[np.int64]
type NamedArrays = dict[str, NDArray[Any]]
type FilePath = str | os.PathLike[str]
type RandomState = int | np.random.RandomState | np.random.Generator | None

# A column is identified by its name or its index.
type ColumnList = Iterable[str | int] | None
type ColumnLevels = Mapping[Any, Iterable[object]] | None
type ColumnWeights = Mapping[Any, float] | None
