"""Render the Jinja2 templates of `templates/`, with every value escaped."""

import math
from functools import cache

lazy import jinja2

from ampdc.explain.formatting import format_count, format_percent, shorten_text


def _format_number(value: float | None, specification: str) -> str:
    return "" if value is None or math.isnan(value) else format(value, specification)


@cache
def _make_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ampdc.explain"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_count": format_count,
        "format_number": _format_number,
        "format_percent": format_percent,
        "shorten_text": shorten_text,
    }
    return environment


def render_template(name: str, /, **context: object) -> str:
    """Return the HTML of the template `name`."""
    return _make_environment().get_template(name).render(context)
