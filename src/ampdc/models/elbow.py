"""Selection of the number of clusters from the curve of cost against it."""

import numpy as np

# A later decrease counts as at least this fraction of the cost, so that a poor local optimum at
# one k does not create an elbow.
MIN_RELATIVE_DECREASE = 0.05


def select_elbow(costs: dict[int, float], candidates: range) -> int:
    """Return the candidate whose decrease in cost is largest relative to every later decrease.

    `costs` maps consecutive values of k to their costs. A k needs both neighbors to be scored; if
    no candidate has them, the result is the candidate nearest to the largest k that was fitted.
    """
    counts, values = list(costs), np.array(list(costs.values()))
    decreases = -np.diff(values)
    max_later = np.maximum.accumulate(decreases[:0:-1])[::-1]
    ratios = decreases[:-1] / np.maximum(max_later, MIN_RELATIVE_DECREASE * values[1:-1])
    scores = {k: ratio for k, ratio in zip(counts[1:-1], ratios, strict=True) if k in candidates}
    fallback = min(max(counts[-1], candidates[0]), candidates[-1])
    return max(scores, key=scores.__getitem__, default=fallback)
