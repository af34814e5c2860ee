"""Changes to a table that should not change its partition: redundant encodings and row removal."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from generators import make_rng
from numpy.random import Generator
from tables import Case

type NumberEncoder = Callable[[pd.DataFrame], pd.Series]  # the three columns with most values
type CodeEncoder = Callable[[Generator, pd.Series], pd.Series]

REMOVED_FRACTION = 0.01
MAX_ONE_HOT_LEVELS = 20


def _replace_frame(case: Case, frame: pd.DataFrame) -> Case:
    categorical = list(frame.select_dtypes("category"))
    numeric = [column for column in frame if column not in categorical]
    return replace(case, frame=frame, numeric=numeric, categorical=categorical)


def _encode_one_hot(case: Case, columns: list[str], dtype: str, drop_first: bool) -> pd.DataFrame:
    blocks = [case.frame.drop(columns=columns)]
    for column in columns:
        values = case.frame[column].cat.remove_unused_categories()
        indicators = pd.get_dummies(values, prefix=column, drop_first=drop_first, dtype=float)
        blocks.append(indicators.mask(values.isna(), axis=0).astype(dtype))
    return pd.concat(blocks, axis=1)


def _relabel_with_errors(rng: Generator, codes: pd.Series) -> pd.Series:
    return codes.mask(rng.random(len(codes)) < 0.003, rng.permutation(codes))


# Each dictionary is keyed by `held_out`. An encoder derives one additional column.
_NUMBER_ENCODERS: dict[bool, dict[str, NumberEncoder]] = {
    False: {
        "bins": lambda x: pd.cut(x[0], 5),
        "flag": lambda x: np.sign(x[0] - x[0].mean()).astype("category"),
        "exponential": lambda x: np.exp((x[0] - x[0].mean()) / x[0].std()),
        "sum": lambda x: x[0] + x[1] + x[2],
    },
    True: {
        "quantile-bins": lambda x: pd.qcut(x[1], 4, duplicates="drop"),
        "numeric-flag": lambda x: (x[1] > x[1].quantile(0.7)).astype(float).where(x[1].notna()),
        "rank": lambda x: x[1].rank(ascending=False),
        "rounded-units": lambda x: (2.54 * x[1] / x[1].std() + 32).round(2),
        "weighted-difference": lambda x: (0.3 * x[0] - 1.7 * x[2] + 5).astype("float32"),
    },
}
_CODE_ENCODERS: dict[bool, dict[str, CodeEncoder]] = {
    False: {
        "relabeled": lambda rng, codes: -codes,
        "coarser": lambda rng, codes: codes // 2,
        "finer": lambda rng, codes: 3 * codes + rng.integers(3, size=len(codes)),
    },
    True: {
        "relabeled-with-errors": _relabel_with_errors,
        "relabeled-with-missing": lambda rng, codes: codes.mask(rng.random(len(codes)) < 0.1),
        "level-flag": lambda rng, codes: (codes == codes.mode()[0]).where(codes.notna()),
    },
}
# name: (dtype, drop_first, maximum number of encoded columns)
_ONE_HOT_ENCODINGS: dict[bool, dict[str, tuple[str, bool, int | None]]] = {
    False: {
        "one-hot": ("category", False, 1),
        "one-hot-numeric": ("float64", False, None),
        "drop-first": ("category", True, 1),
    },
    True: {"one-hot-all": ("category", False, None), "drop-first-numeric": ("float64", True, None)},
}


def _add_repeated_level(case: Case, column: str, column_count: int) -> tuple[Case, pd.DataFrame]:
    """Add binary columns that apply to all but one level of `column`.

    In that level's rows the returned baseline has missing values, and the frame a third level.
    """
    rng, values = make_rng(f"{case.name} repeated level"), case.frame[column]
    answers = pd.DataFrame(rng.integers(2, size=(len(values), column_count))).add_prefix("option")
    answers = answers.mask(values == values.value_counts().index[1], axis=0)
    baseline = _replace_frame(case, case.frame.join(answers.astype("category")))
    frame = case.frame.join(answers.fillna(2).astype("category"))
    return replace(baseline, name=f"{case.name}+options"), frame


def _encode_case(case: Case, held_out: bool) -> Iterator[tuple[str, Case, pd.DataFrame]]:
    """Yield (encoding name, baseline, encoded frame) for each encoding that applies to `case`."""
    frame = case.frame
    value_counts = frame.nunique().sort_values(ascending=False, kind="stable")
    numeric = [column for column in value_counts.index if column in case.numeric]
    if len(numeric) >= 3:
        numbers = frame[numeric[:3]].set_axis(range(3), axis=1)
        for name, encode_numbers in _NUMBER_ENCODERS[held_out].items():
            yield name, case, frame.assign(derived=encode_numbers(numbers))
    encodable = value_counts[value_counts.between(2, MAX_ONE_HOT_LEVELS)]
    categorical = [column for column in encodable.index if column in case.categorical]
    if not categorical:
        return
    codes = frame[categorical[0]].cat.codes.astype(float).replace(-1, np.nan)
    for name, encode_codes in _CODE_ENCODERS[held_out].items():
        derived = encode_codes(make_rng(f"{case.name} {name}"), codes)
        if derived.nunique() > 1:
            yield name, case, frame.assign(derived=derived.astype("category"))
    for name, (dtype, drop_first, limit) in _ONE_HOT_ENCODINGS[held_out].items():
        yield name, case, _encode_one_hot(case, categorical[:limit], dtype, drop_first)
    yield "repeated-level", *_add_repeated_level(case, categorical[0], 3 if held_out else 6)


def encode_redundantly(cases: Iterable[Case], held_out: bool) -> Iterator[Case]:
    """Yield each case under each redundant encoding, grouped by encoding."""
    for case in cases:
        for name, baseline, frame in _encode_case(case, held_out):
            yield replace(
                _replace_frame(case, frame),
                name=f"{case.name}/{name}",
                group=name,
                baseline=baseline,
                baseline_rows=np.arange(len(frame)),
            )


def _remove_random_rows(case: Case, repetition: int) -> Case:
    name, row_count = f"{case.name}/{repetition}", len(case.frame)
    removed_count = max(1, round(REMOVED_FRACTION * row_count))
    rows = np.sort(make_rng(name).permutation(row_count)[removed_count:])
    frame, labels = case.frame.iloc[rows].reset_index(drop=True), case.labels[rows]
    return replace(case, name=name, frame=frame, labels=labels, baseline=case, baseline_rows=rows)


def remove_rows(cases: Iterable[Case], repetition_count: int = 3) -> Iterator[Case]:
    """Yield each case `repetition_count` times, each without a random 1% of its rows."""
    for case in cases:
        yield from map(partial(_remove_random_rows, case), range(repetition_count))
