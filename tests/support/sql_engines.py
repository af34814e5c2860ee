"""The three engines that run exported queries, behind one function."""

import os
import sqlite3
from contextlib import closing

import duckdb
import psycopg
import pyarrow as pa
import pytest

ENGINES = ["sqlite", "duckdb", "postgres"]
PARSED_DIALECTS = ["bigquery", "snowflake", "spark"]


def _quote_name(name):
    return '"' + name.replace('"', '""') + '"'


def _get_postgres_type(dtype):
    if pa.types.is_timestamp(dtype):
        return "timestamptz" if dtype.tz else "timestamp"
    predicates = {
        "bigint": pa.types.is_integer,
        "double precision": pa.types.is_floating,
        "numeric": pa.types.is_decimal,
        "boolean": pa.types.is_boolean,
        "date": pa.types.is_date,
        "time": pa.types.is_time,
        "interval": pa.types.is_duration,
    }
    return next((name for name, is_match in predicates.items() if is_match(dtype)), "text")


def _list_rows(table):
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def _fetch_result(cursor):
    return [column[0] for column in cursor.description], cursor.fetchall()


def run_query(engine, query, table, table_name="customers"):
    """Load an Arrow table into `engine`; return the column names and the rows of `query`."""
    name = _quote_name(table_name)
    if engine == "duckdb":
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register("arrow_table", table)
            connection.execute(f"CREATE TABLE {name} AS FROM arrow_table")
            result = connection.sql(query).to_arrow_table()
            return result.column_names, list(_list_rows(result))
    if engine == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            columns = ", ".join(map(_quote_name, table.column_names))
            connection.execute(f"CREATE TABLE {name} ({columns})")
            rows = (
                [cell if isinstance(cell, int | float | None) else str(cell) for cell in row]
                for row in _list_rows(table)
            )
            placeholders = ", ".join("?" * table.num_columns)
            connection.executemany(f"INSERT INTO {name} VALUES ({placeholders})", rows)
            return _fetch_result(connection.execute(query))
    if not (dsn := os.environ.get("AMPDC_POSTGRES")):
        pytest.skip("no PostgreSQL server: set AMPDC_POSTGRES")
    with psycopg.connect(dsn) as connection, connection.cursor() as cursor:
        columns = ", ".join(
            f"{_quote_name(f.name)} {_get_postgres_type(f.type)}" for f in table.schema
        )
        cursor.execute(f"CREATE TEMPORARY TABLE {name} ({columns})")
        with cursor.copy(f"COPY {name} FROM STDIN") as copy:
            for row in _list_rows(table):
                copy.write_row(row)
        return _fetch_result(cursor.execute(query))


def predict_in_sql(engine, model, table):
    """Return the label that the exported query gives each row of an Arrow table."""
    indexed = table.add_column(0, "row_index", pa.array(range(len(table)), pa.int64()))
    _, rows = run_query(engine, model.export_sql("customers", engine, include_rows=True), indexed)
    return [row[-1] for row in sorted(rows, key=lambda row: row[0])]
