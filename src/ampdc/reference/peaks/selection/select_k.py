"""Score the partitions on a family's merge path."""

from dataclasses import replace
from math import log
from typing import Any

from ampdc.reference.peaks.mixture.agglomeration import MergePath
from ampdc.reference.peaks.mixture.component import CandidateKind, Family
from ampdc.reference.peaks.mixture.search import SearchInput
from ampdc.reference.peaks.parameters import (
    BALANCE_WEIGHT,
    COVARIANCE_PENALTY,
    GAIN_WEIGHT,
    MAX_RARE_SIZE_RATIO,
    MAX_SEPARATED_OVERLAP,
    MIN_SEPARATED_GAIN,
    NEXT_GAIN_OFFSET,
    NEXT_GAIN_WEIGHT,
    OVERLAP_WEIGHT,
    SEPARATION_WEIGHT,
    SIGNIFICANT_Z,
)
from ampdc.reference.peaks.selection.candidates import Candidate, convert_odds_to_score
from ampdc.reference.peaks.selection.separation import compute_min_separation


def compute_gains(
    path: MergePath, k: int, penalty: float, min_finer: int
) -> tuple[float, float, float]:
    """Return the least that components up to k add, the most that further ones add, and the mean.

    The unit is the BIC penalty of a component. With under `min_finer` finer partitions on the path,
    the gains are assumed to continue.
    """
    log_likelihood, labels = path[k]
    slopes = {j: (log_likelihood - path[j][0]) / (k - j) / penalty for j in path if j != k}
    last_gain = max(0.01, min(slopes[j] for j in slopes if j < k))
    finer_slopes = [slopes[j] for j in slopes if j > k]
    min_next_gain = last_gain if len(finer_slopes) < min_finer and k < len(labels) else 0.0
    return last_gain, max([min_next_gain, *finer_slopes]), slopes[1]


def compute_ramp(value: float, zero: float, one: float) -> float:
    """Interpolate linearly from 0 at `zero` to 1 at `one`, and clip."""
    return max(0.0, min(1.0, (value - zero) / (one - zero)))


def compute_mixture_log_odds(
    proposal: Candidate, last_gain: float, next_gain: float, mean_gain: float, dip_z_score: float
) -> float:
    """Favor an elbow in the likelihood, valleys between many clusters, and even sizes."""
    separation = (
        compute_ramp(proposal.overlap, MAX_SEPARATED_OVERLAP + 0.1, MAX_SEPARATED_OVERLAP)
        * compute_ramp(dip_z_score, 1, 1.8)
        * compute_ramp(last_gain, 0.25, 0.75)
    )
    elbow = compute_ramp(last_gain / max(0.5, next_gain), 1.5, 2.5)
    log_k = log(proposal.n_clusters)
    log_odds = (
        GAIN_WEIGHT * log(last_gain)
        - NEXT_GAIN_WEIGHT * log(next_gain + NEXT_GAIN_OFFSET)
        + SEPARATION_WEIGHT * separation * log_k
        + OVERLAP_WEIGHT * (0.5 - proposal.overlap) * log_k
    )
    if not (proposal.is_separated and next_gain < 1 and last_gain > max(1.0, 2 * next_gain)):
        log_odds += BALANCE_WEIGHT * proposal.log_balance
    elif dip_z_score > SIGNIFICANT_Z and (
        proposal.n_clusters * proposal.min_fraction < MAX_RARE_SIZE_RATIO
    ):
        log_odds += GAIN_WEIGHT * log(max(1.0, mean_gain / last_gain))
    if proposal.kind != CandidateKind.DIAGONAL:
        log_odds -= COVARIANCE_PENALTY * (1 - max(separation, elbow))
    return log_odds


def evaluate_partition(
    inputs: SearchInput, family: Family[Any], path: MergePath, k: int
) -> Candidate:
    proposal = Candidate(k, family.kind, path[k][1])
    if k == 1:
        return replace(proposal, score=0.0)
    min_finer = 1 if family.kind == CandidateKind.DIAGONAL else 2
    last_gain, next_gain, mean_gain = compute_gains(
        path, k, family.compute_bic_penalty(), min_finer
    )
    if k > inputs.max_listed and last_gain <= 1.2 * next_gain:
        return proposal
    separation = compute_min_separation(family, proposal.labels, k)
    proposal = replace(
        proposal,
        overlap=min(1.0, separation.overlap),
        min_fraction=separation.min_fraction,
        is_separated=separation.is_separated and last_gain > MIN_SEPARATED_GAIN,
    )
    min_z_score = SIGNIFICANT_Z + (family.kind != CandidateKind.DIAGONAL)
    is_significant = proposal.is_separated and separation.dip_z_score > min_z_score
    log_odds = compute_mixture_log_odds(
        proposal, last_gain, next_gain, mean_gain, separation.dip_z_score
    )
    score = convert_odds_to_score(log_odds, inputs.screening.has_dependence or is_significant)
    return replace(proposal, score=score) if proposal.min_fraction else proposal
