"""A shaded table of each cluster's typical value in the columns that differ most."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ampdc._validation import validate_integer
from ampdc.explain.formatting import format_percent, shorten_text
from ampdc.models import get_model
from ampdc.plot._style import compute_shade_color, prepare_axes

_FONT_SIZE = 8
_MIN_CELL_WIDTH = 12  # In characters: enough for a date or a number.
# User text is drawn as written, never as TeX.
_TEXT_STYLE: dict[str, Any] = {"size": _FONT_SIZE, "parse_math": False, "usetex": False}


def profiles(model: object, ax: Axes | None = None, *, n_columns: int = 8) -> Axes:
    """Plot each cluster's median or typical level in the columns that differ most.

    A cell is orange if its value is higher or more frequent than in the whole table, and blue if
    it is lower or rarer.

    Parameters
    ----------
    model : estimator
        A fitted ampdc estimator.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.
    n_columns : int, default 8
        The maximum number of columns. Narrow axes show fewer.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [20, 21, 22, 23, 24, 60, 61, 62, 63, 64]}
    >>> ax = ampdc.plot.profiles(ampdc.KPrototypes(2).fit(table))
    >>> sorted(text.get_text() for text in ax.texts)
    ['22', '24', '62']
    """
    description = get_model(model).describe()
    labels, noun = description.get_largest_labels(), description.noun
    contrasts = description.rank_contrasts(labels)[: validate_integer("n_columns", n_columns)]
    ax = prepare_axes(ax, (max(5.5, 1.5 + 1.1 * len(contrasts)), 2.1 + 0.34 * len(labels)))
    line_width = int(1.7 * ax.bbox.width * 72 / ax.figure.dpi / _FONT_SIZE)
    contrasts = contrasts[: max(1, line_width // _MIN_CELL_WIDTH)]
    cell_width = max(_MIN_CELL_WIDTH, line_width // max(1, len(contrasts)))
    colors = np.full((len(labels) + 1, max(1, len(contrasts)), 3), 0.93)
    for x, contrast in enumerate(contrasts):
        for y, label in enumerate([*labels, -1]):
            cell = contrast.get_cell(label)
            if label >= 0:
                colors[y, x] = compute_shade_color(cell.shade)
            lines = cell.value.split(" ") if contrast.column.kind == "datetime" else [cell.value]
            text = "\n".join(shorten_text(line, cell_width) for line in [*lines, cell.note] if line)
            ax.text(x, y, text, ha="center", va="center", c="black", in_layout=False, **_TEXT_STYLE)
    edges = (np.arange(count + 1) - 0.5 for count in colors.shape[1::-1])
    ax.pcolormesh(*edges, colors.clip(0, 1), edgecolors="white", lw=1.5)
    ax.set_ylim(len(labels) + 0.5, -0.5)
    ax.xaxis.tick_top()
    # A long header is slanted, since wrapping would split a name that has no spaces.
    names = [shorten_text(contrast.column.name, 30) for contrast in contrasts]
    is_slanted = any(shorten_text(name, cell_width) != name for name in names)
    slant: dict[str, Any] = (
        {"rotation": 25, "rotation_mode": "anchor", "ha": "left"} if is_slanted else {}
    )
    ax.set_xticks(range(len(names)), names, **_TEXT_STYLE | slant)
    shares = description.summary.sizes / description.summary.sizes[-1]
    rows = [f"{noun} {label} ({format_percent(shares[label])})" for label in labels]
    ax.set_yticks(range(len(rows) + 1), [*rows, "whole table"], **_TEXT_STYLE)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    meanings = {1: "higher or more frequent", -1: "lower or rarer"}
    ax.legend(
        handles=[Patch(color=compute_shade_color(s), label=text) for s, text in meanings.items()],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize=_FONT_SIZE,
    )
    subset = f", the {len(labels)} largest of {len(description):,}"
    ax.set_title(f"{noun.title()} profiles{subset * (len(labels) < len(description))}", loc="left")
    return ax
