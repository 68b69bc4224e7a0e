"""Turning a command's flags into a Typer command that calls the library."""

import inspect
import os
import shlex
from collections import Counter
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

import sampkit
from sampkit.cli.commands import COMMANDS
from sampkit.cli.exit_status import Finished, exit_status
from sampkit.cli.flags import Flag
from sampkit.cli.help import of_command
from sampkit.cli.terminal import Terminal, tell
from sampkit.core.settings import seed as read_seed


class _Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        return of_command(self.name or "")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left to itself, Typer keeps the last value of a repeated option, and drops the others unsaid."""
        ctx.meta["line"] = shlex.join(["sampkit", self.name or "", *args])
        *_, given = self.make_parser(ctx).parse_args(list(args))
        flags = COMMANDS[self.name or ""].flags()
        for keyword, times in Counter(parameter.name for parameter in given).items():
            flag = flags.get(keyword or "")
            if flag and times > 1 and not flag.repeated and not flag.is_switch:
                tell([f"error: {flag.names[-1]} is given {times} times, but takes one value. Give it once."])
                raise Finished(2)
        return super().parse_args(ctx, args)


def add_command(app: typer.Typer, name: str) -> None:
    command = COMMANDS[name]

    def invoke(context: typer.Context, files: list[str] | None, **values: Any) -> None:
        keywords = {keyword: value for keyword, value in values.items() if value not in (None, [])}
        if not files and not (name == "check" and "manifest" in keywords):
            if os.isatty(0):
                typer.echo(context.get_help())
                raise typer.Exit(2)
            files = ["-"]
        terminal = Terminal(command.flags(), quiet=keywords.pop("quiet"))
        terminal.command_line = context.meta["line"]
        raise Finished(exit_status(lambda: _call(name, files or [], keywords, terminal), terminal))

    files = typer.Argument(metavar="FILE")
    parameters = [
        _parameter("context", typer.Context, inspect.Parameter.empty),
        _parameter("files", Annotated[list[str] | None, files], None),
        *map(_option, command.flags().values()),
    ]
    # Typer reads a command's options off its signature.
    invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, cls=_Command)(invoke)


def _call(name: str, files: list[str], keywords: dict[str, Any], terminal: Terminal) -> list[str]:
    """Returns the rules and checks that failed."""
    if "out_dir" not in keywords:
        keywords.setdefault("output", "-")
    if "plot" in keywords:
        os.environ.pop("MPLBACKEND", None)  # A notebook's backend may not be installed here, and a file needs none.
    if terminal.quiet and keywords.get("seed", "").lower() == "random":
        keywords["seed"] = read_seed("random", "seed")
        tell([f"seed {keywords['seed']}"])  # Without the seed, the run could never be repeated.
    return list(getattr(getattr(sampkit, name)(files, **keywords), "failures", ()))


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _option(flag: Flag) -> inspect.Parameter:
    option = typer.Option(*flag.names)
    if flag.is_switch:
        return _parameter(flag.keyword, Annotated[bool, option], False)
    kind: Any = int if flag.whole else str
    if flag.choices:
        kind = Literal[tuple(flag.choices)]
    return _parameter(flag.keyword, Annotated[(list[kind] if flag.repeated else kind) | None, option], None)
