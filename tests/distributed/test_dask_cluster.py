"""DensityPeaks on worker processes, over more Parquet than they can hold."""

import os
import shutil

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.partitions import get_cluster_sizes, make_town_table

from ampdc import DensityPeaks

N_FILES, N_ROWS, NOTE_BYTES = 64, 1000, 20_500
MEMORY_LIMIT = 650 * 10**6  # Python and its libraries take about half.


@pytest.fixture(scope="module")
def table():
    rows = make_town_table(N_FILES * N_ROWS)[0]
    return rows.sort_values("town", ignore_index=True)


@pytest.fixture(scope="module")
def directory(table, tmp_path_factory):
    """A long text column provides most of the bytes, since it is fast to write and to read."""
    directory = tmp_path_factory.mktemp("parquet")
    notes = pa.array(["n" * NOTE_BYTES] * N_ROWS)
    for i in range(N_FILES):
        part = pa.Table.from_pandas(table[i * N_ROWS : (i + 1) * N_ROWS], preserve_index=False)
        path = directory / f"{i:02}.parquet"
        pq.write_table(
            part.append_column("note", notes), path, compression="none", use_dictionary=False
        )
    assert sum(path.stat().st_size for path in directory.iterdir()) > 2 * MEMORY_LIMIT
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def client():
    with (
        # A worker that runs out of memory must be killed and fail the test, not pause.
        dask.config.set({"distributed.worker.memory.pause": False}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            host="127.0.0.1",
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def get_worker_pids(client):
    return set(client.run(os.getpid).values())


def assert_matches_in_memory_fit(model, table):
    in_memory = DensityPeaks(sample_size=model.sample_size).fit(table)
    labels = model.labels_.compute()
    assert model.n_clusters_ == in_memory.n_clusters_ == 4
    np.testing.assert_array_equal(labels, in_memory.labels_)
    np.testing.assert_array_equal(model.sample_indices_, in_memory.sample_indices_)
    assert get_cluster_sizes(model) == np.bincount(labels).tolist()
    assert model.schema_.columns[:5] == in_memory.schema_.columns[:5]


def test_parquet_larger_than_all_the_workers_memory(client, directory, table):
    before = get_worker_pids(client)
    assert_matches_in_memory_fit(
        DensityPeaks(sample_size=2000).fit(dd.read_parquet(directory)), table
    )
    assert get_worker_pids(client) == before


def test_workers_remove_redundant_columns(client, table):
    redundant = table[::8].assign(x_cubed=table["x"] ** 3).reset_index(drop=True)
    model = DensityPeaks(sample_size=500).fit(dd.from_pandas(redundant, npartitions=3))
    assert_matches_in_memory_fit(model, redundant)


def test_fit_survives_worker_failure(client, table, tmp_path):
    visits = tmp_path / "visits"

    def crash_once(part, partition_info=None):
        """Exit on the fourth pass, when the worker holds fingerprints to be shuffled."""
        if partition_info["number"] == 8:
            with visits.open("a") as file:
                file.write(".")
            if visits.read_text() == "....":
                os._exit(1)
        return part

    frame = dd.from_pandas(table, npartitions=16)
    before = get_worker_pids(client)
    model = DensityPeaks(sample_size=2000).fit(frame.map_partitions(crash_once, meta=frame._meta))
    assert len(before - get_worker_pids(client)) == 1
    assert_matches_in_memory_fit(model, table)
