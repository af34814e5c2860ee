"""Time and memory measurement for all benchmarks."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

MAX_RUN_COUNT = 200


def measure_call[T](
    function: Callable[[], T],
    repeats: int = 3,
    clock: Callable[[], float] = time.perf_counter,
    min_total_seconds: float = 0.3,
    single_run_seconds: float = 10.0,
) -> tuple[float, T]:
    """Return the minimum time of several calls in seconds, and the result of the last call.

    Makes at least `repeats` calls, and more until they total `min_total_seconds`. Stops after
    any call that takes longer than `single_run_seconds`.
    """
    times: list[float] = []
    while True:
        start = clock()
        result = function()
        times.append(clock() - start)
        is_complete = len(times) >= repeats and sum(times) >= min_total_seconds
        if is_complete or times[-1] > single_run_seconds or len(times) == MAX_RUN_COUNT:
            return min(times), result
        del result  # Otherwise two results are in memory during the next call.


def measure_best_time(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum wall-clock time of at least `repeats` calls, in seconds."""
    return measure_call(function, repeats)[0]


def _read_status_megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(status.partition(f"{field}:")[2].split()[0]) / 1e3


def measure_time_and_memory(function: Callable[[], object]) -> tuple[float, float]:
    """Return one call's seconds and its peak increase of resident megabytes. Linux only."""
    Path("/proc/self/clear_refs").write_text("5", encoding="utf-8")  # Resets VmHWM.
    initial_megabytes, start = _read_status_megabytes("VmRSS"), time.perf_counter()
    function()
    return time.perf_counter() - start, _read_status_megabytes("VmHWM") - initial_megabytes


def run_in_new_process[T](function: Callable[..., T], *arguments: object) -> T:
    """Call `function` in a new interpreter, whose allocator has no freed memory to reuse."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
