"""A report laid out for people. The terminal, Markdown and HTML all draw these sheets."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field

import polars as pl

from sampkit.core.errors import MISSING_LABEL, listed, or_missing
from sampkit.core.estimates import Better, Estimate
from sampkit.core.frozen import frozen
from sampkit.core.text import shortest_between
from sampkit.reports.best import best_figures
from sampkit.reports.charts import Matrix, slice_title
from sampkit.reports.findings import Findings

MOST_ROWS = 1000
_MOST_FIGURES = 50_000
_MOST_NOTES = 12
_MOST_CLASSES = 12
_MOST_MODELS_ACROSS = 6
_BAR_WIDTH = 12
_LIFT_COLUMNS = ["bin", "depth", "positives", "rate", "lift", "gain", "cum_lift", "min_score"]


@frozen
class Cell:
    text: str
    best: bool = False
    failed: bool = False


@frozen
class Sheet:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = field(default_factory=list)
    keys: int = 1  # This many columns name the rows.


def number(value: float | None, decimals: int | None = None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 1e12 or 0 < abs(value) < 1e-4:
        return f"{value:.3e}"
    return f"{value:,.{_decimals([value]) if decimals is None else decimals}f}"


def _decimals(values: Iterable[float | None]) -> int:
    """Enough for the smallest that has any."""
    smallest = min((abs(value) for value in values if value is not None and value % 1), default=None)
    if smallest is None:
        return 0
    return 1 if smallest >= 1000 else 2 if smallest >= 10 else 4


def sheets(report: Findings) -> Iterator[Sheet]:
    if report.table is None or not report.table.height:
        yield from _Figures(report).sheets()
    elif not report.matrices or len(report.matrices[0].classes) > _MOST_CLASSES:
        yield _table(report.table, [*report.by, "model", *(["metric"] if "slice" in report.table.columns else [])])
    if report.omissions:
        yield _left_out(report)
    yield from (_matrix(matrix) for matrix in report.matrices if len(matrix.classes) <= _MOST_CLASSES)


def _left_out(report: Findings) -> Sheet:
    failed, rows = {each for verdict in report.verdicts for each in verdict.failed}, []
    for each in report.omissions[:MOST_ROWS]:
        whose = ", ".join(filter(None, [each.model, slice_title(report.by, each.by)]))
        value = Cell(number(each.value), failed=each in failed)
        rows.append([Cell(each.metric), Cell(whose), Cell(each.note or ""), value, Cell(number(each.n))])
    return Sheet("Left out", ["what", "of", "why", "value", "n"], rows, _cut(len(report.omissions) > MOST_ROWS), keys=3)


def _name(figure: Estimate) -> str:
    return figure.metric if figure.label is None else f"{figure.metric} ({figure.label})"


def _cut(is_cut: bool) -> list[str]:
    return ["these are only the first rows; a CSV report has all"] if is_cut else []


class _Figures:
    def __init__(self, report: Findings) -> None:
        # Columns are ranked, so all of theirs are looked at. Else the first rows need only the first figures.
        self._estimates = report.estimates if report.column_metrics else report.estimates[:_MOST_FIGURES]
        self._report, self._best = report, best_figures(self._estimates)
        self._failed = {each for verdict in report.verdicts for each in verdict.failed}

    def sheets(self) -> Iterator[Sheet]:
        report = self._report
        of_columns = [each for each in self._estimates if each.metric in report.column_metrics]
        others = [each for each in self._estimates if each.metric not in report.column_metrics]
        # Only where a figure can be better or worse are there models to compare.
        has_models = any(each.better != Better.NEITHER for each in others)
        if any(each.by for each in others) or (
            has_models and len({each.model for each in others}) > _MOST_MODELS_ACROSS
        ):
            yield self._row_by_row(others, has_models, "class")
        elif others:
            yield self._side_by_side(others) if has_models else self._one_by_one(others)
        if of_columns:
            yield self._row_by_row(of_columns, True, "column")

    def _cell(self, figure: Estimate | None, decimals: int | None = None) -> Cell:
        if figure is None:
            return Cell("")
        if decimals is None:
            decimals = _decimals([figure.value, figure.lower, figure.upper])
        text = number(figure.value, decimals)
        if figure.metric == "threshold" and figure.value is not None:
            text = figure.brief or repr(figure.value)  # It is meant to be passed back, so it is never rounded.
        elif figure.lower is not None or figure.upper is not None:
            text += f" [{number(figure.lower, decimals)}, {number(figure.upper, decimals)}]"
        elif figure.se is not None:
            text += f" ± {number(figure.se)}"
        return Cell(text, figure in self._best, figure in self._failed)

    def _one_by_one(self, figures: Sequence[Estimate]) -> Sheet:
        shown = figures[:MOST_ROWS]
        rows = [[Cell(_name(each)), Cell(each.model or ""), self._cell(each), Cell(number(each.n))] for each in shown]
        notes = [f"{_name(each)} of {each.model}: {note}" for each in shown for note in each.notes]
        return Sheet("", ["metric", "of", "value", "n"], rows, [*notes, *_cut(len(figures) > MOST_ROWS)], keys=2)

    def _side_by_side(self, figures: Sequence[Estimate]) -> Sheet:
        """A row for each metric, and a column for each model."""
        models = list(dict.fromkeys(figure.model for figure in figures))
        lines: dict[str, dict[str | None, Estimate]] = {}
        for figure in figures:
            lines.setdefault(_name(figure), {})[figure.model] = figure
        rows = [[Cell(name), *(self._cell(line.get(model)) for model in models)] for name, line in lines.items()]
        sizes = (max(each.n for each in figures if each.model == model) for model in models)
        rows.append([Cell("n"), *map(Cell, map(number, sizes))])
        notes = _notes(figures, {figure: figure.model or "" for figure in figures})
        return Sheet("", ["metric", *(model or "value" for model in models)], rows, notes)

    def _row_by_row(self, figures: Sequence[Estimate], by_model: bool, label: str) -> Sheet:
        """A row for each slice, model and class or column, and a column for each metric."""
        by, models = self._report.by if any(each.by for each in figures) else (), {each.model for each in figures}
        by_model, by_label = by_model and len(models) > 1, any(each.label is not None for each in figures)
        lines: dict[tuple[str | None, ...], dict[str, Estimate]] = {}
        for each in figures:
            values = each.by or [""] * len(by)
            key = (*values, *[each.model or ""] * by_model, *[each.label or ""] * by_label)
            lines.setdefault(key, {})[each.metric] = each
        keys = sorted(lines, key=lambda key: self._urgency(lines[key])) if label == "column" else list(lines)
        if label != "column" and len(models) > _MOST_MODELS_ACROSS and not by_label:
            keys = _ranked(lines)
        names = {key: list(map(or_missing, key)) for key in keys[:MOST_ROWS]}
        shown = {each: ", ".join(filter(None, names[key])) for key in names for each in lines[key].values()}
        metrics = list(dict.fromkeys(each.metric for each in shown))
        metrics = [name for name in self._report.column_metrics if name in metrics] or metrics
        decimals = {name: _decimals(each.value for each in shown if each.metric == name) for name in metrics}
        rows = [
            [
                *map(Cell, names[key]),
                *(self._cell(lines[key].get(name), decimals[name] or None) for name in metrics),
                Cell(number(max(each.n for each in lines[key].values()))),
            ]
            for key in names
        ]
        header = [*by, *["file" if label == "column" else "model"] * by_model, *[label] * by_label]
        unseen = len(self._report.estimates) - len(self._estimates)
        notes = [*_notes(list(shown), shown), *_cut(unseen > 0 or len(keys) > MOST_ROWS)]
        return Sheet("", [*header, *metrics, "n"], rows, notes, keys=len(header))

    def _urgency(self, line: dict[str, Estimate]) -> tuple[bool, float]:
        """What failed comes first, then the largest."""
        leading = next(line[name] for name in self._report.column_metrics if name in line)
        return self._failed.isdisjoint(line.values()), -(leading.value or 0)


def _ranked(lines: dict[tuple[str | None, ...], dict[str, Estimate]]) -> list[tuple[str | None, ...]]:
    """Within each slice, the best model first: by the metric of the pick, or else by the first that has a best."""
    figures = [each for line in lines.values() for each in line.values() if each.better != Better.NEITHER]
    picked = [each.metric.removesuffix("_selected") for each in figures if each.metric.endswith("_selected")]
    metric = (picked or [each.metric for each in figures] or [""])[0]
    slices = {by: place for place, by in enumerate(dict.fromkeys(key[:-1] for key in lines))}

    def rank(key: tuple[str | None, ...]) -> tuple[int, float]:
        figure = lines[key].get(metric)
        return slices[key[:-1]], math.inf if not figure or figure.value is None else -figure.value * figure.better.value

    return sorted(lines, key=rank)


def _notes(figures: Sequence[Estimate], places: dict[Estimate, str]) -> list[str]:
    """Each remark once, with the metrics and the rows or models that it is about."""
    about: dict[str, list[Estimate]] = {}
    for figure in figures:
        for remark in figure.notes:
            about.setdefault(remark, []).append(figure)
    notes, everywhere = [], len(set(places.values()))
    for remark, some in list(about.items())[:_MOST_NOTES]:
        where = list(dict.fromkeys(places[each] for each in some))
        names = dict.fromkeys(each.metric if (each.label or "") in places[each] else _name(each) for each in some)
        whose = f" of {listed(where, most=4)}" if len(where) < everywhere else ""
        more = f" and {len(names) - 8} more" if len(names) > 8 else ""
        notes.append(f"{', '.join(list(names)[:8])}{more}{whose}: {remark}")
    return [*notes, *(["a CSV report has further notes"] if len(about) > _MOST_NOTES else [])]


def _table(whole: pl.DataFrame, keys: Sequence[str]) -> Sheet:
    """Keys that all rows share are in the title."""
    table, shared = whole.head(MOST_ROWS), [key for key in keys if whole[key].n_unique() == 1]
    title, keys = slice_title(shared, [table[key][0] for key in shared]), [key for key in keys if key not in shared]
    if "cum_lift" in table.columns:
        tallest = max(table["lift"].fill_null(0).to_list()) or 1
        bars = pl.Series(" ", [_bar(lift / tallest) for lift in table["lift"].fill_null(0)])
        depths = pl.Series("depth", [f"{depth * 100:.4g}%" for depth in table["depth"]])
        bounds = [name for name in ("cum_lift_lower", "cum_lift_upper") if name in table.columns]
        names = [*keys, *_LIFT_COLUMNS[:-1], *bounds, _LIFT_COLUMNS[-1]]
        table = table[names].with_columns(depths, bars)
    table, columns = table[[name for name in table.columns if name not in shared]], []
    for column in table.iter_columns():
        if not column.dtype.is_numeric():
            columns.append(list(map(Cell, column.fill_null(MISSING_LABEL))))
        elif column.name == "threshold":
            columns.append(list(map(Cell, _brief_thresholds(whole["threshold"].head(MOST_ROWS + 1))[:MOST_ROWS])))
        else:
            decimals = _decimals(column)
            columns.append([Cell(number(value, decimals)) for value in column])
    return Sheet(title, table.columns, list(zip(*columns)), _cut(whole.height > MOST_ROWS), len(keys) + 1)


def _brief_thresholds(column: pl.Series) -> list[str]:
    """Any number above the next row's threshold flags the same rows."""
    pairs = zip(column, column.shift(-1))
    return [
        "-"
        if own is None
        else repr(own if below is None or below >= own else shortest_between(math.nextafter(below, own), own))
        for own, below in pairs
    ]


def _bar(share: float) -> str:
    whole, eighths = divmod(round(share * _BAR_WIDTH * 8), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip()


def _matrix(matrix: Matrix) -> Sheet:
    rows = [[Cell(name), *(Cell(number(n)) for n in row)] for name, row in zip(matrix.classes, matrix.counts.tolist())]
    return Sheet(matrix.title, ["truth \\ predicted", *matrix.classes], rows)
