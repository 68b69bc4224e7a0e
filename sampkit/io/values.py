"""What a cell means: its text, and that text as a label, a number or a missing value."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from sampkit.io.formats.csv.layout import MISSING
from sampkit.options import Reading

DRESSED_NUMBER = r"^[^\w\s\[]{0,2}\s?\d+([.,' \u00a0\u202f]\d+)*\s?([^\w\s\]]|[A-Za-z]{1,4})?$"  # 1,5 or $12 or 3 kg
_MOMENT = r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:(\.\d*[1-9])0*|\.0+)?(?:Z|\+00:?00)?$"


def as_text(values: pl.Series) -> pl.Series:
    """The one text of a typed value: the shortest exact decimal, or ISO 8601."""
    kind = values.dtype
    if kind.is_float():
        text = values.cast(pl.String).str.strip_suffix(".0")
        exponents = text.str.contains("e", literal=True)
        if exponents.any():
            odd = text.filter(exponents).unique()
            text = text.replace(odd, pl.Series([_without_exponent(float(number)) for number in odd]))
        return text
    if isinstance(kind, pl.Datetime | pl.Time):
        clock = "%H:%M:%S%.9f" if isinstance(kind, pl.Time) else "%Y-%m-%dT%H:%M:%S%.9f"
        text = values.dt.to_string(clock).str.strip_chars_end("0").str.strip_suffix(".")
        return text + "Z" if getattr(kind, "time_zone", None) else text
    return values.cast(pl.String)


def as_typed(argument: str) -> str:
    """Under an ASCII locale, an argument arrives as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def value_of(labels: pl.Series) -> pl.Series:
    """Null where a label is not a number. Word processors write minus as U+2212."""
    return labels.str.replace("\u2212", "-", literal=True).cast(pl.Float64, strict=False)


def plain_moments(labels: pl.Series) -> pl.Series:
    """ISO dates and times in one spelling, so that those of CSV and Parquet compare as equal."""
    if not labels.str.contains(_MOMENT).any():
        return labels
    return labels.str.replace(_MOMENT, "$1 $2$3").str.strip_suffix(" 00:00:00")


def _without_exponent(number: float) -> str:
    return np.format_float_positional(number, trim="-") if 1e-30 <= abs(number) < 1e30 else repr(number)


@dataclass(frozen=True)
class Spelling:
    """How the cells of a table are to be read."""

    missing: tuple[str, ...]
    decimal_comma: bool
    ignore_case: bool

    @staticmethod
    def of(options: Reading) -> "Spelling":
        given = [word.strip().lower() for words in options.na for word in words.split(",")]
        return Spelling(("", *(given or MISSING)), options.decimal_comma, options.label_case == "ignore")

    def is_missing(self, text: pl.Series) -> pl.Series:
        test = pl.first().str.strip_chars().str.to_lowercase().is_in(self.missing).fill_null(True)
        return text.to_frame().select(test).to_series()

    def labels(self, text: pl.Series) -> pl.Series:
        """Null where missing."""
        label = text.str.strip_chars().str.normalize("NFC")
        if self.decimal_comma:
            label = label.str.replace(r"^([-+]?\d+),(\d+([eE][-+]?\d+)?)$", "$1.$2")
        label = label.str.replace(r"^([-+]?\d+)\.0+$", "$1")
        lower = label.str.to_lowercase()
        cased = lower if self.ignore_case else pl.when(lower.is_in(["true", "false"])).then(lower).otherwise(label)
        return pl.select(pl.when(~lower.is_in(self.missing)).then(cased)).to_series()

    def label(self, text: str) -> str | None:
        """A label typed in an option, read as the cells are."""
        label: str | None = self.labels(pl.Series([as_typed(text)]))[0]
        return label

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Null where missing or not a finite number."""
        if cells.dtype == pl.Float64 or cells.dtype.is_integer():
            numbers = cells.cast(pl.Float64)
        else:
            text = as_text(cells)
            if self.decimal_comma and cells.dtype == pl.String:
                text = text.str.replace_many([",", "."], [".", "!"])  # a point may separate thousands: refuse it
            numbers = text.cast(pl.Float64, strict=False)
            if numbers.null_count() > text.null_count():
                numbers = value_of(text.str.strip_chars())
        unusable = ~numbers.is_finite()
        if any(re.match(r"[-+]?\d", word) for word in self.missing):  # such as --na -999
            unusable |= self.is_missing(as_text(cells))
        return numbers.set(unusable.fill_null(False), None) if unusable.any() else numbers

    def number_remedy(self, cell: str) -> str:
        cell = cell.strip()
        if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell) and not self.decimal_comma:
            thousands = "; if they separate thousands, remove them" * bool(re.search(r"[1-9]\d*,\d{3}$", cell))
            return f"If commas are decimals, add --decimal-comma{thousands}."
        if self.decimal_comma and re.fullmatch(r"[-+]?\d*\.\d+", cell):
            return "With --decimal-comma a point is refused: drop the option, or remove thousands separators."
        if re.fullmatch(r"[-+]?\d[\d.,' \u00a0\u202f]+", cell):
            return "Remove the thousands separators; decimal commas also need --decimal-comma."
        if re.search(r"\d", cell):
            return "Remove units, currency and percent signs from the cells."
        return "Correct it or, if it means missing, name it with --na."
