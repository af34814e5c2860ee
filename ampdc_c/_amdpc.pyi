from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc_c._columns import Columns
from ampdc_c._model import Model

DENSITIES: tuple[str, ...]
AMDPC_DEFAULTS: Mapping[str, Any]

class ExactModel(Model):
    @staticmethod
    def fit(
        columns: Columns,
        *,
        density: str = ...,
        euclidean: bool = ...,
        n_neighbors: float = 0,
        neighbor_share: float = ...,
        cutoff: float = 0,
        cutoff_quantile: float = ...,
        max_rows: int = ...,
        n_threads: int = 0,
    ) -> ExactModel: ...
    @property
    def n_neighbors(self) -> float: ...
    @property
    def cutoff(self) -> float: ...
    def get_points(self) -> Columns: ...
    def get_graph(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int32]]: ...
    def link_parents(
        self, rho: ArrayLike, n_threads: int = 0
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int32]]: ...
    def get_point_of_row(self) -> NDArray[np.int32]: ...
    def get_first_rows(self) -> NDArray[np.int64]: ...
    def select_centers(
        self,
        *,
        n_clusters: int | None = None,
        centers: ArrayLike | None = None,
        thresholds: tuple[float, float] | None = None,
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.bool_]]: ...
    def match_rows(self, columns: Columns, n_threads: int = 0) -> NDArray[np.int32]: ...
    def find_halo(self, labels: ArrayLike, n_threads: int = 0) -> NDArray[np.bool_]: ...
    def compute_distances(
        self, columns: Columns, points: ArrayLike, n_threads: int = 0
    ) -> NDArray[np.float64]: ...
