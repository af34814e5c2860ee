import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from sklearn.exceptions import NotFittedError
from support.clusterers import make_customers

import ampdc

TEX = r"$\notacommand^^$"


@pytest.fixture
def ax():
    return Figure().add_subplot()


def get_points(ax, label):
    return next(c.get_offsets().data for c in ax.collections if c.get_label() == label)


def test_decision_graph_marks_centers_and_outliers(ax):
    model = ampdc.AMDPC(2).fit(make_customers())
    assert ampdc.plot.decision_graph(model, ax) is ax
    graph = np.column_stack([model.rho_, model.delta_])
    np.testing.assert_array_equal(get_points(ax, "centers"), graph[model.center_indices_])
    assert set(map(tuple, get_points(ax, "outliers"))) == set(map(tuple, graph[model.outliers_]))


def test_gamma_counts_copies_once(ax):
    model = ampdc.AMDPC(3).fit(pd.concat([make_customers()] * 2))
    ampdc.plot.gamma(model, ax)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), np.sort(model.gamma_)[::-2][:30])
    assert sorted(get_points(ax, "centers")[:, 0]) == [1, 2, 3]


def test_profiles_show_medians_and_levels_as_written(ax):
    table = make_customers().rename(columns={"age": TEX}).replace("Oslo", "$_$")
    model = ampdc.AMDPC(3).fit(table)
    ampdc.plot.profiles(model, ax).figure.draw_without_rendering()
    texts = {text.get_text() for text in ax.texts}
    assert {"$_$\n100%", f"{np.sort(table[TEX][::3])[14]:g}"} <= texts
    assert not any(text.get_parse_math() for text in [*ax.texts, *ax.get_xticklabels()])


def test_the_map_of_a_plane_keeps_its_distances(ax):
    X = np.random.default_rng(0).normal(size=(250, 2)) * [3, 1]
    ampdc.plot.cluster_map(ampdc.AMDPC(2, metric="euclidean").fit(X), X, ax)
    drawn, expected = np.sort(pdist(ax.collections[0].get_offsets())), np.sort(pdist(X))
    np.testing.assert_allclose(drawn / drawn[-1], expected / expected[-1], atol=1e-5)


def test_the_map_is_bounded_and_ignores_row_order():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    model = ampdc.AMDPC(3).fit(X[:200])
    first, second = (
        ampdc.plot.cluster_map(model, rows, Figure().add_subplot()).collections[0].get_offsets()
        for rows in (X, X[::-1])
    )
    assert len(first) < 1600
    np.testing.assert_array_equal(first, second)


def test_a_new_figure_is_made():
    pyplot.switch_backend("agg")
    ax = ampdc.plot.gamma(ampdc.AMDPC(3).fit(make_customers()))
    assert ax is pyplot.gca()
    pyplot.close(ax.figure)


def test_errors(ax):
    with pytest.raises(TypeError, match="KPrototypes has no decision graph"):
        ampdc.plot.decision_graph(ampdc.KPrototypes(2).fit(make_customers()), ax)
    for draw in (ampdc.plot.gamma, ampdc.plot.profiles):
        with pytest.raises(NotFittedError):
            draw(ampdc.AMDPC(), ax)


def test_the_missing_extra_is_named():
    code = "import sys; sys.modules['matplotlib'] = None; import ampdc.report"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.strip().endswith("the extra 'plot': pip install matplotlib")
