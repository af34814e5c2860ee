"""The stages of DensityPeaks from raw columns to scored candidate partitions."""

from dataclasses import dataclass, replace

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import Mask
from ampdc.reference.peaks.effective_weights import compute_effective_weights
from ampdc.reference.peaks.features import FeatureMap
from ampdc.reference.peaks.mixture.component import make_diagonal_family
from ampdc.reference.peaks.mixture.search import SearchInput, fit_merge_paths
from ampdc.reference.peaks.nonconvex.mode_partitions import (
    find_mode_candidates,
    select_mode_columns,
)
from ampdc.reference.peaks.parameters import Rule
from ampdc.reference.peaks.peak_seeds import build_feature_metric, rank_density_peaks
from ampdc.reference.peaks.preprocessing import fit_preprocessor
from ampdc.reference.peaks.redundancy import find_redundancy
from ampdc.reference.peaks.sampling import Sample, Table, draw_sample
from ampdc.reference.peaks.screening import screen_columns
from ampdc.reference.peaks.selection.candidates import Candidates, propose_candidate
from ampdc.reference.peaks.selection.select_k import evaluate_partition


@dataclass(frozen=True)
class PeaksOptions:
    """The arguments of a fit, other than k."""

    sample_size: int = 8192
    column_groups: Ints | None = None  # (columns,): the first column of each one's group.
    informative_missing: Mask | None = None  # (columns,)
    disabled_rules: Rule = Rule.NONE


@dataclass(frozen=True)
class CandidateModel:
    """All that DensityPeaks learns from its sample, whatever k is then requested."""

    feature_map: FeatureMap
    sample: Sample  # Of the features, with the effective weights.
    inputs: SearchInput
    covariance_columns: Mask
    mode_weights: Floats
    candidates: Candidates


def draw_feature_sample(table: Table, options: PeaksOptions) -> tuple[FeatureMap, Sample]:
    """Sample the table and find its redundancy; if there is any, sample its reduced rows."""
    sample = draw_sample(table, options.sample_size)
    n_levels = table.codes.max(axis=0).clip(min=1) + 1
    # No rule examines a column of weight 0.
    weights = table.column_weights * (Rule.REDUNDANCY not in options.disabled_rules)
    redundancy = find_redundancy(sample.numbers, sample.codes, n_levels, sample.weights, weights)
    flags = options.informative_missing
    feature_map = FeatureMap(redundancy, n_levels, np.flatnonzero([] if flags is None else flags))
    if redundancy.kinds.any():
        sample = draw_sample(feature_map.reduce_table(table), options.sample_size)
    rows = Table(
        table.numbers[sample.rows], table.codes[sample.rows], sample.weights, table.column_weights
    )
    features = feature_map.make_feature_table(rows)
    return feature_map, replace(sample, **vars(features))


def fit_candidates(table: Table, options: PeaksOptions, max_listed: int) -> CandidateModel:
    """Score every k up to `max_listed`, and larger ones at which the likelihood has an elbow."""
    rules = options.disabled_rules
    feature_map, sample = draw_feature_sample(table, options)
    groups = feature_map.list_feature_groups(options.column_groups)
    preprocessor, discretization = fit_preprocessor(sample)
    weights = compute_effective_weights(
        sample, discretization, options.sample_size, Rule.DUPLICATE_DISCOUNT not in rules
    )
    sample = replace(sample, weights=weights)
    screening = screen_columns(
        discretization, weights, preprocessor.weights, groups, Rule.SCREENING not in rules
    )
    preprocessor = replace(preprocessor, weights=screening.weights)
    # In a distance, no group counts as more than one column.
    group_weights = np.bincount(groups, screening.weights)[groups]
    metric = build_feature_metric(preprocessor, sample, screening.weights / group_weights.clip(1))
    graph = rank_density_peaks(metric, weights)
    diagonal = make_diagonal_family(preprocessor, sample, sample.table_weight)
    inputs = SearchInput(diagonal, graph, discretization, screening, max_listed, rules)
    paths, covariance_columns = fit_merge_paths(inputs)
    candidates: Candidates = {}
    for family, path in paths:
        for k in path:
            propose_candidate(candidates, evaluate_partition(inputs, family, path, k))
    mode_weights = select_mode_columns(inputs) * (Rule.MODES not in rules)
    find_mode_candidates(inputs, mode_weights, candidates)
    return CandidateModel(feature_map, sample, inputs, covariance_columns, mode_weights, candidates)
