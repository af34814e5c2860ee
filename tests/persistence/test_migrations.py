"""The migration of format 1 files, for content that the fixtures lack."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.generate_model_fixtures import FIXTURE_DIRECTORY

import ampdc

PATH = FIXTURE_DIRECTORY / "v1" / "KPrototypes.ampdc"


def load_edited(directory, edit_record=lambda record: None, members=None):
    """Load the format 1 fixture after changing its record, or replacing some members."""
    with zipfile.ZipFile(PATH) as archive:
        content = {name: archive.read(name) for name in archive.namelist()} | (members or {})
    record = json.loads(content["model.json"])
    assert record["version"] == 1
    edit_record(record)
    with zipfile.ZipFile(directory / "model", "w") as archive:
        for name, data in (content | {"model.json": json.dumps(record)}).items():
            archive.writestr(name, data)
    return ampdc.load(directory / "model")


def test_elbow_costs_start_at_one_cluster(tmp_path):
    model = load_edited(tmp_path, members={"elbow.f64": np.array([9, 4, 1], "<f8").tobytes()})
    assert model.elbow_.to_dict() == {1: 9, 2: 4, 3: 1}


def test_table_of_initial_centers_is_dropped(tmp_path):
    model = load_edited(tmp_path, lambda record: record["parameters"].update(init=[[1.5, "Oslo"]]))
    assert model.init == "k-means++"


@pytest.mark.parametrize("dayfirst", [False, True])
def test_reading_options_move_into_the_schema(tmp_path, dayfirst):
    reading = {
        "missing": ["-999"],
        "keep_spelling": False,
        "encoding": "cp1252",
        "decimal": {"age": ","},
        "dayfirst": {"joined": dayfirst},
        "implied_decimal": None,
    }
    model = load_edited(tmp_path, lambda record: record.update(reading=reading))
    rows = pd.DataFrame(json.loads(PATH.with_suffix(".json").read_text("utf-8"))["rows"][:1])
    written = rows.assign(age="45,125", salary="-999", joined="02/03/2015")
    day = "2015-03-02" if dayfirst else "2015-02-03"
    parsed = rows.assign(age=45.125, salary=np.nan, joined=day)
    assert_array_equal(model.transform(written), model.transform(parsed))
