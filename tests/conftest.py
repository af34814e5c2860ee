import os
import random
import signal
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# `pytest --hypothesis-profile thorough` searches with new random examples.
settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The directory of public data sets, which is not part of the repository."""
    configured_path = os.environ.get("AMPDC_DATA")
    if configured_path:
        assert Path(configured_path).is_dir(), f"AMPDC_DATA is not a directory: {configured_path}"
        return Path(configured_path)
    default_path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not default_path.is_dir():
        pytest.skip("no data directory: set AMPDC_DATA")
    return default_path


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, help="run at most this many cases of each test")


def pytest_configure(config):
    config.addinivalue_line("markers", "data: reads the public data sets")
    # A shell starts background jobs with SIGINT ignored, and the cancellation tests send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "data_dir" in item.fixturenames:
            item.add_marker("data")
    if max_cases := config.getoption("cases"):
        tests = [list(cases) for _, cases in groupby(items, lambda i: i.nodeid.partition("[")[0])]
        rng = random.Random(0)
        items[:] = [
            case for cases in tests for case in rng.sample(cases, min(max_cases, len(cases)))
        ]
