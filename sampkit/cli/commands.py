"""The eight commands. Each calls the library's function of the same name."""

from collections.abc import Sequence

from sampkit.cli import flags
from sampkit.cli.flags import Flag
from sampkit.core.frozen import frozen


@frozen
class Command:
    help: str
    groups: Sequence[Sequence[Flag]]
    examples: Sequence[str]

    def flags(self) -> dict[str, Flag]:
        """By keyword. Where two groups have one, the first declares it."""
        found: dict[str, Flag] = {}
        for group in (*self.groups, flags.WHERE, flags.READING, flags.RUNNING):
            found |= {flag.keyword: flag for flag in group if flag.keyword not in found}
        return dict(sorted(found.items(), key=lambda item: item[1].heading == "Running"))


COMMANDS = {
    "sample": Command(
        "Draw a random, systematic, stratified, cluster or weighted sample.",
        [flags.SAMPLE, flags.STRATA, flags.WRITING, flags.SEED],
        [
            "sample data.csv -n 1000 -o small.csv",
            "sample data.csv -p 10% --strata region --add-weights",
            "sample data.csv -p 0.1 --key user",
        ],
    ),
    "split": Command(
        "Divide rows into train, test and, if asked, valid.",
        [flags.SPLIT, flags.STRATA, flags.GROUP, flags.KEY_AND_TIME, flags.WRITING, flags.OUT_DIR, flags.SEED],
        [
            "split data.csv --test 0.2 --strata churn -O parts/",
            "split data.csv --group user --valid 0.1 --test 0.1 -o labelled.csv",
            "split data.csv --time date --gap 7d --only test",
        ],
    ),
    "cv": Command(
        "Make cross-validation folds, or run a program on each.",
        [
            flags.FOLDS,
            flags.STRATA,
            flags.GROUP,
            flags.KEY_AND_TIME,
            flags.PROGRAM,
            flags.WRITING,
            flags.OUT_DIR,
            flags.SEED,
        ],
        [
            "cv data.csv -k 5 --strata churn -O folds/",
            "cv data.csv --time date --horizon 2w",
            "cv data.csv --hide churn --exec 'python fit.py churn 1 {train} {valid}' -o predictions.csv",
        ],
    ),
    "bootstrap": Command(
        "Draw bootstrap resamples, or estimate a statistic with its interval.",
        [
            flags.BOOTSTRAP,
            flags.STRATA,
            flags.GROUP,
            flags.PROGRAM,
            flags.WRITING,
            flags.OUT_DIR,
            flags.SLICING,
            flags.REPORTING,
            flags.SEED,
        ],
        [
            "bootstrap data.csv --stat mean:spend --stat median:spend --by region",
            "bootstrap data.csv -B 20 --strata churn -O resamples/",
            "bootstrap data.csv -B 100 --counts --indices",
        ],
    ),
    "balance": Command(
        "Even out the classes of training data: down, up, SMOTE or weights; and clean their borders.",
        [flags.BALANCE, flags.SMOTE, flags.WRITING, flags.SEED],
        [
            "balance data.csv --target churn -o down.csv",
            "balance data.csv --target churn --method smote --ratio 0.5 --mark",
        ],
    ),
    "score": Command(
        "Measure and compare models from their predictions.",
        [
            flags.SCORES,
            flags.OTHER_PREDICTIONS,
            flags.SCORING,
            flags.HISTORY,
            flags.INTERVALS,
            flags.UNITS,
            flags.SAMPLING,
            flags.SLICING,
            flags.REPORTING,
            flags.SEED,
        ],
        [
            "score preds.csv --truth churn --prob new --require 'roc_auc>=0.7'",
            "score preds.csv --truth churn --prob new --baseline old --ci --plot report.png",
            "score preds.csv --truth spend --pred guess --by region",
        ],
    ),
    "lift": Command(
        "Tabulate lift and gains, best scores first.",
        [flags.SCORES, flags.LIFT, flags.INTERVALS, flags.UNITS, flags.SLICING, flags.REPORTING, flags.SEED],
        [
            "lift preds.csv --truth churn --prob new --prob old --plot lift.png",
            "lift preds.csv --truth churn --prob new --require 'lift@10%>=1.5'",
        ],
    ),
    "check": Command(
        "Audit parts for leakage, a sample for bias, or files against a manifest.",
        [flags.CHECK, flags.INTERVALS, flags.REPORTING, flags.SEED],
        [
            "check parts/ --key id --target churn",
            "check parts/train.csv parts/test.csv --columns spend,region --require 'psi<=0.25'",
            "check small.csv --population data.csv --columns spend --plot sample.png",
        ],
    ),
}
