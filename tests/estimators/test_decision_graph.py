"""The decision graph of both density-peak methods."""

import numpy as np
import pytest
from support.clusterers import make_customers, make_estimator

from ampdc import AMDPC, DensityPeaks


@pytest.mark.parametrize("method", [AMDPC, DensityPeaks])
def test_the_densest_row_is_always_a_center(method):
    model = make_estimator(method).fit(make_customers())
    single = model.recut(min_rho=1e300, min_delta=1e300)
    assert single.n_clusters_ == 1
    assert not single.labels_.any()
    assert (model.rho_[model.parent_ < 0] == model.rho_.max()).all()
    rows = np.arange(len(model.parent_))
    for _ in model.parent_:
        rows = np.where(rows < 0, -1, model.parent_[rows])
    assert (rows == -1).all()
