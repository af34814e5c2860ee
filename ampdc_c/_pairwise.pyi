import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc_c._columns import Columns
from ampdc_c._model import Model

def find_distinct_rows(
    columns: Columns, labels: ArrayLike, n_clusters: int, n_threads: int = 0
) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.float64]]: ...
def compute_row_hashes(columns: Columns, n_threads: int = 0) -> NDArray[np.uint64]: ...
def compute_distances(
    model: Model, columns: Columns, n_threads: int = 0
) -> NDArray[np.float32]: ...
def compute_silhouette_widths(
    model: Model, columns: Columns, counts: ArrayLike, n_threads: int = 0
) -> NDArray[np.float64]: ...
