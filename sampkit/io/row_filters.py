"""The rules of `where`. They are parsed into comparisons, and never run as code."""

import math
import operator
import re
from contextlib import suppress

import polars as pl

from sampkit.core.errors import Error, quoted
from sampkit.core.frozen import frozen
from sampkit.core.text import as_text
from sampkit.io.blocks import RowFilter
from sampkit.io.deriving import Source, moments_of, numbers_of
from sampkit.parsing.cell_values import as_labels, as_numbers, as_typed, is_time, plain_moments
from sampkit.parsing.dates import TimeError, parse_dates
from sampkit.parsing.spelling import Spelling

_SIGN = re.compile("<=|>=|!=|==|<|>|=")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPEN_QUOTE = re.compile(r"(?s)=\s*(['\"])(?!.*\1$)")
_ANOTHER_RULE = re.compile(r"(?i)^[<>=]|(\s(and|or)\s|[&|;,]\s*\w).*[<>=]")
EXAMPLES = "'amount>100', 'day>=2024-03-01' or 'region=north,south'"


@frozen
class _Among(RowFilter):
    labels: frozenset[str | None]
    is_negated: bool
    spelling: Spelling
    keeps_case: bool  # The user has said that labels which differ only in letter case are two.

    def holds(self, cells: pl.Series) -> pl.Series:
        distinct = cells.unique()
        labels = plain_moments(as_labels(as_text(distinct), self.spelling))
        named = pl.Series([each for each in self.labels if each], dtype=pl.String)
        is_named = labels.is_in(named.implode()).fill_null(None in self.labels)
        is_alike = labels.str.to_lowercase().is_in(named.str.to_lowercase().implode())
        if not self.keeps_case and len(twins := labels.filter(is_alike & ~is_named)):
            raise Error(
                f"`where`: {quoted(self.text)} and the label {quoted(twins.sort()[0])} differ in letter case. Add "
                "`label_case='ignore'` if they are one, or `label_case='keep'` if they are two."
            )
        return cells.is_in(distinct.filter(is_named != self.is_negated).implode(), nulls_equal=True)

    def may_hold_between(self, ends: pl.Series) -> bool:
        """Text sorts otherwise than its labels do, so only a single value settles it."""
        if self.is_negated or None in self.labels:
            return True
        if ends.dtype.is_integer():
            numbers = as_numbers(pl.Series(list(self.labels), dtype=pl.String), self.spelling)
            return bool(numbers.is_between(float(ends[0]), float(ends[1])).any())
        return ends[0] != ends[1] or bool(self.holds(ends).any())


@frozen
class _Beyond(RowFilter):
    sign: str
    limit: float
    is_a_time: bool

    def holds(self, cells: pl.Series) -> pl.Series:
        found: pl.Series = _ORDERS[self.sign](cells, self.limit)
        return found.fill_null(False)

    def may_hold_between(self, ends: pl.Series) -> bool:
        if self.is_a_time:
            return not is_time(ends.dtype) or bool(self.holds(ends.dt.epoch("us")).any())
        return not (ends.dtype == pl.Float64 or ends.dtype.is_integer()) or bool(
            self.holds(ends.cast(pl.Float64)).any()
        )


def rules_in(text: str) -> list[str]:
    """Several may be joined by &. One inside quotes, or with no comparison after it, is part of a value."""
    if not _SIGN.search(text):
        raise Error(
            f"`where`: {quoted(text)} compares nothing. Write it in quotes, like {EXAMPLES}: without them the shell "
            "takes > for a redirection."
        )
    first, *rest = re.split(r"(\s+&\s+)", text)
    rules = [first]
    for joint, part in zip(rest[::2], rest[1::2]):
        if _SIGN.search(part) and _SIGN.search(rules[-1]) and not _OPEN_QUOTE.search(rules[-1]):
            rules.append(part)
        else:
            rules[-1] += joint + part
    return rules


def rule_for(name: str, label: str | None) -> str:
    """The rule that keeps one label, in quotes if it would otherwise mean something else."""
    is_plain = label is None or not re.search(r"""[,&<>='"]""", label)
    return f"{name}={label or ''}" if is_plain else f"{name}='{label}'"


def readings_of(rule: str) -> list[tuple[str, str, str]]:
    """A column's name may hold a sign too, so there is a column, a sign and a value for each place."""
    return [(rule[: at.start()].strip(), at[0], rule[at.end() :].strip()) for at in _SIGN.finditer(rule)]


def parsed_rule(table: Source, rule: str) -> RowFilter | None:
    """None if the table lacks its column."""
    for name, sign, value in readings_of(as_typed(rule)):
        if name and len(found := table.matches(name)) == 1:
            return _comparison(table, rule, found[0], sign, value)
    return None


def _comparison(table: Source, rule: str, column: int, sign: str, value: str) -> RowFilter:
    name, spelling = table.all_names[column], table.spelling
    if is_quoted := bool(re.fullmatch(r"(?s)'.*'|\".*\"", value)):
        value = value[1:-1]
    if sign not in _ORDERS:
        if not is_quoted and _ANOTHER_RULE.search(value):
            raise Error(
                f"`where`: cannot read {quoted(rule)}. Give a rule for each column, like '{name}=a,b' or '{name}>=5'; "
                "put a label that has such signs in quotes of its own."
            )
        labels = plain_moments(as_labels(pl.Series([value] if is_quoted else [value, *value.split(",")]), spelling))
        keeps_case = table.reading.label_case == "keep"
        return _Among(rule, column, column, frozenset(labels), sign == "!=", spelling, keeps_case)
    if (number := as_numbers(pl.Series([value]), spelling)[0]) is None:
        with suppress(ValueError):
            number = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
    if number is not None and math.isfinite(number):
        return _Beyond(rule, numbers_of(table, column), column, sign, number, is_a_time=False)
    with suppress(TimeError):
        if value and (moment := parse_dates(pl.Series([value]))[0]) is not None:
            return _Beyond(rule, moments_of(table, column), column, sign, moment, is_a_time=True)
    raise Error(
        f"`where`: {sign} compares {quoted(name)} with one number or ISO date, and {quoted(value)} is neither. Write "
        f"'{name}{sign}100' or '{name}{sign}2024-03-01'; for labels, '{name}=a,b'."
    )
