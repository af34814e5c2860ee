"""How well two labelings of the same rows agree. Labels may be of any hashable type."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from sklearn import metrics

from ampdc._typing import IndexArray


def _encode_labels(name: str, labels: ArrayLike) -> IndexArray:
    # NumPy would turn a list of 1 and "1" into equal strings, and NaN among strings into a label.
    values = np.array(labels, object) if isinstance(labels, list | tuple) else labels
    if np.ndim(values) != 1 or not np.size(values):
        raise ValueError(
            f"{name} must have one label for each row, but has shape {np.shape(values)}."
        )
    codes = np.asarray(pd.factorize(pd.Series(values, copy=False))[0])
    if codes.min() < 0:
        raise ValueError(f"{name} has no label in row {codes.argmin()}.")
    return codes


def _encode_pair(truth: ArrayLike, labels: ArrayLike) -> tuple[IndexArray, IndexArray]:
    classes, clusters = _encode_labels("truth", truth), _encode_labels("labels", labels)
    if len(classes) != len(clusters):
        raise ValueError(f"truth has {len(classes)} rows, but labels has {len(clusters)}.")
    return classes, clusters


def accuracy(truth: ArrayLike, labels: ArrayLike) -> float:
    """Return the fraction of rows that agree under the best matching of clusters to classes.

    Parameters
    ----------
    truth, labels : array-like of shape (n_rows,)
        Each row's class and cluster, of any hashable type and with none missing.

    Returns
    -------
    float
        From 0 to 1. The matching is one-to-one.

    Examples
    --------
    >>> from ampdc.metrics import accuracy
    >>> round(accuracy(["a", "a", "a", "b", "b"], [1, 1, 0, 0, 0]), 2)
    0.8
    """
    counts = sparse.csr_array(
        metrics.cluster.contingency_matrix(*_encode_pair(truth, labels), sparse=True)
    )
    counts = counts if counts.shape[0] <= counts.shape[1] else counts.T.tocsr()
    n_groups, n_rows = counts.shape[0], counts.sum()
    # Each group gets a dummy column, so that a full matching exists; 0 would mean "no edge".
    counts.data += 1
    gains = sparse.hstack([counts, sparse.identity(n_groups)], format="csr")
    matched = gains[min_weight_full_bipartite_matching(gains, maximize=True)]
    return float((matched.sum() - n_groups) / n_rows)


def nmi(truth: ArrayLike, labels: ArrayLike) -> float:
    """Return the normalized mutual information.

    Parameters
    ----------
    truth, labels : array-like of shape (n_rows,)
        Each row's class and cluster, of any hashable type and with none missing.

    Returns
    -------
    float
        Mutual information divided by the geometric mean of the two entropies, from 0 to 1.

    Examples
    --------
    >>> from ampdc.metrics import nmi
    >>> round(nmi(["a", "a", "a", "b", "b"], [1, 1, 0, 0, 0]), 2)
    0.43
    """
    pair = _encode_pair(truth, labels)
    return float(metrics.normalized_mutual_info_score(*pair, average_method="geometric"))


def rand_index(truth: ArrayLike, labels: ArrayLike) -> float:
    """Return the Rand index.

    Parameters
    ----------
    truth, labels : array-like of shape (n_rows,)
        Each row's class and cluster, of any hashable type and with none missing.

    Returns
    -------
    float
        The fraction of pairs of rows that both labelings join or both separate.

    Examples
    --------
    >>> from ampdc.metrics import rand_index
    >>> round(rand_index(["a", "a", "a", "b", "b"], [1, 1, 0, 0, 0]), 2)
    0.6
    """
    return float(metrics.rand_score(*_encode_pair(truth, labels)))


def ari(truth: ArrayLike, labels: ArrayLike) -> float:
    """Return the Rand index adjusted for chance.

    Parameters
    ----------
    truth, labels : array-like of shape (n_rows,)
        Each row's class and cluster, of any hashable type and with none missing.

    Returns
    -------
    float
        About 0 for random labels, and 1 for the same partition.

    Examples
    --------
    >>> from ampdc.metrics import ari
    >>> round(ari(["a", "a", "a", "b", "b"], [1, 1, 0, 0, 0]), 2)
    0.17
    """
    return float(metrics.adjusted_rand_score(*_encode_pair(truth, labels)))


def f_score(truth: ArrayLike, labels: ArrayLike) -> float:
    """Return the pairwise F-score.

    Parameters
    ----------
    truth, labels : array-like of shape (n_rows,)
        Each row's class and cluster, of any hashable type and with none missing.

    Returns
    -------
    float
        The harmonic mean of precision and recall over the pairs of rows that are joined.

    Examples
    --------
    >>> from ampdc.metrics import f_score
    >>> round(f_score(["a", "a", "a", "b", "b"], [1, 1, 0, 0, 0]), 2)
    0.5
    """
    counts = metrics.pair_confusion_matrix(*_encode_pair(truth, labels)).tolist()
    (_, false_positives), (false_negatives, true_positives) = counts
    error_count = false_positives + false_negatives
    return float(2 * true_positives / (2 * true_positives + error_count)) if error_count else 1.0
