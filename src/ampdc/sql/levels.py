"""The lookup of levels, as in `LevelIndex`: exactly, then normalized, folded, and as a number.

The engines have no common Unicode functions, so the query replaces single characters. The code of
each listed spelling comes from the schema's own encoder.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched

import numpy as np

from ampdc.sql.arithmetic import format_number
from ampdc.sql.pipeline import Pipeline
from ampdc.table import MISSING_MARKERS, MISSING_NUMBER_MARKERS, Column
from ampdc.table.cells import Labels
from ampdc.table.encoding import encode_levels
from ampdc.table.inference.scales import ANTONYMS, INTENSITIES, NEGATION, SCALES
from ampdc.table.levels import Level, get_level_key, normalize_text, parse_plain_number, to_level

# The whitespace and punctuation that `normalize_text` replaces and that keyboards and editors emit.
_VARIANT_CHARACTERS = (
    "\t\xa0\u202f\u3000\u200b\ufeff\u2018\u2019\u201c\u201d\u2010\u2011\u2012\u2013\u2014"
)
_REPLACEMENTS = {
    character: normalize_text(f"|{character}|")[1:-1] for character in _VARIANT_CHARACTERS
}
_MAX_NESTED_CALLS = 24  # The parser of SQLite before 3.46 has a stack of 100 entries.
_FLOAT32_TOLERANCE = 2.0**-24


def read_text(pipeline: Pipeline, column: Column) -> str:
    """Define the cells of `column` as text, with the empty string for NULL."""
    template = "COALESCE(CAST(arg0 AS TEXT), '')"
    return pipeline.read_source(
        "text", column.name, lambda cell: pipeline.dialect.format_call(template, cell)
    )


def encode_level_column(pipeline: Pipeline, column: Column) -> str:
    """Define the code, or the rank of an ordinal, with -1 for missing; return its name."""
    keys = [key for key in map(get_level_key, column.levels) if "\0" not in key]
    unseen_code = -1 if column.kind == "ordinal" else len(column.levels)

    def match_texts(name: str, texts: Iterable[str]) -> str:
        branches = [
            f"WHEN {pipeline.dialect.quote_text(text)} THEN {code}"
            for text, code in _encode_spellings(column, texts).items()
            if code != unseen_code or text in ("", *column.format.missing)
        ]
        return f"CASE {name} {' '.join(branches)} END" if branches else "NULL"

    text = read_text(pipeline, column)
    exact = pipeline.define_column("exact", match_texts(text, [*keys, "", *_spell_typed(keys)]))
    # The remaining stages receive NULL, and so do no work, if the exact match succeeded.
    normalized = _normalize_text(pipeline, f"CASE WHEN {exact} IS NULL THEN {text} END", keys)
    folded = _fold_text(pipeline, normalized, keys, column.format.keep_spelling)
    keys = list(map(normalize_text, keys))
    folded_keys = [" ".join(key.lower().split()) for key in keys]
    if not column.format.keep_spelling:
        folded_keys = [key.rstrip(".") for key in folded_keys]
    # Levels that differ only in case have no folded match.
    ambiguous_keys = keys if len(set(folded_keys)) < len(keys) else []
    markers = sorted({*MISSING_MARKERS, *column.format.missing})
    words = [*filter(None, folded_keys), "true", "false"]
    if column.subtype == "scale":
        words += _list_scale_answers(folded_keys)
    if column.level_index.get_code("n/a") < 0:
        words += sorted(MISSING_NUMBER_MARKERS)
    matches = [
        match_texts(normalized, markers + ambiguous_keys),
        match_texts(folded, (word for word in words if word not in markers or word in keys)),
        _match_numbers(pipeline, column, normalized, keys),
    ]
    candidates = [exact, *(match for match in matches if match != "NULL"), str(unseen_code)]
    return pipeline.define_column("code", f"COALESCE({', '.join(candidates)})")


def _encode_values(column: Column, values: Sequence[Level]) -> list[float]:
    """Return the code or rank that `predict` gives each of `values`, with -1 for missing."""
    labels = Labels(np.arange(len(values)), list(values)).mask_markers(column.format.missing)
    codes = encode_levels(column, labels, list(map(to_level, labels.to_list())))
    return [int(code) if code % 1 == 0 else code for code in np.nan_to_num(codes, nan=-1).tolist()]


def _encode_spellings(column: Column, texts: Iterable[str]) -> dict[str, float]:
    distinct = list(dict.fromkeys(texts))
    # A boolean cell is cast to the text "true", and a checkbox distinguishes the two.
    values: list[Level] = [
        True if text == "true" and column.subtype == "checkbox" else text for text in distinct
    ]
    return dict(zip(distinct, _encode_values(column, values), strict=True))


def _spell_typed(keys: list[str]) -> list[str]:
    """Return the texts that booleans, doubles and timestamps equal to `keys` are cast to."""
    spellings = ["true", "false", "1", "0"] if len(keys) <= 2 else []
    spellings += [f"{key}.0" for key in keys if key.isdigit()]
    return spellings + [f"{key} 00:00:00" for key in keys if key[4:8:3] == "--"]


def _list_scale_answers(keys: list[str]) -> list[str]:
    """Return candidates for the unseen answers that `predict` ranks between the levels `keys`."""
    words = {word for key in keys for word in key.replace("_", " ").split()}
    words |= {word for pair in ANTONYMS.items() if words & set(pair) for word in pair}
    words -= {word for modifier in INTENSITIES for word in modifier.split()}
    words |= {NEGATION.sub("", word) for word in words}
    words |= {prefix + word for word in words for prefix in ("dis", "un")}
    answers = [answer for scale in SCALES for answer in scale]
    answers += [f"{modifier} {word}".strip() for word in sorted(words) for modifier in INTENSITIES]
    answers += ["neutral", "neither", "undecided", *map(str, range(11))]
    return [a.replace(" ", "_") for a in answers] if any("_" in key for key in keys) else answers


def _replace_characters(pipeline: Pipeline, text: str, replacements: Mapping[str, str]) -> str:
    quote_text = pipeline.dialect.quote_text
    for pairs in batched(replacements.items(), _MAX_NESTED_CALLS, strict=False):
        for old, new in pairs:
            text = f"REPLACE({text}, {quote_text(old)}, {quote_text(new)})"
        text = pipeline.define_column("replaced", text)
    return text


def _list_non_ascii(keys: list[str]) -> list[str]:
    return sorted(character for character in set("".join(keys)) if not character.isascii())


def _normalize_text(pipeline: Pipeline, text: str, keys: list[str]) -> str:
    """Define the text with composed accents, plain punctuation and single spaces."""
    compositions = {
        decomposed: variant
        for character in _list_non_ascii(keys)
        for variant in (character, character.lower(), character.upper())
        if (decomposed := unicodedata.normalize("NFD", variant)) != variant
    }
    longest_first = dict(sorted(compositions.items(), key=lambda item: -len(item[0])))
    spaces = {" " * width: " " for width in (13, 5, 3, 2)}
    replacements = longest_first | _REPLACEMENTS | {"\r": " ", "\n": " "} | spaces
    text = _replace_characters(pipeline, text, replacements)
    return pipeline.define_column("normalized", f"TRIM(REPLACE({text}, '  ', ' '))")


def _fold_text(pipeline: Pipeline, text: str, keys: list[str], keep_spelling: bool) -> str:
    """Define the text in lower case. LOWER is limited to ASCII in SQLite and in the C locale."""
    capitals = {
        capital: character.lower()
        for character in _list_non_ascii(keys)
        for capital in (character, character.upper())
        if len(capital) == 1 and capital != character.lower() and not capital.isascii()
    }
    text = f"LOWER({_replace_characters(pipeline, text, capitals)})"
    if not keep_spelling:
        text = pipeline.dialect.format_call("RTRIM(arg0, '.')", text)
    return pipeline.define_column("folded", text)


def _match_numbers(pipeline: Pipeline, column: Column, text: str, keys: list[str]) -> str:
    """Return the code of a text such as 1.50 that spells a level or a marker as another number."""
    parsed = map(parse_plain_number, [*column.format.missing, *keys])
    numbers = [number for number in parsed if number is not None and abs(number) < 2**53]
    if {key.lower() for key in keys} & {"true", "false"}:
        numbers += [0, 1]
    if not numbers:
        return "NULL"
    name = pipeline.define_column("parsed", pipeline.dialect.try_parse_number(text))
    # The spelling with an exponent bypasses the exact match, so "1" does not match "01" and "001".
    spellings: list[Level] = [
        number if get_level_key(number) in column.format.missing else f"{number:+.17e}"
        for number in numbers
    ]
    branches = []
    for number, code in zip(numbers, _encode_values(column, spellings), strict=True):
        condition = f"{name} = {format_number(number)}"
        if number % 1:
            tolerance = format_number(abs(number) * _FLOAT32_TOLERANCE)
            condition = f"ABS({name} - {format_number(number)}) <= {tolerance}"
        branches.append(f"WHEN {condition} THEN {code}")
    return f"CASE {' '.join(branches)} END"
