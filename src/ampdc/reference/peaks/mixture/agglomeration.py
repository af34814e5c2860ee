"""Merge mixture components greedily, each time the pair whose union loses the least likelihood."""

from itertools import combinations_with_replacement
from math import inf

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import Family, Mixture
from ampdc.reference.peaks.mixture.em import run_em
from ampdc.reference.peaks.parameters import EM_TOLERANCE, MAX_EM_STEPS

type MergePath = dict[int, tuple[float, Ints]]  # For each k, the best log-likelihood and labels.


def merge_components[M: Mixture](
    family: Family[M], responsibilities: Floats, labels: Ints, min_components: int, stop_early: bool
) -> Floats:
    """Merge components, with each other or into the background, until `min_components` remain.

    With `stop_early`, return for EM before a merge at which the loss jumps.
    """
    shared, initial_count = family.estimate_shared(responsibilities), responsibilities.shape[1]

    def compute_expected_nll(unions: Floats) -> Floats:
        nll = family.estimate_components(unions, shared).compute_nll(family.cells)
        return np.asarray((unions * nll).sum(axis=0))

    members = family.expand_labels(labels, initial_count)
    removal_nll = family.background_nll @ members / (members.sum(axis=0) + 1e-9)
    removal_nll *= responsibilities.sum(axis=0)
    responsibilities, own_nll = responsibilities.copy(), compute_expected_nll(responsibilities)
    merged_nll = np.array(
        [compute_expected_nll(responsibilities + each[:, None]) for each in responsibilities.T]
    )
    remaining, previous_loss = list(range(initial_count)), 0.0
    min_loss = 0.4 * family.compute_bic_penalty() if stop_early else inf
    for n_merges in range(initial_count - min_components):
        losses = merged_nll - own_nll - own_nll[:, None]
        np.fill_diagonal(losses, removal_nll - own_nll)
        loss, target, source = min(
            (losses[pair], *pair) for pair in combinations_with_replacement(remaining, 2)
        )
        is_due = loss > 1.5 * previous_loss or n_merges >= (initial_count - 16) // 5
        if n_merges and loss > min_loss and is_due:
            break
        remaining.remove(source)
        previous_loss = loss
        if target != source:
            responsibilities[:, target] += responsibilities[:, source]
            removal_nll[target] += removal_nll[source]
            own_nll[target] = merged_nll[target, source]
            unions = responsibilities[:, remaining] + responsibilities[:, [target]]
            merged_nll[target, remaining] = compute_expected_nll(unions)
            merged_nll[:, target] = merged_nll[target]
    return responsibilities[:, remaining]


def extend_merge_path[M: Mixture](
    family: Family[M], labels: Ints, count: int, max_listed: int, path: MergePath
) -> None:
    """Alternate EM and merging, from `count` components in `labels` down to one."""
    responsibilities = family.expand_labels(labels, count)
    while True:
        max_steps = min(MAX_EM_STEPS, 2 + 64 // responsibilities.shape[1])
        state = run_em(family, responsibilities, max_steps, EM_TOLERANCE, may_prune=True)
        count = state.responsibilities.shape[1]
        if count not in path or state.log_likelihood > path[count][0]:
            path[count] = state.log_likelihood, state.labels
        if count == 1:
            return
        count = min(count - 1, max(max_listed, count * 3 // 4))
        responsibilities = merge_components(
            family, state.responsibilities, state.labels, count, stop_early=True
        )
