"""The entry point."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

import typer

from sampkit import __version__
from sampkit.cli import completion
from sampkit.cli.command import add_command
from sampkit.cli.commands import COMMANDS


def _top(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    shell: Annotated[
        Literal["bash", "zsh", "fish"] | None, typer.Option("--completion", help="Print a shell's completion script.")
    ] = None,
) -> None:
    """Sample data and judge models. Reads CSV, TSV and Parquet from files, folders or stdin."""
    if version or shell:
        typer.echo(completion.SCRIPTS[shell] if shell else f"sampkit {__version__}\n", nl=False)
        raise typer.Exit


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    if arguments and arguments[0] == completion.REQUEST:
        completion.answer(arguments[1:])
        return 0
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(add_completion=False, no_args_is_help=True, context_settings=settings)
    app.callback(invoke_without_command=True)(_top)
    for name in [arguments[0]] if arguments and arguments[0] in COMMANDS else COMMANDS:
        add_command(app, name)
    try:
        app(list(arguments), prog_name="sampkit")
    except SystemExit as end:
        return int(end.code or 0)
    return 0


def main() -> None:
    # Start-up is most of a small job: skip needless collections and the teardown of large libraries.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle BLAS threads sleep, and leave the cores to ours
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
