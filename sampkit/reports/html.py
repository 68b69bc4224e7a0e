"""A report as HTML that needs no network: the verdicts, the figures, the plots, and what made them."""

from base64 import b64encode
from html import escape

from sampkit.core.log import printable
from sampkit.reports.charts import MOST_PANELS
from sampkit.reports.findings import Findings
from sampkit.reports.gates import Verdict
from sampkit.reports.plot import can_draw, draw
from sampkit.reports.sheets import Cell, Sheet, sheets

_MOST_FAILURES = 20
# Every rule stays inside .sampkit, so that a notebook's own page is left alone.
_STYLE = """
.sampkit { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; background: #fff; padding: 1rem; max-width: 76rem;
  margin: auto; overflow-wrap: anywhere }
.sampkit h1 { font-size: 1.5rem; margin: 0 }
.sampkit h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem }
.sampkit .verdict { border-left: 4px solid #17753a; background: #eef8f1; padding: .4rem .8rem; margin: .5rem 0 }
.sampkit .verdict.failed { border-color: #b3261e; background: #fcefee }
.sampkit .verdict ul { margin: .2rem 0 0; padding-left: 1.2rem }
.sampkit .scroll { overflow-x: auto; margin: .8rem 0 }
.sampkit table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
.sampkit caption { text-align: left; font-weight: 600 }
.sampkit th, .sampkit td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #dde1e7 }
.sampkit .key { text-align: left }
.sampkit td.best { color: #17753a }
.sampkit td.failed { color: #b3261e; background: #fcefee }
.sampkit .note { color: #566070; font-size: .87rem; margin: .15rem 0 }
.sampkit .plots { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)) }
.sampkit img { width: 100% }
.sampkit pre { background: #f4f5f7; padding: .7rem; white-space: pre-wrap }
"""


def as_page(report: Findings) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_outcome(report)}: sampkit</title>\n{as_fragment(report)}\n</html>\n"
    )


def as_fragment(report: Findings) -> str:
    parts = [f"<h1>{_outcome(report)}</h1>", _note(report.summary), *map(_verdict, report.verdicts)]
    parts += ["<h2>Figures</h2>", *map(_sheet, sheets(report)), *_plots(report)]
    parts += ["<h2>Made by</h2>", f"<pre>{_text(report.command)}</pre>"]
    return "\n".join([f"<style>{_STYLE}</style>", '<div class="sampkit">', *parts, "</div>"])


def _outcome(report: Findings) -> str:
    if not report.passed:
        return "Failed"
    if report.caveat:
        return f"No check failed, but {report.caveat}"
    return "Passed" if report.verdicts else "Report"


def _text(text: str) -> str:
    # A notebook would set the text between two dollar signs as mathematics, unless each stands in its own element.
    return escape(printable(text)).replace("$", "<span>$</span>")


def _note(text: str) -> str:
    return f'<p class="note">{_text(text)}</p>'


def _verdict(verdict: Verdict) -> str:
    rule = f"<code>{_text(verdict.rule)}</code>"
    if not verdict.failures:
        return f'<div class="verdict"><strong>Passed</strong> {rule} {verdict.seen and f"at {verdict.seen}"}</div>'
    failures = [each.removeprefix(f"{verdict.rule} for ") for each in verdict.failures[:_MOST_FAILURES]]
    if more := len(verdict.failures) - len(failures):
        failures.append(f"and {more:,} more")
    items = "".join(f"<li>{_text(each)}</li>" for each in failures)
    return f'<div class="verdict failed"><strong>Failed</strong> {rule}<ul>{items}</ul></div>'


def _cell(tag: str, cell: Cell, is_key: bool) -> str:
    text = f"<strong>{_text(cell.text)}</strong>" if cell.best else _text(cell.text)
    kind = (
        "key" if is_key or cell.text.startswith(tuple("█▏▎▍▌▋▊▉")) else "failed" if cell.failed else "best" * cell.best
    )
    return f'<{tag} class="{kind}">{"✗ " * cell.failed}{text}</{tag}>' if kind else f"<{tag}>{text}</{tag}>"


def _sheet(sheet: Sheet) -> str:
    lines = ['<div class="scroll"><table>', *([f"<caption>{_text(sheet.title)}</caption>"] if sheet.title else [])]
    for tag, row in [("th", list(map(Cell, sheet.header))), *(("td", row) for row in sheet.rows)]:
        lines.append(f"<tr>{''.join(_cell(tag, cell, place < sheet.keys) for place, cell in enumerate(row))}</tr>")
    notes = [*sheet.notes, *(["Bold marks the best model."] if any(c.best for row in sheet.rows for c in row) else [])]
    return "\n".join([*lines, "</table></div>", *map(_note, notes)])


def _plots(report: Findings) -> list[str]:
    if not report.charts:
        return []
    if not can_draw():
        return [_note("Install the plot extra to see plots here.")]
    images = (
        f'<img alt="{escape(printable(chart.title))}" '
        f'src="data:image/svg+xml;base64,{b64encode(draw([chart], "svg", for_browser=True)).decode()}">'
        for chart in report.charts[:MOST_PANELS]
    )
    more = [_note(f"These are the first {MOST_PANELS} plots.")] if len(report.charts) > MOST_PANELS else []
    return ["<h2>Plots</h2>", '<div class="plots">', *images, "</div>", *more]
