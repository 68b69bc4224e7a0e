"""Pairing each row of a history with the one a season before it. The rows come series by series, in time order."""

import numpy as np
import polars as pl

from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted
from sampkit.core.times import DAY
from sampkit.designs.durations import Duration

_HOUR, _MONTH = DAY // 24, 30.44 * DAY


def a_season_apart(series: Array, times: Array, dated: bool, season: int | Duration) -> tuple[Array, Array]:
    """The later and the earlier row of each pair."""
    if isinstance(season, Duration):
        if not dated:
            raise Error(
                f"`season={season.text}` is a span, and the `time` column holds numbers. Give a count of steps."
            )
        return _by_span(series, times, season)
    is_step = series[1:] == series[:-1]
    steps = np.diff(times)[is_step]
    if not len(steps) or _are_regular(times, is_step, dated):
        later = season + np.flatnonzero(series[season:] == series[:-season])
        return later, later - season
    if dated:
        raise Error(
            f"`history` has gaps, so {counted(season, 'row')} back is not always one season back. "
            f"Give `season={_span(int(np.median(steps)), season)}`, or another span, to pair the rows by time."
        )
    places = np.rint((times - times.min()) / steps.min()).astype(np.int64)
    return _matched(series, places, places - season)


def _are_regular(times: Array, is_step: Array, dated: bool) -> bool:
    """Steps may differ by daylight saving, by the length of a month, or by a weekend among working days."""
    steps = np.diff(times)[is_step]
    if not dated or steps.min() < DAY - _HOUR:
        return bool(np.ptp(steps) <= 1e-6 * steps.min())
    if np.ptp(steps) <= (4 * DAY if steps.min() >= 27 * DAY else 2 * _HOUR):
        return True
    days = (times // DAY).astype("datetime64[D]")
    return bool(np.is_busday(days).all() and (np.busday_count(days[:-1], days[1:])[is_step] == 1).all())


def _span(step: int, count: int) -> str:
    if step >= 27 * DAY:
        return f"{round(step / _MONTH) * count}mo"
    unit, size = next(
        (each for each in (("d", DAY), ("h", _HOUR), ("min", 60 * 10**6)) if step % each[1] == 0), ("s", 10**6)
    )
    return f"{step * count / size:g}{unit}"


def _by_span(series: Array, times: Array, season: Duration) -> tuple[Array, Array]:
    if season.months:  # Monthly rows may be dated on any day of their month.
        months = times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
        if not ((np.diff(months) == 0) & (series[1:] == series[:-1])).any():
            return _matched(series, months, months - season.months)
        earlier = pl.Series(times).cast(pl.Datetime("us")).dt.offset_by(f"-{season.months}mo")
        return _matched(series, times, earlier.cast(pl.Int64).to_numpy())
    return _matched(series, times, times - int(season.amount))


def _matched(series: Array, times: Array, wanted: Array) -> tuple[Array, Array]:
    rows = pl.DataFrame({"series": series, "time": times, "wanted": wanted}).with_row_index()
    pairs = rows.join(rows, left_on=["series", "wanted"], right_on=["series", "time"], maintain_order="left")
    return pairs["index"].to_numpy(), pairs["index_right"].to_numpy()
