from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc_c._columns import Columns

type _Floats = NDArray[np.float64]

def compute_cluster_statistics(
    columns: Columns,
    labels: ArrayLike,
    exemplars: NDArray[np.integer[Any]],
    is_normalized: bool = False,
    n_threads: int = 0,
) -> tuple[_Floats, _Floats, _Floats, _Floats]: ...
