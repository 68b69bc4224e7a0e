"""What every reporting command shares: slices, gates, and writing the report and its plot."""

import os
import shutil
from collections.abc import Iterator, Sequence

import polars as pl

from sampkit.core.arrays import Array, members
from sampkit.core.errors import Unmet
from sampkit.core.labels import cross
from sampkit.core.notes import note
from sampkit.core.report import Report
from sampkit.engine.job import Job
from sampkit.io.fields import label_field, weight_field
from sampkit.io.table import Table
from sampkit.options import Reporting, Slicing
from sampkit.reports.plot import draw, plot_format
from sampkit.reports.render import render, report_format

Slice = tuple[str | None, ...]
FIGURE_COLUMNS = ("model", "metric", "class", "value", "se", "lower", "upper", "n", "note")


class Slices:
    """The -w and --by columns of a table."""

    def __init__(self, table: Table, options: Slicing) -> None:
        self._table, self._weights = table, weight_field(table, options.weight)
        self._by = label_field(table, options.by, "--by", required=False)
        self.fields = [self._weights, self._by]

    def names(self, taken: Sequence[str] = FIGURE_COLUMNS) -> list[str]:
        """For the report. A name that it has already gets by_ in front."""
        names = [self._table.names[column] for column in self._by.columns] if self._by else []
        return [f"by_{name}" if name in taken else name for name in names]

    def weights(self, rows: Array | slice) -> Array | None:
        return self._weights.values[rows] if self._weights else None

    def __iter__(self) -> Iterator[tuple[Slice, Array | slice]]:
        if not self._by:
            return iter([((), slice(None))])
        crossed, components = cross(self._by.each)
        values = [column.names.gather(codes).to_list() for column, codes in zip(self._by.each, components)]
        return zip(zip(*values), members(crossed.codes, len(crossed)))

    def stack(self, tables: Sequence[tuple[Slice, str, pl.DataFrame]]) -> tuple[list[str], pl.DataFrame]:
        """One table from those of each slice and model, and the names of its --by columns."""
        by = self.names(["model", *tables[0][2].columns])
        keyed = (
            table.select(*(pl.lit(v, pl.String).alias(k) for k, v in zip([*by, "model"], [*values, model])), pl.all())
            for values, model, table in tables
        )
        return by, pl.concat(keyed).fill_nan(None)


class Publisher:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(self, job: Job, options: Reporting) -> None:
        self._job, self._options = job, options
        self._on_terminal = options.output in (None, "-") and os.isatty(1)
        self._format = report_format(options, self._on_terminal)
        self._plot_format = None if options.plot is None else plot_format(options.plot)
        self.plots = options.plot is not None
        self.for_people = self._format in ("table", "markdown")

    def publish(self, report: Report, summary: str) -> None:
        """Write the report whole, then fail if a requirement did."""
        text = render(report, self._format, shutil.get_terminal_size().columns if self._on_terminal else None)
        with self._job.staging() as staging:
            if self._plot_format:
                staging.open(self._options.plot).write(draw(report.charts, self._plot_format))
            try:
                staging.open(self._options.output).write(text.encode(errors="replace"))
            except BrokenPipeError:
                if not report.failures:  # a reader that stops early must not hide a failed gate
                    raise
        note(f"{self._job.command}: {summary}", first=True)
        if report.failures:
            raise Unmet(*report.failures)
