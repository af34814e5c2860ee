"""Fitted models with their schemas, for the estimators and the command line.

Importing this package loads neither pandas nor scikit-learn.
"""

from ampdc.models.base import ClusterModel, RowScores, get_model
from ampdc.models.decision_graph import DecisionGraph
from ampdc.models.registry import MODEL_TYPES, fit_model, load_model
lazy from ampdc.models.drift import DriftReport
lazy from ampdc.models.drift_baseline import DriftCounts

__all__ = [
    "MODEL_TYPES",
    "ClusterModel",
    "DecisionGraph",
    "DriftCounts",
    "DriftReport",
    "RowScores",
    "fit_model",
    "get_model",
    "load_model",
]
