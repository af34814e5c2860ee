"""Expectation-maximization for every family, beside a fixed background that takes outliers."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import DiagonalFamily, Family, Mixture
from ampdc.reference.peaks.parameters import LIGHT_TAIL_THRESHOLD


@dataclass(frozen=True)
class EmState[M: Mixture]:
    """A mixture, and the E step under it."""

    mixture: M
    responsibilities: Floats
    labels: Ints  # -1 where the background is likelier than every component.
    log_likelihood: float


def run_e_step[M: Mixture](family: Family[M], mixture: M) -> EmState[M]:
    nll = np.column_stack([mixture.compute_nll(family.cells), family.background_nll])
    labels, min_nll = nll.argmin(axis=1), nll.min(axis=1)
    labels[labels == len(mixture.means)] = -1
    odds = np.exp(min_nll[:, None] - nll)
    totals = odds.sum(axis=1)
    responsibilities = odds[:, :-1] * (family.weights / totals)[:, None]
    log_likelihood = family.weights @ (np.log(totals) - min_nll)
    return EmState(mixture, responsibilities, labels, float(log_likelihood))


def prune_components[M: Mixture](family: Family[M], state: EmState[M]) -> Floats:
    """Return the responsibilities without the components that are outliers or label no row."""
    responsibilities = state.responsibilities
    is_kept = family.expand_labels(state.labels, responsibilities.shape[1]).sum(axis=0) > 0
    if isinstance(family, DiagonalFamily):
        means = family.compute_moments(responsibilities)[1][:, family.numeric_weights > 0]
        is_in_tail = np.hstack([means, -means]) > LIGHT_TAIL_THRESHOLD
        is_light_tail = responsibilities.sum(axis=0) @ is_in_tail < family.min_component_weight
        is_kept &= ~is_in_tail[:, is_light_tail].any(axis=1)
    return responsibilities[:, is_kept] if is_kept.any() else responsibilities[:, :1]


def run_em[M: Mixture](
    family: Family[M],
    responsibilities: Floats,
    max_steps: int,
    tolerance: float,
    may_prune: bool = False,
) -> EmState[M]:
    """Iterate until a step gains under `tolerance` per row, or for `max_steps`."""
    previous = -inf
    while True:
        state = run_e_step(family, family.run_m_step(responsibilities))
        responsibilities = prune_components(family, state) if may_prune else state.responsibilities
        max_steps -= 1
        if responsibilities.shape != state.responsibilities.shape:
            previous = -inf
        elif max_steps <= 0 or state.log_likelihood - previous < tolerance * family.size:
            return state
        else:
            previous = state.log_likelihood
