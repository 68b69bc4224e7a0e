"""sampkit.check"""

from typing import Any, Unpack

from sampkit.api.call import Call, public
from sampkit.api.keywords import Amount, Column, ColumnOrValues, Columns, Data, Path, ReportKeywords, Seed
from sampkit.api.results import Split
from sampkit.checks.audit import Audit
from sampkit.checks.check_options import CheckOptions
from sampkit.checks.parts import open_sets
from sampkit.checks.repair import repaired
from sampkit.checks.verify_manifest import verify_manifest
from sampkit.core.errors import Error, counted
from sampkit.io.deriving import refuse_own_bands
from sampkit.io.opening import paths_in
from sampkit.output.publish import ReportOptions, publish
from sampkit.reports.omissions import rules_on_figures
from sampkit.reports.report import Report


@public
def check(
    *data: Data | Split[Any],
    key: Columns | None = None,
    group: Columns | None = None,
    time: Column | None = None,
    time_format: str | None = None,
    exclude: Columns | None = None,
    columns: Columns | None = None,
    population: Data | None = None,
    by: Columns | None = None,
    target: ColumnOrValues | None = None,
    text: Columns | None = None,
    ngram: int | None = 8,
    write_leaks: Path | None = None,
    write_clean: Path | None = None,
    manifest: Path | None = None,
    ci: bool = False,
    resamples: int | None = 2000,
    level: Amount | None = 0.95,
    seed: Seed = 0,
    **options: Unpack[ReportKeywords],
) -> Report:
    """Audit parts for leakage, a sample for bias, or files against a manifest. See `Report.passed` for the verdict.

    Args:
        data: The parts, training part first; a `Split`; or a folder that `out_dir` wrote.
        key: Fail if a value of these columns is in two parts.
        group: The same, for groups of rows. With `population`, they are the units of the intervals.
        time: Fail unless each part is later than those before it.
        time_format: How times are spelt, such as "%d/%m/%Y".
        exclude: Columns to ignore.
        columns: Compare these columns' distribution with the first part's.
        population: Compare with this table instead, and skip the leak tests.
        by: Compare each slice with the whole reference.
        target: Fail if another column alone predicts this one almost perfectly. One table is enough.
        text: Fail if a text ("COLUMN" or "EARLIER=LATER") has half of its runs of words in an earlier part.
        ngram: The words in such a run.
        write_leaks: List every leak in this CSV file.
        write_clean: Write the first part here, without the rows that leak. The report is then about what is left.
        manifest: Verify the files that this manifest records.
        ci: Give the drift figures intervals, which reach 0 where chance explains a difference.
        resamples: How many resamples give the intervals.
        level: The confidence level.
        seed: A whole number, or "random".
        options: How to read; `require=` for rules such as "psi<=0.25"; `output=` and `plot=` for files.

    >>> import sampkit
    >>> train, test = sampkit.split("data.csv")
    >>> sampkit.check(train, test).passed, sampkit.check(train, test, group="user").passed
    (True, False)
    """
    call = Call("check")
    checking, confidence, reporting, job = (
        call.take(CheckOptions),
        call.confidence(),
        call.take(ReportOptions),
        call.job(),
    )
    if (confidence or checking.by) and not checking.columns and population is None:
        raise Error(f"`{'ci' if confidence else 'by'}` is for drift figures. Add `columns=...` or `population=...`.")
    rules = rules_on_figures(reporting.require, intervals=bool(confidence))
    audit = Audit(checking, rules, confidence, reporting.wants_charts, job.draws)
    parts = list(data[0]) if len(data) == 1 and isinstance(data[0], Split | list | tuple) else list(data)
    if checking.manifest:
        reporting.refuse(["require", "plot"], "does not apply to `manifest`")
        if population is not None or (parts and not paths_in(parts)):
            raise Error("`manifest` verifies files. It goes with neither `population` nor a frame.")
        report = verify_manifest(checking.manifest, paths_in(parts) or [], reporting.output, job.executor)
        return publish(job, reporting, report, f"{counted(len(report.estimates), 'file')} in {checking.manifest}")
    if not parts:
        raise Error("check has no data. Give two or more parts, a sample with `population`, or `manifest`.")
    sets, omissions = open_sets(job, parts, least=2 if population is None and not checking.target else 1)
    for keyword in ("columns", "key", "group"):
        refuse_own_bands(sets[0][0], sets[0][0].split_names(getattr(checking, keyword)), keyword)
    if population is None:
        if not (checking.columns or checking.target):
            reporting.refuse(["plot"], "draws the figures of `columns=...` or `target=...`. Give one")
        found = repaired(job, sets, checking) if checking.write_leaks or checking.write_clean else ()
        report = audit.of_parts(sets, omissions, found)
    else:
        checking.refuse(
            ["key", "time", "target", "text", "write_leaks", "write_clean"],
            "looks for leaks between parts, and `population` compares a sample. Drop one",
        )
        if not audit.confidence:
            checking.refuse(["group"], "only widens the intervals of a comparison with `population`. Add `ci=True`")
        samples = [table for tables in sets for table in tables]
        report = audit.of_samples(job.open_other(population, "population"), samples, omissions)
    return publish(job, reporting, report, f"{counted(len(job.inputs), 'file')}, {audit.verdict(report)}")
