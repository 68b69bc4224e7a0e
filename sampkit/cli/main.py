"""The entry point."""

import os
import sys
from typing import Annotated, Literal

import typer

from sampkit import __version__
from sampkit.cli import commands, completion  # noqa: F401 - importing `commands` registers them
from sampkit.cli.command import app


@app.callback(invoke_without_command=True)
def _top(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    shell: Annotated[
        Literal["bash", "zsh", "fish"] | None, typer.Option("--completion", help="Print a shell's completion script.")
    ] = None,
) -> None:
    if version or shell:
        typer.echo(completion.SCRIPTS[shell] if shell else f"sampkit {__version__}\n", nl=False)
        raise typer.Exit


def main() -> None:
    if sys.argv[1:2] == [completion.REQUEST]:
        return completion.answer(sys.argv[2:])
    # We run our own threads; those of BLAS would only spin beside them.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    app(prog_name="sampkit")
