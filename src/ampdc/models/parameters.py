"""The parameters that all methods share.

Each method extends these dataclasses with its own fields, and its estimator inherits the result.
A parameter and its default are therefore declared once for Python and the command line.
"""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal

from ampdc._typing import ColumnLevels, ColumnList, ColumnWeights


@dataclass(eq=False, repr=False, kw_only=True)
class TableParameters:
    """The arguments of `infer_schema`: each column's kind and weight, and how text is parsed."""

    numeric: ColumnList = None
    categorical: ColumnList = None
    ordinal: ColumnLevels = None
    ignore: ColumnList = None
    weights: ColumnWeights = None
    multilabel: ColumnList = None
    text: ColumnList = None
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    missing: object = None
    keep_spelling: bool = False


@dataclass(eq=False, repr=False)
class ClusterParameters(TableParameters):
    """The parameters of every clustering method."""

    n_clusters: int | range | None = None
    _: KW_ONLY
    n_jobs: int | None = None


def get_parameter_values(source: object, parameters_type: type[TableParameters]) -> dict[str, Any]:
    """Return the attributes of `source` that are fields of `parameters_type`, without copying."""
    return {field.name: getattr(source, field.name) for field in fields(parameters_type)}
