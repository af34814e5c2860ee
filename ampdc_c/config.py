"""What a compiler needs to use this installation's libampdc."""

import os
import shlex
import subprocess
from pathlib import Path

from ampdc_c import _context

_PACKAGE = Path(_context.__file__).resolve().parent


def cflags() -> str:
    """Return the flags that find ampdc.h, quoted for a shell."""
    return _join_flags([f"-I{_PACKAGE / 'include'}"])


def libs() -> str:
    """Return the flags that link libampdc and, except on Windows, find it at run time."""
    directory = _PACKAGE / "library"
    if os.name == "nt":
        return _join_flags([str(directory / "ampdc.lib")])
    return _join_flags([f"-L{directory}", f"-Wl,-rpath,{directory}", "-lampdc"])


def _join_flags(flags: list[str]) -> str:
    return subprocess.list2cmdline(flags) if os.name == "nt" else shlex.join(flags)
