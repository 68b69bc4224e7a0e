"""Samples of a fixed size, and how many units they take from each stratum."""

import math
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import MAX_ROWS, Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, quoted
from sampkit.core.log import note, warn
from sampkit.core.settings import setting
from sampkit.designs.population import Population
from sampkit.designs.quotas import allocate, apportion, count_of, exactly, refuse_too_many
from sampkit.designs.roles import STRATA, Roles
from sampkit.designs.sample.sample_design import SampleDesign
from sampkit.designs.strata import sizes_of

_COARSER = "coarser strata (`bins` or `cuts` for numbers)"


def _allocation(value: object, keyword: str) -> str:
    rule = read.text(value, keyword)
    if rule not in ("proportional", "equal") and not (rule.startswith("neyman:") and rule != "neyman:"):
        raise Error(f"`{keyword}`: {quoted(rule)} is unknown. Use proportional, equal or neyman:COL.")
    return rule


def _margin(value: object, keyword: str) -> Fraction:
    margin = read.amount(value, keyword)
    if not 0 < margin < 0.5:
        raise Error(f"`{keyword}`: {value} is out of range. Give a share below a half, such as 0.03 or 3%.")
    return margin


@dataclass(frozen=True, kw_only=True)
class SizedSample(SampleDesign):
    n: int | None = setting(read.count())
    p: Fraction | None = setting(read.amount)
    per_stratum: int | None = setting(read.count())
    margin: Fraction | None = setting(_margin)
    level: float | None = setting(read.level)
    allocation: str | None = setting(_allocation)
    min_per_stratum: int | None = setting(read.count())

    sizes: ClassVar[tuple[str, ...]] = ("n", "p", "per_stratum", "margin")
    uses: ClassVar[tuple[str, ...]] = (*STRATA, "cluster")

    @property
    def replaces(self) -> bool:
        return False

    def check(self) -> None:
        super().check()
        if self.p is not None and (self.p == 0 or (self.p > 1 and not self.replaces)):
            raise Error(
                f"`p`: {float(self.p):g} is out of range. Give a share above 0 and up to 1, such as 0.2 or 20%."
            )
        if not self.margin:
            self.refuse(["level"], "needs `margin=...`")
        if self.n is None and self.p is None:
            (size,) = self.given(*self.sizes)
            self.refuse(["allocation", "min_per_stratum"], f"does not combine with `{size}`. Give `n` or `p`")

    def check_roles(self, roles: Roles) -> None:
        super().check_roles(roles)
        if self.margin and (others := roles.given("cluster", "weight")):
            raise Error(f"`margin` holds for rows with equal chances, and `{others[0]}` may need many more. Give `n`.")
        if not roles.strata:
            self.refuse(["per_stratum", "allocation", "min_per_stratum"], "needs `strata=...`")

    def spread_column(self) -> str | None:
        return (self.allocation or "").partition(":")[2] or None

    def _for_margin(self, margin: float, units: int) -> int:
        """Enough for the least sure share, a half."""
        level = self.level or 0.95
        size = (NormalDist().inv_cdf((1 + level) / 2) / (2 * margin)) ** 2
        if not self.replaces:
            size = min(size / (1 + (size - 1) / units), units)
        note(f"{counted(math.ceil(size), 'row')} estimate a share within {margin * 100:g} points at {level * 100:g}%")
        return math.ceil(size)

    def total(self, units: int, noun: str) -> int:
        size = self._for_margin(float(self.margin), units) if self.margin else self.n or count_of(self.p or 0, units)
        if not size:
            raise Error(
                f"`p={float(self.p or 0):g}` of {counted(units, noun)} rounds to none. Give a larger share, or `n`."
            )
        if size > units and not self.replaces:
            raise Error(
                f"`n`: cannot take {size:,} of {counted(units, noun)}. "
                f"Ask for {units:,} or fewer, or add `replace=True`."
            )
        if self.replaces:
            refuse_too_many(size)
        return size

    def counts(self, units: Population, noun: str, draws: Draws) -> Array:
        """How many to take from each stratum."""
        sizes = sizes_of(units.strata, units.rows)
        most = np.full(len(sizes), MAX_ROWS) if self.replaces else sizes
        if not units.strata:
            return np.array([self.total(units.rows, noun)])
        if self.per_stratum:
            wanted = np.full(len(sizes), self.per_stratum)
            counts = np.minimum(wanted, most)
        else:
            wanted, counts = self._allocate(units, most, noun, draws / "quotas")
        if (whole := (counts == most) & (wanted > most)).any():
            warn(f"too small for their allocation, so taken whole: {units.strata.listed(whole)}")
        return np.asarray(counts)

    def _allocate(self, units: Population, most: Array, noun: str, draws: Draws) -> tuple[Array, Array]:
        """What each stratum is due, and what it gets within its bounds."""
        assert units.strata
        sizes, total = units.strata.sizes, self.total(units.rows, noun)
        floor = min(self.min_per_stratum or int(self.add_weights), MAX_ROWS)
        least = np.minimum(floor, most)
        if least.sum() > total:
            cause = "`min_per_stratum`" if self.min_per_stratum else "`add_weights` draws from every stratum, and"
            raise Error(
                f"{cause} needs {counted(int(least.sum()), noun)} for {len(sizes):,} strata. "
                f"Take more, or use {_COARSER}."
            )
        if units.spread is not None:
            weights = _neyman(units.strata.codes, sizes, units.spread)
        else:
            weights = np.ones(len(sizes), np.int64) if self.allocation == "equal" else sizes
        # Bounds that the plain rounding already meets leave it as it is.
        counts = apportion(weights, [int(weights.sum()) - total, total], draws)[:, 1]
        if (counts < least).any() or (counts > most).any():
            counts = allocate(weights, total, least, most, draws)
        return np.maximum(exactly(weights, total) * total // int(weights.sum()), floor).astype(np.int64), counts


def _neyman(codes: Array, sizes: Array, values: Array) -> Array:
    """Whole numbers in proportion to each stratum's size times its standard deviation."""
    centred = values - (np.bincount(codes, values) / sizes)[codes]
    weights = sizes * np.sqrt(np.bincount(codes, centred**2) / (sizes - 1).clip(1))
    if np.median(sizes) < 2 or not weights.any():
        raise Error(
            "`allocation`: neyman needs strata of several rows in which the column varies. "
            f"Use {_COARSER}, or another allocation."
        )
    return np.asarray(np.rint(weights / weights.sum() * 2**30).clip(1), np.int64)
