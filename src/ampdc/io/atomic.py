"""Write a file completely or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    The temporary file has the same suffix as `path`. A symbolic link is followed, an existing
    file keeps its permissions, and a device or pipe is written directly.
    """
    requested_path = Path(path)
    if requested_path.is_dir():
        raise IsADirectoryError(f"cannot write {requested_path}: it is a directory")
    if requested_path.exists() and not requested_path.is_file():
        yield requested_path
        return
    target = requested_path.resolve()
    temporary = target.with_name(f".ampdc-{os.urandom(6).hex()}{requested_path.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(requested_path)) from None
    try:
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        if target.exists():  # A system crash must not lose both the old and the new content.
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
