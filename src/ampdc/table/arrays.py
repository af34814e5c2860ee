"""Conversion of NumPy, pandas and Arrow arrays to cells."""

import datetime as dt
import json
from contextlib import suppress
from decimal import Decimal
from itertools import count, repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy import pandas as pd

from ampdc.table.cells import (
    NOT_A_TIME,
    TICKS_PER_SECOND,
    Cells,
    Labels,
    Lists,
    Numbers,
    Times,
    gather,
)
from ampdc.table.levels import get_null_objects, merge_orders
from ampdc_c._strings import factorize_objects, factorize_strings

_MAX_UNGROUPED_ROWS = 8  # So few rows are faster to look up one by one than to factorize.
_MAX_PYTHON_VALUES = 100  # So few values are faster to process in Python than in Arrow.
_PROBE_ROWS = 1024

_TEXT_TYPES = {pa.string().id, pa.large_string().id}
_VIEW_TYPES = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_BINARY_TYPES = {pa.binary().id, pa.binary(1).id, pa.large_binary().id}
_LIST_TYPES = (
    pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
)
_INTEGERS = (int, np.integer)
_FLOATS = (float, np.floating, Decimal)
_SEQUENCES = (list, tuple, set, np.ndarray)


class UnusableCellsError(TypeError):
    """The cells are not numbers, labels, times or flat lists."""

    def __init__(self) -> None:
        super().__init__("holds nested lists, raw bytes or other values that cannot be compared")


def is_arrow_text(array: Any) -> bool:
    """Return whether `array` is an Arrow array of strings."""
    return isinstance(array, pa.Array | pa.ChunkedArray) and array.type.id in _TEXT_TYPES


def unwrap_pandas(series: pd.Series) -> Any:
    """Return the data of a pandas column as a NumPy array, an Arrow array or Labels."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return series.values
    array = series.array
    if isinstance(dtype, pd.CategoricalDtype):
        values = dtype.categories.array
        if isinstance(values, pd.arrays.ArrowExtensionArray):
            values = _combine_chunks(values.__arrow_array__())
        return _read_dictionary(array.codes, values, dtype.ordered)
    if isinstance(dtype, pd.PeriodDtype):
        return np.asarray(array.to_timestamp())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pa.array(array)
    if isinstance(array, pd.arrays.ArrowExtensionArray) or (
        dtype.kind in "iufb" and hasattr(array, "__arrow_array__")
    ):
        return array.__arrow_array__()
    return np.asarray(array)


def normalize_layout(array: Any) -> Any:
    """Convert the Arrow layouts that compute kernels do not support to those that they do."""
    dtype = array.type
    if dtype.id in _TEXT_TYPES:
        return array
    if dtype.id in _VIEW_TYPES:
        return array.cast(_VIEW_TYPES[dtype.id])
    if pa.types.is_run_end_encoded(dtype):
        return normalize_layout(pc.run_end_decode(array))
    if pa.types.is_dictionary(dtype) and isinstance(array, pa.ChunkedArray):
        return _unify_dictionaries(array)
    if isinstance(dtype, _LIST_TYPES):
        lists = _combine_chunks(array)
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
        items = normalize_layout(lists.flatten())
        return pa.LargeListArray.from_arrays(offsets, items, mask=lists.is_null())
    if not isinstance(dtype, pa.BaseExtensionType):
        return array
    storage = _combine_chunks(array).storage
    if dtype.extension_name == "arrow.bool8":
        return storage.cast(pa.bool_())
    if dtype.extension_name == "pandas.period":
        frequency = json.loads(dtype.__arrow_ext_serialize__())["freq"]
        return pa.array(pd.PeriodIndex.from_ordinals(_to_ticks(storage), freq=frequency).start_time)
    return normalize_layout(storage)


def _unify_dictionaries(array: pa.ChunkedArray) -> Any:
    """Return one dictionary array. Arrow's own unification fails on nulls and narrow indices."""
    if array.num_chunks < 2:
        return _combine_chunks(array)
    dictionaries = [normalize_layout(chunk.dictionary) for chunk in array.chunks]
    values = pa.concat_arrays(dictionaries).unique().drop_null()
    if array.type.ordered:
        orders = [pc.index_in(d, values).drop_null().to_pylist() for d in dictionaries]
        values = values.take(pa.array(merge_orders(orders), pa.int64()))
    indices = [
        pc.index_in(dictionary, values).take(chunk.indices)
        for dictionary, chunk in zip(dictionaries, array.chunks, strict=True)
    ]
    return pa.DictionaryArray.from_arrays(
        pa.concat_arrays(indices), values, ordered=array.type.ordered
    )


def read_cells(array: Any) -> Cells:
    """Convert a column of `Table.get_column` to cells."""
    if isinstance(array, np.ndarray):
        return _read_numpy(array)
    if isinstance(array, Labels):
        return array
    return _read_arrow(normalize_layout(array))


def _read_numpy(array: NDArray[Any]) -> Cells:
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported")
    if array.ndim > 1 or kind == "V":
        raise UnusableCellsError
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        null = np.array("NaT", array.dtype) if kind in "mM" else np.array(None)
        return _read_numpy(np.where(np.ma.getmaskarray(array), null, array.data))
    if kind == "f":
        floats = np.ascontiguousarray(array, np.float64)
        return Numbers(floats if floats.flags.aligned else floats.copy())
    if kind in "iub":
        return Numbers(np.ascontiguousarray(array, array.dtype.newbyteorder("=")))
    if kind in "mM":
        stored_unit = np.datetime_data(array.dtype)[0]
        unit = "ns" if stored_unit in ("ps", "fs", "as") else stored_unit
        unit = unit if unit in TICKS_PER_SECOND else "s"
        ticks = np.ascontiguousarray(array, f"{kind}8[{unit}]").view(np.int64)
        if kind == "m":
            return Times(ticks, "duration", unit)
        return Times(ticks, "datetime", unit, is_date=stored_unit in ("Y", "M", "W", "D"))
    if kind == "U" and array.dtype.isnative:
        texts = pa.array(array)  # Arrow truncates a string at a NUL character.
        if pc.sum(pc.utf8_length(texts)).as_py() == np.strings.str_len(array).sum():
            return _read_arrow(texts)
    return _read_objects(array.astype(object, copy=False))


def _read_objects(array: NDArray[np.object_]) -> Cells:
    nulls = get_null_objects()
    if (factorized := factorize_objects(array, nulls[-1])) and factorized[1]:
        return _make_labels(*factorized)
    types = set(map(type, array))
    if any(issubclass(cls, complex | np.complexfloating) for cls in types):
        raise ValueError("Complex data not supported")
    if any(issubclass(cls, _SEQUENCES) for cls in types):
        try:
            return read_cells(pa.array(array, from_pandas=True))
        except pa.ArrowException, OverflowError:
            raise UnusableCellsError from None
    missing = np.zeros(len(array), bool)
    if not types.isdisjoint(map(type, nulls)):
        missing = np.isin(np.fromiter(map(id, array), np.uintp), list(map(id, nulls)))
        array = np.where(missing, np.array(None), array)
    missing |= array != array
    if missing.any():
        array, types = np.where(missing, np.array(None), array), set(map(type, array[~missing]))

    def are_all(*classes: type) -> bool:
        return all(issubclass(cls, classes) for cls in types)

    if types and any(map(are_all, (bool, np.bool_, bytes, dt.time, dt.timedelta))):
        return read_cells(pa.array(array))
    if types == {np.timedelta64}:
        return _read_numpy(array.astype("m8[us]"))
    if are_all(*_INTEGERS):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                integers = np.where(missing, 0, array).astype(dtype)
                return Numbers(integers, missing if missing.any() else None)
    if are_all(*_INTEGERS, *_FLOATS):
        return Numbers(array.astype(np.float64))
    if are_all(dt.date, np.datetime64):
        if any(map(getattr, array, repeat("tzinfo"), repeat(None))):
            return _read_arrow(pa.array(array, pa.timestamp("us", "UTC")))
        return _read_numpy(array.astype("M8[D]" if types == {dt.date} else "M8[us]"))
    try:
        indices = dict(zip(dict.fromkeys(array), count(), strict=False))
    except TypeError:
        raise UnusableCellsError from None
    values = list(indices)
    if {bool, np.bool_} & types and {int, float} & types:  # True and 1 are one dictionary key.
        values = [int(value) if isinstance(value, bool | np.bool_) else value for value in values]
    return Labels(np.fromiter(map(indices.__getitem__, array), np.int32, len(array)), values)


def _make_labels(codes: NDArray[np.int32], texts: list[str]) -> Labels:
    return Labels(codes, texts if len(texts) <= _MAX_PYTHON_VALUES else pa.array(texts))


def factorize_texts(array: Any) -> Labels:
    """Dictionary-encode an Arrow array of strings."""
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    factorized = factorize_strings(chunks, pa.types.is_large_string(array.type))
    if factorized and factorized[1]:
        return _make_labels(*factorized)
    encoded = _combine_chunks(pc.dictionary_encode(array, "encode"))
    return Labels(encoded.indices.to_numpy(), encoded.dictionary)


def _read_arrow(array: Any) -> Cells:
    dtype = array.type
    if dtype.id in _TEXT_TYPES:
        if len(array) <= _MAX_UNGROUPED_ROWS:
            values = array.to_pylist()
            distinct = list(dict.fromkeys(values))
            return Labels(np.array(list(map(distinct.index, values)), np.int32), distinct)
        return factorize_texts(array)
    if dtype.id in _BINARY_TYPES:
        return _read_arrow(_decode_bytes(array))
    array = _combine_chunks(array)
    if pa.types.is_floating(dtype) or pa.types.is_null(dtype):
        floats = array.cast(pa.float64()) if pa.types.is_null(dtype) else array
        return _read_numpy(floats.to_numpy(zero_copy_only=False))
    if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype):
        if not array.null_count:
            return Numbers(array.to_numpy(zero_copy_only=False))
        filled = array.fill_null(pa.scalar(0).cast(dtype)).to_numpy(zero_copy_only=False)
        return Numbers(filled, array.is_null().to_numpy(zero_copy_only=False))
    if pa.types.is_decimal(dtype):
        # Casting through text rounds to the nearest float; the direct cast does not.
        return _read_arrow(array.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_dictionary(dtype) and not pa.types.is_nested(dtype.value_type):
        indices = array.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(-1)
        return _read_dictionary(indices.to_numpy(), array.dictionary, dtype.ordered)
    if pa.types.is_date(dtype):
        return Times(_to_ticks(array.cast(pa.timestamp("s"))), "datetime", "s", is_date=True)
    if pa.types.is_timestamp(dtype):
        return Times(_to_ticks(array), "datetime", dtype.unit, dtype.tz)
    if pa.types.is_duration(dtype):
        return Times(_to_ticks(array), "duration", dtype.unit)
    if pa.types.is_time(dtype):
        return Times(_to_ticks(array.cast(pa.time64("ns"))), "time", "ns")
    if pa.types.is_large_list(dtype):
        item_type = dtype.value_type
        if not pa.types.is_nested(item_type) and item_type.id not in _BINARY_TYPES:
            return Lists(array)
    raise UnusableCellsError


def _combine_chunks(array: Any) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _to_ticks(array: pa.Array) -> NDArray[np.int64]:
    ticks = array.view(pa.int64())
    return np.asarray(ticks.fill_null(NOT_A_TIME) if ticks.null_count else ticks)


def _read_dictionary(codes: NDArray[Any], values: Any, is_ordered: bool) -> Labels:
    """Keep the values that occur, in their stored order."""
    occurs = np.zeros(len(values) + 1, bool)
    occurs[codes[:_PROBE_ROWS]] = True
    if len(codes) > _PROBE_ROWS and not occurs[:-1].all():
        occurs[codes[_PROBE_ROWS:]] = True
    used = occurs[:-1].nonzero()[0]
    if len(used) < len(values):
        new_codes = np.full(len(occurs), -1, np.int32)
        new_codes[used] = np.arange(len(used))
        codes = gather(new_codes, codes)
    return Labels(codes, _take_values(values, used), "ordered" if is_ordered else "categorical")


def _take_values(values: Any, indices: NDArray[np.intp]) -> Any:
    if not isinstance(values, pa.Array):
        return values[indices].tolist()
    if not isinstance(values.type, pa.BaseExtensionType):  # Intervals keep their Python form.
        values = normalize_layout(values)
    if values.type.id in _BINARY_TYPES:
        values = _decode_bytes(values)
    if len(indices) == len(values) <= _MAX_PYTHON_VALUES:
        return values.to_pylist()
    if len(indices) <= _MAX_UNGROUPED_ROWS:
        return [values[index].as_py() for index in indices.tolist()]
    if len(indices) < len(values):
        values = values.take(indices)
    return values if values.type.id in _TEXT_TYPES else values.to_pylist()


def _decode_bytes(array: Any) -> Any:
    try:
        return array.cast(pa.large_string())
    except pa.ArrowInvalid:
        raise UnusableCellsError from None
