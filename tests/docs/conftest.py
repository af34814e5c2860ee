import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def isolate_example(tmp_path, monkeypatch):
    """Run each example in an empty directory, and open no window."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")
