"""The entry point."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperGroup

from sampkit import __version__
from sampkit.cli import completion
from sampkit.cli.commands import COMMANDS
from sampkit.cli.dispatch import SETTINGS, add_command
from sampkit.cli.exit_status import Finished
from sampkit.cli.help import MORE, of_program, of_what_is_shared
from sampkit.cli.terminal import tell


class _Program(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        return of_program()


def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version")] = False,
    shell: Annotated[Literal["bash", "zsh", "fish"] | None, typer.Option("--completion")] = None,
) -> None:
    if version or shell:
        typer.echo(completion.SCRIPTS[shell] if shell else f"sampkit {__version__}\n", nl=False)
        raise typer.Exit

    if not context.invoked_subcommand:
        typer.echo(of_program())
        raise typer.Exit(2)


def _dispatch(arguments: Sequence[str]) -> None:
    first, *rest = arguments or [""]
    if first == completion.REQUEST:
        return completion.answer(rest)
    if MORE in arguments[:2]:
        return typer.echo(of_what_is_shared())
    app = typer.Typer(cls=_Program, add_completion=False, context_settings=SETTINGS)
    if first in COMMANDS:  # Typer starts sooner with one command alone.
        add_command(app, first)
        app(rest, prog_name=f"sampkit {first}")
    else:
        app.callback(invoke_without_command=True)(_top)
        for name in COMMANDS:
            add_command(app, name)
        app(list(arguments), prog_name="sampkit")


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status. 1 means a failed gate or check, and nothing else."""
    try:
        _dispatch(arguments)
    except Finished as finished:
        return int(finished.args[0])
    except SystemExit as end:
        return 2 if end.code == 1 or isinstance(end.code, str) else int(end.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BaseException:  # We have a bug, or Polars has panicked, which raises no Exception.
        tell(traceback.format_exc().splitlines())
        return 2
    return 0


def _fill_closed_streams() -> None:
    """Else the next file to be opened would become stdout. Using the stand-in fails, as the closed stream would."""
    for descriptor, name, mode in ((0, "stdin", "r"), (1, "stdout", "w"), (2, "stderr", "w")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY if mode == "r" else os.O_RDONLY), descriptor)
            setattr(sys, name, open(descriptor, mode))  # noqa: SIM115 - It lives as long as the process.


def main() -> None:
    # Start-up is most of a small job: skip needless collections and the teardown of large libraries.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # Idle BLAS threads sleep and leave the cores to ours.
    # A virtual machine may have handed its free huge pages back to its host, and a short job waits for each.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    _fill_closed_streams()
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
