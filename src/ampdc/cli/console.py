"""Results go to standard output; notes, errors and progress go to standard error."""

import logging
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO
lazy import json

lazy from rich.console import Console as RichConsole
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn

from ampdc.cli.flags import format_flag
from ampdc.exceptions import Argument, CellError, ParameterError

PROGRESS_DELAY_SECONDS = 0.5
# A terminal would interpret the control characters in a cell.
_CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Console(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._progress_start_time = time.monotonic() + PROGRESS_DELAY_SECONDS
        self._progress: Progress | None = None

    def print_text(self, text: str, stream: TextIO | None = None) -> None:
        self.clear_progress()
        stream = stream or sys.stdout
        text = _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)
        encoding = stream.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)

    def print_json(self, record: object) -> None:
        self.print_text(json.dumps(record, indent=2, allow_nan=False))

    def print_note(self, message: object) -> None:
        self.print_text(f"ampdc: {' '.join(str(message).splitlines())}", sys.stderr)

    def print_error(self, error: Exception) -> None:
        match error:
            case ParameterError() | CellError():
                message = error.format_message(format_flag)
            case MemoryError():
                message = "out of memory"
            case OSError(strerror=str(reason)):
                message = f"{error.filename}: {reason}" if error.filename else reason
            case _:
                message = str(error)
        self.print_note(f"error: {message}")

    def update_progress(self, stage: str, fraction: float | None = None) -> None:
        """Show a progress bar, once the command has run for a while in a terminal."""
        if time.monotonic() < self._progress_start_time or not sys.stderr.isatty():
            return
        if self._progress is None or self._progress.tasks[0].description != stage:
            self.clear_progress()
            self._progress = Progress(
                BarColumn(),
                TaskProgressColumn(),
                "{task.description}",
                console=RichConsole(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._progress.add_task(stage, total=None if fraction is None else 1)
            self._progress.start()
        self._progress.update(self._progress.task_ids[0], completed=fraction)

    def clear_progress(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None

    def emit(self, record: logging.LogRecord) -> None:
        message = str(record.msg)
        if isinstance(record.args, tuple) and record.args:
            message %= tuple(format_flag(x) if isinstance(x, Argument) else x for x in record.args)
        self.print_note(message)

    @contextmanager
    def capture_notes(self) -> Iterator[None]:
        """Print the library's log records and warnings as one line each."""
        logger = logging.getLogger("ampdc")
        logger.addHandler(self)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: self.print_note(message)
                yield
        finally:
            self.clear_progress()
            logger.removeHandler(self)
