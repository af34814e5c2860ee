"""Export of a model for the C library. `ampdc_c/core/inputs/` reads the arrays written here."""

import re
import struct
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate, chain
from typing import Any, Protocol

import numpy as np

from ampdc._typing import LabelArray, NamedArrays
from ampdc.exceptions import Argument, ParameterError
from ampdc.table import Column, Schema
from ampdc.table.cells import SECONDS_PER_DAY
from ampdc.table.column import TIME_KINDS
from ampdc.table.formats import MISSING_MARKERS, MISSING_NUMBER_MARKERS
from ampdc.table.levels import fold_spelling, get_level_key, normalize_text, parse_plain_number
from ampdc_c import CentroidModel, ExactModel, Model, PeaksModel, pack_arrays

# The values of `ampdc_method` in ampdc.h.
_METHODS: dict[type, int] = {ExactModel: 1, PeaksModel: 2, CentroidModel: 3}
_NUMERIC_KINDS = ("numeric", *TIME_KINDS)
_CATEGORICAL_KINDS = ("categorical", "boolean", "ordinal")
_MARKERS = MISSING_MARKERS | {
    spell(marker) for marker in MISSING_NUMBER_MARKERS for spell in (str, str.upper, str.title)
}


class ExportableModel(Protocol):
    """The members of `ampdc.models.ClusterModel` that an export reads."""

    @property
    def schema(self) -> Schema: ...
    @property
    def compiled(self) -> Model: ...
    @property
    def label_map(self) -> LabelArray: ...
    @property
    def cluster_names(self) -> list[str]: ...
    @property
    def decision_graph(self) -> Any: ...


def export_binary(model: ExportableModel) -> bytes:
    """Return a model in the format that `ampdc_model_deserialize` reads.

    Parameters
    ----------
    model : ampdc.models.ClusterModel
        A model whose columns are numbers, times, categories, booleans or ordinals.

    Returns
    -------
    bytes
        The model without training rows, except for AMDPC, which predicts from them.

    Examples
    --------
    >>> from ampdc.models import fit_model
    >>> export_binary(fit_model("KPrototypes", {"x": [1.5, 2.5, 8.5, 9.5]}, n_clusters=2))[:8]
    b'AMPDCBIN'
    """
    arrays = model.compiled.to_arrays(include_rows=False)
    if isinstance(model.compiled, ExactModel):
        centers = model.decision_graph.centers
        arrays |= _make_scalars(n_clusters=len(centers)) | {"centers": centers.astype(np.int32)}
    arrays |= _make_scalars(binary_method=_METHODS[type(model.compiled)], binary_is_exported=1)
    arrays["label_map"] = model.label_map.astype(np.int32)
    return pack_arrays(arrays | _describe_inputs(model.schema, model.cluster_names))


def _make_scalars(**values: int) -> NamedArrays:
    return {name: np.array([value], np.int64) for name, value in values.items()}


def _compute_starts(groups: Iterable[Any]) -> LabelArray:
    """Return where each group starts in their concatenation, and then its total length."""
    return np.array([0, *accumulate(map(len, groups))], np.int64)


def _describe_inputs(schema: Schema, cluster_names: Sequence[str]) -> NamedArrays:
    """Return the arrays of the core's `InputSchema`, and the cluster names."""
    for column in schema.used_columns:
        if column.kind not in (*_NUMERIC_KINDS, *_CATEGORICAL_KINDS):
            raise ParameterError(
                t"Column {column.name!r} has the kind {column.kind!r}, which the C library cannot "
                t"encode; fit the model with {Argument('ignore', [column.name])}."
            )
    numeric = [column for column in schema.used_columns if column.kind in _NUMERIC_KINDS]
    categorical = [column for column in schema.used_columns if column.kind in _CATEGORICAL_KINDS]
    indices = {column.name: index for index, column in enumerate(numeric + categorical)}
    sentinels = list(map(get_sentinel_ranges, numeric))
    fields: dict[str, tuple[Iterable[Any], type]] = {
        "numeric_sources": ((indices[c.name] for c in schema.numeric_columns), np.int32),
        "categorical_sources": ((indices[c.name] for c in schema.categorical_columns), np.int32),
        "origins": ((float(c.origin) for c in numeric), np.float64),
        "periods": ((SECONDS_PER_DAY * (c.subtype == "cyclic") for c in numeric), np.float64),
        "sentinels": (chain.from_iterable(chain.from_iterable(sentinels)), np.float64),
        "sentinel_starts": (_compute_starts(sentinels), np.int64),
        "n_levels": ((len(c.levels) for c in categorical), np.int32),
        "is_checkbox": ((c.subtype == "checkbox" for c in categorical), np.uint8),
    }
    arrays = {f"input_{name}": np.fromiter(*field) for name, field in fields.items()}
    arrays |= _make_scalars(
        input_n_numeric=len(numeric),
        input_n_categorical=len(categorical),
        input_n_model_numeric=len(schema.numeric_columns),
        input_n_sentinels=sum(map(len, sentinels)),
    )
    return arrays | _build_text_index(indices, categorical, cluster_names)


def get_sentinel_ranges(column: Column) -> list[tuple[float, float]]:
    """Return the closed ranges of numbers, or of seconds since 1970, that mean missing."""
    ranges = []
    for marker in column.format.missing:
        if column.kind == "numeric" and (number := parse_plain_number(marker)) is not None:
            with suppress(OverflowError):
                ranges.append((float(number), float(number)))
        elif column.kind == "datetime" and re.fullmatch(r"\d{4,5}-\d\d-\d\d", marker):
            with suppress(ValueError):
                start = float(np.datetime64(marker, "s").astype(np.int64))
                ranges.append((start, np.nextafter(start + SECONDS_PER_DAY, -np.inf)))
    return ranges


class _StringPool:
    """Distinct NUL-terminated strings in one block of UTF-8."""

    def __init__(self) -> None:
        self.text = bytearray()
        self._offsets: dict[str, int] = {}

    def add_string(self, string: str) -> int:
        """Return the offset of `string`, which is added if it is new."""
        if string not in self._offsets:
            self._offsets[string] = len(self.text)
            self.text += string.encode(errors="surrogatepass") + b"\0"
        return self._offsets[string]

    def add_strings(self, strings: Iterable[str]) -> LabelArray:
        return np.fromiter(map(self.add_string, strings), np.int64)


def _build_text_index(
    column_indices: Mapping[str, int], categorical: Sequence[Column], cluster_names: Sequence[str]
) -> NamedArrays:
    """Return the core's `TextIndex`, with its dictionaries in the order that it expects."""
    pool = _StringPool()
    level_dictionaries = list(chain.from_iterable(map(_make_level_dictionaries, categorical)))
    # A character whose replacement cannot be part of a key needs no entry.
    alphabet = set("".join(chain.from_iterable(level_dictionaries)) + " +-.0123456789eE")
    normalization, *folds = _get_character_maps() if categorical else ({}, {}, {})
    folds = [{c: text for c, text in fold.items() if alphabet.issuperset(text)} for fold in folds]
    alphabet.update(*folds)
    normalization = {c: text for c, text in normalization.items() if alphabet.issuperset(text)}
    character_maps = [
        {character: pool.add_string(text) for character, text in mapping.items()}
        for mapping in (normalization, *folds)
    ]
    dictionaries = [
        # Code point order is the byte order of UTF-8. A C string cannot hold NUL.
        sorted(item for item in dictionary.items() if "\0" not in item[0])
        for dictionary in (column_indices, *character_maps, *level_dictionaries)
    ]
    items = list(chain.from_iterable(dictionaries))
    arrays: NamedArrays = {
        "input_names": pool.add_strings(column_indices),
        "cluster_names": pool.add_strings(cluster_names),
        "input_keys": pool.add_strings(key for key, _ in items),
        "input_values": np.array([value for _, value in items], np.int32),
        "input_dictionaries": _compute_starts(dictionaries),
        "input_text": np.frombuffer(pool.text, np.uint8),
    }
    return arrays | _make_scalars(input_text_size=len(pool.text), input_n_keys=len(items))


def _decompose_text(text: str) -> str:
    return unicodedata.normalize("NFD", text)


def _fold_spelling(text: str) -> str:
    # Only the lower case of sigma depends on the adjacent letters.
    return fold_spelling(text).replace("\N{GREEK SMALL LETTER FINAL SIGMA}", "\u03c3")


def _fold_case(text: str) -> str:
    return " ".join(text.split()).casefold()


@cache
def _get_character_maps() -> list[dict[str, str]]:
    """Tabulate the schema's text normalization and its two foldings, one character at a time."""
    assigned = [
        character
        for character in map(chr, range(1, sys.maxunicode // 4))  # Planes 0 to 3 hold all letters.
        if character.isspace()
        or unicodedata.category(character) in ("Pd", "Pi", "Pf", "Cf")
        or unicodedata.normalize("NFKD", character).casefold() != character
    ]

    def tabulate_function(function: Callable[[str], str]) -> dict[str, str]:
        # The bars prevent the trimming of spaces and periods.
        pairs = ((c, _decompose_text(function(f"|{c}|"))[1:-1]) for c in assigned)
        return {character: text for character, text in pairs if text != character}

    return list(map(tabulate_function, (normalize_text, _fold_spelling, _fold_case)))


def _make_level_dictionaries(column: Column) -> tuple[dict[str, int], ...]:
    """Return the codes of a column's levels by exact text, spelling, number and caseless text."""
    get_code, unseen = column.level_index.get_code, len(column.levels)
    keys = list(map(get_level_key, column.levels))
    exact = {key: code for key in (*_MARKERS, *keys) if (code := get_code(key)) != unseen}
    exact |= dict.fromkeys(column.format.missing, -1)
    exact = {_decompose_text(key): code for key, code in exact.items()} | exact

    def get_number_code(number: float) -> int:
        return get_code(f"{number:+.17e}")  # This spelling bypasses the exact match.

    def index_unique_folds(fold: Callable[[str], str]) -> dict[str, int]:
        words = [_decompose_text(fold(normalize_text(key))) for key in keys]
        counts = Counter(words)
        return {word: code for code, word in enumerate(words) if counts[word] == 1}

    by_spelling = {} if column.format.keep_spelling else index_unique_folds(_fold_spelling)
    by_number = {
        _format_number_key(number): get_number_code(number)
        for number in (0, 1, *map(parse_plain_number, map(normalize_text, keys)))
        if number is not None and abs(number) < 2**53
    }
    booleans = {"false": get_number_code(0), "true": get_number_code(1)}
    return exact, by_spelling, by_number, index_unique_folds(_fold_case) | booleans


def _format_number_key(number: float) -> str:
    return struct.pack(
        ">d", (number if number.is_integer() else float(np.float32(number))) + 0.0
    ).hex()
