"""Parallel loops in forked processes."""

import os
import subprocess
import sys

import pytest

from ampdc_c import has_openmp

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not has_openmp(), reason="needs fork and OpenMP"
)

# Each generation fits on two threads, and then forks the next. With libomp, a child uses one.
SCRIPT = """
import ctypes, os, signal, sys
from pathlib import Path
import numpy as np

def fit_with_threads(is_child):
    import ampdc_c

    columns = ampdc_c.Columns(12_000, np.random.default_rng(0).normal(size=(6, 12_000)))
    thread_count = len(os.listdir("/proc/self/task"))
    rho = ampdc_c.ExactModel.fit(columns).get_graph()[0]
    is_serial = is_child and "/libomp" in Path("/proc/self/maps").read_text()
    assert (len(os.listdir("/proc/self/task")) > thread_count) != is_serial
    print(ampdc_c.available_threads(), rho.sum(), flush=True)

if sys.argv[1] == "ampdc":
    fit_with_threads(False)
else:
    task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(task, None, 2, 0)
for generation in range(2):
    if os.fork():
        os._exit(os.wait()[1] != 0)
    signal.alarm(100)
    fit_with_threads(True)
"""


@pytest.mark.parametrize(("pool_owner", "fit_count"), [("ampdc", 3), ("another library", 2)])
def test_child_uses_threads_after_its_parent_did(pool_owner, fit_count):
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, pool_owner],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    assert lines == [lines[0]] * fit_count
    assert lines[0].startswith("2 ")
