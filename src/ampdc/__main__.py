"""`python -m ampdc` is the `ampdc` command."""

from ampdc.cli import run_process

raise SystemExit(run_process())
