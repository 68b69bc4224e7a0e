"""How to read a table."""

from dataclasses import dataclass
from typing import Literal

from sampkit.core import settings as read
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names, Settings, setting

FOR_TEXT_FILES = ("delimiter", "encoding", "no_quotes", "no_header", "header", "skip_rows", "units_rows", "footer_rows")


def _delimiter(value: object, keyword: str) -> str:
    character = "\t" if value in ("tab", "\\t") else read.text(value, keyword)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise Error(f"`{keyword}`: {quoted(character)} will not do. Give one ASCII character, such as ';', or 'tab'.")
    return character


def _marker(value: object, keyword: str) -> str:
    return "" if value == "" else read.label(value, keyword)


@dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    delimiter: str | None = setting(_delimiter)
    encoding: str | None = setting(read.text)
    decimal_comma: bool = setting(read.switch, False)
    no_quotes: bool = setting(read.switch, False)
    no_header: bool = setting(read.switch, False)
    header: bool = setting(read.switch, False)
    skip_rows: int | None = setting(read.count(0))
    units_rows: int | None = setting(read.count(0))
    footer_rows: int | None = setting(read.count(0))
    na: Names = setting(read.several(_marker), ())
    label_case: Literal["ignore", "keep"] | None = setting(read.choice("ignore", "keep"))
    drop_missing: bool = setting(read.switch, False)

    def check(self) -> None:
        if self.header:
            self.refuse(["no_header"], "contradicts `header`. Give one of them")
        if self.no_header:
            self.refuse(["units_rows"], "needs a header. Use `skip_rows`")
