"""Fitting and loading a model by the name of its method."""

from typing import Any

from numpy.typing import ArrayLike

from ampdc._typing import FilePath
from ampdc._validation import validate_choice
from ampdc.models.amdpc import AMDPCModel
from ampdc.models.base import ClusterModel
from ampdc.models.density_peaks import DensityPeaksModel
from ampdc.models.encoded_kmeans import EncodedKMeansModel
from ampdc.models.kprototypes import KPrototypesModel
from ampdc.persistence.model_file import make_corrupt_model_error, read_model

MODEL_TYPES: dict[str, type[ClusterModel]] = {
    model_type.method: model_type
    for model_type in (DensityPeaksModel, AMDPCModel, KPrototypesModel, EncodedKMeansModel)
}


def fit_model(
    method: str,
    X: object,
    sample_weight: ArrayLike | None = None,
    *,
    default_decimal: str | None = ".",
    **parameters: Any,
) -> ClusterModel:
    """Fit the method of this name with the `parameters` of its estimator.

    `default_decimal` is the decimal mark that the format of the table's file implies, if any.
    """
    model_type = MODEL_TYPES[validate_choice("method", method, tuple(MODEL_TYPES))]
    return model_type.fit(
        X, model_type.parameters_type(**parameters), sample_weight, default_decimal=default_decimal
    )


def load_model(path: FilePath) -> ClusterModel:
    """Read the model that `save` wrote to `path`; raise ValueError if the file is invalid."""
    saved = read_model(path)
    try:
        if saved.method not in MODEL_TYPES:
            raise ValueError(f"its method {saved.method!r} is unknown")
        return MODEL_TYPES[saved.method].from_saved(saved)
    except ValueError as error:
        raise make_corrupt_model_error(path, error) from None
