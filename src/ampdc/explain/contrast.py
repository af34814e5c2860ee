"""Compare one column between each cluster and the other rows.

Every score is the fraction of a cluster's rows that meet a simple condition, minus the fraction
of the other rows that meet it. Scores are therefore comparable across kinds and units.
"""

import datetime as dt
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ampdc._typing import FloatArray
from ampdc.explain.formatting import (
    compute_significant_digits,
    decode_values,
    format_cell,
    format_percent,
    shorten_text,
)
from ampdc.explain.summary import LEVEL_PROFILE, NUMBER_PROFILE, Summary
from ampdc.table import Column, Schema
from ampdc.table.cells import SECONDS_PER_DAY

MIN_SCORE = 0.15  # A column that scores less does not distinguish a cluster.
_HIGHER, _LOWER, _MID_RANGE, _MORE_SPREAD = range(4)
_TABLE_MODE, _MODE = 3, 4  # Candidate levels, after the three most overrepresented ones.
_MAX_NAME_WIDTH = 30  # Of a column name within a cluster name.


@dataclass(frozen=True)
class Trait:
    """How one column differs in one cluster.

    Attributes
    ----------
    column : str
        The column's name.
    score : float
        How well the column distinguishes the cluster from the other rows, from 0 to 1.
    difference : str
        "higher", "lower", "later", "earlier", "mid-range", "more spread", "more often",
        "less often", "different" (a vector column) or "alike".
    in_cluster, in_table : str
        The statistics of the cluster and of the whole table, as text.
    low, median, high, table_low, table_median, table_high : object
        For ordered values, the first, fifth and ninth deciles in the column's own type.
    levels : tuple or None
        The levels, options or terms that differ. `(None,)` stands for missing values.
    share, table_share : float or None
        The fraction of rows with `levels`, among those that have a value. For a multilabel
        column, it is the fraction with the first of `levels`.

    Examples
    --------
    >>> import ampdc
    >>> model = ampdc.KPrototypes(2).fit({"age": [21, 22, 23, 24, 61, 62]})
    >>> trait = model.describe()[model.labels_[0]].traits[0]
    >>> trait.column, trait.difference, trait.median
    ('age', 'lower', 22)
    """

    column: str
    score: float
    difference: str
    in_cluster: str
    in_table: str
    low: Any = None
    median: Any = None
    high: Any = None
    table_low: Any = None
    table_median: Any = None
    table_high: Any = None
    levels: tuple[Any, ...] | None = None
    share: float | None = None
    table_share: float | None = None


class ProfileCell(NamedTuple):
    """A cell of the profile table. `shade`, from -1 to 1, is a function of `value` and `note`."""

    value: str
    note: str = ""
    shade: float = 0.0


def divide_or_zero(numerator: Any, denominator: Any) -> Any:
    """Return the quotient, and 0 where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _compute_excess(weight: Any, size: Any, table_weight: Any, table_size: Any) -> FloatArray:
    """Return the fraction in the cluster minus that in the other rows; 0 if either is empty."""
    excess = divide_or_zero(weight, size) - divide_or_zero(table_weight - weight, table_size - size)
    return np.asarray(np.where((size > 0) & (size < table_size), excess, 0))


class Contrast(ABC):
    """One input column across clusters. The cluster index -1 is the whole table.

    A subclass scores conditions on the observed values. Where the fraction of missing values
    distinguishes a cluster better, this class reports that instead.
    """

    def __init__(
        self, column: Column, sizes: FloatArray, observed: FloatArray, value_scores: FloatArray
    ) -> None:
        self.column = column
        self._observed = observed
        missing = sizes - observed
        self._missing_fractions = divide_or_zero(missing, sizes)
        # A few values among many missing ones say little about a cluster.
        by_value = value_scores * (1 - self._missing_fractions)
        by_missing = _compute_excess(missing, sizes, missing[-1], sizes[-1])
        self._is_about_missing = np.abs(by_missing) > np.abs(by_value)
        # Negative where values are lower or rarer.
        self.scores: FloatArray = np.where(self._is_about_missing, by_missing, by_value)

    @abstractmethod
    def _get_value_trait(self, cluster: int) -> Trait: ...

    @abstractmethod
    def _get_value_cell(self, cluster: int) -> ProfileCell: ...

    @abstractmethod
    def _get_direction_phrase(self, cluster: int, name: str) -> str: ...

    def get_trait(self, cluster: int) -> Trait:
        """Return the column's statistics in `cluster`."""
        if self._is_about_missing[cluster] or not self._observed[cluster]:
            return self._get_missing_trait(cluster)
        return self._get_value_trait(cluster)

    def get_cell(self, cluster: int) -> ProfileCell:
        """Return the typical value in `cluster`, for the profile table."""
        missing_fraction = self._missing_fractions[cluster]
        if not self._observed[cluster]:
            return ProfileCell("", "all missing" if missing_fraction else "")
        cell = self._get_value_cell(cluster)
        if missing_fraction < MIN_SCORE:
            return cell
        notes = cell.note, f"{format_percent(missing_fraction)} missing"
        return cell._replace(note="; ".join(filter(None, notes)))

    def get_phrase(self, cluster: int) -> str:
        """Return a few words with the direction of the difference, for a cluster name."""
        name = shorten_text(self.column.name, _MAX_NAME_WIDTH)
        if self._is_about_missing[cluster]:
            return f"{name} {'missing' if self.scores[cluster] > 0 else 'present'}"
        return self._get_direction_phrase(cluster, name) if self.scores[cluster] else ""

    def get_value_phrase(self, cluster: int) -> str:
        """Return the typical value as a phrase, for clusters whose directions are the same."""
        name = shorten_text(self.column.name, _MAX_NAME_WIDTH)
        value = self.get_cell(cluster).value or "missing"
        return f"{name}: {value}" if self.column.levels else f"{name} around {value}"

    def _get_missing_trait(self, cluster: int) -> Trait:
        share, table_share = self._missing_fractions[[cluster, -1]].tolist()
        return self._make_level_trait(cluster, [None], share, table_share)

    def _make_level_trait(
        self, cluster: int, levels: list[Any], share: float, table_share: float
    ) -> Trait:
        score = float(self.scores[cluster])
        names = " or ".join(format_cell(self.column, level) for level in levels)
        return Trait(
            self.column.name,
            abs(score),
            "more often" if score > 0 else "less often" if score < 0 else "alike",
            f"{names} in {format_percent(share)}",
            format_percent(table_share),
            levels=tuple(levels),
            share=share,
            table_share=table_share,
        )


class NumberContrast(Contrast):
    """Conditions: below or above one of the cluster's deciles, or between the outer two."""

    def __init__(self, column: Column, sizes: FloatArray, profiles: NDArray[np.void]) -> None:
        observed, self._quantiles = profiles["observed_weight"], profiles["quantiles"]
        self._deciles = deciles = np.where(observed[:, None] > 0, self._quantiles["value"], np.nan)
        below, through = (
            _compute_excess(
                self._quantiles[side],
                observed[:, None],
                self._quantiles[f"table_{side}"],
                observed[-1],
            )
            for side in ("below", "through")
        )
        self._excess_under = under = np.hstack([below, through])
        inside = through[:, 2] - below[:, 0]
        excess = np.array([-under.min(axis=1), under.max(axis=1), inside, -inside])
        self._shapes = shapes = excess.argmax(axis=0)
        # A narrow range on one side of the table's median reads better as higher or lower.
        shapes[(shapes == _MID_RANGE) & (deciles[:, 0] > deciles[-1, 1])] = _HIGHER
        shapes[(shapes == _MID_RANGE) & (deciles[:, 2] < deciles[-1, 1])] = _LOWER
        signs = np.where(shapes == _LOWER, -1, 1)
        super().__init__(column, sizes, observed, signs * excess.max(axis=0))

    @cached_property
    def _values(self) -> Any:
        return decode_values(self.column, self._deciles)

    @cached_property
    def _digits(self) -> int:
        return compute_significant_digits(np.nan_to_num(self._deciles[-1]) + self.column.origin)

    def _format_value(self, value: Any) -> str:
        """Format `value`, without the parts of a time that are negligible beside the spread."""
        spread = float(self._deciles[-1, 2]) - float(self._deciles[-1, 0])
        if isinstance(value, dt.datetime) and spread > 60 * SECONDS_PER_DAY:
            value = value.date()
        elif isinstance(value, dt.time) and spread > 3600:
            value = value.isoformat("minutes")
        elif isinstance(value, dt.datetime | dt.time) and spread > 60:
            value = value.replace(microsecond=0)
        elif isinstance(value, dt.timedelta) and spread > 60:
            value = dt.timedelta(value.days, value.seconds)
        return format_cell(self.column, value, self._digits)

    def _format_range(self, cluster: int) -> str:
        low, median, high = map(self._format_value, self._values[cluster])
        return median if low == high else f"{median} ({low} to {high})"

    @cached_property
    def _table_range(self) -> str:
        return self._format_range(-1)

    def _format_threshold(self, cluster: int) -> tuple[str, str]:
        """Format the fractions of the cluster and the table beyond the best-scoring decile."""
        is_higher, excess = self._shapes[cluster] == _HIGHER, self._excess_under[cluster]
        is_through, decile = divmod(int(excess.argmin() if is_higher else excess.argmax()), 3)
        side = ("below", "through")[is_through]
        weights = self._quantiles[cluster, decile][[side, f"table_{side}"]].item()
        fractions = divide_or_zero(np.array(weights), self._observed[[cluster, -1]])
        in_cluster, in_table = map(format_percent, 1 - fractions if is_higher else fractions)
        relation = (("under", "up to"), ("at least", "over"))[int(is_higher)][is_through]
        threshold = self._format_value(self._values[cluster][decile])
        return f"{relation} {threshold} in {in_cluster}", in_table

    def _get_value_trait(self, cluster: int) -> Trait:
        score, shape = abs(float(self.scores[cluster])), self._shapes[cluster]
        texts = self._format_range(cluster), self._table_range
        if score and shape <= _LOWER and self._deciles[cluster, 1] == self._deciles[-1, 1]:
            texts = self._format_threshold(cluster)  # Equal medians would show no difference.
        is_time = self.column.kind in ("datetime", "time")
        sides = ("later", "earlier") if is_time else ("higher", "lower")
        difference = (*sides, "mid-range", "more spread")[shape] if score else "alike"
        deciles = *self._values[cluster], *self._values[-1]
        return Trait(self.column.name, score, difference, *texts, *deciles)

    def _get_value_cell(self, cluster: int) -> ProfileCell:
        # The shade is the distance between the two medians' mid-ranks in the table.
        medians = self._quantiles[[cluster, -1], 1]
        ranks = divide_or_zero(
            medians["table_below"] + medians["table_through"], self._observed[-1]
        )
        shade = float(np.clip(ranks[0] - ranks[1], -1, 1))
        return ProfileCell(self._format_value(self._values[cluster][1]), shade=shade)

    def _get_direction_phrase(self, cluster: int, name: str) -> str:
        shape, (low, median, high) = self._shapes[cluster], self._values[cluster]
        if self.column.kind == "time" and shape != _MORE_SPREAD:  # Cyclic: nothing is "high".
            return f"{name} around {self._format_value(median)}"
        if self.column.kind == "ordinal" and low == high:
            return f"{name}: {self._format_value(median)}"
        if self.column.kind == "numeric" and shape == _LOWER and low == high == 0:
            return f"no {name}"
        sides = ("late", "early") if self.column.kind == "datetime" else ("high", "low")
        return f"{(*sides, 'medium', 'varied')[shape]} {name}"


class LevelContrast(Contrast):
    """Conditions: one of up to three overrepresented levels, or not the table's mode."""

    def __init__(self, column: Column, sizes: FloatArray, profiles: NDArray[np.void]) -> None:
        observed = sizes - profiles["missing"]["weight"]
        fields = "typical", "table_mode", "mode"
        self._counts = counts = np.column_stack([profiles[field] for field in fields])
        self._shares = divide_or_zero(counts["weight"], observed[:, None])
        self._table_shares = divide_or_zero(counts["table_weight"], observed[-1])
        excess = (counts["code"] >= 0) * _compute_excess(
            counts["weight"], observed[:, None], counts["table_weight"], observed[-1]
        )
        # Levels with under a quarter of the largest excess would only lengthen the text.
        is_selected = (excess > 0) & (
            excess >= excess[:, :_TABLE_MODE].max(axis=1, keepdims=True) / 4
        )
        is_selected[:, _TABLE_MODE:] = False
        total_excess = (excess * is_selected).sum(axis=1)
        # With few levels, a deficit of one is an excess of the others, which is more informative.
        is_deficit = (-0.8 * excess[:, _TABLE_MODE] > total_excess) | (total_excess == 0)
        is_selected[is_deficit] = np.arange(counts.shape[1]) == _TABLE_MODE
        self._is_selected = is_selected
        super().__init__(column, sizes, observed, (excess * is_selected).sum(axis=1))

    @cached_property
    def _levels(self) -> Any:
        codes = self._counts["code"]
        levels = np.array(decode_values(self.column, codes), object)
        return np.where(codes == len(self.column.levels), "(unseen level)", levels).tolist()

    def _get_value_trait(self, cluster: int) -> Trait:
        indices = np.flatnonzero(self._is_selected[cluster])
        if self._levels[cluster][indices[0]] is None:  # A format 1 mode can be "missing".
            return self._get_missing_trait(cluster)
        return self._make_level_trait(
            cluster,
            [self._levels[cluster][index] for index in indices],
            float(self._shares[cluster, indices].sum()),
            float(self._table_shares[cluster, indices].sum()),
        )

    @property
    def _is_flag(self) -> bool:
        return self.column.kind == "boolean" and self.column.levels[0] == 0

    def _get_value_cell(self, cluster: int) -> ProfileCell:
        if self._levels[cluster][_MODE] is None or self._levels[-1][_MODE] is None:
            return ProfileCell("")
        if self._is_flag:
            shares = self._shares[[cluster, -1], _TABLE_MODE]
            rate, table_rate = shares if self._counts["code"][-1, _TABLE_MODE] else 1 - shares
            return ProfileCell(format_percent(rate), shade=rate - table_rate)
        index = self._is_selected[cluster].argmax() if self.scores[cluster] >= MIN_SCORE else _MODE
        share = self._shares[cluster, index]
        level = format_cell(self.column, self._levels[cluster][index])
        return ProfileCell(level, format_percent(share), share - self._table_shares[cluster, index])

    def _get_direction_phrase(self, cluster: int, name: str) -> str:
        trait = self._get_value_trait(cluster)
        assert trait.levels and trait.share is not None
        is_excess = self.scores[cluster] > 0
        # Without a qualifier, a name must hold for most of the cluster.
        qualifier = "" if (trait.share >= 0.5) == is_excess else "more often "
        if self._is_flag:
            return qualifier + (name if bool(trait.levels[0]) == is_excess else f"no {name}")
        levels = " or ".join(format_cell(self.column, level) for level in trait.levels)
        return f"{name}: {qualifier}{'' if is_excess else 'not '}{levels}"


class OptionContrast(Contrast):
    """A multilabel column. Conditions: has one of the options, or does not."""

    def __init__(self, column: Column, sizes: FloatArray, profiles: NDArray[np.void]) -> None:
        if profiles.dtype == NUMBER_PROFILE:  # The options are encoded as the numbers 0 and 1.
            observed, medians = profiles["observed_weight"][0], profiles["quantiles"][..., 1]
            weights = observed - np.where(medians["value"], medians["below"], medians["through"])
        else:
            observed = sizes - profiles["missing"]["weight"][0]
            modes = profiles["table_mode"]
            weights = np.where(modes["code"] == 1, modes["weight"], observed - modes["weight"])
        self._shares = divide_or_zero(weights, observed).T
        self._excess = excess = _compute_excess(weights, observed, weights[:, -1:], observed[-1]).T
        highest, lowest = excess.max(axis=1), excess.min(axis=1)
        super().__init__(column, sizes, observed, np.where(-lowest > 2 * highest, lowest, highest))

    def _select_options(self, cluster: int) -> list[int]:
        """Return up to three options that differ at least half as much as the first."""
        excess = self._excess[cluster] * (-1 if self.scores[cluster] < 0 else 1)
        ranked: list[int] = np.lexsort([-self._shares[cluster], -excess])[:3].tolist()
        return ranked[:1] + [option for option in ranked[1:] if excess[option] >= excess.max() / 2]

    def _get_value_trait(self, cluster: int) -> Trait:
        options = self._select_options(cluster)
        shares, table_shares = self._shares[[cluster, -1]][:, options].tolist()
        levels = [self.column.levels[option] for option in options]
        texts = [
            f"{format_cell(self.column, level)} in {format_percent(share)}"
            for level, share in zip(levels, shares, strict=True)
        ]
        return replace(
            self._make_level_trait(cluster, levels, shares[0], table_shares[0]),
            in_cluster=", ".join(texts),
            in_table=", ".join(map(format_percent, table_shares)),
        )

    def _get_value_cell(self, cluster: int) -> ProfileCell:
        option = self._select_options(cluster)[0]
        share, table_share = self._shares[[cluster, -1], option]
        level = format_cell(self.column, self.column.levels[option])
        return ProfileCell(level, format_percent(share), share - table_share)

    def _get_direction_phrase(self, cluster: int, name: str) -> str:
        options = self._select_options(cluster)[:2]
        levels = [format_cell(self.column, self.column.levels[option]) for option in options]
        is_majority = self._shares[cluster, options[0]] >= 0.5
        if self.scores[cluster] < 0:
            return f"{name}: {'less often' if is_majority else 'not'} {levels[0]}"
        return f"{name}: {'' if is_majority else 'more often '}{' / '.join(levels)}"


class EmbeddingContrast(Contrast):
    """A column that is reduced to components: scored by the best one, described by its terms."""

    def __init__(
        self, column: Column, sizes: FloatArray, profiles: NDArray[np.void], means: FloatArray
    ) -> None:
        self._means = means
        parts = zip(column.parts, profiles, strict=True)
        observed = profiles["observed_weight"][0]
        scores = [NumberContrast(part, observed, profile).scores for part, profile in parts]
        super().__init__(column, sizes, observed, np.abs(scores).max(axis=0))

    def _find_terms(self, cluster: int, count: int) -> list[str]:
        if not self.scores[cluster]:
            return []
        return self.column.find_top_terms(self._means[:, cluster], self._means[:, -1], count)

    def _get_value_trait(self, cluster: int) -> Trait:
        score, terms = float(self.scores[cluster]), tuple(self._find_terms(cluster, 6))
        difference = "more often" if terms else "different" if score else "alike"
        text = ", ".join(map(shorten_text, terms))
        return Trait(self.column.name, score, difference, text, "", levels=terms)

    def _get_value_cell(self, cluster: int) -> ProfileCell:
        return ProfileCell(", ".join(map(shorten_text, self._find_terms(cluster, 2))))

    def _get_direction_phrase(self, cluster: int, name: str) -> str:
        terms = " / ".join(map(shorten_text, self._find_terms(cluster, 3)))
        return f"{name}: {terms}" if terms else f"distinct {name}"


def make_contrasts(schema: Schema, summary: Summary) -> list[Contrast]:
    """Return a contrast for each input column that is used, in the table's order."""
    sizes = np.where(summary.is_suppressed, 0, summary.sizes)
    groups = schema.group_parts(
        summary.numbers.view(NUMBER_PROFILE)[..., 0], summary.levels.view(LEVEL_PROFILE)[..., 0]
    )
    contrasts: list[Contrast] = []
    offset = 0
    for column, profiles in groups:
        if column.embedding is not None:
            means = summary.component_means[offset : (offset := offset + len(profiles))]
            contrasts.append(EmbeddingContrast(column, sizes, np.array(profiles), means))
        elif column.kind == "multilabel":
            contrasts.append(OptionContrast(column, sizes, np.array(profiles)))
        elif profiles[0].dtype == NUMBER_PROFILE:
            contrasts.append(NumberContrast(column, sizes, profiles[0]))
        else:
            contrasts.append(LevelContrast(column, sizes, profiles[0]))
    return contrasts
