"""Drawing a report's charts with matplotlib, the `plot` extra."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sampkit.core.errors import Error, quoted
from sampkit.core.log import note, printable, warn
from sampkit.reports.charts import MOST_PANELS, Chart, Matrix
from sampkit.reports.fonts import families_for

_MOST_POINTS = 4000
_LARGEST = 1e300
_RED = "#b3261e"
_MOST_LEGEND_LINES = 16
_MOST_LINES_INSIDE = 5  # A longer legend would hide the curves.
# No dates or random ids, so that the same report gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: Any = {
    "text.parse_math": False,
    "svg.hashsalt": "sampkit",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def can_draw() -> bool:
    return find_spec("matplotlib") is not None


def plot_format(path: str) -> str:
    format = Path(path).suffix.lower()[1:]
    if format not in _METADATA:
        raise Error(f"`plot`: cannot draw {path}. End the name in .png, .svg or .pdf.")
    if not can_draw():
        raise Error('`plot` needs matplotlib, the plot extra. Run pip install ".[plot]" in a clone of sampkit.')
    return format


def draw(charts: Sequence[Chart | Matrix], format: str, for_browser: bool = False) -> bytes:
    """A browser is left to set the text, in its own fonts."""
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    if not charts:
        raise Error("`plot` has nothing to draw: every figure is undefined. Run without it to see why.")
    if len(charts) > MOST_PANELS:
        warn(f"`plot` shows the first {MOST_PANELS} panels only")
    charts = charts[:MOST_PANELS]
    if huge := next((each for each in charts if isinstance(each, Chart) and _is_too_large(each)), None):
        raise Error(
            f"{quoted(huge.title)} cannot be drawn: its numbers pass {_LARGEST:g}. Correct them, or scale them."
        )
    across = len(charts) if len(charts) < 4 else 2 if len(charts) == 4 else 3
    down, image = math.ceil(len(charts) / across), io.BytesIO()
    fonts = {"svg.fonttype": "none"} if for_browser else {"font.family": families_for(_texts(charts))}
    pairs = matplotlib.color_sequences["tab20"]  # Each of the usual ten colours has a paler twin.
    colours = {"axes.prop_cycle": cycler(color=[*pairs[::2], *pairs[1::2]])}
    with matplotlib.style.context(["default", {**_STYLE, **fonts, **colours}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(4.8 * across, 4.2 * down), layout="constrained")
        for index, chart in enumerate(charts, 1):
            axes = figure.add_subplot(down, across, index)
            axes.set_title(_label(chart.title, 48), fontsize=11)
            if isinstance(chart, Chart) and chart.failed:
                axes.set_title(f"{_label(chart.title, 48)}\nfailed: {_label(chart.failed)}", fontsize=11, color=_RED)
            if isinstance(chart, Matrix):
                _matrix(axes, chart)
            elif chart.kind == "intervals":
                _intervals(axes, chart)
            else:
                _chart(axes, chart)
        figure.savefig(image, format=format, dpi=110, metadata=_METADATA[format])
    return image.getvalue()


def _is_too_large(chart: Chart) -> bool:
    values = (
        np.asarray(each, np.float64) for pair in (*chart.series.values(), *chart.bounds.values()) for each in pair
    )
    return any((np.abs(each[np.isfinite(each)]) > _LARGEST).any() for each in values)


def _texts(charts: Sequence[Chart | Matrix]) -> Iterator[str]:
    for chart in charts:
        yield chart.title
        yield from chart.classes if isinstance(chart, Matrix) else (*chart.axes, *chart.series, *chart.ticks)


def _label(text: str, width: int = 36) -> str:
    text = printable(text)
    return text if len(text) <= width else text[: width - 3] + "..."


def _chart(axes: Any, chart: Chart) -> None:
    handles = []
    for index, (name, (x, y)) in enumerate(chart.series.items()):
        if chart.kind == "histogram":
            handles.append(axes.stairs(y, x, fill=True, alpha=0.6, color=f"C{index}"))
        elif chart.kind == "bars":
            width = 0.8 / len(chart.series) * (x[1] - x[0] if len(x) > 1 else 1)
            handles.append(axes.bar(x + (index - (len(chart.series) - 1) / 2) * width, y, width))
        else:
            shown = np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS)).round().astype(int)
            style = {"lines": "-", "steps": "-", "marks": "o-", "trend": "o-" if len(x) < 60 else "-", "points": "."}[
                chart.kind
            ]
            look = {"alpha": 0.4 if style == "." else 1, "drawstyle": "steps-pre" if chart.kind == "steps" else None}
            handles += axes.plot(x[shown], y[shown], style, markersize=4, **look)
        colour = f"C{index}"
        if name in chart.bounds and chart.kind == "trend":
            axes.fill_between(x, *chart.bounds[name], color=colour, alpha=0.18, linewidth=0)
        elif name in chart.bounds:
            axes.vlines(x, *chart.bounds[name], color=colour, alpha=0.6)
        if name in chart.failures:
            axes.plot(x[chart.failures[name]], y[chart.failures[name]], "X", color=_RED, markersize=8, zorder=3)
        if name in chart.markers:
            *point, words = chart.markers[name]
            axes.plot(*point, "o", color=colour, markeredgecolor="black")
            axes.annotate(words, point, (8, -12 - 10 * index), textcoords="offset points", fontsize=8, color=colour)
    for (x_ends, y_ends), dashes in zip(chart.guides.values(), ["--", ":", "-."] * len(chart.guides)):
        handles += axes.plot(x_ends, y_ends, dashes, color="0.35", linewidth=1.2)
    if chart.is_logarithmic:
        axes.set_xscale("log")
        axes.minorticks_off()
    if chart.ticks:
        slanted = {"rotation": 35, "ha": "right"} if max(map(len, chart.ticks)) * len(chart.ticks) > 40 else {}
        axes.set_xticks(
            chart.tick_places or range(len(chart.ticks)), [_label(tick, 20) for tick in chart.ticks], **slanted
        )
    axes.set(xlabel=_label(chart.axes[0]), ylabel=_label(chart.axes[1]))
    if len(handles) > _MOST_LEGEND_LINES:
        return note(f"`plot`: more than {_MOST_LEGEND_LINES} lines, so there is no legend")
    # The space keeps a name that starts with an underscore in the legend.
    names = [
        " " + ", ".join(filter(None, [_label(name), chart.remarks.get(name)]))
        for name in (*chart.series, *chart.guides)
    ]
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.2), "ncols": 2, "fontsize": 7}
    axes.legend(handles, names, frameon=False, **(below if len(names) > _MOST_LINES_INSIDE else {"fontsize": 8}))


def _intervals(axes: Any, chart: Chart) -> None:
    for name, (values, places) in chart.series.items():
        axes.hlines(places, *chart.bounds[name])
        axes.plot(values, places, "o")
    for x_ends, y_ends in chart.guides.values():
        axes.plot(x_ends, y_ends, "--", color="0.35", linewidth=1.2)
    axes.locator_params(axis="x", nbins=5)
    axes.set_yticks(range(len(chart.ticks)), [_label(tick, 32) for tick in chart.ticks])
    axes.set(xlabel=_label(chart.axes[0]), ylim=(len(chart.ticks) - 0.5, -0.5))


def _matrix(axes: Any, matrix: Matrix) -> None:
    shares = matrix.counts / matrix.counts.sum(axis=1, keepdims=True).clip(1e-300)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="truth")
    if len(matrix.classes) <= 15:
        names = [_label(name, 16) for name in matrix.classes]
        axes.set_xticks(range(len(names)), names, rotation=35 if sum(map(len, names)) > 30 else 0)
        axes.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(matrix.counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(
                column,
                row,
                f"{count:,.10g}" if count % 1 == 0 else f"{count:,.1f}",
                ha="center",
                va="center",
                color=colour,
            )
