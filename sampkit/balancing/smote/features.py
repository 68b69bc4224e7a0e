"""What each column is to SMOTE, judged on the whole table: a number, a category, an identifier..."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.io.rules import DRESSED_NUMBER, NO_WORD, Spelling
from sampkit.io.values import as_numbers, as_text, is_missing

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|source_row|unnamed: 0|)$)|[a-z](Id|ID)$")
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(zip|zipcode|postcode|(?<!of[\W_])code)(\d|[\W_]*$))|[a-z](Zip|Code)$")
_YEAR_NAME = re.compile(r"(?i:(^|[\W_])(year|yr)([\W_]|$))|[a-z]Year$|^Year[A-Z]")
_LEAST_RUNNING = 10
_FEW = 50


@dataclass
class Profile:
    """What has been seen of a column. The profiles of blocks merge."""

    known: int = 0  # cells that are not missing
    numbers: int = 0
    numberlike: int = 0  # numbers, and text such as 1,5 or 3 kg
    first_text: int | None = None  # the row
    wordless: int = 0  # punctuation and infinities
    coded: bool = False  # has a leading zero, as in 007
    whole: bool = True
    lowest: float = np.inf
    highest: float = -np.inf
    least_decimals: int = 99
    most_decimals: int = 0
    some: Array = field(
        default_factory=lambda: np.zeros(0)
    )  # distinct values or hashes, until there are more than a few
    distinct: list[Array] | None = field(default_factory=list)  # values or hashes, for as long as none repeats

    @staticmethod
    def of(text: pl.Series, spelling: Spelling, start: int, typed: bool) -> "Profile":
        """`typed` text comes from typed values, and so has decimal points."""
        numbers = as_numbers(text, Spelling(spelling.missing, False, False) if typed else spelling)
        is_number, profile = numbers.is_not_null(), Profile(numbers=numbers.count())
        is_text = ~is_number & ~is_missing(text, spelling) if numbers.null_count() else ~is_number
        words = text.filter(is_text)
        profile.known = profile.numbers + len(words)
        profile.numberlike = profile.numbers + int(words.str.strip_chars().str.contains(DRESSED_NUMBER).sum())
        profile.wordless = int(words.str.strip_chars().str.contains(NO_WORD).sum())
        values = numbers.drop_nulls().to_numpy()
        if len(words):
            profile.first_text = start + is_text.arg_true()[0]
            values = text.filter(is_text | is_number).hash().to_numpy().view(np.int64).astype(np.float64)
        elif len(values):
            spelt = text.filter(is_number).str.strip_chars()
            if spelt.str.contains("[eE]").any():
                spelt = as_text(numbers.drop_nulls())
            decimals = (spelt.str.len_bytes() - spelt.str.find("[.,]") - 1).fill_null(0).to_numpy()
            profile.least_decimals, profile.most_decimals = int(decimals.min()), int(decimals.max())
            profile.coded = bool(spelt.str.contains(r"^0\d").any())
            profile.whole, profile.lowest, profile.highest = (
                bool((values == np.rint(values)).all()),
                values.min(),
                values.max(),
            )
        unique = np.unique(values) if profile.whole else values[:0]
        profile.some, profile.distinct = unique[: _FEW + 1], [values] if len(unique) == len(values) else None
        return profile

    def merge(self, later: "Profile") -> "Profile":
        return Profile(
            self.known + later.known,
            self.numbers + later.numbers,
            self.numberlike + later.numberlike,
            later.first_text if self.first_text is None else self.first_text,
            self.wordless + later.wordless,
            self.coded or later.coded,
            self.whole and later.whole,
            min(self.lowest, later.lowest),
            max(self.highest, later.highest),
            min(self.least_decimals, later.least_decimals),
            max(self.most_decimals, later.most_decimals),
            np.union1d(self.some, later.some)[: _FEW + 1],
            None if self.distinct is None or later.distinct is None else self.distinct + later.distinct,
        )

    @property
    def variety(self) -> int:
        return len(self.some)

    def has_few_values(self) -> bool:
        return 0 < self.variety <= min(_FEW, self.known / 2)

    def is_numeric(self) -> bool:
        return 0 < self.numbers == self.known and not self.coded

    def is_flag(self) -> bool:
        return self.is_numeric() and self.whole and self.lowest >= 0 and self.highest <= 1

    def is_identifier(self) -> bool:
        """Text that never repeats, or a running number: shuffled, or in order with gaps."""
        if self.distinct is None or self.known < 3:
            return False
        values = np.concatenate(self.distinct)
        steps = np.diff(np.sort(values))
        if not self.is_numeric() or not steps.all():
            return bool(steps.all())
        rising = bool((np.diff(values) > 0).all())
        return len(values) >= _LEAST_RUNNING and steps.min() == 1 and steps.mean() <= (10 if rising else 2)


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.strip()))


def is_named_like_a_code(name: str) -> bool:
    return bool(_CODE_NAME.search(name.strip()))


def is_named_like_a_year(name: str) -> bool:
    return bool(_YEAR_NAME.search(name.strip()))
