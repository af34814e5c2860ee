import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc_c._columns import Columns
from ampdc_c._model import Model

CENTER_KINDS: tuple[str, ...]
CENTROID_INIT_METHODS: tuple[str, ...]

class CentroidModel(Model):
    @property
    def cost(self) -> float: ...
    @property
    def gamma(self) -> float: ...
    @property
    def n_iterations(self) -> int: ...
    @property
    def n_clusters(self) -> int: ...
    @property
    def n_levels(self) -> NDArray[np.int32]: ...
    def get_means(self) -> NDArray[np.float64]: ...
    def get_level_frequencies(self) -> list[NDArray[np.float64]]: ...
    def predict(self, columns: Columns, n_threads: int = 0) -> NDArray[np.int32]: ...
    def compute_costs(self, columns: Columns, n_threads: int = 0) -> NDArray[np.float64]: ...
    def compute_row_costs(
        self, columns: Columns, n_threads: int = 0
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
    def compute_cell_costs(
        self, columns: Columns, labels: ArrayLike, n_threads: int = 0
    ) -> NDArray[np.float64]: ...

class CentroidTrainer:
    def __init__(
        self,
        columns: Columns,
        kind: str,
        *,
        spans: ArrayLike = 0,
        mismatch: ArrayLike = 1,
        steps: ArrayLike = 1,
        gamma: float | None = 1,
        n_threads: int = 0,
    ) -> None: ...
    @property
    def min_distinct_count(self) -> int: ...
    def get_bounds(self) -> NDArray[np.float64]: ...
    def draw_uniform_sample(self, size: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def fit(
        self,
        n_clusters: int,
        *,
        init: str | Columns,
        n_init: int,
        max_iter: int,
        seed: int,
        tol: float | None = None,
        include_labels: bool = True,
    ) -> tuple[CentroidModel, NDArray[np.int32], NDArray[np.int64]]: ...
