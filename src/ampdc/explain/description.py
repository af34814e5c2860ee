"""The result of `describe`."""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from rich.cells import cell_len
lazy import pandas as pd

from ampdc._typing import FloatArray
from ampdc.explain.contrast import MIN_SCORE, Contrast, Trait, make_contrasts
from ampdc.explain.formatting import (
    convert_to_json,
    decode_values,
    format_cell,
    format_count,
    format_percent,
    format_table,
    shorten_text,
)
from ampdc.explain.naming import generate_names
from ampdc.explain.render import render_template
from ampdc.explain.summary import MIN_REPORTED_ROWS, Summary
from ampdc.table import Schema

MAX_CLUSTERS_SHOWN = 50
_MAX_COLUMNS_SHOWN = 20  # Of an exemplar, and of the unused columns that share a reason.
_LINE_WIDTH = 100
_VERDICTS = {
    "separated": "Regions of low density separate the clusters: they are distinct groups.",
    "overlapping": "Some segments have no gap between them: they may be parts of one population.",
}
# The keys of `to_dict` and the columns of `to_frame`: a public format.
_CLUSTER_KEYS = ("label", "name", "size", "share", "exemplar_row", "exemplar")
_TRAIT_KEYS = (
    *("column", "score", "difference", "in_cluster", "in_table", "low", "median", "high"),
    *("table_low", "table_median", "table_high", "levels", "share", "table_share"),
)


@dataclass(frozen=True)
class Cluster:
    """One cluster of a `Description`.

    Attributes
    ----------
    label : int
        The cluster's number.
    name : str
        The generated name, or the one passed to `rename_clusters`.
    size, share : float
        The number of rows, counting sample weights, and their fraction of the table.
    exemplar_row : int
        The index in the training table of the cluster's most central row.
    exemplar : dict
        That row's value in each used column other than text and vectors. It is empty if the model
        was saved without rows.
    traits : tuple of Trait
        The columns that distinguish the cluster, highest score first.

    Examples
    --------
    >>> import ampdc
    >>> model = ampdc.KPrototypes(2).fit({"age": [21, 22, 23, 24, 25, 61, 62]})
    >>> cluster = model.describe()[model.labels_[0]]
    >>> cluster.name, cluster.size, cluster.exemplar
    ('low age', 5, {'age': 23})
    """

    label: int
    name: str
    size: float
    share: float
    exemplar_row: int
    exemplar: dict[str, Any]
    traits: tuple[Trait, ...]


@dataclass(frozen=True)
class Section:
    """A cluster's text, which the terminal and HTML layouts share."""

    cluster: Cluster
    title: str
    traits: tuple[Trait, ...]
    remark: str
    exemplar_cells: list[str]


def _join_wrapped(prefix: str, items: list[str]) -> list[str]:
    """Join `items` with semicolons into lines that break only between items."""
    lines = [prefix]
    for item in [f"{item};" for item in items[:-1]] + items[-1:]:
        if cell_len(lines[-1]) + cell_len(item) >= _LINE_WIDTH:
            lines.append("   ")
        lines[-1] += f" {item}"
    return lines


def _limit_items(items: list[str], total_count: int) -> list[str]:
    omitted_count = total_count - _MAX_COLUMNS_SHOWN
    remainder = [f"and {format_count(omitted_count, 'more column')}"] * (omitted_count > 0)
    return items[:_MAX_COLUMNS_SHOWN] + remainder


class Description:
    """A sequence of `Cluster` objects, indexed by label, that prints as a readable summary.

    Call a fitted estimator's `describe` to get one.

    Parameters
    ----------
    schema : Schema
        The fitted columns.
    summary : Summary
        The statistics of the clusters.
    top : int or None, default 5
        The maximum number of traits of a cluster. None lists every column.
    is_k_given : bool, default False
        Whether the caller fixed the number of clusters.
    structure : {"separated", "overlapping", "none"}, optional
        The method's verdict, if it gives one.
    names : sequence of str, optional
        The clusters' names. By default they are generated.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [21, 22, 23, 24, 25, 61, 62, 63, 64, 65]}
    >>> description = ampdc.KPrototypes(2).fit(table).describe()
    >>> description.headline
    '2 clusters in 10 rows'
    >>> sorted(cluster.name for cluster in description)
    ['high age', 'low age']
    """

    def __init__(
        self,
        schema: Schema,
        summary: Summary,
        top: int | None = 5,
        is_k_given: bool = False,
        *,
        structure: str | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.schema, self.summary, self.structure = schema, summary, structure
        self.names = generate_names(schema, summary) if names is None else list(names)
        self._top, self._is_k_given = top, is_k_given

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """The comparison of each used column across the clusters."""
        return make_contrasts(self.schema, self.summary)

    @cached_property
    def scores(self) -> FloatArray:
        """The score of each trait, by cluster and used column."""
        scores = [contrast.scores[:-1] for contrast in self.contrasts]
        return np.abs(np.reshape(scores, (-1, len(self))).T).round(12)

    @cached_property
    def _exemplars(self) -> dict[str, Any]:
        if (cells := self.summary.exemplars) is None:
            return {}
        n_numeric = len(self.schema.numeric_columns)
        return {
            column.name: column.decode_parts(parts)
            if column.kind == "multilabel"
            else decode_values(column, parts[0])
            for column, parts in self.schema.group_parts(cells[:n_numeric], cells[n_numeric:])
            if column.embedding is None  # Components do not reproduce the cell.
        }

    def __len__(self) -> int:
        return len(self.summary.exemplar_rows)

    def __iter__(self) -> Iterator[Cluster]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, label: int) -> Cluster:
        label = range(len(self))[operator.index(label)]
        ranked = np.argsort(-self.scores[label], kind="stable")
        if self.summary.is_suppressed[label]:
            ranked = ranked[:0]
        elif self._top is not None:
            ranked = ranked[self.scores[label, ranked] >= MIN_SCORE][: self._top]
        size, total = self.summary.sizes[[label, -1]].tolist()
        return Cluster(
            label,
            self.names[label],
            int(size) if size.is_integer() else size,
            size / total,
            int(self.summary.exemplar_rows[label]),
            {name: values[label] for name, values in self._exemplars.items()},
            tuple(self.contrasts[index].get_trait(label) for index in ranked),
        )

    @property
    def noun(self) -> str:
        """The word for one group: "segment" if the groups overlap, otherwise "cluster"."""
        return "segment" if self.structure == "overlapping" else "cluster"

    @property
    def headline(self) -> str:
        """The number of clusters and rows, with the verdict if the method gives one."""
        rows = format_count(self.summary.sizes[-1], "row")
        if len(self) == 1 and not self._is_k_given:
            return f"No cluster structure was found in {rows}"
        noun = f"{self.structure} {self.noun}" if self.verdict else self.noun
        return f"{format_count(len(self), noun)} in {rows}"

    @property
    def verdict(self) -> str:
        """A sentence on whether the clusters are distinct groups, or "" if there is no verdict."""
        return _VERDICTS.get(self.structure or "", "")

    @property
    def unused_columns(self) -> dict[str, str]:
        """The reason why each column that was not clustered on was left out."""
        return {c.name: c.reason for c in self.schema.columns if c.kind == "ignored"}

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each trait of each cluster.

        Returns
        -------
        pandas.DataFrame
            `cluster`, `size`, `exemplar_row`, the fields of `Trait`, and the cluster's `name`.
            A cluster without traits has one row, in which those fields are missing.

        Examples
        --------
        >>> import ampdc
        >>> model = ampdc.KPrototypes(2).fit({"age": [21, 22, 23, 61, 62]})
        >>> frame = model.describe().to_frame()
        >>> frame.sort_values("size")[["size", "difference"]].to_numpy().tolist()
        [[2, 'higher'], [3, 'lower']]
        """
        rows = [
            (c.label, c.size, c.exemplar_row, *(getattr(t, k, None) for k in _TRAIT_KEYS), c.name)
            for c in self
            for t in c.traits or [None]
        ]
        columns = ["cluster", "size", "exemplar_row", *_TRAIT_KEYS, "name"]
        # The deciles stay objects, so that an integer beside a float keeps its digits.
        dtypes = {"cluster": "int64", "exemplar_row": "int64"}
        dtypes |= dict.fromkeys(("score", "share", "table_share"), "float64")
        dtypes["size"] = np.array([row[1] for row in rows]).dtype.name
        return pd.DataFrame(rows, columns=columns, dtype=object).astype(dtypes)

    def to_dict(self) -> dict[str, Any]:
        """Return the description as plain values for `json.dumps`.

        Returns
        -------
        dict
            `structure`, `headline`, `n_clusters`, `clusters` (the fields of `Cluster` and `Trait`)
            and `unused_columns`. Dates, times and durations are ISO 8601 text.

        Examples
        --------
        >>> import ampdc
        >>> model = ampdc.KPrototypes(2).fit({"age": [21, 22, 23, 61, 62]})
        >>> model.describe().to_dict()["n_clusters"]
        2
        """
        clusters = [
            {key: getattr(cluster, key) for key in _CLUSTER_KEYS}
            | {"traits": [{key: getattr(t, key) for key in _TRAIT_KEYS} for t in cluster.traits]}
            for cluster in self
        ]
        return {
            "structure": self.structure,
            "headline": self.headline,
            "n_clusters": len(self),
            "clusters": convert_to_json(clusters),
            "unused_columns": self.unused_columns,
        }

    def get_largest_labels(self, limit: int = MAX_CLUSTERS_SHOWN) -> list[int]:
        """Return the labels of the `limit` largest clusters, in ascending order."""
        return sorted(np.argsort(-self.summary.sizes[:-1], kind="stable")[:limit].tolist())

    def rank_contrasts(self, labels: list[int]) -> list[Contrast]:
        """Return the contrasts, first those that best distinguish the clusters of `labels`."""
        scores = self.scores[labels]
        ranked = np.argsort(-scores.max(axis=0) - scores.mean(axis=0), kind="stable")
        return [self.contrasts[index] for index in ranked]

    def make_sections(self, limit: int = MAX_CLUSTERS_SHOWN) -> tuple[list[Section], list[str]]:
        """Return the text for the `limit` largest clusters, and the notes that follow it."""
        sections = [self._make_section(self[label]) for label in self.get_largest_labels(limit)]
        notes = []
        if any(trait.levels is None for section in sections for trait in section.traits):
            notes.append(
                "Ordered columns show the median and, in brackets, the middle 80% of rows."
            )
        if len(self) > limit:
            notes.append(f"Not shown: {format_count(len(self) - limit, f'smaller {self.noun}')}.")
        return sections, notes

    def _make_section(self, cluster: Cluster) -> Section:
        size = f"{format_count(cluster.size, 'row')} ({format_percent(cluster.share)})"
        title, remark = f"{self.noun.title()} {cluster.label}: {size}", ""
        if len(self) > 1:
            title += f', "{shorten_text(cluster.name, 120)}"'
            remark = "" if cluster.traits else "No single column distinguishes it."
        if not cluster.size:
            remark = "No row of this table belongs to it."
        elif self.summary.is_suppressed[cluster.label]:
            remark = f"Statistics of fewer than {MIN_REPORTED_ROWS} rows need include_rows=True."
        ranked = np.argsort(-self.scores[cluster.label], kind="stable")[:_MAX_COLUMNS_SHOWN]
        cells = [
            f"{shorten_text(column.name)} = {format_cell(column, cluster.exemplar[column.name])}"
            for column in (self.contrasts[index].column for index in sorted(ranked))
            if column.name in cluster.exemplar
        ]
        traits = cluster.traits if len(self) > 1 else ()
        return Section(cluster, title, traits, remark, _limit_items(cells, len(cluster.exemplar)))

    def _format_unused_columns(self) -> list[str]:
        names_by_reason = defaultdict(list)
        for name, reason in self.unused_columns.items():
            names_by_reason[reason].append(shorten_text(name))
        return [
            f"{', '.join(_limit_items(names, len(names)))} ({shorten_text(reason, 200)})"
            for reason, names in names_by_reason.items()
        ]

    def __repr__(self) -> str:
        sections, notes = self.make_sections()
        header = "column", "is", f"in this {self.noun}", "in the whole table"
        blocks = [[self.headline, self.verdict]]
        for section in sections:
            rows = [
                (shorten_text(trait.column), trait.difference, trait.in_cluster, trait.in_table)
                for trait in section.traits
            ]
            lines = [section.title, *(format_table([header, *rows]) if rows else [])]
            if section.remark:
                lines.append(f"  {section.remark}")
            if section.exemplar_cells:
                prefix = f"  Exemplar, row {section.cluster.exemplar_row}:"
                lines += _join_wrapped(prefix, section.exemplar_cells)
            blocks.append(lines)
        blocks.append(notes)
        if unused := self._format_unused_columns():
            blocks.append(["Not used:", *(f"  {line}" for line in unused)])
        return "\n\n".join("\n".join(filter(None, lines)) for lines in blocks if lines)

    def _repr_html_(self) -> str:
        sections, notes = self.make_sections()
        notes += [f"Not used: {line}" for line in self._format_unused_columns()]
        return render_template("description.html", description=self, sections=sections, notes=notes)
