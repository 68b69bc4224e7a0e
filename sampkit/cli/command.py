"""Turning a function of option groups into a Typer command, with the one error handler."""

import inspect
import os
import resource
import secrets
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import Field, dataclass, fields
from typing import Annotated, Any, get_type_hints

import typer

from sampkit import notes
from sampkit.errors import Unmet, UserError, quoted
from sampkit.options import Many, Options, Reading, flag

app = typer.Typer(
    help="Sample data and judge models. Reads CSV, TSV and Parquet from files, folders or stdin.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@dataclass(frozen=True)
class Common(Options):
    """Options"""

    quiet: bool = flag("-q --quiet", "No summary and no progress bar.", False)


@dataclass(frozen=True)
class Seeded(Common):
    """Options"""

    seed: str = flag("--seed N", "A whole number, or 'random' to draw one and print it.", "0")


class _Stopped(BaseException):
    """A signal asked us to stop; its number is the argument."""


# For each command, its options and the group that heads each in --help.
COMMANDS: dict[str, dict[str, tuple[Field[Any], type[Options]]]] = {}


def command(
    *examples: str, seeded: bool = True, footer: str = ""
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The function takes a Job, then groups of options."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        groups = [parameter.annotation for parameter in list(inspect.signature(function).parameters.values())[1:]]
        options: dict[str, tuple[Field[Any], type[Options]]] = {}
        for group in (*groups, Reading, Seeded if seeded else Common):
            options |= {option.name: (option, group) for option in fields(group) if option.name not in options}
        COMMANDS[function.__name__] = options

        def invoke(context: typer.Context, files: list[str] | None, **values: Any) -> None:
            if not files and not (function.__name__ == "check" and values["manifest"]) and os.isatty(0):
                typer.echo(context.get_help())
                raise typer.Exit(2)
            given = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items() if v is not None}
            with _handled():
                _run(function, groups, files or [], given)

        files = typer.Argument(metavar="FILE...", help="Files or folders. None, or -, reads stdin.", show_default=False)
        parameters = [
            _parameter("context", typer.Context, inspect.Parameter.empty),
            _parameter("files", Annotated[list[str] | None, files], None),
            *(_option(*pair) for pair in options.values()),
        ]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        epilog = "\n\n".join(filter(None, [footer, "Examples:", *(f"sampkit {example}" for example in examples)]))
        app.command(function.__name__, help=function.__doc__, epilog=epilog)(invoke)
        return function

    return register


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _option(option: Field[Any], group: type[Options]) -> inspect.Parameter:
    about, kind = option.metadata["flag"], get_type_hints(group)[option.name]
    settings = typer.Option(
        *about.names.split(),
        help=about.help,
        metavar=about.metavar,
        rich_help_panel=group.__doc__,
        show_default=bool(option.default),
    )
    annotation = list[str] | None if kind == Many else kind
    return _parameter(option.name, Annotated[annotation, settings], None if kind == Many else option.default)


def _run(function: Callable[..., None], groups: list[type[Options]], files: list[str], given: dict[str, Any]) -> None:
    from sampkit.engine.job import Job

    def build(group: Any) -> Any:
        return group(**{option.name: given[option.name] for option in fields(group) if option.name in given})

    notes.quiet, recorded = given["quiet"], {}
    for name, (option, group) in COMMANDS[function.__name__].items():
        about, value = option.metadata["flag"], given.get(name, option.default)
        spelt = about.names.split()[-1]
        if value != option.default and name != "prefix" and (value == "" or (name != "na" and value == ("",))):
            raise UserError(f"{spelt} is empty. Give it a value, or leave it out.")  # often an unset shell variable
        if about.least is not None and value is not None and value < about.least:
            raise UserError(f"{spelt} {value} is too small. Give {about.least} or more.")
        if value != option.default and not issubclass(group, Common):
            recorded[spelt] = value
    job = Job(function.__name__, files, build(Reading), _seed(given.get("seed", "0")), recorded)
    function(job, *map(build, groups))


def _seed(text: str) -> int:
    if text.lower() == "random":
        seed = secrets.randbelow(10**9)
        if notes.quiet:  # without it the run could never be repeated
            notes.tell(f"seed {seed}")
        return seed
    if not (text.removeprefix("-").isdecimal() and len(text) < 100):
        raise UserError(f"--seed: {quoted(text)} is not a whole number. Give one, or 'random'.")
    return int(text)


@contextmanager
def _handled() -> Iterator[None]:
    """Every way in which a command can end, as an exit status and a few lines on stderr."""
    # Importing Polars installs a Ctrl-C handler that interrupts our clean-up, so ours goes in afterwards.
    import polars  # noqa: F401

    from sampkit.tables.staging import STOP_SIGNALS

    def stop(number: int, frame: object) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        raise _Stopped(number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, stop)
    with suppress(ValueError, OSError):  # each compressed input keeps a temporary file open
        resource.setrlimit(
            resource.RLIMIT_NOFILE,
            (
                min(resource.getrlimit(resource.RLIMIT_NOFILE)[1] % 2**63, 1 << 16),
                resource.getrlimit(resource.RLIMIT_NOFILE)[1],
            ),
        )
    notes.summary.clear()
    status, lines = 0, list[str]()
    try:
        yield
    except Unmet as unmet:
        status, lines = 1, [f"failed: {failure}" for failure in unmet.args]
    except UserError as error:
        status, lines = 2, [f"error: {error.args[0]}", *error.args[1:]]
    except BrokenPipeError:
        status = 128 + signal.SIGPIPE
    except OSError as error:
        status, lines = 2, [f"error: {error.filename or 'a read or write failed'}: {error.strerror or error}."]
    except MemoryError:
        status, lines = 2, ["error: out of memory. Ask for fewer rows or resamples, or work shard by shard."]
    except _Stopped as stopped:
        status = 128 + stopped.args[0]
    except Exception:
        sys.excepthook(*sys.exc_info())  # our bug: keep the trace, but never exit 1, which means a failed gate
        status = 2
    summary = [] if notes.quiet or status > 1 else notes.summary
    with suppress(OSError):
        notes.tell(*summary[:1], *(f"  {line}" for line in summary[1:]), *lines)
    raise typer.Exit(status)
