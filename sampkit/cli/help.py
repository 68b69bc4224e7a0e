"""What --help prints: examples, then a command's own options, then those that commands share."""

import shutil
from collections.abc import Iterable
from textwrap import fill

from sampkit.api.names import metric_names
from sampkit.cli import flags
from sampkit.cli.commands import COMMANDS
from sampkit.cli.flags import Flag

MORE = "--help-more"
_INDENT = 27
_SHARED = [*flags.READING, *flags.RUNNING]
_FILES = (
    "Every command reads CSV, JSON Lines, Parquet, Arrow and Excel, plain or as .gz, .zst, .bz2, .xz or .zip. A path "
    "may be an s3://, gs:// or abfs:// URL. For https://, pipe it in with curl."
)
_COLUMNS = [
    ("amount:5", "Five bands of equal rows."),
    ("age:cuts=30/50", "Bands between cuts."),
    ("ts:week", "The period: hour, day, week, month, quarter, year or weekday."),
    ("a.b, replies.0", "A nested value, or an item of a list; -1 is the last."),
    ("@file, @folder", "The name of the row's file without its ending, and of that file's folder."),
    ("@3", "The third column."),
]


def of_program() -> str:
    options = [
        ("--version", "Print the version."),
        ("--completion SHELL", "Print the completion script for bash, zsh or fish."),
        ("-h, --help", "Show this. After a command, show its options."),
        (MORE, "Show what all commands share: reading files, naming columns, running; and the metrics."),
    ]
    return "\n\n".join(
        [
            "Usage: sampkit COMMAND [FILE]... [OPTIONS]",
            _wrapped("Sample data and judge models. Reads CSV, JSON Lines, Parquet, Arrow and Excel."),
            _section("Commands", ((name, command.help) for name, command in COMMANDS.items()), 13),
            _section("Options", options),
        ]
    )


def of_command(name: str) -> str:
    command, sections = COMMANDS[name], dict[str, list[Flag]]()
    for flag in command.flags().values():
        if flag not in _SHARED:
            sections.setdefault(flag.heading, []).append(flag)
    return "\n\n".join(
        [
            f"Usage: sampkit {name} [FILE]... [OPTIONS]",
            _wrapped(
                f"{command.help} FILE may be a folder, or an s3://, gs:// or abfs:// URL; with none, it reads stdin."
            ),
            "\n".join(["Examples:", *(f"  sampkit {example}" for example in command.examples)]),
            *(_section(heading, map(_entry, own)) for heading, own in sections.items()),
            f"For reading files, naming columns, running and the metrics: sampkit {MORE}",
        ]
    )


def of_what_is_shared() -> str:
    metrics = ((title, ", ".join(names)) for title, names in metric_names().items())
    return "\n\n".join(
        [
            _wrapped(_FILES),
            _section("Reading", map(_entry, flags.READING)),
            _section("Wherever a column is named", _COLUMNS),
            _section("Running", map(_entry, flags.RUNNING)),
            _section("Metrics of score", metrics),
        ]
    )


def _entry(flag: Flag) -> tuple[str, str]:
    spelling = f"{', '.join(flag.names)} {flag.metavar or ('NAME' if flag.choices else '')}"
    return spelling, f"{', '.join(flag.choices)}. {flag.help}" if flag.choices else flag.help


def _section(heading: str, entries: Iterable[tuple[str, str]], indent: int = _INDENT) -> str:
    lines = [f"{heading}:"]
    for term, meaning in entries:
        start = f"  {term} "
        if len(start) > indent:
            lines.append(start.rstrip())
            start = ""
        lines.append(_wrapped(meaning, start.ljust(indent)))
    return "\n".join(lines)


def _wrapped(text: str, start: str = "") -> str:
    width = min(max(shutil.get_terminal_size().columns - 1, 60), 110)
    return fill(text, width, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False)
