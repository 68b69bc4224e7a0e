"""The rules of `rules.py`, applied to a column that is already in memory."""

import polars as pl

from sampkit.io import rules
from sampkit.io.rules import Spelling

_CELLS = pl.col("cells")


def _applied(rule: pl.Expr, cells: pl.Series) -> pl.Series:
    # Lazily, so that a step which the rule uses twice is worked out once.
    return cells.to_frame("cells").lazy().select(rule).collect(engine="in-memory").to_series()


def as_text(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype == pl.String else _applied(rules.text(_CELLS, cells.dtype), cells)


def as_labels(text: pl.Series, spelling: Spelling) -> pl.Series:
    return _applied(spelling.label(_CELLS), _applied(spelling.tidied(_CELLS), text))


def as_numbers(cells: pl.Series, spelling: Spelling) -> pl.Series:
    numbers = _applied(spelling.number(_CELLS, cells.dtype, tidy=True), cells)
    if numbers.null_count() > cells.null_count():
        return _applied(spelling.number(_CELLS, cells.dtype), cells)
    return numbers


def is_missing(text: pl.Series, spelling: Spelling) -> pl.Series:
    return _applied(spelling.is_missing(_CELLS), text)


def value_of(labels: pl.Series) -> pl.Series:
    return _applied(rules.value(_CELLS), labels)


def plain_moments(labels: pl.Series) -> pl.Series:
    return _applied(rules.plain_moment(_CELLS), labels) if labels.str.contains(rules.MOMENT).any() else labels


def as_typed(argument: str) -> str:
    """Under an ASCII locale, an argument arrives as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def typed_label(argument: str, spelling: Spelling) -> str:
    """A label given in an option, read as the cells are."""
    label: str | None = as_labels(pl.Series([as_typed(argument)]), spelling)[0]
    return label or argument
