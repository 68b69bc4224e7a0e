"""Samples of a fixed size, and how many units they take from each stratum."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from statistics import NormalDist
from typing import ClassVar

import numpy as np

from sampkit.core import settings as read
from sampkit.core.arrays import MAX_ROWS, Array
from sampkit.core.draws import Draws
from sampkit.core.errors import MISSING_LABEL, Error, counted, listed, quoted, suggestion
from sampkit.core.labels import Labels
from sampkit.core.log import note, warn
from sampkit.core.settings import setting
from sampkit.designs.population import Population
from sampkit.designs.quotas import allocate, apportion, count_of, exactly, refuse_too_many
from sampkit.designs.roles import STRATA, Roles
from sampkit.designs.sample.sample_design import SampleDesign
from sampkit.designs.strata import sizes_of

_NEYMAN = "neyman:"
_SHARE = r"\s*([^=]+?)\s*=\s*([\d.]+\s*%?)\s*(?:,|$)"
_FOR_A_VARIANCE = 2
_COARSER = "coarser strata (`bins` or `cuts` for numbers)"


def _allocation(value: object, keyword: str) -> str | dict[str, Fraction]:
    if isinstance(value, Mapping):
        pairs = [(read.label(name, keyword), share) for name, share in value.items()]
    else:
        rule = read.text(value, keyword)
        if rule in ("proportional", "equal") or (rule.startswith(_NEYMAN) and rule != _NEYMAN):
            return rule
        if re.sub(_SHARE, "", rule):
            raise Error(f"`{keyword}`: {quoted(rule)} is unknown. Use proportional, equal, neyman:COL or a=0.7,b=0.3.")
        pairs = re.findall(_SHARE, rule)
    shares = {name: read.amount(share, keyword) for name, share in pairs}
    # Thirds may be written as 0.33.
    if len(shares) < len(pairs) or abs((whole := sum(shares.values(), Fraction())) - 1) > Fraction(1, 100):
        raise Error(f"`{keyword}`: name each stratum once, with shares that add up to 1.")
    return {name: share / whole for name, share in shares.items()}


def _margin(value: object, keyword: str) -> Fraction:
    margin = read.amount(value, keyword)
    if not 0 < margin < 0.5:
        raise Error(f"`{keyword}`: {value} is out of range. Give a share below a half, such as 0.03 or 3%.")
    return margin


class SizedSample(SampleDesign):
    n: int | None = setting(read.count())
    p: Fraction | None = setting(read.amount)
    per_stratum: int | None = setting(read.count())
    margin: Fraction | None = setting(_margin)
    level: float | None = setting(read.level)
    allocation: str | Mapping[str, Fraction] | None = setting(_allocation)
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

    def spread_column(self) -> tuple[str, str] | None:
        is_neyman = isinstance(self.allocation, str) and self.allocation.startswith(_NEYMAN)
        return (str(self.allocation).removeprefix(_NEYMAN), "allocation") if is_neyman else None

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
        if isinstance(self.allocation, Mapping):
            counts = self._by_shares(self.allocation, units.strata, total, most, noun, draws)
            return counts, counts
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

    def _by_shares(
        self, shares: Mapping[str, Fraction], strata: Labels, total: int, most: Array, noun: str, draws: Draws
    ) -> Array:
        """A stratum that is too small stops the run, since the sample would have another mix than was asked for."""
        names = strata.names.fill_null(MISSING_LABEL).to_list()
        if unknown := [name for name in shares if name not in names]:
            raise Error(f"`allocation`: no stratum is {quoted(unknown[0])}. {suggestion(unknown[0], names)}")
        if unnamed := [name for name in names if name not in shares]:
            raise Error(
                f"`allocation` has no share for {listed(unnamed)}. Give each one, or leave it out with `where`."
            )
        weights = np.array([round(shares[name] * 10**9) for name in names])
        floor = self.min_per_stratum or (_FOR_A_VARIANCE if self.add_weights else 0)
        if (least := np.minimum(floor, most)).sum() > total:
            raise Error(f"{len(names):,} strata need {counted(int(least.sum()), noun)}, {floor} each. Take more.")
        counts = allocate(weights, total, least, np.where(weights > 0, MAX_ROWS, least), draws)
        if (short := counts > most).any():
            largest = int(min(Fraction(int(size)) / shares[name] for name, size in zip(names, most) if shares[name]))
            raise Error(
                f"`allocation`: {strata.listed(short)} is too small for its share. Ask for {largest:,} or fewer, "
                "or add `replace=True`."
            )
        return counts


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
