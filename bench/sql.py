"""Compare the labels of exported SQL with `predict`, and time the queries.

PostgreSQL is included if AMPDC_POSTGRES is set:

    .ci/with-postgres python bench/sql.py --data DIRECTORY [--only agreement speed]
"""

import json
import os
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing, contextmanager

import duckdb
import numpy as np
import psycopg
from reporting import run_sections
from timing import measure_best_time
from workloads import Shape

import ampdc

METHODS = (ampdc.DensityPeaks, ampdc.KPrototypes, ampdc.EncodedKMeans)
POSTGRES_DSN = os.environ.get("AMPDC_POSTGRES")
ENGINES = ["sqlite", "duckdb", *(["postgres"] if POSTGRES_DSN else [])]


@contextmanager
def open_database(engine, frame):
    """Yield a connection whose table `input` has the rows of `frame`, numbered by `row_index`."""
    frame = frame.assign(row_index=np.arange(len(frame)))
    connect = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "duckdb": duckdb.connect,
        "postgres": lambda: psycopg.connect(POSTGRES_DSN),
    }[engine]
    with closing(connect()) as connection:
        if engine == "sqlite":
            frame.to_sql("input", connection, index=False)
        elif engine == "duckdb":
            connection.from_df(frame).create("input")
        else:
            columns = ", ".join(
                f'"{name}" {"float8" if dtype.kind in "if" else "text"}'
                for name, dtype in frame.dtypes.items()
            )
            connection.execute(f"CREATE TEMPORARY TABLE input ({columns})")
            with connection.cursor().copy("COPY input FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.to_csv(index=False, header=False))
            connection.execute("ANALYZE input; SET jit = off")
        yield connection


def fit_case(method, case, n_clusters):
    return method(n_clusters, categorical=case.categorical).fit(case.frame)


def measure_agreement(workloads):
    """rows whose SQL label differs from `predict`, on the mixed tables"""
    index = json.loads((workloads.data_directory / "index.json").read_text(encoding="utf-8"))
    differences, gaps, lengths = defaultdict(list), Counter(), Counter()
    for name, entry in index.items():
        if entry.get("kind") != "mixed" or not entry["file"].startswith("labelled/"):
            continue
        case = workloads.load(name, complete=False)
        models = {method.__name__: fit_case(method, case, case.n_classes) for method in METHODS}
        models["DensityPeaks, automatic k"] = fit_case(ampdc.DensityPeaks, case, None)
        for engine in ENGINES:
            with open_database(engine, case.frame) as connection:
                for title, model in models.items():
                    key, query = (
                        (title, engine),
                        model.export_sql("input", engine, include_rows=True),
                    )
                    pairs = connection.execute(f"SELECT row_index, cluster FROM ({query}) AS q")
                    labels = np.array(sorted(pairs.fetchall()), int)[:, 1]
                    expected = model.predict(case.frame)
                    differences[key].append(labels != expected)
                    lengths[key] = max(lengths[key], len(query))
                    for row in np.flatnonzero(labels != expected):
                        [distances] = np.asarray(model.transform(case.frame.iloc[[row]]))
                        gap = abs(distances[labels[row]] / distances[expected[row]] - 1)
                        gaps[key] = max(gaps[key], float(gap))
    for key, masks in sorted(differences.items()):
        yield {
            "method": key[0],
            "engine": key[1],
            "tables": len(masks),
            "rows": sum(map(len, masks)),
            "different": int(sum(map(np.count_nonzero, masks))),
            "lowest agreement": f"{1 - max(map(np.mean, masks)):.3%}",
            "largest relative gap": gaps[key],
            "longest query": lengths[key],
        }


def measure_speed(workloads):
    """seconds to label a table and count its clusters"""
    for name, table in {"generated": Shape(100_000), "adult": "adult"}.items():
        case = workloads.load(table, complete=False)
        for method in METHODS:
            model = fit_case(method, case, case.n_classes)
            row = {"table": name, "rows": len(case.frame), "method": method.__name__}
            for engine in ENGINES:
                query = model.export_sql("input", engine)
                query = f"SELECT cluster, COUNT(*) FROM ({query}) AS q GROUP BY cluster"
                with open_database(engine, case.frame) as connection:
                    row[engine] = measure_best_time(
                        lambda query=query: connection.execute(query).fetchall()
                    )
            yield row


if __name__ == "__main__":
    run_sections(__doc__, agreement=measure_agreement, speed=measure_speed)
