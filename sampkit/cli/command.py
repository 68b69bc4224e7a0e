"""Turning a function of option groups into a Typer command."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import Field, dataclass, fields
from typing import Annotated, Any

import typer

from sampkit.cli.ending import handled
from sampkit.core import notes
from sampkit.core.errors import Error, quoted
from sampkit.options import Common, Many, Options, Reading, Seeded

Function = Callable[..., None]


@dataclass(frozen=True)
class Command:
    """The function takes a Job, then groups of options."""

    function: Function
    examples: Sequence[str]
    seeded: bool
    footer: str

    def groups(self) -> list[type[Options]]:
        return [parameter.annotation for parameter in inspect.signature(self.function).parameters.values()][1:]

    def options(self) -> dict[str, tuple[Field[Any], type[Options]]]:
        """Each option, with the group that heads it in --help."""
        options: dict[str, tuple[Field[Any], type[Options]]] = {}
        for group in (*self.groups(), Reading, Seeded if self.seeded else Common):
            options |= {option.name: (option, group) for option in fields(group) if option.name not in options}
        return options

    def add_to(self, app: typer.Typer) -> None:
        name = self.function.__name__

        def invoke(context: typer.Context, files: list[str] | None, **values: Any) -> None:
            if not files and not (name == "check" and values["manifest"]) and os.isatty(0):
                typer.echo(context.get_help())
                raise typer.Exit(2)
            given = {key: tuple(v) if isinstance(v, list) else v for key, v in values.items() if v is not None}
            with handled():
                self._run(files or [], given)

        files = typer.Argument(metavar="FILE", help="Files or folders. None, or -, reads stdin.", show_default=False)
        parameters = [
            _parameter("context", typer.Context, inspect.Parameter.empty),
            _parameter("files", Annotated[list[str] | None, files], None),
            *(_option(*pair) for pair in self.options().values()),
        ]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        examples = "\n".join(f"sampkit {example}" for example in self.examples)
        app.command(name, help=self.function.__doc__, epilog=f"{self.footer}\n\nExamples:\n{examples}".strip())(invoke)

    def _run(self, files: list[str], given: dict[str, Any]) -> None:
        from sampkit.engine.job import Job

        def build(group: Any) -> Any:
            return group(**{option.name: given[option.name] for option in fields(group) if option.name in given})

        notes.quiet, recorded = given["quiet"], {}
        for name, (option, group) in self.options().items():
            about, value = option.metadata["flag"], given.get(name, option.default)
            if value == option.default:
                continue
            spelt = about.names.split()[-1]
            if value in ("", ("",)) and name != "na":  # often an unset shell variable
                raise Error(f"{spelt} is empty. Give it a value, or leave it out.")
            if about.least is not None and not about.least <= value < 2**63:
                raise Error(f"{spelt} {value} is out of range. Give a count of {about.least} or more.")
            if not issubclass(group, Common):
                recorded[spelt] = value
        job = Job(self.function.__name__, files, build(Reading), _seed(given.get("seed", "0")), recorded)
        self.function(job, *map(build, self.groups()))


COMMANDS: dict[str, Command] = {}


def command(*examples: str, seeded: bool = True, footer: str = "") -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        COMMANDS[function.__name__] = Command(function, examples, seeded, footer)
        return function

    return register


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _option(option: Field[Any], group: type[Options]) -> inspect.Parameter:
    about = option.metadata["flag"]
    settings = typer.Option(
        *about.names.split(),
        help=about.help,
        metavar=" " if option.type is bool else about.metavar,
        rich_help_panel=group.__doc__,
        show_default=bool(option.default),
    )
    kind, default = (list[str] | None, None) if option.type == Many else (option.type, option.default)
    return _parameter(option.name, Annotated[kind, settings], default)


def _seed(text: str) -> int:
    if text.lower() == "random":
        seed = int.from_bytes(os.urandom(4))
        if notes.quiet:  # without it the run could never be repeated
            notes.tell(f"seed {seed}")
        return seed
    if not (text.removeprefix("-").isdecimal() and len(text) < 100):
        raise Error(f"--seed: {quoted(text)} is not a whole number. Give one, or 'random'.")
    return int(text)
