"""The compiled core of ampdc. It operates on arrays and depends only on NumPy."""

from pkgutil import extend_path

# Python started in a checkout finds this unbuilt directory first, so search the installed one too.
__path__ = extend_path(__path__, __name__)

# _context loads the OpenMP runtime, so that threadpoolctl finds it before the first fit. The other
# modules import NumPy.
from ampdc_c._context import InvalidParameterError, available_threads, has_openmp, vector_paths
from ampdc_c._progress import progress
lazy from ampdc_c._amdpc import AMDPC_DEFAULTS, ExactModel
lazy from ampdc_c._centroids import CENTROID_INIT_METHODS, CentroidModel, CentroidTrainer
lazy from ampdc_c._cluster_statistics import compute_cluster_statistics
lazy from ampdc_c._columns import Columns
lazy from ampdc_c._density_peaks import SAMPLE_SIZE as DEFAULT_SAMPLE_SIZE
lazy from ampdc_c._density_peaks import PeaksModel
lazy from ampdc_c._histograms import count_column_bins
lazy from ampdc_c._model import Model, pack_arrays
lazy from ampdc_c._pairwise import (
    compute_distances,
    compute_row_hashes,
    compute_silhouette_widths,
    find_distinct_rows,
)

__all__ = [
    "AMDPC_DEFAULTS",
    "CENTROID_INIT_METHODS",
    "DEFAULT_SAMPLE_SIZE",
    "CentroidModel",
    "CentroidTrainer",
    "Columns",
    "ExactModel",
    "InvalidParameterError",
    "Model",
    "PeaksModel",
    "available_threads",
    "compute_cluster_statistics",
    "compute_distances",
    "compute_row_hashes",
    "compute_silhouette_widths",
    "count_column_bins",
    "find_distinct_rows",
    "has_openmp",
    "pack_arrays",
    "progress",
    "vector_paths",
]
