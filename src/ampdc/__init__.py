"""Cluster tables that mix numbers and categories."""

from importlib import import_module as _import_module
from typing import Any as _Any

# The core must register its fork handler and load OpenMP, which threadpoolctl has to find, before
# the program forks or sets a thread limit.
import ampdc_c as _core  # noqa: F401
from ampdc.exceptions import CellError, MissingRowsError, ParameterError

# These imports are lazy so that the command line starts without scikit-learn and pandas.
lazy import ampdc.metrics as metrics
lazy import ampdc.reference as reference
lazy from ampdc.estimators.amdpc import AMDPC
lazy from ampdc.estimators.density_peaks import DensityPeaks
lazy from ampdc.estimators.encoded_kmeans import EncodedKMeans
lazy from ampdc.estimators.kprototypes import KPrototypes
lazy from ampdc.estimators.loading import load
lazy from ampdc.estimators.mixed_encoder import MixedEncoder
lazy from ampdc.io.frame import read_table

__all__ = [
    "AMDPC",
    "CellError",
    "DensityPeaks",
    "EncodedKMeans",
    "KPrototypes",
    "MissingRowsError",
    "MixedEncoder",
    "ParameterError",
    "load",
    "metrics",
    "read_table",
    "reference",
]


def __getattr__(name: str) -> _Any:
    # `plot` and `report` need an extra. As lazy imports they would be in `dir(ampdc)`, and
    # `help(ampdc)` would fail without it.
    if name in ("plot", "report"):
        return _import_module(f"ampdc.{name}")
    if name == "__version__":
        return _import_module("importlib.metadata").version("ampdc")
    raise AttributeError(f"module 'ampdc' has no attribute {name!r}")
