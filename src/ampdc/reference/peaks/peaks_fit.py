"""The whole fit and prediction."""

from dataclasses import dataclass, replace
from typing import Final, Literal

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import argsort_descending
from ampdc.reference.peaks.candidate_model import CandidateModel, PeaksOptions, fit_candidates
from ampdc.reference.peaks.classifier import build_classifier
from ampdc.reference.peaks.importance import compute_importances
from ampdc.reference.peaks.outliers import (
    OutlierModel,
    calibrate_outlier_scores,
    compute_surprises,
    score_outliers,
)
from ampdc.reference.peaks.parameters import MAX_FULL_COMPONENTS, MAX_SEEDS
from ampdc.reference.peaks.predict import Classifier
from ampdc.reference.peaks.preprocessing import Cells
from ampdc.reference.peaks.sampling import Table
from ampdc.reference.peaks.selection.candidates import select_n_clusters
from ampdc.reference.peaks.selection.separation import compute_min_separation


@dataclass(frozen=True)
class DensityPeaks:
    """A fitted model, as `fit_density_peaks` returns it.

    Its methods take a `Table` with the training table's columns, and ignore its weights.
    """

    candidate_model: CandidateModel
    classifier: Classifier
    outliers: OutlierModel
    structure: Literal["none", "overlapping", "separated"]
    centers: Ints  # Each cluster's densest row of the sample.
    importances: Floats  # (input columns,)

    def load_cells(self, table: Table) -> Cells:
        features = self.candidate_model.feature_map.make_feature_table(table)
        return self.outliers.preprocessor.load_cells(features)

    def predict(self, table: Table) -> Ints:
        return self.classifier.classify_rows(self.load_cells(table))

    def compute_probabilities(self, table: Table) -> Floats:
        return self.classifier.compute_probabilities(self.load_cells(table))

    def compute_outlier_scores(self, table: Table) -> Floats:
        return score_outliers(self.outliers, self.classifier, self.load_cells(table))

    def compute_surprises(self, table: Table) -> Floats:
        surprises = compute_surprises(self.outliers, self.classifier, self.load_cells(table))
        return np.asarray(np.nan_to_num(surprises))


def cut_density_peaks(model: CandidateModel, table: Table, n_clusters: int) -> DensityPeaks:
    """Build the model for another k from the candidates of a fit.

    Parameters
    ----------
    model : CandidateModel
        The `candidate_model` of a fit.
    table : Table
        The clusters are numbered in descending order of their weight in this table.
    n_clusters : int
        The number of clusters.

    Returns
    -------
    DensityPeaks

    Examples
    --------
    >>> numbers = np.r_[0:1:30j, 9:10:20j][:, None]
    >>> table = Table(numbers, np.empty((50, 0), int), np.ones(50), np.ones(1))
    >>> cut_density_peaks(fit_density_peaks(table).candidate_model, table, 1).structure
    'none'
    """
    family, graph = model.inputs.diagonal, model.inputs.graph
    classifier, candidate = build_classifier(model, n_clusters)
    cells = family.preprocessor.load_cells(model.feature_map.make_feature_table(table))
    sizes = np.bincount(classifier.classify_rows(cells), table.weights, n_clusters).astype(float)
    classifier = replace(
        classifier, clusters=np.argsort(argsort_descending(sizes))[classifier.clusters]
    )
    labels, order = classifier.classify_rows(family.cells), argsort_descending(graph.rho)
    centers = order[np.unique(labels[order], return_index=True)[1]]
    outliers = calibrate_outlier_scores(family, classifier)
    importances = np.zeros(len(table.column_weights))
    if n_clusters == 1:
        return DensityPeaks(model, classifier, outliers, "none", centers, importances)
    fractions = compute_importances(family, labels, n_clusters)
    np.add.at(importances, model.feature_map.list_input_columns(), fractions)
    is_separated = (candidate or compute_min_separation(family, labels, n_clusters)).is_separated
    structure: Final = "separated" if is_separated else "overlapping"
    return DensityPeaks(model, classifier, outliers, structure, centers, importances)


def fit_density_peaks(
    table: Table, n_clusters: int | range | None = None, options: PeaksOptions | None = None
) -> DensityPeaks:
    """Fit DensityPeaks in float64, by the direct formulas.

    Parameters
    ----------
    table : Table
        The numbers, codes, row weights and column weights.
    n_clusters : int, range or None, default=None
        The number of clusters, or the range to choose it from; None allows any.
    options : PeaksOptions or None, default=None
        The other arguments; None takes their defaults.

    Returns
    -------
    DensityPeaks

    Examples
    --------
    >>> numbers = np.r_[0:1:30j, 9:10:20j][:, None]
    >>> table = Table(numbers, np.empty((50, 0), int), np.ones(50), np.ones(1))
    >>> model = fit_density_peaks(table)
    >>> model.structure, np.bincount(model.predict(table)).tolist()
    ('separated', [30, 20])
    """
    max_listed = MAX_FULL_COMPONENTS
    if isinstance(n_clusters, range) and len(n_clusters) > 1:
        max_listed = max(max_listed, min(n_clusters[-1], MAX_SEEDS))
    model = fit_candidates(table, options or PeaksOptions(), max_listed)
    if not isinstance(n_clusters, int):
        n_clusters = select_n_clusters(model.candidates, n_clusters or range(1, MAX_SEEDS + 1))
    return cut_density_peaks(model, table, n_clusters)
