"""Saving and loading compiled models as named arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ampdc_c import CentroidTrainer, Columns, ExactModel, PeaksModel

ROW_COUNT = 301


def make_columns():
    rng = np.random.default_rng(0)
    labels = np.arange(ROW_COUNT) % 3
    numbers = rng.normal(size=(2, ROW_COUNT)) + 9 * labels
    return Columns(ROW_COUNT, numbers, [labels], [3])


@pytest.fixture(params=["amdpc", "centroids", "density_peaks"])
def model(request):
    if request.param == "amdpc":
        return ExactModel.fit(make_columns())
    if request.param == "centroids":
        return CentroidTrainer(make_columns(), "modes").fit(
            3, init="forgy", n_init=1, max_iter=9, seed=0
        )[0]
    return PeaksModel.fit(make_columns())[0]


def test_round_trip_preserves_every_array(model):
    arrays = model.to_arrays()
    restored = type(model).from_arrays(arrays).to_arrays()
    assert restored.keys() == arrays.keys()
    for name, expected in arrays.items():
        assert_array_equal(restored[name], expected, name, strict=True)


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (np.ones(2), "'unit' is missing, or is not 1 values of type float64"),
        (np.ones(1, np.float32), "'unit' is missing, or is not 1 values of type float64"),
        (np.ones((1, 1)), "'unit' is missing, or is not 1 values of type float64"),
        (np.array([-2.0]), "'unit' has -2 at index 0"),
        (np.array([np.nan]), "'unit' has nan at index 0"),
    ],
)
def test_invalid_array_is_named(model, replacement, message):
    with pytest.raises(ValueError, match=message):
        type(model).from_arrays(model.to_arrays() | {"unit": replacement})


def test_density_peaks_predicts_without_its_rows():
    model, labels, _ = PeaksModel.fit(make_columns())
    arrays = model.to_arrays(include_rows=False)
    assert not [name for name, array in arrays.items() if len(array) and not len(array) % ROW_COUNT]
    restored = PeaksModel.from_arrays(arrays)
    assert model.has_rows
    assert not restored.has_rows
    assert_array_equal(restored.predict(make_columns()), labels)
    assert restored.to_arrays(include_rows=True).keys() == arrays.keys()
    with pytest.raises(ValueError, match="include_rows=True"):
        restored.get_sample()


def test_columns_cannot_release_the_arrays_that_the_core_reads():
    columns = make_columns()
    assert type(columns.numeric) is type(columns.codes) is tuple
    with pytest.raises(AttributeError):
        columns.numeric = ()
