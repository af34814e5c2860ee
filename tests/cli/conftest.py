from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ampdc.cli import main


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """Three separated groups in in.csv, in the working directory."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=300)
    frame = pd.DataFrame(
        {
            "id": [f"{i:05}" for i in range(300)],
            "income": rng.normal(group * 20, 1).round(2),
            "age": rng.normal(group % 2 * 20, 1).round(1),
            "size": np.array(["small", "medium", "large"])[group],
        }
    )
    frame.to_csv(tmp_path / "in.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return SimpleNamespace(frame=frame, group=group)


@pytest.fixture
def run_cli(capsys):
    """Run a command in this process, check its exit status, and return the captured output."""

    def run_command(command, expected_status=0):
        try:
            exit_status = main(command.split() if isinstance(command, str) else command)
        except SystemExit as error:
            exit_status = error.code
        output = capsys.readouterr()
        assert exit_status == expected_status, output.err
        return output

    return run_command
