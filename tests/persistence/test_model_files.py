"""Saving and loading, for every clusterer that the package exports."""

import json
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from support.clusterers import CLUSTERERS, make_customers, make_estimator
from support.generate_model_fixtures import (
    FIXTURE_DIRECTORY,
    STORED_STATISTICS,
    fit_all_kinds_model,
    make_all_kinds_table,
    record_behavior,
)

import ampdc
from ampdc.persistence.migrations import FORMAT_VERSION
from ampdc.persistence.model_file import RECORD_NAME, read_model, write_model


@pytest.fixture(scope="module", params=CLUSTERERS)
def model(request):
    return fit_all_kinds_model(request.param)


@pytest.fixture
def file(model, tmp_path):
    model.save(tmp_path / "model.ampdc", include_rows=True)
    return tmp_path / "model.ampdc"


def edit_record(file, **changes):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[RECORD_NAME] = json.dumps(json.loads(members[RECORD_NAME]) | changes)
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_loaded_and_unpickled_models_equal_the_original(model, file, tmp_path):
    rows = make_all_kinds_table(seed=1)
    for other in (ampdc.load(file), pickle.loads(pickle.dumps(model))):
        assert type(other) is type(model)
        assert other.get_params() == model.get_params()
        assert record_behavior(other, rows) == record_behavior(model, rows)
        other.save(tmp_path / "again.ampdc", include_rows=True)
        assert (tmp_path / "again.ampdc").read_bytes() == file.read_bytes()


@pytest.mark.parametrize("cut", [{}, {"centers": [4, 5]}, {"min_rho": 1.0, "min_delta": 0.05}])
def test_amdpc_keeps_its_graph_and_its_cut(tmp_path, cut):
    fitted = ampdc.AMDPC(density="gaussian").fit(make_customers()).recut(**cut)
    fitted.save(tmp_path / "model.ampdc", include_rows=True)
    loaded = ampdc.load(tmp_path / "model.ampdc")
    for name in ("labels_", "rho_", "delta_", "parent_", "center_indices_", "outliers_", "halo_"):
        assert_array_equal(getattr(loaded, name), getattr(fitted, name))
    assert_array_equal(loaded.recut(6).labels_, fitted.recut(6).labels_)


def test_an_unfitted_model_is_not_saved(model, file):
    before = file.read_bytes()
    with pytest.raises(NotFittedError):
        make_estimator(type(model)).save(file)
    assert file.read_bytes() == before


def test_a_truncated_file(file):
    content = file.read_bytes()
    for length in np.linspace(0, len(content) - 1, 40, dtype=int):
        file.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"model\.ampdc.*damaged"):
            ampdc.load(file)


def test_corrupted_byte_is_detected_or_has_no_effect(model, file, tmp_path):
    content = file.read_bytes()
    for index in np.random.default_rng(0).integers(len(content), size=60):
        file.write_bytes(content[:index] + bytes([content[index] ^ 0x55]) + content[index + 1 :])
        try:
            loaded = ampdc.load(file)
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            loaded.save(tmp_path / "again.ampdc", include_rows=True)
            assert (tmp_path / "again.ampdc").read_bytes() == content


def test_a_pickle_is_not_opened(model, file):
    file.write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match="not an ampdc model"):
        ampdc.load(file)


def test_a_newer_format(file):
    edit_record(file, version=FORMAT_VERSION + 1)
    with pytest.raises(ValueError, match=f"format {FORMAT_VERSION + 1}.*upgrade"):
        ampdc.load(file)


@pytest.mark.parametrize(
    "changes",
    [
        {"method": "load"},
        {"method": "Unknown"},
        {"version": "1"},
        {"parameters": {"color": 1}},
        {"parameters": {"weights": {"pairs": 3}}},
        {"schema": None},
        {"arrays": []},
        {"parameters": {"n_clusters": {"range": [1, 2, 0]}}},
        {"cluster_names": [[3, "absent"]]},
        {"cluster_names": [[0, 7]]},
        {"label_map": [0, 0, 1]},
        {"label_map": [0, 1, 2.0]},
    ],
)
def test_invalid_record_is_rejected(file, changes):
    edit_record(file, **changes)
    with pytest.raises(ValueError, match="damaged"):
        ampdc.load(file)


def test_each_array_is_checked(file):
    saved = read_model(file)
    for name, array in saved.arrays.items():
        wrong = [{}, {name: np.zeros(len(array), "f4" if array.dtype.kind in "iu" else "i4")}]
        if array.dtype.kind == "i" and array.size:
            limits = np.iinfo(array.dtype)
            wrong += [{name: np.full_like(array, value)} for value in (limits.min, limits.max)]
        others = {key: value for key, value in saved.arrays.items() if key != name}
        for change in wrong:
            write_model(file, replace(saved, arrays=others | change))
            with pytest.raises(ValueError, match="damaged"):
                ampdc.load(file)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("parent", lambda parent: np.roll(np.arange(len(parent)), 1)),
        ("parent", lambda parent: np.full(len(parent), -1)),
        ("point_of_row", lambda points: points + 1),
        ("first_rows", lambda rows: rows + 1),
        ("centers", lambda centers: centers[[0, 0]]),
        ("codes", lambda codes: codes + 9),
        ("n_levels", lambda n_levels: n_levels - 2),
        ("n_levels", lambda n_levels: n_levels + 2**30),
        ("rho", lambda rho: rho[1:]),
        ("rho", lambda rho: rho * np.nan),
    ],
)
def test_invalid_graph_indices_are_rejected(tmp_path, name, change):
    file = tmp_path / "model.ampdc"
    ampdc.AMDPC(3).fit(make_customers()).save(file, include_rows=True)
    saved = read_model(file)
    changed = change(saved.arrays[name]).astype(saved.arrays[name].dtype)
    write_model(file, replace(saved, arrays=saved.arrays | {name: changed}))
    with pytest.raises(ValueError, match="damaged"):
        ampdc.load(file)


@pytest.mark.parametrize(
    "directory", sorted(FIXTURE_DIRECTORY.glob("v[0-9]*")), ids=lambda d: d.name
)
def test_fixtures_of_every_format_version_load(directory):
    files = sorted(directory.glob("*.ampdc"))
    assert len(files) == len(CLUSTERERS), (
        "run `python -m support.generate_model_fixtures` in tests/"
    )
    for file in files:
        record = json.loads(file.with_suffix(".json").read_text(encoding="utf-8"))
        expected, found = record["expected"], record_behavior(ampdc.load(file), record["rows"])
        expected["description"] = {key: expected["description"][key] for key in STORED_STATISTICS}
        assert {key: found[key] for key in expected} == expected
