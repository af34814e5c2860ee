from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ampdc_c._columns import Columns

def count_column_bins(
    columns: Columns, edges: Sequence[NDArray[np.float64]], n_threads: int = 0
) -> list[NDArray[np.float64]]: ...
