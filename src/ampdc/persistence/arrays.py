"""Checked access to the arrays of a model file."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray


def get_saved_array(
    arrays: Mapping[str, NDArray[Any]], name: str, dtype: type, length: int | None = None
) -> NDArray[Any]:
    """Return `arrays[name]`; raise ValueError unless it has this `dtype` and `length`."""
    array = arrays.get(name)
    if array is None or array.dtype != dtype or length not in (None, len(array)):
        raise ValueError(f"array {name!r} is absent, or has the wrong type or length")
    return array
