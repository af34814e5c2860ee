"""Low-rank numeric components of texts, large option sets and vectors."""

import threading
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array
lazy from sklearn.decomposition import TruncatedSVD
lazy from threadpoolctl import threadpool_limits

from ampdc._typing import FloatArray
from ampdc.table.levels import Level

MAX_COMPONENTS = 16
MAX_TERMS = 10_000
MIN_TERM_ROWS = 5  # A rarer term could identify a row, and is too rare to define a cluster.
MAX_FITTED_ROWS = 20_000

_MIN_VARIANCE_FRACTION = 1e-6
_BLAS_LOCK = threading.Lock()  # The BLAS thread limit is global to the process.


@dataclass(frozen=True, eq=False)
class Embedding:
    """A fitted projection of TF-IDF rows, or of centered vectors if there are no `terms`."""

    terms: tuple[Level, ...]
    feature_values: FloatArray  # Each term's inverse document frequency, or the mean vector.
    components: NDArray[np.float32]  # Shape (component count, feature count).
    variance_fractions: FloatArray  # One for each component; they sum to 1.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Embedding) and all(
            np.array_equal(value, getattr(other, name)) for name, value in vars(self).items()
        )

    def __hash__(self) -> int:
        return hash(self.terms)

    def project(self, rows: Any) -> FloatArray:
        """Return shape (component count, row count). A row without known terms is NaN."""
        components = self.components.astype(np.float64)
        if not self.terms:
            # Unlike BLAS, einsum uses one thread and gives a row the same result in any batch.
            offsets = np.einsum("kj,j->k", components, self.feature_values)
            return np.asarray(
                np.einsum("kj,ij->ki", components, rows, order="C") - offsets[:, None]
            )
        scores = np.ascontiguousarray((_weight_terms(rows, self.feature_values) @ components.T).T)
        norms = np.sqrt(sum(score**2 for score in scores))
        return np.asarray(scores / np.where(norms > 1e-6, norms, np.nan))

    def reconstruct(self, scores: FloatArray) -> FloatArray:
        """Map scores of shape (..., component count) to term weights or to vectors."""
        features = np.einsum("...k,kj->...j", scores, self.components)
        return np.asarray(features if self.terms else features + self.feature_values)


def count_terms(
    cell_indices: NDArray[Any], term_indices: NDArray[Any], shape: tuple[int, int]
) -> csr_array:
    """Return the sparse matrix of term counts. Term indices out of range are skipped."""
    is_known = (term_indices >= 0) & (term_indices < shape[1])
    entries = cell_indices[is_known], term_indices[is_known]
    return csr_array((np.ones(len(entries[0])), entries), shape)


def _weight_terms(counts: csr_array, inverse_frequencies: FloatArray) -> csr_array:
    weighted = counts.copy()
    weighted.data = (1 + np.log(counts.data)) * inverse_frequencies[counts.indices]
    return weighted


def hash_vectors(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    """Return a hash of each row's values."""
    bits = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
    multipliers = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64)
    return np.asarray(np.einsum("ij,j->i", bits, 2 * multipliers + 1))


def fit_term_embedding(
    terms: tuple[Level, ...], counts: csr_array, row_counts: NDArray[np.int64]
) -> Embedding | None:
    """Fit latent semantic analysis to distinct cells in a canonical order."""
    frequencies = row_counts @ counts.sign()
    inverse_frequencies = 1 + np.log((1 + row_counts.sum()) / (1 + frequencies))
    sample = np.flatnonzero(np.diff(counts.indptr))
    sample = sample[:: 1 + len(sample) // MAX_FITTED_ROWS]
    counts, row_counts = counts[sample], row_counts[sample]
    tfidf = _weight_terms(counts, inverse_frequencies)
    row_scales = np.sqrt(row_counts / tfidf.power(2).sum(axis=1))
    matrix = tfidf.multiply(row_scales[:, None]).tocsr()
    return _fit_components(terms, inverse_frequencies, matrix, counts, row_counts)


def fit_vector_embedding(vectors: NDArray[Any], copies: NDArray[Any] | None) -> Embedding | None:
    """Fit principal components to the distinct vectors with the lowest hashes."""
    _, first_rows, codes = np.unique(hash_vectors(vectors), return_index=True, return_inverse=True)
    sample = vectors[first_rows[:MAX_FITTED_ROWS]].astype(np.float64)
    row_counts = np.bincount(codes, copies)[:MAX_FITTED_ROWS]
    mean = np.average(sample, axis=0, weights=row_counts)
    matrix = (sample - mean) * np.sqrt(row_counts)[:, None]
    return _fit_components((), mean, matrix, sample, row_counts)


def _fit_components(
    terms: tuple[Level, ...],
    feature_values: FloatArray,
    matrix: Any,
    rows: Any,
    row_counts: NDArray[Any],
) -> Embedding | None:
    """Return the truncated SVD of `matrix`, or None if no component varies among `rows`."""
    if min(matrix.shape) < 2:
        return None
    svd = TruncatedSVD(min(MAX_COMPONENTS, *matrix.shape), n_iter=7, random_state=0)
    with _BLAS_LOCK, threadpool_limits(1, "blas"), np.errstate(invalid="ignore", divide="ignore"):
        svd.fit(matrix)
    has_rank = svd.singular_values_**2 > _MIN_VARIANCE_FRACTION * svd.singular_values_[0] ** 2
    components = svd.components_[has_rank].astype(np.float32)
    embedding = Embedding(terms, feature_values, components, np.ones(len(components)))
    scores = np.nan_to_num(embedding.project(rows))
    deviations = scores - np.average(scores, axis=1, weights=row_counts, keepdims=True)
    variances = np.average(deviations**2, axis=1, weights=row_counts)
    if not variances.sum() > 0:
        return None
    return replace(embedding, variance_fractions=np.maximum(variances / variances.sum(), 1e-12))
