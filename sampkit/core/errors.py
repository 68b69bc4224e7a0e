"""What can go wrong, and the words for it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class Error(Exception):
    """Bad usage, bad input or a failed write: status 2. The message names the place and the remedy.

    Further arguments are lines to show under it.
    """


class NoRows(Error):
    """A table has only its header."""


class Unmet(Exception):
    """Requirements or checks failed: status 1. Each argument is one failure."""


class Undefined(Exception):
    """A figure has no value on these rows. The message is the reason."""


def quoted(text: object) -> str:
    if text is None:
        return "(missing)"
    shown = str(text)
    return f'"{shown}"' if len(shown) <= 60 else f'"{shown[:57]}..."'


def listed(items: Sequence[object], total: int | None = None, most: int = 8) -> str:
    """The first few items, quoted. `total` counts those that the caller already left out."""
    shown = items[:most]
    rest = (len(items) if total is None else total) - len(shown)
    return ", ".join(map(quoted, shown)) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=3)
    if near:
        return f"Did you mean {' or '.join(quoted(by_lower[name]) for name in near)}?"
    return f"Choose from {listed(list(by_lower.values()), most=12)}."
