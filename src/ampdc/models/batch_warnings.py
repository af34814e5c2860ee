"""A warning for a column that gives a whole batch no information, which usually means a fault."""

import logging
from collections.abc import Callable

import numpy as np

from ampdc.table import Column, Schema
from ampdc_c import Columns

logger = logging.getLogger("ampdc")

MIN_BATCH_ROWS = 20
# A column that is often missing in training is reported only if the batch is this improbable.
MAX_CHANCE_PROBABILITY = 1e-6


def log_unusable_columns(
    schema: Schema, columns: Columns, get_training_row_count: Callable[[], float]
) -> None:
    """Log a warning if every cell of a used column is missing or an unseen level."""
    if columns.n_rows < MIN_BATCH_ROWS:
        return
    # Testing the first cell alone excludes almost every column.
    missing = [
        column
        for column, values in zip(schema.numeric_columns, columns.numeric, strict=True)
        if values[0] != values[0] and np.isnan(values).all()
    ]
    unseen: list[Column] = []
    for column, codes in zip(schema.categorical_columns, columns.codes, strict=True):
        level_count = len(column.levels)
        if not 0 <= codes[0] < level_count and not ((codes >= 0) & (codes < level_count)).any():
            (unseen if (codes == level_count).any() else missing).append(column)
    missing = [
        column
        for column in missing
        if min(1, column.n_missing / get_training_row_count()) ** columns.n_rows
        < MAX_CHANCE_PROBABILITY
    ]
    for found, problem in (missing, "only missing values"), (unseen, "no level that the fit saw"):
        if names := list(dict.fromkeys(repr(column.source) for column in found)):
            subject = (
                f"Column {names[0]} has" if len(names) == 1 else f"Columns {', '.join(names)} have"
            )
            logger.warning(
                "%s %s in all %s rows, so their labels may be wrong.",
                subject,
                problem,
                f"{columns.n_rows:,}",
            )
