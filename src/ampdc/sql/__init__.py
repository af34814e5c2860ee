"""Export of a fitted model as a SQL query."""

try:
    import sqlglot  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        "SQL export needs the extra 'sql': pip install sqlglot", name=error.name
    ) from None

from ampdc.sql.export import export_sql

__all__ = ["export_sql"]
