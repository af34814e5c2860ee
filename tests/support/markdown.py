"""Execute the Python code blocks of a page of the manual."""

import re
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def run_python_blocks(page_name):
    """Execute the blocks of docs/`page_name` in order, and return their shared namespace.

    Files are written to the current directory. Tracebacks give line numbers in the page.
    """
    path = DOCS_DIRECTORY / page_name
    text = path.read_text(encoding="utf-8")
    blocks = list(PYTHON_BLOCK.finditer(text))
    assert blocks, f"{path} has no Python code block"
    namespace = {"__name__": "__main__"}
    for block in blocks:
        line_offset = text.count("\n", 0, block.start(1))
        exec(compile("\n" * line_offset + block[1], path, "exec"), namespace)
    return namespace
