"""Applying a Polars expression to a column that is already in memory."""

import polars as pl

CELLS = pl.col("cells")


def evaluated(rule: pl.Expr, cells: pl.Series) -> pl.Series:
    """`rule` is an expression of `CELLS`. It runs lazily, so a step that it uses twice is worked out once."""
    return cells.to_frame("cells").lazy().select(rule).collect(engine="in-memory").to_series()
