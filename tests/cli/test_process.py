"""Errors, signals, progress and imports."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ampdc.cli import console
from ampdc.cli.flags import format_flag
from ampdc.exceptions import Argument
from ampdc_c import config

CLUSTER = "cluster in.csv --method amdpc -k 3"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, signals and pipes")


@pytest.mark.parametrize(
    ("command", "expected_status", "expected_text"),
    [
        ("cluster absent.csv", 1, "absent.csv: No such file"),
        ("cluster .", 1, "directory"),
        ("cluster in.csv -o ./in.csv", 1, "overwrite the input"),
        ("cluster in.csv --save in.csv", 1, "overwrite the input"),
        ("cluster in.csv --report in.csv", 1, "overwrite the input"),
        ("cluster in.csv -o a.csv --save a.csv", 1, "overwrite the file of -o"),
        ("cluster in.csv -o absent/out.csv", 1, "no directory"),
        ("cluster in.csv -o out.doc", 1, ".parquet"),
        ("cluster in.csv --ignore salary", 1, "no column 'salary'"),
        ("cluster in.csv --name 7=Savers -o out.csv", 1, "--name"),
        ("inspect in.csv --numeric size", 1, "on line 2"),
        ("inspect in.csv --encoding klingon", 1, "--encoding klingon"),
        (f"{CLUSTER} --max-rows 10", 1, "--max-rows"),
        (f"{CLUSTER} -k 999 -o out.csv", 1, "-k"),
        ("predict in.csv in.csv", 1, "model"),
        ("predict model in.csv -o model", 1, "overwrite the model"),
        ("export in.csv --format sql -o in.csv", 1, "overwrite the model"),
        (f"{CLUSTER} --save model", 2, "--include-rows"),
        ("cluster in.csv -k 0", 2, "at least 1"),
        ("cluster in.csv -k 5-3", 2, "at least 5"),
        ("cluster in.csv -k 2-3 --method amdpc", 2, "range"),
        ("cluster in.csv --weight income", 2, "income=2"),
        ("cluster in.csv --density cutoff", 2, "--method amdpc"),
        ("cluster in.csv -o - --json", 2, "standard output"),
        ("cluster in.csv --scores", 2, "-o"),
        ("export model --format binary --table t", 2, "--format sql"),
        ("config", 2, "--cflags"),
    ],
)
def test_error_is_one_line_and_writes_nothing(run_cli, command, expected_status, expected_text):
    content = Path("in.csv").read_bytes()
    output = run_cli(command, expected_status)
    assert output.out == ""
    assert output.err.startswith("ampdc: error: ")
    assert output.err.count("\n") == 1
    assert expected_text in output.err
    assert [path.read_bytes() for path in Path().iterdir()] == [content]


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        (Argument("dayfirst", False), "--month-first"),
        (Argument("keep_spelling", False), "--no-keep-spelling"),
        (Argument("missing", ["-n/a"]), "--missing=-n/a"),
        (Argument("missing", {"net pay": ["n.d."]}), "--missing 'net pay=n.d.'"),
        (Argument("quote", ""), "--quote none"),
    ],
)
def test_format_flag(argument, expected):
    assert format_flag(argument) == expected


@posix_only
def test_aliases_of_the_input_are_not_overwritten(run_cli, monkeypatch):
    Path("soft.csv").symlink_to("in.csv")
    Path("hard.csv").hardlink_to("in.csv")
    with Path("in.csv").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for operands in ("in.csv -o soft.csv", "in.csv -o hard.csv", "- -o in.csv"):
            assert "overwrite the input" in run_cli(f"cluster {operands}", 1).err


def test_progress_appears_only_in_a_terminal(run_cli, monkeypatch):
    monkeypatch.setattr(console, "PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert run_cli(f"{CLUSTER} -o out.csv").err == "ampdc: wrote out.csv\n"
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress, _, last_line = run_cli(f"{CLUSTER} -o out.csv").err.rpartition("\x1b[2K")
    assert "writing the rows" in progress
    assert last_line == "ampdc: wrote out.csv\n"


HEAVY_MODULES = {"pandas", "sklearn", "scipy", "rich.console", "jinja2", "narwhals", "matplotlib"}


@pytest.mark.parametrize(
    ("command", "forbidden"),
    [
        ("--help", HEAVY_MODULES | {"pyarrow"}),
        ("inspect in.csv", HEAVY_MODULES),
        ("cluster in.csv -o out.csv --save other", HEAVY_MODULES),
        ("cluster in.csv --method kmeans --json -o out.xlsx", HEAVY_MODULES),
        ("predict model in.csv --scores -o out.parquet", HEAVY_MODULES),
        ("cluster in.csv --outcome age", {"pandas", "sklearn"}),
        ("drift model in.csv", {"pandas", "sklearn"}),
    ],
)
def test_command_avoids_heavy_imports(run_cli, command, forbidden):
    run_cli("cluster in.csv --save model")
    script = (
        "import atexit, pathlib, sys; from ampdc.cli import run_process;"
        "atexit.register(lambda: pathlib.Path('modules').write_text(' '.join(sys.modules)));"
        "sys.exit(run_process())"
    )
    subprocess.run([sys.executable, "-c", script, *command.split()], check=True)
    imported = set(Path("modules").read_text().split())
    assert "ampdc.cli" in imported
    assert not imported & forbidden


def test_nanoseconds_in_a_process_that_skips_pandas(table):
    times = pa.array(10**18 + 1 + table.group * 10**15, pa.timestamp("ns", "UTC"))
    history = pa.ListArray.from_arrays(range(301), times)
    pq.write_table(pa.table({"time": times, "history": history}), "in.parquet")
    for command in ("cluster in.parquet -o out.csv --save model", "drift model in.parquet"):
        subprocess.run([sys.executable, "-m", "ampdc", *command.split()], check=True)
    assert Path("out.csv").read_text().count(".000000001") == 600


@posix_only
def test_closed_pipe_prints_no_error():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "ampdc", "inspect", "in.csv"]
    with os.fdopen(write_end) as closed_pipe:
        result = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.fixture
def signal_while_writing(monkeypatch, request):
    def schedule_signal(name, handler):
        number = getattr(signal, name)
        previous = signal.signal(number, handler)
        request.addfinalizer(lambda: signal.signal(number, previous))
        replace_path = Path.replace

        def raise_and_replace(path, target):
            signal.raise_signal(number)
            return replace_path(path, target)

        monkeypatch.setattr(Path, "replace", raise_and_replace)

    return schedule_signal


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_signal_while_writing_leaves_no_file(run_cli, signal_while_writing, name, status):
    signal_while_writing(name, signal.default_int_handler if name == "SIGINT" else signal.SIG_DFL)
    run_cli(f"{CLUSTER} -o out.csv", status)
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


@posix_only
def test_sighup_stays_ignored_under_nohup(run_cli, signal_while_writing):
    signal_while_writing("SIGHUP", signal.SIG_IGN)
    run_cli(f"{CLUSTER} -o out.csv")
    assert Path("out.csv").exists()


def test_config_prints_the_requested_flags(run_cli):
    assert run_cli("config --libs").out == f"{config.libs()}\n"
    assert run_cli("config --libs --cflags").out == f"{config.cflags()} {config.libs()}\n"
