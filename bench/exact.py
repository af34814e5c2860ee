"""Exact AMDPC and classic density peaks: agreement, speed, vector paths and memory."""

import os
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pydpc
from numpy.typing import NDArray
from reporting import Rows, run_sections
from scipy.spatial.distance import cdist
from timing import measure_best_time, measure_call, measure_time_and_memory, run_in_new_process
from workloads import Case, Shape, Workloads

import ampdc_c
from ampdc import AMDPC, reference


def split_columns(case: Case) -> tuple[NDArray, NDArray]:
    """Return the matrices of numbers and of category codes that `ampdc.reference` takes."""
    codes = np.empty((len(case.frame), len(case.categorical)), np.int32)
    for index, name in enumerate(case.categorical):
        codes[:, index] = case.frame[name].cat.codes
    return case.frame[case.numeric].to_numpy(float), codes


def compute_cdist_density(numbers: NDArray, codes: NDArray) -> NDArray:
    """Compute AMDPC's density alone, in chunks of four rows, which fit in the CPU cache."""
    distance = reference.fit_amdpc_distance(numbers, codes)
    scaled, levels = np.ascontiguousarray(distance.numbers), codes.astype(float)
    k, rho = -(-len(numbers) // 10), np.empty(len(numbers))
    for start in range(0, len(rho), 4):
        rows = slice(start, start + 4)
        chunk = cdist(levels[rows], levels, "hamming", w=distance.mismatch)
        chunk += 1 - np.exp(-cdist(scaled[rows], scaled))
        rho[rows] = np.exp(-(np.partition(chunk, k)[:, : k + 1] ** 2).sum(axis=1) / k)
    return rho


def compare_with_reference(workloads: Workloads) -> Rows:
    """The whole fit with two clusters, beside `ampdc.reference.fit_amdpc`."""
    for table in [("acute",), ("heart",), ("credit",), ("adult", 3_000), ("adult",)]:
        case = workloads.load(*table)
        model = AMDPC(2, numeric=case.numeric, categorical=case.categorical)
        seconds = measure_best_time(partial(model.fit, case.frame))
        run_reference = partial(reference.fit_amdpc, *split_columns(case), 2)
        reference_seconds, expected = measure_call(run_reference)
        yield {
            "Table": case.name,
            "Rows": len(case.frame),
            "ampdc ms": seconds * 1e3,
            "Reference ms": reference_seconds * 1e3,
            "Speed-up": reference_seconds / seconds,
            "Max rho difference": f"{np.abs(model.rho_ - expected.rho).max():.0e}",
            "Equal parents": f"{np.mean(model.parent_ == expected.parent):.2%}",
            "Equal labels": f"{np.mean(model.labels_ == expected.labels):.2%}",
        }


def compare_vector_paths(workloads: Workloads) -> Rows:
    """The whole fit of adult on each vector path, beside the density alone by `cdist`."""
    case = workloads.load("adult")
    peer_seconds, peer_rho = measure_call(partial(compute_cdist_density, *split_columns(case)))
    for path in ampdc_c.vector_paths():
        for thread_count in sorted({1, os.process_cpu_count() or 1}):
            with patch.dict(os.environ, AMPDC_SIMD=path):
                seconds, model = measure_call(partial(AMDPC(n_jobs=thread_count).fit, case.frame))
            yield {
                "Vector path": path,
                "Threads": thread_count,
                "ampdc s": seconds,
                "cdist s": peer_seconds,
                "Speed-up": peer_seconds / seconds,
                "Max rho difference": f"{np.abs(model.rho_ - peer_rho).max():.0e}",
            }


def measure_fit(frame: pd.DataFrame, density: str) -> tuple[float, float]:
    AMDPC().fit(frame[:100])  # Excludes imports from the measurement.
    return measure_time_and_memory(partial(AMDPC(density=density).fit, frame))


def measure_memory(workloads: Workloads) -> Rows:
    """Time, and peak memory in addition to the table, each in a new process. Linux only."""
    for table, density in [
        *(("adult", density) for density in ("knn", "gaussian", "cutoff")),
        *((Shape(row_count), "knn") for row_count in (100_000, 300_000)),
    ]:
        case = workloads.load(table)
        seconds, megabytes = run_in_new_process(measure_fit, case.frame, density)
        yield {
            "Table": case.name,
            "Rows": len(case.frame),
            "Density": density,
            "Seconds": seconds,
            "Peak MB": megabytes,
        }


def measure_shapes(workloads: Workloads) -> Rows:
    """Fit on half of a generated table, and predict the other half."""
    for name, shape in {
        "small": Shape(600),
        "2-D": Shape(60_000, 2, 0),
        "numeric": Shape(60_000, 10, 0),
        "categorical": Shape(60_000, 0, 14),
        "wide": Shape(10_000, 250, 250),
        "duplicates": Shape(2_000_000, 0, 5),
    }.items():
        frame = workloads.load(shape).frame
        row_count = len(frame) // 2
        fit_seconds, model = measure_call(partial(AMDPC().fit, frame[:row_count]))
        yield {
            "Table": name,
            "Rows": row_count,
            "Columns": frame.shape[1],
            "Fit ms": fit_seconds * 1e3,
            "Predict ms": measure_best_time(partial(model.predict, frame[row_count:])) * 1e3,
        }


def compare_with_pydpc(workloads: Workloads) -> Rows:
    """Gaussian density peaks with the cutoff at the 2% quantile, on 10,000 generated rows."""
    for column_count in (2, 10):
        points = np.ascontiguousarray(workloads.load(Shape(10_000, column_count, 0)).frame)
        run_peer = partial(pydpc.Cluster, points, fraction=0.02, autoplot=False)
        peer_seconds, peer = measure_call(run_peer)
        model = AMDPC(density="gaussian", metric="euclidean")
        seconds = measure_best_time(partial(model.fit, points))
        rho = model.set_params(cutoff=peer.kernel_size).fit(points).rho_
        error = np.abs(rho - peer.density).max() / peer.density.max()
        yield {
            "Columns": column_count,
            "ampdc s": seconds,
            "pydpc s": peer_seconds,
            "Speed-up": peer_seconds / seconds,
            "Relative rho difference at equal cutoff": f"{error:.0e}",
        }


if __name__ == "__main__":
    run_sections(
        __doc__,
        reference=compare_with_reference,
        paths=compare_vector_paths,
        memory=measure_memory,
        shapes=measure_shapes,
        pydpc=compare_with_pydpc,
    )
