from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

class Columns:
    def __init__(
        self,
        n_rows: int,
        numeric: Iterable[ArrayLike] = (),
        codes: Iterable[ArrayLike] = (),
        n_levels: ArrayLike = (),
        column_weights: ArrayLike | None = None,
        row_weights: ArrayLike | None = None,
    ) -> None: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def numeric(self) -> tuple[NDArray[np.float64], ...]: ...
    @property
    def codes(self) -> tuple[NDArray[np.int32], ...]: ...
    @property
    def n_levels(self) -> NDArray[np.int32]: ...
    @property
    def column_weights(self) -> NDArray[np.float64]: ...
    @property
    def row_weights(self) -> NDArray[np.float64] | None: ...
    def take(self, rows: NDArray[np.integer[Any]]) -> Columns: ...
