"""The columns that a design is to see, by the role that they play."""

import math
from contextlib import suppress
from typing import Any

from sampkit.core import settings as read
from sampkit.core.errors import Error, quoted
from sampkit.core.settings import Names, Settings, setting

STRATA = ("strata", "bins", "cuts")
GROUPS = ("group", "similar")
ORDER = ("order_by", "descending", "time_format")
TIME = ("time", "time_format")


def _cut_points(value: Any, keyword: str) -> tuple[float, ...]:
    with suppress(ValueError):
        points = [float(point) for text in read.several(read.label)(value, keyword) for point in text.split(",")]
        if points and all(map(math.isfinite, points)):
            return tuple(sorted(points))
    raise Error(f"`{keyword}`: {quoted(value)} is not a list of numbers. Write it like 30,50.")


class Roles(Settings):
    strata: Names = setting(read.columns, ())
    bins: int | None = setting(read.count(2))
    cuts: tuple[float, ...] | None = setting(_cut_points)
    group: Names = setting(read.columns, ())
    similar: Names = setting(read.columns, ())
    per: Names = setting(read.columns, ())
    cluster: Names = setting(read.columns, ())
    key: Names = setting(read.columns, ())
    weight: str | None = setting(read.column)
    time: str | None = setting(read.column)
    order_by: str | None = setting(read.column)
    descending: bool = setting(read.switch, False)
    time_format: str | None = setting(read.text)

    @property
    def has_groups(self) -> bool:
        return bool(self.group or self.similar)

    def columns(self) -> list[str]:
        """All that have a role."""
        single = (self.weight, self.time, self.order_by)
        return [*self.strata, *self.group, *self.per, *self.cluster, *self.key, *filter(None, single)]

    def check(self) -> None:
        if not self.strata:
            self.refuse(["bins", "cuts"], "needs `strata=...`")
        if self.bins:
            self.refuse(["cuts"], "and `bins` both cut numeric strata. Give one of them")
        if not self.order_by and not self.time:
            self.refuse(["descending", "time_format"], "needs `order_by=...`")
        if self.cluster:
            self.refuse(["order_by"], "orders rows, and `cluster` draws clusters. Sort the table first")
