"""Validators for parameters. Each returns the value in its plain type or raises ParameterError."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ampdc._typing import FloatArray
from ampdc.exceptions import Argument, ParameterError
from ampdc_c import InvalidParameterError


def make_parameter_error(name: str, requirement: str, value: object) -> ParameterError:
    """Return the error for a parameter whose value does not meet `requirement`."""
    return ParameterError(t"{Argument(name)} must be {requirement}, not {value!r}.")


@contextmanager
def convert_core_errors() -> Iterator[None]:
    """Raise the core's errors about a parameter as ParameterError. Also usable as a decorator."""
    try:
        yield
    except InvalidParameterError as error:
        raise ParameterError(t"{Argument(error.parameter)} {error.problem}") from None


def is_integer(value: object) -> bool:
    """Return whether `value` is a Python or NumPy integer other than a boolean."""
    return isinstance(value, Integral) and not isinstance(value, bool)


def validate_integer(name: str, value: object, minimum: int = 1) -> int:
    """Return `value` as an int from `minimum` that fits in 64 bits."""
    if isinstance(value, Integral) and is_integer(value) and minimum <= int(value) < 2**63:
        return int(value)
    raise make_parameter_error(name, f"an integer of at least {minimum}", value)


def validate_real(
    name: str, value: object, *, minimum: float = 0, is_exclusive: bool = False
) -> float:
    """Return `value` as a finite float from `minimum`, or above it if `is_exclusive`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            number = float(value)
            if math.isfinite(number) and (number > minimum if is_exclusive else number >= minimum):
                return number
    bound = "above" if is_exclusive else "of at least"
    raise make_parameter_error(name, f"a finite number {bound} {minimum:g}", value)


def validate_choice[Choice](name: str, value: object, choices: Sequence[Choice]) -> Choice:
    """Return the element of `choices` that equals `value`."""
    if value is None or np.isscalar(value):
        for choice in choices:
            if value == choice:
                return choice
    raise make_parameter_error(name, f"one of {', '.join(map(repr, choices))}", value)


def validate_cluster_counts(value: object) -> range | None:
    """Return the candidate values of `n_clusters`: an integer k becomes `range(k, k + 1)`."""
    if value is None:
        return None
    if not isinstance(value, range):
        count = validate_integer("n_clusters", value)
        return range(count, count + 1)
    if not value or value.step != 1 or value.start < 1 or value.stop >= 2**63:
        raise make_parameter_error("n_clusters", "a non-empty range from 1 with step 1", value)
    return value


def validate_n_jobs(value: object) -> int:
    """Return `n_jobs` as the core takes it: 0 or -1 for all threads, -2 for all but one."""
    if value is None:
        return 0
    if not isinstance(value, Integral) or value == 0:
        raise make_parameter_error("n_jobs", "None or a nonzero integer", value)
    return max(-(2**20), min(int(value), 2**20))


def validate_sample_weight(
    sample_weight: ArrayLike, row_count: int, *, allow_all_zero: bool = False
) -> FloatArray:
    """Return a copy of `sample_weight` with one finite, non-negative value for each row."""
    if hasattr(sample_weight, "__dask_graph__"):
        raise TypeError("sample_weight is a Dask collection, but X is not.")
    argument = Argument("sample_weight")
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise ParameterError(t"{argument} has shape {weights.shape}, but X has {row_count} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ParameterError(t"{argument} must be finite and not negative.")
    if not (allow_all_zero or weights.any()):
        raise ParameterError(t"{argument} is zero for every row.")
    return weights
