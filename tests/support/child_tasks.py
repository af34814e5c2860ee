"""Functions that tests run in a child process, which cannot import a test module."""

import ctypes
import multiprocessing
import os
from contextlib import suppress
from pathlib import Path
lazy import resource

import numpy as np
from threadpoolctl import threadpool_limits

import ampdc
from ampdc_c import progress
from support.clusterers import make_blobs, make_estimator


def run_in_child(start_method, function, *arguments):
    with multiprocessing.get_context(start_method).Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout=120)


def fit_with_two_threads(method):
    return make_estimator(method, n_jobs=2).fit(make_blobs()).labels_


def count_fit_threads(limit, n_jobs):
    """Return the number of threads of a fit under this threadpoolctl `limit`."""
    ampdc.AMDPC(n_jobs=1).fit(make_blobs(50))  # Any other library's threads start here.
    before, counts = set(Path("/proc/self/task").iterdir()), []

    # The first report follows a batch too large for one thread, however busy the machine is.
    def count_threads(stage, fraction):
        counts.append(1 + len(set(Path("/proc/self/task").iterdir()) - before))

    with threadpool_limits(limit, "openmp"), progress(count_threads):
        ampdc.AMDPC(n_jobs=n_jobs).fit(make_blobs(12_000))
    return counts[0]


def fit_under_increasing_limit(method):
    """Return the number of MemoryErrors before a fit succeeds, and that fit's `n_clusters_`."""
    # OpenMP ends the process if it has no memory for its threads, so they are started first.
    ampdc.AMDPC().fit(make_blobs())
    table = np.tile(make_blobs(30, 1), (50_000, 1))
    ctypes.CDLL(None).malloc_trim(0)
    size = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGESIZE")
    for failures in range(200):
        resource.setrlimit(resource.RLIMIT_AS, (size + failures * 2**24, resource.RLIM_INFINITY))
        with suppress(MemoryError):
            return failures, make_estimator(method).fit(table).n_clusters_
    raise AssertionError("the fit failed under every memory limit")
