"""The statistics of one column in one cluster. Integer weights are expressed as repeated rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampdc.reference.distance import Floats, Ints


def compute_number_profile(values: Floats, members: NDArray[np.bool_]) -> Floats:
    """Return the count of numbers, then three deciles with the counts of rows < and <= each."""
    cluster = np.sort(values[members & ~np.isnan(values)])
    if not len(cluster):
        return np.zeros(16)
    profile: list[Any] = [len(cluster)]
    for decile in (1, 5, 9):
        value = cluster[-(-decile * len(cluster) // 10) - 1]
        profile += [value, (cluster < value).sum(), (cluster <= value).sum()]
        profile += [(values < value).sum(), (values <= value).sum()]
    return np.array(profile)


def compute_level_profile(codes: Ints, members: NDArray[np.bool_]) -> Floats:
    """Return six triples of a code, its count in the cluster and its count in the table.

    They are for missing, the cluster's mode, the table's mode and the three most over-represented
    levels. All but the first ignore missing cells, and are zero if there is no such level.
    """
    is_observed = codes >= 0
    table = np.bincount(codes[is_observed], minlength=1)
    cluster = np.bincount(codes[is_observed & members], minlength=len(table))
    excess = cluster * table.sum() - table * cluster.sum()
    selected = [cluster.argmax(), table.argmax(), *np.argsort(-excess, kind="stable")[:3]]
    profile = np.zeros((6, 3))
    profile[0] = -1, (members & ~is_observed).sum(), (~is_observed).sum()
    for index, code in enumerate(selected):
        if (cluster, table, excess)[min(index, 2)][code] > 0:
            profile[index + 1] = code, cluster[code], table[code]
    return profile.ravel()
