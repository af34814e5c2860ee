"""The model layer without an estimator, and what `import ampdc` loads."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from support.clusterers import make_customers

import ampdc
from ampdc.exceptions import Argument, CellError, MissingRowsError, ParameterError
from ampdc.models import MODEL_TYPES, fit_model, get_model


def list_imported_modules(code, directory):
    command = [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"]
    result = subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True)
    return set(result.stdout.split())


def test_package_import_loads_only_the_core(tmp_path):
    modules = list_imported_modules("import ampdc; ampdc.__version__", tmp_path)
    assert "ampdc_c" in modules
    assert not modules & {"pandas", "sklearn", "pyarrow", "scipy"}


def test_models_need_neither_pandas_nor_scikit_learn(tmp_path):
    code = """
import numpy as np
from ampdc.models import MODEL_TYPES, fit_model, load_model
table = np.random.default_rng(0).normal(size=(100, 2))
for method in MODEL_TYPES:
    fit_model(method, table, n_clusters=2).save("model", include_rows=True)
    model = load_model("model")
    model.predict(table), str(model.describe()), str(model.measure_drift(table))
"""
    assert not list_imported_modules(code, tmp_path) & {"pandas", "sklearn"}


@pytest.mark.parametrize("method", MODEL_TYPES)
def test_model_and_estimator_have_the_same_defaults_and_labels(method):
    table = make_customers()
    model, estimator = fit_model(method, table), getattr(ampdc, method)().fit(table)
    assert vars(model.parameters) == estimator.get_params()
    assert_array_equal(model.labels, estimator.labels_)
    assert_array_equal(model.predict_scores(model.encode(table)).labels, model.labels)
    assert get_model(model) is model
    assert get_model(estimator.set_params(n_jobs=3)).n_threads == 3


def test_get_model_rejects_other_objects():
    with pytest.raises(NotFittedError):
        get_model(ampdc.AMDPC())
    with pytest.raises(TypeError, match="not MixedEncoder"):
        get_model(ampdc.MixedEncoder())


@pytest.mark.parametrize(
    ("method", "parameters", "name"),
    [
        ("KMeans", {}, "method"),
        ("AMDPC", {"max_rows": 5}, "max_rows"),
        ("AMDPC", {"n_neighbors": 500}, "n_neighbors"),
        ("KPrototypes", {"n_clusters": 91}, "n_clusters"),
        ("DensityPeaks", {"sample_size": 1}, "sample_size"),
    ],
)
def test_parameter_errors_carry_the_parameter(method, parameters, name):
    with pytest.raises(ParameterError) as raised:
        fit_model(method, make_customers(), **parameters)
    assert raised.value.arguments[0] == Argument(name)


@pytest.mark.parametrize(
    "error",
    [
        ParameterError(t"{{x}} {1234:,} {'a'!r} {Argument('dayfirst', True)}"),
        CellError("age", 3, np.inf, t"which needs {Argument('missing')}."),
        MissingRowsError("recut"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_errors_survive_pickling(error):
    other = pickle.loads(pickle.dumps(error))
    assert (type(other), str(other), other.arguments) == (type(error), str(error), error.arguments)
    assert "FLAG" in other.format_message(lambda _: "FLAG")


def test_cell_error_truncates_a_long_value():
    assert len(str(CellError("note", None, "x" * 10_000, "which is not a number."))) < 150
