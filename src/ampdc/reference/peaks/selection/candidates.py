"""Keep the best partition for each k, and choose k by the highest score."""

from dataclasses import dataclass
from math import exp, inf, log

from ampdc.reference.distance import Ints
from ampdc.reference.peaks.mixture.component import CandidateKind


@dataclass(frozen=True)
class Candidate:
    n_clusters: int
    kind: CandidateKind
    labels: Ints  # Of the sample; -1 for a row in no cluster.
    score: float = -inf  # The default marks a partition that serves only as a start.
    overlap: float = 0.0
    min_fraction: float = 1.0  # The smallest cluster's fraction of the weight.
    is_separated: bool = False

    @property
    def log_balance(self) -> float:
        """About 0 for clusters of equal size, and down to -4 with a tiny one."""
        return log(self.n_clusters * self.min_fraction + 0.02)


type Candidates = dict[int, Candidate]  # By k.


def convert_odds_to_score(log_odds: float, is_supported: bool) -> float:
    """Map to (0, 1) if a significance test supports the partition, and otherwise to (-1, 0)."""
    return 1 / (1 + exp(-max(-100.0, min(100.0, log_odds)) / 4)) - (not is_supported)


def propose_candidate(candidates: Candidates, proposal: Candidate) -> None:
    k = proposal.n_clusters
    if k not in candidates or proposal.score > candidates[k].score:
        candidates[k] = proposal


def select_n_clusters(candidates: Candidates, allowed: range) -> int:
    """Return the best-scored k in `allowed`, or the first if none has a score."""
    return max(allowed, key=lambda k: candidates[k].score if k in candidates else -inf)
