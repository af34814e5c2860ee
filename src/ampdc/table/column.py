"""One column of a fitted schema, and the decoding of its encoded values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from ampdc._typing import FloatArray
from ampdc.table.cells import SECONDS_PER_DAY, TICKS_PER_SECOND
from ampdc.table.embedding import Embedding
from ampdc.table.formats import CellFormat
from ampdc.table.levels import Level, LevelIndex

Kind = Literal[
    "numeric",
    "categorical",
    "boolean",
    "ordinal",
    "datetime",
    "time",
    "duration",
    "multilabel",
    "text",
    "vector",
    "ignored",
]
Subtype = Literal["checkbox", "scale", "cyclic", "numeric"]
CODED_KINDS = ("categorical", "boolean")
TIME_KINDS = ("datetime", "time", "duration")

_DECODED_TERM_COUNT = 5
# Seconds since 1970 that are within the years 1 to 9999 in every time zone.
_ZONED_RANGE = (-62_135_510_400, 253_402_214_400)


@dataclass(frozen=True)
class Column:
    """The kind of one column, the reason for it, and what its encoding needs.

    Attributes
    ----------
    name, kind, reason : str
    n_missing : int
        The number of missing cells at fit.
    levels : tuple
        The labels of a categorical, boolean or ordinal column, or a multilabel column's options.
    weight : float
    origin : int
        Numbers are encoded as their difference from it, and times as seconds since it.
    unit : str or None
        The step that `decode` rounds to: "int", or a NumPy time unit.
    timezone : str or None
    subtype : {"checkbox", "scale", "cyclic", "numeric", None}
        A boolean whose blank is False, an ordinal answer scale, a time that wraps at `origin`, or
        a multilabel column whose options are encoded as numbers.
    option_weight : float
        The weight of each option of a multilabel column, as a fraction of `weight`.
    format : CellFormat
        How text is parsed.
    embedding : Embedding or None
        The projection of a text, a vector, or a multilabel column with many options.

    Examples
    --------
    >>> from ampdc.table import infer_schema
    >>> schema, encoded = infer_schema({"town": ["Oslo", "Bern", "Oslo"]})
    >>> schema.columns[0].decode(encoded.codes[0]).tolist()
    ['Oslo', 'Bern', 'Oslo']
    """

    name: str
    kind: Kind
    reason: str
    n_missing: int = 0
    levels: tuple[Level, ...] = ()
    weight: float = 1.0
    origin: int = 0
    unit: str | None = None
    timezone: str | None = None
    subtype: Subtype | None = None
    option_weight: float = field(default=1.0, repr=False)
    format: CellFormat = field(default=CellFormat(), repr=False)
    embedding: Embedding | None = field(default=None, repr=False)
    parent_name: str | None = field(default=None, repr=False)

    @property
    def source(self) -> str:
        """The name of the input column that this column encodes."""
        return self.name if self.parent_name is None else self.parent_name

    @property
    def parts(self) -> tuple[Column, ...]:
        """The numeric or categorical columns that encode this one, each with its own weight."""
        if self.embedding or self.kind == "multilabel":
            return self._derived_parts
        return () if self.kind == "ignored" else (self,)

    @cached_property
    def _derived_parts(self) -> tuple[Column, ...]:
        if self.embedding:
            fractions = dict[Level, float](enumerate(self.embedding.variance_fractions.tolist()))
        else:
            fractions = dict.fromkeys(self.levels, self.option_weight)
        is_numeric = self.embedding or self.subtype == "numeric"
        return tuple(
            Column(
                f"{self.name}[{key}]",
                "numeric" if is_numeric else "boolean",
                self.reason,
                self.n_missing,
                () if is_numeric else (False, True),
                self.weight * fraction,
                parent_name=self.name,
            )
            for key, fraction in fractions.items()
        )

    @cached_property
    def level_index(self) -> LevelIndex:
        """The lookup of levels, options or terms."""
        levels = self.embedding.terms if self.embedding else self.levels
        return LevelIndex(levels, self.format.keep_spelling)

    def decode(self, values: ArrayLike) -> NDArray[Any]:
        """Convert encoded values, or means of them, to the input's units, types and labels.

        Parameters
        ----------
        values : array-like
            Values of this column in `Encoded`.

        Returns
        -------
        ndarray
            Missing values and unseen levels are None, NaN or NaT. A mean of ranks is the nearest
            level. An integer column gives integers if every value is whole.
        """
        if not self.parts or self.parts[0] is not self:
            raise ValueError(
                f"Column {self.name!r} is {self.kind}, so it has no single array of encoded values."
            )
        array = np.asarray(values, np.float64)
        flat = array.ravel()
        if self.kind == "numeric":
            decoded = self._decode_numbers(flat)
        elif self.kind in TIME_KINDS:
            decoded = self._decode_times(flat)
        else:
            codes = np.rint(flat)
            codes = np.where((codes >= 0) & (codes < len(self.levels)), codes, -1)
            decoded = np.array([*self.levels, None], object)[codes.astype(np.intp)]
        return decoded.reshape(array.shape)

    def decode_parts(self, part_values: Sequence[ArrayLike]) -> NDArray[Any]:
        """Convert the encoded values of `parts`, or means of them, to one value for each row.

        Parameters
        ----------
        part_values : sequence of 1D array-like
            One array for each of `parts`.

        Returns
        -------
        ndarray
            As `decode`; or tuples of the options with a mean of at least 0.5, tuples of the
            highest-weighted terms, or vectors. A missing cell is None.
        """
        if self.parts[0] is self:
            return self.decode(part_values[0])
        rows = np.array(part_values, np.float64).T
        decoded = np.full(len(rows), None)
        for index, row in enumerate(rows):
            if np.isnan(row).any() or (not self.embedding and (row < 0).all()):
                continue
            if not self.embedding:
                decoded[index] = tuple(compress(self.levels, row >= 0.5))
            elif self.kind == "vector":
                decoded[index] = self.embedding.reconstruct(row)
            else:
                decoded[index] = tuple(self.find_top_terms(row, 0, _DECODED_TERM_COUNT))
        return decoded

    def find_top_terms(
        self, cluster_means: ArrayLike, table_means: ArrayLike, count: int
    ) -> list[str]:
        """Return the terms whose TF-IDF weight in a cluster most exceeds that in the table.

        Parameters
        ----------
        cluster_means, table_means : array-like
            The mean of each of `parts`.
        count : int
            The maximum number of terms.

        Returns
        -------
        list of str
            Empty for a column without terms.
        """
        if not self.embedding or not self.embedding.terms:
            return []
        differences = np.asarray(cluster_means, np.float64) - np.asarray(table_means, np.float64)
        excess = self.embedding.reconstruct(differences)
        top_indices = np.argsort(-excess, kind="stable")[:count]
        return [str(self.embedding.terms[index]) for index in top_indices if excess[index] > 0]

    def _decode_numbers(self, values: FloatArray) -> NDArray[Any]:
        if self.unit != "int" or not (np.isfinite(values) & (values == np.rint(values))).all():
            return values + float(self.origin)
        if not self.origin and (np.abs(values) < 2.0**63).all():
            return values.astype(np.int64)
        return np.asarray(np.frompyfunc(int, 1, 1)(values) + self.origin)

    def _decode_times(self, seconds: FloatArray) -> NDArray[Any]:
        missing = np.isnan(seconds)
        seconds = np.where(missing, 0, seconds)
        if self.kind == "time":
            ticks = np.rint((seconds + self.origin) * 1e6).astype(np.int64)
            ticks %= SECONDS_PER_DAY * 10**6
            return np.array(pa.array(ticks, pa.time64("us"), mask=missing).to_pylist(), object)
        if self.timezone:
            earliest, latest = (float(limit - self.origin) for limit in _ZONED_RANGE)
            seconds = seconds.clip(earliest, latest)
        if self.unit == "D":
            ticks = np.rint((seconds + self.origin) / SECONDS_PER_DAY).astype(np.int64)
        else:
            rate = TICKS_PER_SECOND[str(self.unit)]
            whole = np.floor(seconds)
            ticks = (whole.astype(np.int64) + self.origin) * rate
            ticks += np.rint((seconds - whole) * rate).astype(np.int64)
        if self.timezone:
            stamps = pa.array(ticks, pa.timestamp(self.unit, self.timezone), mask=missing)
            if self.unit == "ns":  # A Python datetime has microseconds.
                stamps = stamps.cast(pa.timestamp("us", self.timezone), safe=False)
            return np.array(stamps.to_pylist(), object)
        times = ticks.view(f"{'m' if self.kind == 'duration' else 'M'}8[{self.unit}]")
        times[missing] = "NaT"
        return times
