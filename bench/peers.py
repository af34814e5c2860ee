"""The peer methods of the quality benchmark, each with its own rule for choosing k.

Missing numbers become the column's median and a missing category becomes a level of its own.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, minmax_scale, scale

type Labels = NDArray[np.integer[Any]]
type Matrix = NDArray[np.float64]
type Fit = Callable[[int], tuple[float, Partition]]  # k -> (score to maximize, partition)

DEFAULT_MAX_K = 15
VARIANCE_FLOOR = 1e-2  # with its default, StepMix fits components to single repeated values
MIN_FULL_VARIANCE = 1e-4
MAX_STEPS_WITHOUT_GAIN = 3
SILHOUETTE_SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class Partition:
    """A method's result. A field is None if the method does not provide it."""

    labels: Labels
    confidence: Matrix | None = None  # the probability of each row's own cluster
    is_outlier: NDArray[np.bool_] | None = None
    is_separated: bool | None = None


@dataclass(frozen=True)
class Task:
    """A table without its labels, and the largest k to try."""

    frame: pd.DataFrame
    numeric: list[str]
    categorical: list[str]
    max_k: int = DEFAULT_MAX_K
    is_generated: bool = False  # StepMix may then answer 1, and starts from k-means

    def impute_numbers(self, rescale: Callable[[Matrix], Matrix]) -> Matrix:
        columns = self.frame[self.numeric]
        values: Matrix = columns.fillna(columns.median()).fillna(0).to_numpy(dtype=float)
        return rescale(values) if self.numeric else values

    def factorize_categories(self) -> list[Labels]:
        return [
            pd.factorize(self.frame[column], sort=True, use_na_sentinel=False)[0]
            for column in self.categorical
        ]


def _encode_one_hot(codes: Labels, n_levels: int | None = None) -> Matrix:
    return np.eye(n_levels or codes.max() + 1)[codes]


def _encode_standardized_one_hot(task: Task) -> Matrix:
    return np.hstack(
        [task.impute_numbers(scale), *map(_encode_one_hot, task.factorize_categories())]
    )


def _encode_mccaffrey(task: Task) -> Matrix:
    blocks = [
        codes[:, None] / 2 if codes.max() < 2 else _encode_one_hot(codes) / (codes.max() + 1)
        for codes in task.factorize_categories()
    ]
    return np.hstack([task.impute_numbers(minmax_scale), *blocks])


def _compute_gower_distances(task: Task) -> Matrix:
    total = squareform(pdist(task.impute_numbers(minmax_scale), "cityblock"))
    for codes in task.factorize_categories():
        total += codes[:, None] != codes
    return np.asarray(total / (len(task.numeric) + len(task.categorical)))


def _compute_silhouette(distances: Matrix, labels: Labels) -> float:
    if len(np.unique(labels)) < 2:
        return -1.0
    return float(silhouette_score(distances, labels, metric="precomputed"))


def _prepare_kmeans(points: Matrix) -> Fit:
    distances = pairwise_distances(points)

    def fit(k: int) -> tuple[float, Partition]:
        labels = KMeans(k, n_init=10, random_state=0).fit_predict(points)
        return _compute_silhouette(distances, labels), Partition(labels)

    return fit


def _prepare_gower_pam(task: Task) -> Fit:
    import kmedoids

    distances = _compute_gower_distances(task)

    def fit(k: int) -> tuple[float, Partition]:
        labels = kmedoids.fasterpam(distances, k, random_state=0, n_cpu=1).labels.astype(int)
        return _compute_silhouette(distances, labels), Partition(labels)

    return fit


def _prepare_stepmix(task: Task) -> Fit:
    from stepmix import StepMix

    blocks, model = [task.impute_numbers(scale)], dict[str, dict[str, object]]()
    if task.numeric:
        model["numbers"] = {
            "model": "gaussian_diag",
            "n_columns": len(task.numeric),
            "reg_covar": VARIANCE_FLOOR,
        }
    if task.categorical:
        # Given codes, StepMix would expand them again at every step.
        n_levels = [int(codes.max()) + 1 for codes in task.factorize_categories()]
        blocks += [_encode_one_hot(codes, max(n_levels)) for codes in task.factorize_categories()]
        model["categories"] = {
            "model": "categorical",
            "n_columns": len(n_levels) * max(n_levels),
            "integer_codes": False,
            "max_n_outcomes": max(n_levels),
            "total_outcomes": sum(n_levels),
        }
    points = np.hstack(blocks)

    def fit(k: int) -> tuple[float, Partition]:
        mixture = StepMix(
            k,
            measurement=model,
            # From its default random start it cannot separate dozens of clusters.
            init_params="kmeans" if task.is_generated else "random",
            n_init=3,
            max_iter=200,
            abs_tol=1e-4,
            random_state=0,
            progress_bar=0,
        ).fit(points)
        bic = float(np.nan_to_num(mixture.bic(points), nan=np.inf))
        return -bic, Partition(mixture.predict(points))

    return fit


def _embed_famd(task: Task) -> Matrix:
    """Return the principal coordinates of factor analysis of mixed data, by decreasing variance."""
    indicators = [_encode_one_hot(codes) for codes in task.factorize_categories()]
    blocks = [block / np.sqrt(block.mean(axis=0)) for block in indicators]
    return np.asarray(PCA().fit_transform(np.hstack([task.impute_numbers(scale), *blocks])))


def _select_components(coordinates: Matrix) -> Matrix:
    """Keep the components with a variance above 1 (Kaiser's rule), and at least two."""
    return coordinates[:, : max(2, np.count_nonzero(coordinates.var(axis=0) > 1))]


def _embed_euclidean(task: Task) -> Matrix:
    """Return standardized numbers, or the leading FAMD components if there are categories."""
    return _select_components(_embed_famd(task)) if task.categorical else task.impute_numbers(scale)


def _prepare_famd_kmeans(task: Task) -> Fit:
    coordinates = _embed_famd(task)
    rows = _sample_silhouette_rows(len(coordinates))
    distances = pairwise_distances(_select_components(coordinates)[rows])

    def fit(k: int) -> tuple[float, Partition]:
        # k centroids span k - 1 dimensions.
        labels = KMeans(k, n_init=3, random_state=0).fit_predict(coordinates[:, : k - 1])
        return _compute_silhouette(distances, labels[rows]), Partition(labels)

    return fit


def _prepare_full_mixture(task: Task) -> Fit:
    points = _embed_euclidean(task)

    def fit(k: int) -> tuple[float, Partition]:
        mixture = GaussianMixture(k, reg_covar=MIN_FULL_VARIANCE, random_state=0).fit(points)
        probabilities = mixture.predict_proba(points)
        partition = Partition(probabilities.argmax(axis=1), confidence=probabilities.max(axis=1))
        return -float(mixture.bic(points)), partition

    return fit


def _run_gower_hdbscan(task: Task) -> Partition:
    min_cluster_size = max(5, len(task.frame) // max(50, 3 * task.max_k))
    labels = HDBSCAN(min_cluster_size, metric="precomputed", copy=False).fit_predict(
        _compute_gower_distances(task)
    )
    return Partition(labels, is_outlier=labels < 0)


def _run_assigned_hdbscan(task: Task) -> Partition:
    """Run HDBSCAN, then give each noise row the label of its nearest clustered row."""
    points = _embed_euclidean(task)
    labels = HDBSCAN(max(5, len(points) // 100), copy=True).fit_predict(points)
    is_noise = labels < 0
    if is_noise.any() and not is_noise.all():
        nearest = pairwise_distances_argmin(points[is_noise], points[~is_noise])
        labels[is_noise] = labels[~is_noise][nearest]
    return Partition(labels, is_outlier=is_noise)


def _search_k_grid(fit: Fit, min_k: int, max_k: int) -> int:
    """Try every k up to 15 and every fourth beyond, then all those around the best."""
    coarse = [*range(min_k, DEFAULT_MAX_K + 1), *range(max_k, DEFAULT_MAX_K, -4)]
    best_k = max(coarse, key=lambda k: fit(k)[0])
    return max(range(max(min_k, best_k - 3), min(max_k, best_k + 3) + 1), key=lambda k: fit(k)[0])


def _search_k_ascending(fit: Fit, max_k: int) -> int:
    """Increase k from 1 until `MAX_STEPS_WITHOUT_GAIN` successive values score no better."""
    best_k = 1
    for k in range(2, max_k + 1):
        if fit(k)[0] > fit(best_k)[0]:
            best_k = k
        elif k - best_k == MAX_STEPS_WITHOUT_GAIN:
            break
    return best_k


_PEERS_WITH_K: dict[str, Callable[[Task], Fit]] = {
    "famd_kmeans": _prepare_famd_kmeans,
    "gmm_full_bic": _prepare_full_mixture,
    "onehot_kmeans": lambda task: _prepare_kmeans(_encode_standardized_one_hot(task)),
    "encoded_kmeans": lambda task: _prepare_kmeans(_encode_mccaffrey(task)),
    "gower_pam": _prepare_gower_pam,
    "stepmix": _prepare_stepmix,
}
_PEERS_WITHOUT_K = {
    "hdbscan_1pct_assigned": _run_assigned_hdbscan,
    "gower_hdbscan": _run_gower_hdbscan,
}
PEERS = (*_PEERS_WITH_K, *_PEERS_WITHOUT_K)


def run_peer(name: str, task: Task, given_ks: set[int]) -> dict[int | None, Partition]:
    """Return a peer's partitions by requested k; the key None has the peer's own choice."""
    if name in _PEERS_WITHOUT_K:
        return {None: _PEERS_WITHOUT_K[name](task)}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = cache(_PEERS_WITH_K[name](task))
        if name == "gmm_full_bic":
            own_k = _search_k_ascending(fit, task.max_k)
        else:
            min_k = 1 if name == "stepmix" and task.is_generated else 2
            own_k = _search_k_grid(fit, min_k, task.max_k)
        return {k: fit(k or own_k)[1] for k in (None, *given_ks)}


def _sample_silhouette_rows(row_count: int) -> Labels:
    return np.random.default_rng(0).permutation(row_count)[:SILHOUETTE_SAMPLE_SIZE]


def run_kmeans_sweep(frame: pd.DataFrame, numeric: list[str], categorical: list[str]) -> Labels:
    """Run k-means for each k and select by silhouette: the fastest common peer for unknown k."""
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric),
        (OneHotEncoder(), categorical),
        sparse_threshold=0.05,  # Only with many levels is sparse the faster form.
    )
    points = encoder.fit_transform(frame)
    rows = _sample_silhouette_rows(len(frame))
    distances = pairwise_distances(points[rows])
    partitions = (
        KMeans(k, n_init=1, random_state=0).fit_predict(points) for k in range(2, DEFAULT_MAX_K + 1)
    )
    best: Labels = max(partitions, key=lambda labels: _compute_silhouette(distances, labels[rows]))
    return best
