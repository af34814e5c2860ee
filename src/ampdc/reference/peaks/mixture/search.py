"""Fit a merge path for each mixture family, each starting from the one before."""

from dataclasses import dataclass

import numpy as np

from ampdc.reference.distance import Ints
from ampdc.reference.exact import Mask, argsort_descending
from ampdc.reference.peaks.mixture.agglomeration import MergePath, extend_merge_path
from ampdc.reference.peaks.mixture.component import AnyFamily, DiagonalFamily
from ampdc.reference.peaks.mixture.whitening import fit_whitening
from ampdc.reference.peaks.mixture.window_start import find_window_start
from ampdc.reference.peaks.parameters import (
    MAX_FULL_COLUMNS,
    MAX_FULL_COMPONENTS,
    MAX_TIED_COLUMNS,
    MAX_TIED_COMPONENTS,
    ROWS_PER_PARAMETER,
    SIGNIFICANT_Z,
    WINDOW_COMPONENTS,
    Rule,
)
from ampdc.reference.peaks.peak_seeds import DecisionGraph, count_seeds
from ampdc.reference.peaks.preprocessing import ColumnDiscretization
from ampdc.reference.peaks.screening import Screening, convert_chi2_to_z, test_independence


@dataclass(frozen=True)
class SearchInput:
    """What the search needs from the earlier stages."""

    diagonal: DiagonalFamily
    graph: DecisionGraph
    discretization: ColumnDiscretization
    screening: Screening
    max_listed: int  # Every k up to this is scored; a larger k only where the gain drops.
    disabled_rules: Rule


def get_path_start(path: MergePath, max_components: int) -> tuple[Ints, int]:
    """Return the path's finest partition with up to `max_components`, and its k."""
    count = max(k for k in path if k <= max_components)
    return path[count][1], count


def select_covariance_columns(inputs: SearchInput, path: MergePath) -> Mask:
    """Mark the numeric columns of the covariance models, and the categorical covariates.

    A covariate depends on other columns but not on the first split.
    """
    family, z_scores = inputs.diagonal, inputs.screening.z_scores
    is_selected = np.zeros(len(z_scores), bool)
    columns = np.flatnonzero(family.numeric_weights > 0.5)
    max_count = min(MAX_TIED_COLUMNS, int(2 * family.size / ROWS_PER_PARAMETER))
    columns = columns[argsort_descending(z_scores[columns])][:max_count]
    if 2 not in path or not len(columns):
        return is_selected
    for column in range(family.preprocessor.n_numeric, len(z_scores)):
        if z_scores[column] > 2 * SIGNIFICANT_Z and Rule.COVARIATES not in inputs.disabled_rules:
            test = test_independence(inputs.discretization.bins[column], path[2][1], family.weights)
            is_selected[column] = convert_chi2_to_z(*test) < SIGNIFICANT_Z
    is_selected[columns] = len(columns) + is_selected.sum() > 1
    return is_selected


def fit_merge_paths(inputs: SearchInput) -> tuple[list[tuple[AnyFamily, MergePath]], Mask]:
    """Return each fitted family with its path, and the columns of the covariance families."""
    diagonal, graph, max_listed = inputs.diagonal, inputs.graph, inputs.max_listed
    path: MergePath = {}
    paths: list[tuple[AnyFamily, MergePath]] = [(diagonal, path)]
    count = count_seeds(diagonal.weights)
    extend_merge_path(
        diagonal, graph.propagate_labels(graph.seeds[:count]), count, max_listed, path
    )
    is_selected = select_covariance_columns(inputs, path)
    labels, count = get_path_start(path, MAX_TIED_COMPONENTS)
    whitening = fit_whitening(diagonal, is_selected, labels)
    if whitening is None:
        return paths, is_selected
    n_columns = len(whitening.regression.columns)
    if Rule.TIED not in inputs.disabled_rules:
        starts, path = [(labels, count)], {}
        if n_columns > 1 and Rule.WINDOW_START not in inputs.disabled_rules:
            starts.append((find_window_start(whitening.tied), WINDOW_COMPONENTS))
        for labels, count in starts:
            extend_merge_path(whitening.tied, labels, count, max_listed, path)
        paths.append((whitening.tied, path))
    if 1 < n_columns <= MAX_FULL_COLUMNS and Rule.FULL not in inputs.disabled_rules:
        (labels, count), path = get_path_start(path, MAX_FULL_COMPONENTS + 2), {}
        extend_merge_path(whitening.full, labels, count, max_listed, path)
        paths.append((whitening.full, path))
    return paths, is_selected
