"""What --help prints: examples, then a command's own options, then those that commands share."""

import shutil
from collections.abc import Iterable
from textwrap import fill

from sampkit.cli.commands import COMMANDS
from sampkit.cli.flags import Flag

_INDENT = 27


def of_program() -> str:
    options = [
        ("--version", "Print the version."),
        ("--completion SHELL", "Print the completion script for bash, zsh or fish."),
        ("-h, --help", "Show this. After a command, show its options."),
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
        sections.setdefault(flag.heading, []).append(flag)
    return "\n\n".join(
        [
            f"Usage: sampkit {name} [FILE]... [OPTIONS]",
            _wrapped(f"{command.help} FILE may be a folder or a URL; with none, or -, it reads stdin."),
            "\n".join(["Examples:", *(f"  sampkit {example}" for example in command.examples)]),
            *(_section(heading, map(_entry, flags)) for heading, flags in sections.items()),
            *([_section("Metrics", command.footer.items())] if command.footer else []),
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
