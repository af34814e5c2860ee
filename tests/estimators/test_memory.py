"""Allocation failures and memory leaks in every clusterer."""

import ctypes
import gc
import platform
import sys

import pytest
from support.child_tasks import fit_under_increasing_limit, run_in_child
from support.clusterers import CLUSTERERS, make_blobs, make_estimator

every_clusterer = pytest.mark.parametrize("method", CLUSTERERS)
needs_glibc = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="reads glibc's malloc counters"
)


@needs_glibc
@every_clusterer
def test_running_out_of_memory_raises_memory_error(method):
    # In a new process: this one has freed memory that a fit could use under any limit.
    failure_count, n_clusters = run_in_child("spawn", fit_under_increasing_limit, method)
    assert failure_count > 0
    assert n_clusters == 3


def count_allocated_bytes():
    class Counters(ctypes.Structure):
        _fields_ = (("values", ctypes.c_int * 10),)

    gc.collect()
    mallinfo = ctypes.CFUNCTYPE(Counters)(("mallinfo", ctypes.CDLL(None)))
    counters = mallinfo().values
    return counters[4] + counters[7] + 16 * sys.getallocatedblocks()  # Mapped, heap and Python's.


@needs_glibc
@every_clusterer
def test_a_thousand_fits_do_not_grow_memory(method):
    table, model = make_blobs(30, 2), make_estimator(method)
    for _ in range(50):
        model.fit(table).predict(table)
    before = count_allocated_bytes()
    for _ in range(1000):
        model.fit(table).predict(table)
    assert count_allocated_bytes() - before < 50_000  # The core's smallest block takes 80 bytes.
