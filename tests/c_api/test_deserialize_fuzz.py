"""Corrupt binary models at random. Each must be rejected with a message, or else be usable.

For a longer search, in `tests/`: `python -m c_api.test_deserialize_fuzz SECONDS [FIRST_SEED]`.
"""

import itertools
import random
import struct
import sys
import time
from collections import Counter
from functools import cache

import numpy as np
import pytest
from support.c_library import CONSTANTS, CModel
from support.exports import METHODS, fit_export_model

from ampdc.persistence.binary import export_binary
from ampdc_c import pack_arrays

# The layout in docs/c-api.md.
FILE_HEADER, ARRAY_HEADER = struct.Struct("<8sqqQ"), struct.Struct("<48sqq")
DTYPES = ["u1", "i4", "i8", "f4", "f8"]
EDGE_FLOATS = [0, -1, 0.5, 5e-324, 1e-40, 1e29, 1e308, -1e308, np.inf, -np.inf, np.nan]
EDGE_INTEGERS = [0, 1, 2, -1, -2, 127, 255, 2**28 - 1, 2**31 - 1, -(2**31), 2**62, -(2**63)]
TEXTS = ["Oslo", " zu\u0308RICH. ", "1.0", "?", "\U0001f600"]


@cache
def get_valid_buffer(method):
    return export_binary(fit_export_model(method))


def unpack_arrays(buffer):
    """Return the arrays by name, and the offset of each one's header."""
    arrays, offsets, offset = {}, [], FILE_HEADER.size
    while offset < len(buffer):
        offsets.append(offset)
        name, element_type, count = ARRAY_HEADER.unpack_from(buffer, offset)
        array = np.frombuffer(buffer, DTYPES[element_type], count, offset + ARRAY_HEADER.size)
        arrays[name.rstrip(b"\0").decode()] = array.copy()
        offset += ARRAY_HEADER.size + -(-array.nbytes // 8) * 8
    return arrays, offsets


def add_file_header(body):
    checksum = 1
    for (word,) in struct.iter_unpack("<Q", body):
        checksum = (checksum + word) % 2**64
        checksum = (checksum ^ checksum >> 32) * 0x9E3779B97F4A7C15 % 2**64
        checksum ^= checksum >> 29
    return FILE_HEADER.pack(b"AMPDCBIN", 1, FILE_HEADER.size + len(body), checksum) + body


def corrupt_buffer(rng, buffer):
    """Return a modified buffer with a valid checksum, so that the later checks are reached."""
    arrays, offsets = unpack_arrays(buffer)
    if rng.random() < 0.05:
        data = bytearray(buffer)
        struct.pack_into(
            "<q", data, rng.choice(offsets) + rng.choice([40, 48, 56]), rng.choice(EDGE_INTEGERS)
        )
        return add_file_header(data[FILE_HEADER.size : rng.choice([None, rng.choice(offsets) + 8])])
    for name in rng.sample(sorted(arrays), rng.choice([1, 1, 2, 3])):
        array, action = arrays[name], rng.random()
        if action < 0.05:
            del arrays[name]
        elif action < 0.1 or not len(array):
            arrays[name] = np.resize(array, rng.randrange(len(array) + 3)).astype(
                rng.choice(DTYPES)
            )
        else:
            edges = EDGE_FLOATS if array.dtype.kind == "f" else EDGE_INTEGERS
            index = rng.choice([rng.randrange(len(array)), -1, slice(None)])
            value = rng.choice([np.array(rng.choice(edges)), rng.choice(array), array.max() + 1])
            array[index] = value.astype(array.dtype)
    return pack_arrays(arrays)


def use_model(model):
    """Call every function that reads the model."""
    numeric, categorical = map(model.get_column_names, ("NUMERIC", "CATEGORICAL"))
    n_clusters = model.get_value("n_clusters")
    model.set_option("INCLUDE_ROWS", 1)
    CModel(model.serialize())
    if not numeric + categorical:  # The model no longer has a schema.
        return
    assert model.get_value("get_cluster_name", n_clusters - 1) is not None
    for name in numeric:
        assert -1 <= model.get_value("find_column", CONSTANTS["NUMERIC"], name) < len(numeric)
    codes = [[model.find_level(i, text) for text in TEXTS] for i in range(len(categorical))]
    numbers = [[0, np.nan, 1.6e9, -1e300, 7]] * len(numeric)
    table = model.make_table(numbers, codes, model.get_value("get_level_counts"))
    try:
        labels = model.predict(table)
    except ValueError as error:  # The schema's level counts or origins may not fit the model.
        assert "invalid code" in str(error) or "infinite" in str(error)
        return
    assert set(labels) <= set(range(n_clusters))
    if model.get_value("get_method") == CONSTANTS["PEAKS"]:
        model.compute_scores(table)


def run_trial(method, seed):
    """Return whether the corrupted model of this seed loads."""
    with np.errstate(all="ignore"):
        buffer = corrupt_buffer(random.Random(seed), get_valid_buffer(method))
    try:
        model = CModel(buffer)
    except ValueError as error:
        assert str(error)
        return False
    use_model(model)
    return True


@pytest.mark.parametrize("method", METHODS)
def test_corrupt_model_is_rejected_or_usable(method):
    outcomes = Counter(run_trial(method, seed) for seed in range(400))
    assert min(outcomes[True], outcomes[False]) > 40


def test_documented_layout_reproduces_the_buffer():
    buffer = get_valid_buffer("KPrototypes")
    assert add_file_header(buffer[FILE_HEADER.size :]) == buffer
    assert pack_arrays(unpack_arrays(buffer)[0]) == buffer


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda data: b"", "not a binary ampdc model"),
        (lambda data: b"PK\3\4" + data[4:], "ampdc export --format binary"),
        (lambda data: data[:8] + b"\2" + data[9:], "binary format 2, but this library reads"),
        (lambda data: data[:-8], "its header declares"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
    ],
)
def test_damaged_buffer_names_the_cause(modify, message):
    with pytest.raises(ValueError, match=message):
        CModel(modify(get_valid_buffer("KPrototypes")))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"label_map": np.zeros(3, np.int32)}, "'label_map' is not a permutation"),
        ({"unit": np.array([-2.0])}, "'unit' has -2 at index 0"),
    ],
)
@pytest.mark.parametrize("method", METHODS)
def test_invalid_array_is_named(method, arrays, message):
    with pytest.raises(ValueError, match=message):
        CModel(pack_arrays(unpack_arrays(get_valid_buffer(method))[0] | arrays))


if __name__ == "__main__":
    deadline, counts = time.monotonic() + float(sys.argv[1]), Counter()
    for seed in itertools.count(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
        print(seed, end="\r", flush=True)
        counts.update(run_trial(method, seed) for method in METHODS)
        if time.monotonic() > deadline:
            break
    print(f"{counts[True]} loaded, {counts[False]} rejected")
