"""`ampdc config`."""

from argparse import Namespace

from ampdc.cli.console import Console
from ampdc_c.config import cflags, libs


def run_command(args: Namespace, console: Console) -> None:
    getters = [cflags] * args.cflags + [libs] * args.libs
    console.print_text(" ".join(get_flags() for get_flags in getters))
