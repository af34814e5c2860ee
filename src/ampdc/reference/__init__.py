"""A float64 NumPy reference for the compiled kernels, written to match the formulas.

Tables are two matrices: numbers, with NaN for missing, and integer codes, with -1 for missing.
"""

from ampdc.reference import peaks
from ampdc.reference.centroids import Clustering, encode_mixed, fit_encoded_kmeans, fit_kprototypes
from ampdc.reference.distance import Distance, fit_amdpc_distance, fit_euclidean_distance
from ampdc.reference.exact import (
    Result,
    compute_cutoff_density,
    compute_delta_and_parents,
    compute_distance_quantile,
    compute_gaussian_density,
    compute_knn_density,
    find_halo,
    fit_amdpc,
    propagate_labels,
    select_centers,
)

__all__ = [
    "Clustering",
    "Distance",
    "Result",
    "compute_cutoff_density",
    "compute_delta_and_parents",
    "compute_distance_quantile",
    "compute_gaussian_density",
    "compute_knn_density",
    "encode_mixed",
    "find_halo",
    "fit_amdpc",
    "fit_amdpc_distance",
    "fit_encoded_kmeans",
    "fit_euclidean_distance",
    "fit_kprototypes",
    "peaks",
    "propagate_labels",
    "select_centers",
]
