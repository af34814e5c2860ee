"""Every clusterer with forks, threads and signals."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_array_equal
from support.child_tasks import count_fit_threads, fit_with_two_threads, run_in_child
from support.clusterers import CLUSTERERS, make_blobs, make_estimator

import ampdc
from ampdc_c import available_threads, has_openmp, progress

every_clusterer = pytest.mark.parametrize("method", CLUSTERERS)
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe on Linux alone")
@every_clusterer
def test_a_forked_child_fits_after_its_parent_used_threads(method):
    expected = fit_with_two_threads(method)
    assert_array_equal(run_in_child("fork", fit_with_two_threads, method), expected)


def test_joblib_workers():
    jobs = (joblib.delayed(make_estimator(method).fit)(make_blobs()) for method in CLUSTERERS)
    for model in joblib.Parallel(2, max_nbytes=0)(jobs):
        assert_array_equal(model.predict(make_blobs()), fit_with_two_threads(type(model)))


@every_clusterer
def test_python_threads_fit_and_share_a_model(method):
    shared = make_estimator(method).fit(make_blobs())
    with ThreadPoolExecutor(4) as pool:
        fits = pool.map(fit_with_two_threads, [method] * 3)
        predictions = pool.map(shared.predict, [make_blobs()] * 6)
        for labels in (*fits, *predictions):
            assert_array_equal(labels, shared.labels_)


@pytest.mark.skipif(sys.platform != "linux" or not has_openmp(), reason="counts OpenMP's threads")
@pytest.mark.parametrize(("limit", "n_jobs"), [(1, None), (2, None), (1, 3)])
def test_threadpoolctl_sets_the_default_thread_count(limit, n_jobs):
    # In a new process: this one has idle threads that OpenMP would reuse.
    used = run_in_child("spawn", count_fit_threads, limit, n_jobs)
    assert used == (n_jobs or min(limit, available_threads()))


@every_clusterer
def test_sigint_cancels_fit_at_next_progress_report(method):
    reports = []

    def interrupt(stage, fraction):
        reports.append(stage)
        signal.raise_signal(signal.SIGINT)

    model = make_estimator(method, n_clusters=40)
    with pytest.raises(KeyboardInterrupt), progress(interrupt):
        model.fit(make_blobs(100_000, 16))
    assert len(reports) == 1
    assert not hasattr(model, "labels_")
    assert_array_equal(
        model.set_params(n_clusters=3).fit(make_blobs()).labels_, fit_with_two_threads(method)
    )


def test_sigint_cancels_fit_without_progress_callback():
    table, model = make_blobs(300_000), ampdc.AMDPC()  # Minutes of work.
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        model.fit(table)
    assert not hasattr(model, "labels_")
