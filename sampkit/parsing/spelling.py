"""What a cell means, as Polars expressions: its text, and that text as a label, a number or a missing value.

docs/files.md states these rules. They are the same for every format.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from sampkit.core.text import to_text

MISSING = ("na", "n/a", "nan", "null", "#n/a")
# It matches cells such as 1,5 or $12 or 3 kg.
NUMBER_WITH_UNIT = r"^[^\w\s\[]{0,2}\s?\d+([.,' \u00a0\u202f]\d+)*\s?([^\w\s\]]|[A-Za-z]{1,4})?$"
NO_WORD = r"(?i)^(\W+|[-+\u2212]?inf(inity)?|[-+]?\d+(\.\d*)?e\+?\d{3,})$"  # It matches punctuation or an infinity.
# Labels are in lower case under `label_case='ignore'`.
MOMENT = r"^(?:(\d{4}-\d\d-\d\d)[Tt ])?(\d\d:\d\d:\d\d)(?:(\.\d*[1-9])0*|\.0+)?(?:[Zz]|[-+]\d\d(?::?\d\d)?)?$"
_WITH_OFFSET = r"^\d{4}-.*\d[-+]\d\d(:?\d\d)?$"


def to_number(label: pl.Expr) -> pl.Expr:
    """Null where a label is not a number. Word processors write minus as U+2212."""
    return label.str.replace("\u2212", "-", literal=True).cast(pl.Float64, strict=False)


def _plain_number(text: pl.Expr) -> pl.Expr:
    """Only the cells that Polars cannot read as they stand pay for being tidied."""
    number = text.cast(pl.Float64, strict=False)
    return number.fill_null(to_number(pl.when(number.is_null()).then(text).str.strip_chars()))


def plain_moment(label: pl.Expr) -> pl.Expr:
    """ISO dates and times in one spelling, so that those of CSV and Parquet compare as equal."""
    zoned = pl.when(label.str.contains(MOMENT) & label.str.contains(_WITH_OFFSET)).then(label.str.replace("[Tt]", " "))
    instant = zoned.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False)
    in_utc = to_text(instant, pl.Datetime("us", "UTC")).fill_null(label)
    return in_utc.str.replace(MOMENT, "$1 $2$3").str.strip_chars_start(" ").str.strip_suffix(" 00:00:00")


@dataclass(frozen=True)
class Spelling:
    """The rules that depend on how a table was asked to be read."""

    missing: tuple[str, ...]
    decimal_comma: bool
    ignore_case: bool

    @staticmethod
    def of(na: Sequence[str], decimal_comma: bool, ignore_case: bool) -> "Spelling":
        """`na` has the words for missing as the user gave them: each may be a list with commas."""
        given = []
        for words in na:
            is_one_number = decimal_comma and re.fullmatch(r"-?\d+,\d+", words.strip())
            given += [words.replace(",", ".")] if is_one_number else words.split(",")
        missing = [word.strip().lower() for word in given] or MISSING
        return Spelling(("", *missing), decimal_comma, ignore_case)

    @cached_property
    def missing_numbers(self) -> list[float]:
        """Such as -999, which also stands for -999.0."""
        return [float(word) for word in self.missing if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", word)]

    @cached_property
    def names_a_time(self) -> bool:
        """Whether a date such as 1900-01-01 stands for a missing one."""
        return any(re.search(r"\d[-:]\d", word) for word in self.missing)

    def is_missing(self, text: pl.Expr) -> pl.Expr:
        text = text.str.strip_chars()
        is_named = text.str.to_lowercase().is_in(self.missing).fill_null(True)
        if not self.missing_numbers:
            return is_named
        number = to_number(text.str.replace(",", ".", literal=True) if self.decimal_comma else text)
        return is_named | number.is_in(self.missing_numbers).fill_null(False)

    def tidied(self, text: pl.Expr) -> pl.Expr:
        """The first step to a label: trimmed, in NFC, and with 7.0 as 7."""
        tidy = text.str.strip_chars().str.normalize("NFC")
        if self.decimal_comma:
            tidy = tidy.str.replace(r"^([-+]?\d+),(\d+([eE][-+]?\d+)?)$", "$1.$2")
        return tidy.str.replace(r"^([-+]?\d+)\.0+$", "$1")

    def label(self, tidy: pl.Expr) -> pl.Expr:
        """Of tidied text. Null where missing."""
        lower = tidy.str.to_lowercase()
        cased = lower if self.ignore_case else pl.when(lower.is_in(["true", "false"])).then(lower).otherwise(tidy)
        return pl.when(~self.is_missing(tidy) if self.missing_numbers else ~lower.is_in(self.missing)).then(cased)

    def number(self, cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
        """Null where a cell is missing, and NaN where it is anything else but a finite number."""
        if kind == pl.Float64 or kind.is_integer():
            number = cells.cast(pl.Float64)
        elif self.decimal_comma and kind == pl.String:
            number = _plain_number(cells.str.replace_many([",", "."], [".", "!"]))  # A point may separate thousands.
        else:
            number = _plain_number(to_text(cells, kind))  # A float32 stands for its shortest decimal.
        is_usable = number.is_finite().fill_null(False)
        if self.missing_numbers:
            is_usable &= ~number.is_in(self.missing_numbers)
        others = to_text(pl.when(~is_usable).then(cells), kind)
        return pl.when(is_usable).then(number).when(~self.is_missing(others)).then(float("nan"))

    def lacks_value(self, cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
        """Whether a cell of any type is missing."""
        if kind.is_numeric():
            return self.number(cells, kind).is_null()
        if kind.is_temporal() and not self.names_a_time:
            return cells.is_null()
        return self.is_missing(to_text(cells, kind))

    def number_remedy(self, cell: str) -> str:
        cell = cell.strip()
        if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell) and not self.decimal_comma:
            thousands = "; if they separate thousands, remove them" if re.search(r"[1-9]\d*,\d{3}$", cell) else ""
            return f"If commas are decimals, add `decimal_comma=True`{thousands}."
        if self.decimal_comma and re.fullmatch(r"[-+]?\d*\.\d+", cell):
            return "With `decimal_comma` a point is refused: drop the option, or remove thousands separators."
        if re.fullmatch(r"[-+]?\d[\d.,' \u00a0\u202f]+", cell):
            return "Remove the thousands separators; decimal commas also need `decimal_comma`."
        if re.search(r"[0-9]", cell) and not cell.startswith("#"):  # A spreadsheet's #DIV/0! has a digit but no unit.
            return "Remove units, currency and percent signs from the cells."
        return "Correct it or, if it means missing, name it with `na`, beside NA and any other word for that."
