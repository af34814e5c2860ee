"""The progress callback of the current thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float], object]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def progress(callback: Listener) -> Iterator[None]:
    """Call `callback(stage, fraction)` during long work in this thread. To cancel, raise in it."""
    token = listener.set(callback)
    try:
        yield
    finally:
        listener.reset(token)
