"""The `ampdc` command. Each subcommand is a module with `run_command`, imported on demand."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import NoReturn

lazy import pyarrow as pa

from ampdc.cli.arguments import parse_arguments
from ampdc.cli.console import Console

_SIGNAL_EXIT_BASE = 128  # A shell reports this plus the signal's number.
_SIGPIPE = 13


class _PandasBlocker:
    """An import finder that makes pandas appear to be absent."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _skip_pandas_probe() -> None:
    """Make pyarrow's one-time check for pandas fail, so that building an array does not load it.

    Importing pandas takes longer than clustering a small file. Explicit conversions such as
    `to_pandas` still import it.
    """
    sys.meta_path.insert(0, _PandasBlocker())
    try:
        pa.scalar(0)
    finally:
        del sys.meta_path[0]


def run_process() -> int:
    """Run `main` with settings that suit a short-lived process of its own."""
    gc.set_threshold(1_000_000)  # The imports create many objects and no garbage.
    # NumPy's idle BLAS threads would otherwise spin for 0.1 s after the import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    exit_status = main(owns_process=True)
    gc.freeze()
    return exit_status


def main(argv: Sequence[str] | None = None, *, owns_process: bool = False) -> int:
    """Run one subcommand, and return the exit status."""
    console = Console()
    try:
        with ExitStack() as stack:
            _install_signal_handlers(stack)
            stack.enter_context(console.capture_notes())
            args = parse_arguments(argv)
            if owns_process and args.command != "config":
                _skip_pandas_probe()
            command = import_module(f"ampdc.cli.{args.command}")
            exit_status: int = command.run_command(args, console) or 0
            sys.stdout.flush()
            return exit_status
    except KeyboardInterrupt:
        console.print_note("interrupted")
        return _SIGNAL_EXIT_BASE + signal.SIGINT
    except BrokenPipeError:
        _discard_stdout()
        return _SIGNAL_EXIT_BASE + _SIGPIPE
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        console.print_error(error)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_stdout()
        return 1


def _install_signal_handlers(stack: ExitStack) -> None:
    """Turn termination signals into `SystemExit`, so that temporary files are removed."""

    def raise_exit(number: int, _: object) -> NoReturn:
        sys.exit(_SIGNAL_EXIT_BASE + number)

    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:  # `nohup` ignores SIGHUP.
            stack.callback(signal.signal, number, signal.signal(number, raise_exit))


def _discard_stdout() -> None:
    """Prevent a second failure when Python flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
