"""How to read a table."""

from typing import Literal

from sampkit.core import settings as read
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names, Settings, setting

FOR_LAYOUT = ("no_header", "header", "skip_rows", "units_rows", "footer_rows", "comment")
FOR_DELIMITED_TEXT = ("delimiter", "encoding", "no_quotes", "quotes", *FOR_LAYOUT)
FOR_SOME_FORMATS = (*FOR_DELIMITED_TEXT, "sheet", "lines", "records")
WHITESPACE = "whitespace"


def _delimiter(value: object, keyword: str) -> str:
    if value == WHITESPACE:
        return WHITESPACE
    character = "\t" if value in ("tab", "\\t") else read.text(value, keyword)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise Error(
            f"`{keyword}`: {quoted(character)} will not do. "
            f"Give one ASCII character, such as ';', 'tab' or 'whitespace'."
        )
    return character


def _marker(value: object, keyword: str) -> str:
    return "" if value == "" else read.label(value, keyword)


class ReadOptions(Settings):
    delimiter: str | None = setting(_delimiter)
    encoding: str | None = setting(read.text)
    decimal_comma: bool = setting(read.switch, False)
    no_quotes: bool = setting(read.switch, False)
    quotes: bool = setting(read.switch, False)
    comment: str | None = setting(read.text)
    sheet: str | None = setting(read.column)
    lines: bool = setting(read.switch, False)
    records: str | None = setting(read.text)
    no_header: bool = setting(read.switch, False)
    header: bool = setting(read.switch, False)
    skip_rows: int | None = setting(read.count(0))
    units_rows: int | None = setting(read.count(0))
    footer_rows: int | None = setting(read.count(0))
    na: Names = setting(read.several(_marker), ())
    label_case: Literal["ignore", "keep"] | None = setting(read.choice("ignore", "keep"))
    where: Names = setting(read.several(read.text), ())
    drop_missing: bool = setting(read.switch, False)

    def check(self) -> None:
        if self.header:
            self.refuse(["no_header"], "contradicts `header`. Give one of them")
        if self.quotes:
            self.refuse(["no_quotes"], "contradicts `quotes`. Give one of them")
        if self.no_header:
            self.refuse(["units_rows"], "needs a header. Use `skip_rows`")
