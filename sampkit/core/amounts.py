"""Shares and counts as users type them, kept exact."""

import re
from fractions import Fraction

from sampkit.core.errors import Error, quoted


def parse_number(text: str, flag: str) -> Fraction:
    """An exact decimal of 0 or more, or a percentage."""
    match = re.fullmatch(r"\s*((?:\d{1,20}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)\s*(%?)\s*", text)
    if not match:
        raise Error(f"{flag}: {quoted(text)} is not a positive number. Write it like 0.2 or 20%.")
    return Fraction(match[1]) / (100 if match[2] else 1)


def parse_share(text: str, flag: str, above_one: bool = False) -> Fraction:
    share = parse_number(text, flag)
    if share == 0 or (share > 1 and not above_one):
        raise Error(f"{flag}: {text} is out of range. Give a share above 0 and up to 1, such as 0.2 or 20%.")
    return share


def parse_size(text: str, flag: str) -> int | Fraction:
    """A whole number is a count of rows; anything else is a share."""
    return int(parse_number(text, flag)) if text.strip().isdecimal() else parse_share(text, flag)


def parse_level(text: str | None) -> float:
    level = parse_number(text or "0.95", "--level")
    if not 0 < level < 1:
        raise Error(f"--level: {text} is out of range. Give a share between 0 and 1, such as 0.95 or 95%.")
    return float(level)
