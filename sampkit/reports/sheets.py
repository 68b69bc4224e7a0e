"""A report laid out for people: models side by side, the best marked. Every format for people draws this."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from sampkit.core.estimates import Better, Estimate
from sampkit.reports.charts import Matrix

if TYPE_CHECKING:
    from sampkit.reports.report import Report

_MOST_CLASSES = 12
_BAR_WIDTH = 12
_LIFT_COLUMNS = ["bin", "depth", "positives", "rate", "lift", "gain", "cum_lift", "min_score"]


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False


@dataclass(frozen=True)
class Sheet:
    """The first column names the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = field(default_factory=list)


def number(value: float | None, decimals: int | None = None) -> str:
    if value is None:
        return "-"
    if abs(value) >= 1e12 or 0 < abs(value) < 1e-4:
        return f"{value:.3e}"
    return f"{value:,.{_decimals([value]) if decimals is None else decimals}f}"


def _decimals(values: Iterable[float | None]) -> int:
    known = [abs(value) for value in values if value is not None]
    if all(value % 1 == 0 for value in known):
        return 0
    return 1 if max(known) >= 1000 else 2 if max(known) >= 10 else 4


def slice_title(by: Sequence[str], values: Sequence[object]) -> str:
    return ", ".join(f"{name} = {'(missing)' if value is None else value}" for name, value in zip(by, values))


def sheets(report: "Report") -> Iterator[Sheet]:
    if report.table is None:
        slices: dict[tuple[str | None, ...], list[Estimate]] = {}
        for figure in report.estimates:
            slices.setdefault(figure.by, []).append(figure)
        for values, figures in slices.items():
            # Only where a figure can be better or worse are there models to compare.
            lay_out = _side_by_side if any(figure.better != Better.NEITHER for figure in figures) else _one_by_one
            yield lay_out(slice_title(report.by, values), figures)
    elif not report.matrices or len(report.matrices[0].classes) > _MOST_CLASSES:
        keys = [*report.by, "model"]
        for values, table in report.table.group_by(keys, maintain_order=True):
            yield _table(slice_title(keys, values), table.drop(keys))
    yield from (_matrix(matrix) for matrix in report.matrices if len(matrix.classes) <= _MOST_CLASSES)


def _estimate(figure: Estimate) -> str:
    if figure.metric == "threshold" and figure.value is not None:
        return repr(figure.value)  # in full, since it is meant to be passed back
    if figure.lower is not None or figure.upper is not None:
        return f"{number(figure.value)} [{number(figure.lower)}, {number(figure.upper)}]"
    return number(figure.value) + ("" if figure.se is None else f" ± {number(figure.se)}")


def _name(figure: Estimate) -> str:
    return figure.metric if figure.label is None else f"{figure.metric} ({figure.label})"


def _one_by_one(title: str, figures: Sequence[Estimate]) -> Sheet:
    rows = [[Cell(text) for text in (_name(f), f.model or "", _estimate(f), number(f.n))] for f in figures]
    notes = [f"{_name(f)} of {f.model}: {note}" for f in figures for note in f.notes]
    return Sheet(title, ["metric", "of", "value", "n"], rows, notes)


def _side_by_side(title: str, figures: Sequence[Estimate]) -> Sheet:
    models = list(dict.fromkeys(figure.model for figure in figures))
    lines: dict[str, dict[str | None, Estimate]] = {}
    remarks: dict[str, dict[str, list[str | None]]] = {}
    for figure in figures:
        name = _name(figure)
        lines.setdefault(name, {})[figure.model] = figure
        for remark in figure.notes:
            remarks.setdefault(remark, {}).setdefault(name, []).append(figure.model)
    rows = []
    for name, line in lines.items():
        merits = {model: f.value * f.better.value for model, f in line.items() if f.value is not None}
        best = max(merits.values()) if len(set(merits.values())) > 1 else None
        cells = [
            Cell(_estimate(line[m]), best is not None and merits.get(m) == best) if m in line else Cell("")
            for m in models
        ]
        rows.append([Cell(name), *cells])
    rows.append([Cell("n"), *(Cell(number(max(f.n for f in figures if f.model == model))) for model in models)])
    notes = []
    for remark, where in remarks.items():
        affected = [model for model in models if any(model in some for some in where.values())]
        whose = f" of {', '.join(map(str, affected))}" if len(affected) < len(models) else ""
        notes.append(f"{', '.join(where)}{whose}: {remark}")
    return Sheet(title, ["metric", *(model or "value" for model in models)], rows, notes)


def _table(title: str, table: pl.DataFrame) -> Sheet:
    if "cum_lift" in table.columns:
        tallest = max(table["lift"].fill_null(0).to_list()) or 1
        bars = pl.Series(" ", [_bar(lift / tallest) for lift in table["lift"].fill_null(0)])
        depths = pl.Series("depth", [f"{depth * 100:.4g}%" for depth in table["depth"]])
        bounds = [name for name in ("cum_lift_lower", "cum_lift_upper") if name in table.columns]
        table = table.select(*_LIFT_COLUMNS[:-1], *bounds, _LIFT_COLUMNS[-1]).with_columns(depths, bars)
    columns = []
    for column in table.iter_columns():
        decimals = _decimals(column) if column.dtype.is_numeric() else None
        if column.name == "threshold":
            columns.append([Cell("-" if value is None else repr(value)) for value in column])
            continue
        columns.append([Cell(value if decimals is None else number(value, decimals)) for value in column])
    return Sheet(title, table.columns, list(zip(*columns)))


def _bar(share: float) -> str:
    whole, eighths = divmod(round(share * _BAR_WIDTH * 8), 8)
    return ("█" * whole + " ▏▎▍▌▋▊▉"[eighths]).rstrip()


def _matrix(matrix: Matrix) -> Sheet:
    rows = [[Cell(name), *(Cell(number(n)) for n in row)] for name, row in zip(matrix.classes, matrix.counts.tolist())]
    return Sheet(matrix.title, ["truth \\ predicted", *matrix.classes], rows)
