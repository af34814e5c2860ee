"""Loading a model file as an estimator."""

from typing import Any

from ampdc._typing import FilePath
from ampdc.estimators.amdpc import AMDPC
from ampdc.estimators.base import Clusterer
from ampdc.estimators.density_peaks import DensityPeaks
from ampdc.estimators.encoded_kmeans import EncodedKMeans
from ampdc.estimators.kprototypes import KPrototypes
from ampdc.models import load_model

ESTIMATOR_TYPES: dict[str, type[Clusterer[Any]]] = {
    "AMDPC": AMDPC,
    "DensityPeaks": DensityPeaks,
    "EncodedKMeans": EncodedKMeans,
    "KPrototypes": KPrototypes,
}


def load(path: FilePath) -> Any:
    """Read a model file. It contains no pickle, and nothing in it is executed.

    Parameters
    ----------
    path : str or path-like
        A file that an estimator's `save` wrote, in this or an earlier version of ampdc.

    Returns
    -------
    estimator
        A fitted estimator of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or has a newer format.

    Examples
    --------
    >>> import ampdc
    >>> rows = [[21, "rent"], [23, "rent"], [60, "own"], [64, "own"]]
    >>> ampdc.KPrototypes(2).fit(rows).save("model.ampdc")
    >>> ampdc.load("model.ampdc")
    KPrototypes(n_clusters=2)
    """
    model = load_model(path)
    return ESTIMATOR_TYPES[model.method]._from_model(model)
