"""Finishing a report: its gates, its file and its plot."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sampkit.core import settings as read
from sampkit.core.errors import Error, listed
from sampkit.core.host import HOST
from sampkit.core.log import headline, printable
from sampkit.core.settings import Names, Settings, setting
from sampkit.engine.job import Job
from sampkit.io.opening import passed_over_tables
from sampkit.reports.gates import parse_rules
from sampkit.reports.omissions import (
    EMPTY_FILES,
    OMISSIONS,
    SKIPPED_FILES,
    judge_omissions,
    omission,
    with_omission_columns,
)
from sampkit.reports.plot import draw, plot_format
from sampkit.reports.render import pieces_of
from sampkit.reports.report import Report

_BY_SUFFIX = {
    ".html": "html",
    ".htm": "html",
    ".csv": "csv",
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".txt": "table",
}


class ReportOptions(Settings):
    """Checked before the work starts, so that a bad destination is refused at once."""

    output: str | None = setting(read.path)
    format: str | None = setting(read.choice("table", "csv", "json", "markdown", "html"))
    require: Names = setting(read.several(read.text), ())
    plot: str | None = setting(read.path)

    def check(self) -> None:
        if not self.output and self.format != "html":  # HTML also asks for a notebook's plots.
            self.refuse(["format"], "is about the file. Add `output=...`, or print the report")
        if self._suffix and not self.format and self._suffix not in _BY_SUFFIX:
            raise Error(
                f"`output`: cannot tell a report's format from {self._suffix}. "
                f"Use .csv, .json, .md, .html or .txt, or `format`."
            )
        if self.plot:
            plot_format(self.plot)

    @property
    def _suffix(self) -> str:
        return Path(self.output or "").suffix.lower()

    @property
    def wants_charts(self) -> bool:
        return bool(self.plot) or (self.format or _BY_SUFFIX.get(self._suffix)) == "html"

    def text_of(self, report: Report) -> Iterator[str]:
        on_terminal = self.output == "-" and os.isatty(1)
        format = self.format or _BY_SUFFIX.get(self._suffix) or ("table" if on_terminal else "csv")
        pieces = pieces_of(report, format, shutil.get_terminal_size().columns if on_terminal else None)
        if on_terminal and format == "csv":  # A label's control characters must not act there.
            return ("\n".join(map(printable, text.split("\n"))) for text in pieces)
        return pieces


def publish(job: Job, reporting: ReportOptions, report: Report, summary: str) -> Report:
    """Write whatever was asked for, whether or not the report passed."""
    report = replace(report, summary=f"{job.command}: {summary}", command=HOST.get().command_line or job.as_call())
    job.refuse_unused_rules()
    report = _with_omissions(job, reporting, report)
    with job.staging() as staging:
        if reporting.plot:
            staging.open(reporting.plot).write(draw(report.charts, plot_format(reporting.plot)))
        if reporting.output:
            try:
                output = staging.open(reporting.output)
                for text in reporting.text_of(report):
                    output.write(text.encode(errors="replace"))
            except BrokenPipeError:
                if report.passed:  # A reader that stops early must not hide a failed gate.
                    raise
    headline(report.summary)
    return report


def _with_omissions(job: Job, reporting: ReportOptions, report: Report) -> Report:
    omitted = list(report.omissions)
    for table in job.inputs:
        files, skipped = len(table.sources), passed_over_tables(table)
        omitted += omission(
            SKIPPED_FILES, len(skipped), files + len(skipped), f"not read: {listed(skipped)}", table.name
        )
        empty = [source.name for source in table.sources if not source.content.size]
        omitted += omission(EMPTY_FILES, len(empty), files, f"no bytes: {listed(empty, most=3)}", table.name)
    rules = [rule for rule in parse_rules(reporting.require, intervals=True) if rule.metric.lower() in OMISSIONS]
    verdicts = judge_omissions(rules, omitted, report.by, is_gate=bool(reporting.require) or job.command == "check")
    rows = None if report.table is None else with_omission_columns(report.table, omitted)
    return replace(report, omissions=omitted, verdicts=[*report.verdicts, *verdicts], table=rows)
