from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import linear_sum_assignment

from ampdc import metrics

SCORES = [metrics.accuracy, metrics.nmi, metrics.rand_index, metrics.ari, metrics.f_score]


@pytest.mark.parametrize("seed", range(20))
def test_scores_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    truth, labels = (rng.integers(rng.integers(2, 12), size=30) for _ in range(2))
    counts = pd.crosstab(truth, labels).to_numpy()
    best = counts[linear_sum_assignment(counts, maximize=True)].sum()
    assert metrics.accuracy(truth, labels) == pytest.approx(best / 30)
    pairs = list(combinations(range(30), 2))
    same, joined = (np.array([v[i] == v[j] for i, j in pairs]) for v in (truth, labels))
    assert metrics.rand_index(truth, labels) == pytest.approx((same == joined).mean())
    f_score = 2 * (same & joined).sum() / (same.sum() + joined.sum())
    assert metrics.f_score(truth, labels) == pytest.approx(f_score)
    chance = same.sum() * joined.mean()
    ari = ((same & joined).sum() - chance) / ((same.sum() + joined.sum()) / 2 - chance)
    assert metrics.ari(truth, labels) == pytest.approx(ari)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_the_same_partition_scores_one(score, kind):
    assert score(kind(["a", "b", "a", "c"]), [7, 0, 7, 2]) == pytest.approx(1)
    assert score(kind(["a", "b"]), [0, 1]) == pytest.approx(1)


def test_many_clusters_need_no_dense_table():
    assert metrics.accuracy(np.arange(60_000) // 2, np.arange(60_000)) == 0.5


@pytest.mark.parametrize("score", SCORES)
def test_bad_labels_are_named(score):
    with pytest.raises(ValueError, match="truth has 2 rows, but labels has 3"):
        score([0, 1], [0, 1, 1])
    with pytest.raises(ValueError, match="truth has no label in row 1"):
        score(["a", np.nan], [0, 1])
    with pytest.raises(ValueError, match="one label for each row"):
        score([], [])
