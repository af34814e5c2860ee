"""McCaffrey's encoding."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.utils.estimator_checks import check_estimator, check_transformer_get_feature_names_out
from support.clusterers import make_customers

from ampdc import MixedEncoder

PEOPLE = pd.DataFrame(
    [
        ("F", "short", 24, "arkansas", 29_500, "liberal"),
        ("M", "tall", 39, "delaware", 51_200, "moderate"),
        ("F", "medium", 18, "colorado", 81_800, "conservative"),
        ("M", "short", 68, "illinois", 20_300, "liberal"),
    ],
    columns=["sex", "height", "age", "state", "income", "leaning"],
)
HEIGHTS = {"height": ["short", "medium", "tall"]}


def test_published_encoding():
    order = {"sex": ["M", "F"], "leaning": ["conservative", "moderate", "liberal"]}
    expected = [
        [0.5, 0.25, 0.12, 0.25, 0, 0, 0, 0.1496, 0, 0, 0.3333],
        [0, 0.75, 0.42, 0, 0, 0.25, 0, 0.5024, 0, 0.3333, 0],
    ]
    matrix = MixedEncoder(ordinal=HEIGHTS, level_order=order).fit_transform(PEOPLE)
    assert_array_equal(matrix[:2].round(4), expected)


@pytest.mark.parametrize(
    ("change", "binary", "distance"),
    [
        ({"state": "colorado"}, "single", 0.35),
        ({"leaning": "moderate"}, "single", 0.47),
        ({"sex": "M"}, "single", 0.5),
        ({"sex": "M"}, "nominal", 0.71),
    ],
)
def test_published_distances(change, binary, distance):
    encoder = MixedEncoder(ordinal=HEIGHTS, binary=binary).fit(PEOPLE)
    difference = encoder.transform(PEOPLE[:1]) - encoder.transform(PEOPLE[:1].assign(**change))
    assert round(np.linalg.norm(difference), 2) == distance


def test_feature_names():
    table = make_customers().assign(town_Bern=np.arange(90) % 7, user_id=range(90))
    table.loc[0, "town"] = None
    encoded = MixedEncoder().set_output(transform="pandas").fit_transform(table)
    towns = ["town_Bern", "town_Lima", "town_Oslo", "town_None"]
    assert list(encoded) == [*towns, "salary", "member_True", "age", "town_Bern_"]
    assert encoded[towns].iloc[0].tolist() == [0, 0, 0, 0.25]
    encoder = MixedEncoder().fit(np.arange(6.0).reshape(3, 2))
    assert encoder.get_feature_names_out(["a", "b"]).tolist() == ["a", "b"]


@pytest.mark.parametrize("sparse_output", [False, True])
def test_inverse_transform_round_trip(sparse_output):
    table = PEOPLE.assign(
        joined=pd.to_datetime(["2020-01-01", "2021-06-01", "2022-02-03", "2020-09-09"]),
        member=[True, False, True, True],
        pet=["cat", None, "dog", "cat"],
        score=[0.25, 1e-3, -7.5, 3.0],
    )
    options = {"ordinal": HEIGHTS, "weights": {"age": 4, "sex": 9, "state": 0.5}}
    encoder = MixedEncoder(sparse_output=sparse_output, **options)
    matrix = encoder.fit_transform(table)
    dense = matrix.toarray() if sparse_output else matrix
    assert_array_equal(dense, MixedEncoder(**options).fit_transform(table))
    restored = encoder.inverse_transform(matrix)
    pd.testing.assert_frame_equal(restored, table.astype({"joined": restored["joined"].dtype}))
    with pytest.raises(ValueError, match="columns"):
        encoder.inverse_transform(dense[:, 1:])


def test_unseen_levels_and_missing_numbers():
    encoder = MixedEncoder().fit(PEOPLE[["sex", "age", "state"]], sample_weight=[1, 1, 3, 1])
    encoded = encoder.transform(pd.DataFrame({"state": ["ohio"], "age": [None], "sex": ["X"]}))
    assert_allclose(encoded, [[0.25, (6 + 21 + 50) / 6 / 50, 0, 0, 0, 0]])
    assert encoder.inverse_transform(encoded).isna().iloc[0].tolist() == [True, False, True]


def test_range_above_float_max():
    values = np.array([[-1.5e308], [0], [1.5e308]])
    encoder = MixedEncoder().fit(values)
    assert_array_equal(encoder.transform(values), [[0], [0.5], [1]])
    assert_array_equal(encoder.inverse_transform([[0], [0.5], [1]]), values)


@pytest.mark.parametrize("order", [{"age": [18]}, {"color": []}, {"sex": ["M"]}, {"sex": "MFX"}])
def test_invalid_level_order_raises(order):
    with pytest.raises(ValueError, match=f"level_order.*{next(iter(order))}"):
        MixedEncoder(level_order=order).fit(PEOPLE)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_conventions():
    check_estimator(MixedEncoder())
    check_transformer_get_feature_names_out("MixedEncoder", MixedEncoder())


@pytest.mark.parametrize(
    ("interface", "expected"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
def test_sparse_output_follows_sparse_interface(interface, expected):
    with config_context(sparse_interface=interface):
        assert type(MixedEncoder(sparse_output=True).fit_transform(PEOPLE)) is expected
