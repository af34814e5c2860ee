from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

class Model:
    def to_arrays(self) -> dict[str, NDArray[Any]]: ...
    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def mismatch(self) -> NDArray[np.float64]: ...
