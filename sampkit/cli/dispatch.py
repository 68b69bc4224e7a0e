"""Turning a command's flags into a Typer command that calls the library."""

import inspect
import os
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import sampkit
from sampkit.cli.commands import COMMANDS
from sampkit.cli.exit_status import Finished, exit_status
from sampkit.cli.flags import Flag
from sampkit.cli.help import of_command
from sampkit.cli.terminal import Terminal, tell
from sampkit.core import settings as read

SETTINGS = {"help_option_names": ["-h", "--help"]}


class _Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        return of_command(self.name or "")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer only splits the line. The library checks the values, so Typer need not load pydantic to do so."""
        ctx.meta["line"] = shlex.join(["sampkit", self.name or "", *args])
        values, ctx.args, given = self.make_parser(ctx).parse_args(args)
        flags = COMMANDS[self.name or ""].flags()
        times_given = Counter(parameter.name or "" for parameter in given)
        if times_given.keys() - flags.keys():  # The only option that is no flag of ours asks for help.
            typer.echo(self.get_help(ctx))
            raise typer.Exit
        for keyword, times in times_given.items():
            flag = flags[keyword]
            if times > 1 and not flag.repeated and not flag.is_switch:
                tell([f"error: {flag.names[-1]} is given {times} times, but takes one value. Give it once."])
                raise Finished(2)
        ctx.meta["values"] = {keyword: values[keyword] for keyword in times_given}
        return []


def add_command(app: typer.Typer, name: str) -> None:
    flags = COMMANDS[name].flags()

    def invoke(context: typer.Context, **unused: Any) -> None:
        files, values = context.args, context.meta["values"]
        if not files and not (name == "check" and "manifest" in values):
            if os.isatty(0):
                typer.echo(context.get_help())
                raise typer.Exit(2)
            files = ["-"]
        terminal = Terminal(flags, quiet=values.pop("quiet", False))
        terminal.command_line = context.meta["line"]
        raise Finished(exit_status(lambda: _call(name, files, _keywords(flags, values), terminal), terminal))

    parameters = [_parameter("context", typer.Context, inspect.Parameter.empty), *map(_option, flags.values())]
    # Typer reads a command's options off its signature.
    invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name, cls=_Command, context_settings=SETTINGS, options_metavar="[FILE]... [OPTIONS]")(invoke)


def _keywords(flags: Mapping[str, Flag], values: Mapping[str, Any]) -> dict[str, Any]:
    """A manifest records them, so whole numbers are no longer text, and their order is not the command line's."""
    return {
        keyword: read.whole(values[keyword], keyword) if flag.whole else values[keyword]
        for keyword, flag in flags.items()
        if keyword in values
    }


def _call(name: str, files: Sequence[str], keywords: dict[str, Any], terminal: Terminal) -> list[str]:
    """Returns the rules and checks that failed."""
    if "out_dir" not in keywords:
        keywords.setdefault("output", "-")
    if "plot" in keywords:
        os.environ.pop("MPLBACKEND", None)  # A notebook's backend may not be installed here, and a file needs none.
    if terminal.quiet and keywords.get("seed", "").lower() == "random":
        keywords["seed"] = read.seed("random", "seed")
        tell([f"seed {keywords['seed']}"])  # Without the seed, the run could never be repeated.
    return list(getattr(getattr(sampkit, name)(files, **keywords), "failures", ()))


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _option(flag: Flag) -> inspect.Parameter:
    option = typer.Option(*flag.names)
    if flag.is_switch:
        return _parameter(flag.keyword, Annotated[bool, option], False)
    return _parameter(flag.keyword, Annotated[(list[str] if flag.repeated else str) | None, option], None)
