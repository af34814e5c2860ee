"""Measure each column's mutual information with the clusters."""

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import DiagonalFamily


def compute_importances(family: DiagonalFamily, labels: Ints, n_clusters: int) -> Floats:
    """Return each feature's fraction of the log-likelihood gain, less its value by chance."""
    fitted, members = family.preprocessor, family.expand_labels(labels, n_clusters)

    def compute_log_likelihoods(responsibilities: Floats) -> Floats:
        """Return each column's maximized log-likelihood, less 1 for each Gaussian."""
        counts = responsibilities.T @ family.cells.indicators
        totals = fitted.sum_by_column(counts)
        terms = fitted.sum_by_column(counts * np.log(counts + 1e-30))
        terms -= totals * np.log(totals + 1e-30)
        weights, _, scatters = family.compute_moments(responsibilities)
        variances = scatters / (weights + 1e-9) + family.min_variances
        terms[:, : fitted.n_numeric] = -weights * np.log(variances) / 2 - (weights > 1e-3)
        return np.asarray(terms.sum(axis=0))

    baseline = compute_log_likelihoods(family.weights[:, None])
    # The categorical baseline has the marginal frequencies.
    marginal_nll = family.weights @ family.cells.indicators * fitted.marginal_nll
    n_levels = fitted.sum_by_column(np.ones(len(marginal_nll)))
    chance = (n_levels - 1) * (n_clusters - 1) / 2 - fitted.sum_by_column(marginal_nll)
    baseline[fitted.n_numeric :] = chance[fitted.n_numeric :]
    gains = fitted.weights * np.maximum(compute_log_likelihoods(members) - baseline, 1e-9)
    return np.asarray(gains / (gains.sum() or 1))
