"""The eight commands. Each imports its engine only when it runs."""

from typing import TYPE_CHECKING

from sampkit import options as o
from sampkit.cli.command import command
from sampkit.metrics.catalog import CATALOG, TRAITS

if TYPE_CHECKING:
    from sampkit.engine.job import Job

_METRICS = "\n\n".join(
    f"{title}: {', '.join(metric.name for metric in CATALOG if metric.needs == trait)}"
    for trait, (title, _) in TRAITS.items()
)


@command(
    "sample data.csv -n 1000 -o small.csv",
    "sample data.csv -p 10% --strata region --add-weights",
    "sample data.csv -p 0.1 --key user",
)
def sample(job: "Job", options: o.Sample, strata: o.Stratifying, writing: o.Writing) -> None:
    """Draw a random, systematic, stratified, cluster or weighted sample."""
    from sampkit.engine.choose import sample

    sample(job, options, strata, writing)


@command(
    "split data.csv --test 0.2 --strata churn -O parts/",
    "split data.csv --group user --valid 0.1 --test 0.1 -o labelled.csv",
    "split data.csv --time date --gap 7d --only test",
)
def split(job: "Job", options: o.Split, design: o.Design, writing: o.PartsWriting) -> None:
    """Divide rows into train, test and, if asked, valid."""
    from sampkit.engine.choose import split

    split(job, options, design, writing)


@command(
    "cv data.csv -k 5 --strata churn -O folds/",
    "cv data.csv --time date --horizon 2w",
    "cv data.csv --exec 'python fit.py churn 1 {train} {valid}' -o predictions.csv",
)
def cv(job: "Job", options: o.Folds, design: o.Design, executing: o.Executing, writing: o.PartsWriting) -> None:
    """Make cross-validation folds, or run a program on each."""
    from sampkit.engine.choose import cv

    cv(job, options, design, executing, writing)


@command(
    "bootstrap data.csv --stat mean:spend --stat median:spend --by region",
    "bootstrap data.csv -B 20 --strata churn -O resamples/",
    "bootstrap data.csv -B 100 --counts --indices",
)
def bootstrap(
    job: "Job",
    options: o.Bootstrap,
    design: o.Grouping,
    executing: o.Executing,
    writing: o.PartsWriting,
    slicing: o.Slicing,
    reporting: o.Reporting,
) -> None:
    """Draw bootstrap resamples, or estimate a statistic with its interval."""
    from sampkit.engine.choose import bootstrap
    from sampkit.engine.estimate import estimate

    if options.stat:
        executing.refuse("", "does not apply to --stat, which writes a report")
        writing.refuse("to indices shuffle prefix manifest out_dir", "does not apply to --stat, which writes a report")
        estimate(job, options, design, slicing, reporting)
    else:
        slicing.refuse("", "needs --stat. For weighted draws, use sample -w COL --replace")
        reporting.refuse("format require plot", "needs --stat")
        bootstrap(job, options, design, executing, writing)


@command(
    "balance data.csv --target churn -o down.csv",
    "balance data.csv --target churn --method smote --ratio 0.5 --mark",
)
def balance(job: "Job", options: o.Balance, smote: o.Smote, writing: o.Writing) -> None:
    """Even out the classes of training data: down, up, SMOTE or weights."""
    from sampkit.engine.balance import balance

    balance(job, options, smote, writing)


@command(
    "score preds.csv --truth churn --prob new --require 'roc_auc>=0.7'",
    "score preds.csv --truth churn --prob new --baseline old --ci --plot report.png",
    "score preds.csv --truth spend --pred guess --by region",
    footer=_METRICS,
)
def score(job: "Job", predicted: o.Predicted, options: o.Score, slicing: o.Slicing, reporting: o.Reporting) -> None:
    """Measure and compare models from their predictions."""
    from sampkit.engine.score import score

    score(job, predicted, options, slicing, reporting)


@command(
    "lift preds.csv --truth churn --prob new --prob old --plot lift.png",
    "lift preds.csv --truth churn --prob new --require 'lift@10%>=1.5'",
    seeded=False,
)
def lift(job: "Job", scores: o.Scores, options: o.Lift, slicing: o.Slicing, reporting: o.Reporting) -> None:
    """Tabulate lift and gains, best scores first."""
    from sampkit.engine.lift import lift

    lift(job, scores, options, slicing, reporting)


@command(
    "check parts/ --key id",
    "check parts/train.csv parts/test.csv --columns spend,region --require 'psi<=0.25'",
    "check small.csv --population data.csv --columns spend --plot sample.png",
    seeded=False,
)
def check(job: "Job", options: o.Check, reporting: o.Reporting) -> None:
    """Audit parts for leakage, a sample for bias, or files against a manifest."""
    from sampkit.engine.check import check

    check(job, options, reporting)
