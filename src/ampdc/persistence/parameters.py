"""An estimator's parameter values as JSON."""

from collections.abc import Iterable, Mapping

import numpy as np


def encode_parameter(value: object) -> object:
    """Return `value` as JSON. A mapping becomes pairs, since its keys may be column indices."""
    match value:
        case np.number() | np.bool_():
            return value.item()
        case None | str() | int() | float():
            return value
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case Mapping():
            return {"pairs": encode_parameter(list(value.items()))}
        case Iterable():
            return [encode_parameter(item) for item in value]
        case np.random.RandomState() | np.random.Generator():
            return None
    return str(value)


def decode_parameter(value: object) -> object:
    """Invert `encode_parameter`; raise ValueError or TypeError for an object it never writes."""
    match value:
        case {"range": [int(start), int(stop), int(step)]}:
            return range(start, stop, step)
        case {"pairs": list(pairs)}:
            return {
                tuple(key) if isinstance(key, list) else key: decode_parameter(item)
                for key, item in pairs
            }
        case dict():
            raise ValueError("a parameter is neither a range nor a list of pairs")
    return value
