"""Every option, declared once. The command line is built from these classes, and the engine receives them."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from sampkit.core.errors import Error

Many = tuple[str, ...]  # an option that may be repeated


class Flag(NamedTuple):
    names: str
    metavar: str | None  # COL and COLS also make the shell complete column names
    help: str
    least: int | None


def flag(spelling: str, help: str, default: Any = None, least: int | None = None) -> Any:
    """A field from a spelling such as "-w --weight COL"."""
    *names, last = spelling.split()
    about = Flag(spelling, None, help, least) if last[0] == "-" else Flag(" ".join(names), last, help, least)
    return field(default=default, metadata={"flag": about})


@dataclass(frozen=True, eq=False, repr=False)
class Options:
    """A group of options. A subclass's docstring is its heading in --help."""

    def given(self, *names: str) -> list[str]:
        """The flags, among the named fields (default: all), that the user set."""
        chosen = [f for f in fields(self) if f.name in names or not names]
        return [f.metadata["flag"].names.split()[-1] for f in chosen if getattr(self, f.name) != f.default]

    def required(self, name: str) -> Any:
        about = next(f.metadata["flag"] for f in fields(self) if f.name == name)
        if not self.given(name):
            raise Error(f"{about.names} {about.metavar} is required: {about.help[0].lower()}{about.help[1:]}")
        return getattr(self, name)

    def refuse(self, names: str, reason: str) -> None:
        """No option is ever ignored: stop if any of these was set."""
        if flags := self.given(*names.split()):
            raise Error(f"{flags[0]} {reason}.")


@dataclass(frozen=True, eq=False, repr=False)
class Common(Options):
    """Options"""

    quiet: bool = flag("-q --quiet", "No summary and no progress bar.", False)


@dataclass(frozen=True, eq=False, repr=False)
class Seeded(Common):
    """Options"""

    seed: str = flag("--seed N", "A whole number, or 'random' to draw one and print it.", "0")


@dataclass(frozen=True, eq=False, repr=False)
class Reading(Options):
    """Input"""

    delimiter: str | None = flag("-d --delimiter CHAR", "Field separator, or 'tab'. Default: told from the file.")
    encoding: str | None = flag("--encoding NAME", "Such as cp1252 or utf-16. Default: UTF-8.")
    decimal_comma: bool = flag("--decimal-comma", "Numbers are written as 0,5.", False)
    no_quotes: bool = flag("--no-quotes", "Quote marks are plain text, as in raw TSV.", False)
    no_header: bool = flag("--no-header", "There is no header; columns are column_1, column_2...", False)
    header: bool = flag("--header", "The first row is the header, though it looks like data.", False)
    skip_rows: int | None = flag("--skip-rows N", "Lines above the header. Default: told from the file.", least=0)
    units_rows: int | None = flag("--units-rows N", "Rows under the header to leave out.", least=0)
    footer_rows: int | None = flag("--footer-rows N", "Lines at the end to leave out, such as totals.", least=0)
    na: Many = flag("--na TEXT", "Texts that mean missing, in place of NA, N/A, NaN, null and #N/A.", ())
    label_case: Literal["ignore", "keep"] | None = flag("--label-case", "Whether Yes and yes are one label or two.")
    drop_missing: bool = flag("--drop-missing", "Leave out rows that lack a value the command needs.", False)


@dataclass(frozen=True, eq=False, repr=False)
class Writing(Options):
    """Output"""

    output: str | None = flag("-o --output FILE", "Write here, not to stdout. The extension picks the format.")
    to: str | None = flag("--to FORMAT", "csv, tsv or parquet; csv.gz and csv.zst compress.")
    indices: bool = flag("--indices", "Write row numbers, from 0, in place of the input's columns.", False)
    shuffle: bool = flag("--shuffle", "Write rows in random order.", False)
    prefix: str = flag("--prefix TEXT", "Put this before the names of added columns.", "")
    manifest: str | None = flag("--manifest FILE", "Record options and checksums for 'check --manifest'.")


@dataclass(frozen=True, eq=False, repr=False)
class PartsWriting(Writing):
    """Output"""

    out_dir: str | None = flag("-O --out-dir DIR", "Write one file per part into this folder.")


@dataclass(frozen=True, eq=False, repr=False)
class Reporting(Options):
    """Report"""

    output: str | None = flag("-o --output FILE", "Write here, not to stdout. The extension picks the format.")
    format: Literal["table", "csv", "json", "markdown"] | None = flag(
        "--format", "Default: a table on a terminal, CSV in a pipe."
    )
    require: Many = flag("--require RULE", "Exit 1 unless a quoted rule such as 'roc_auc>=0.8' holds.", ())
    plot: str | None = flag("--plot FILE", "Draw the report as .png, .svg or .pdf.")


@dataclass(frozen=True, eq=False, repr=False)
class Slicing(Options):
    """Weights and slices"""

    weight: str | None = flag("-w --weight COL", "Sampling weights.")
    by: Many = flag("--by COLS", "Report each value of these columns separately.", ())


@dataclass(frozen=True, eq=False, repr=False)
class Stratifying(Options):
    """Design"""

    strata: Many = flag("--strata COLS", "Keep the distribution of these columns.", ())
    bins: int | None = flag("--bins N", "Cut numeric strata into N quantile bins.", least=2)
    cuts: str | None = flag("--cuts X,Y", "Cut numeric strata at these points.")


@dataclass(frozen=True, eq=False, repr=False)
class Grouping(Stratifying):
    """Design"""

    group: Many = flag("--group COLS", "Keep rows with the same value together.", ())


@dataclass(frozen=True, eq=False, repr=False)
class Design(Grouping):
    """Design"""

    key: Many = flag("--key COLS", "Decide by this value alone, so a row keeps its part as data grows.", ())
    time: str | None = flag("--time COL", "Train on the past and hold out the future.")
    time_format: str | None = flag("--time-format PATTERN", "How dates are spelt, such as '%d/%m/%Y'.")
    gap: str | None = flag("--gap SPAN", "Drop the training rows this close to the held-out ones: 7d, 12h, 1mo.")


@dataclass(frozen=True, eq=False, repr=False)
class Executing(Options):
    """Running a program"""

    command: str | None = flag("--exec CMD", "Run 'CMD {train} {valid}' on each resample; it prints CSV predictions.")
    jobs: int | None = flag("-j --jobs N", "Programs to run at once. Default: 1.", least=1)


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Options):
    """Sample"""

    count: int | None = flag("-n N", "How many rows (or clusters, or keys).", least=1)
    share: str | None = flag("-p SHARE", "What share: 0.1 or 10%.")
    per_stratum: int | None = flag("--per-stratum N", "How many from each stratum.", least=1)
    method: Literal["random", "bernoulli", "systematic", "head"] = flag("--method", "How to choose.", "random")
    every: str | None = flag("--every K", "systematic: the step, which may be fractional.")
    start: int | None = flag("--start I", "systematic: the first row, from 0. Default: seeded.", least=0)
    order_by: str | None = flag("--order-by COL", "systematic, head: go through the rows in this order.")
    descending: bool = flag("--descending", "Largest or latest first.", False)
    time_format: str | None = flag("--time-format PATTERN", "How the dates in --order-by are spelt.")
    allocation: str | None = flag("--allocation RULE", "Among strata: proportional (default), equal or neyman:COL.")
    min_per_stratum: int | None = flag("--min-per-stratum N", "At least this many from each stratum.", least=1)
    cluster: Many = flag("--cluster COLS", "Draw whole clusters.", ())
    per_cluster: int | None = flag("--per-cluster N", "Then draw N rows from each cluster.", least=1)
    weight: str | None = flag("-w --weight COL", "Make each draw in proportion to this column.")
    replace: bool = flag("--replace", "Draw with replacement.", False)
    key: Many = flag("--key COLS", "Decide by this value alone, so the choice survives growth and sorting.", ())
    add_weights: bool = flag("--add-weights", "Append 'weight': how many input rows each row stands for.", False)


@dataclass(frozen=True, eq=False, repr=False)
class Split(Options):
    """Split"""

    test: str | None = flag("--test SIZE", "A share (0.2, 20%) or a number of rows. Default: 0.2.")
    valid: str | None = flag("--valid SIZE", "Also hold out a validation part.")
    method: Literal["random", "systematic", "head"] = flag("--method", "head puts train on top.", "random")
    only: Literal["train", "valid", "test"] | None = flag("--only", "Write just this part.")
    extend: str | None = flag("--extend FILE", "An earlier split, folder or table: its --key values keep their part.")


@dataclass(frozen=True, eq=False, repr=False)
class Folds(Options):
    """Folds"""

    folds: int | None = flag("-k --folds K", "How many folds. Default: 5.", least=1)
    repeats: int | None = flag("--repeats R", "Repeat with new draws.", least=1)
    method: Literal["kfold", "loo", "shuffle"] = flag(
        "--method", "loo leaves one row or group out; shuffle makes K random holdouts.", "kfold"
    )
    valid: str | None = flag("--valid SIZE", "shuffle: the size of each holdout. Default: 0.2.")
    window: str | None = flag("--window SPAN", "--time: train on this much of the past only.")
    horizon: str | None = flag("--horizon SPAN", "--time: hold out this much in each fold.")


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Options):
    """Resamples"""

    resamples: int | None = flag("-B --resamples B", "How many. Default: 1, or 2000 with --stat.", least=1)
    count: int | None = flag("-n N", "Rows (or groups) in each. Default: as many as the input.", least=1)
    share: str | None = flag("-p SHARE", "Size as a share of the input.")
    block: int | None = flag("--block N", "Draw moving blocks of N consecutive rows.", least=1)
    counts: bool = flag("--counts", "List every row once, with 'count' (0 is out of bag).", False)
    stat: Many = flag(
        "--stat STAT",
        "Report mean:COL (or sum, median, sd, var, q0.9), share:COL=VALUE, ratio:A/B or corr:A,B, with an interval.",
        (),
    )
    level: str | None = flag("--level SHARE", "Confidence level. Default: 0.95.")
    interval: Literal["bca", "percentile"] | None = flag("--interval", "Default: bca.")


@dataclass(frozen=True, eq=False, repr=False)
class Balance(Options):
    """Balance"""

    target: str | None = flag("--target COL", "The class column.")
    method: Literal["down", "up", "smote", "weights"] = flag("--method", "How to balance.", "down")
    ratio: str | None = flag("--ratio R", "Smallest class over largest, afterwards. Default: 1.")
    per_class: int | None = flag("--per-class N", "The class size to reach.", least=1)
    mark: bool = flag("--mark", "Append 'origin' and 'source_row'.", False)


@dataclass(frozen=True, eq=False, repr=False)
class Smote(Options):
    """SMOTE"""

    neighbors: int | None = flag("--neighbors K", "Choose among the K nearest rows. Default: 5.", least=1)
    features: Many = flag("--features COLS", "Use only these columns; others stay empty in new rows.", ())
    exclude: Many = flag("--exclude COLS", "Leave these columns empty in new rows.", ())
    categorical: Many = flag("--categorical COLS", "Treat these columns as categories.", ())
    no_scale: bool = flag("--no-scale", "Measure distance in the columns' own units.", False)
    grow: str | None = flag("--grow F", "Make every class F times its size.")


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Options):
    """Predictions"""

    truth: str | None = flag("--truth COL", "The true values.")
    prob: Many = flag("--prob COLS", "Scores for the positive class; repeat to compare models.", ())
    positive: str | None = flag("--positive LABEL", "The positive class. Known for 0/1, -1/1 and true/false.")


@dataclass(frozen=True, eq=False, repr=False)
class Predicted(Scores):
    """Predictions"""

    pred: Many = flag("--pred COLS", "Predicted numbers or labels; repeat to compare models.", ())
    probs: Many = flag("--probs PATTERN", "A probability column per class, such as 'p_{}'.", ())
    task: Literal["regression", "classification"] | None = flag("--task", "What --pred holds.")
    threshold: str | None = flag("--threshold T", "Positive at or above T (default 0.5), youden, f1 or cost:FP,FN.")


@dataclass(frozen=True, eq=False, repr=False)
class Score(Options):
    """Assessment"""

    metrics: Many = flag("--metrics METRICS", "Which metrics, or 'all'. They are listed below.", ())
    fold: Many = flag("--fold COLS", "Average over these folds, with a standard error.", ())
    baseline: str | None = flag("--baseline COL", "Add each model's paired difference from this one.")
    decompose: str | None = flag("--decompose COL", "Split MSE into bias and variance over rows with the same id.")
    curve: Literal["roc", "pr", "thresholds", "calibration", "confusion"] | None = flag(
        "--curve", "Write this table in place of the metrics."
    )
    ci: bool = flag("--ci", "Add bootstrap intervals.", False)
    resamples: int | None = flag("-B --resamples B", "--ci: how many resamples. Default: 2000.", least=2)
    level: str | None = flag("--level SHARE", "--ci: confidence level. Default: 0.95.")
    group: Many = flag("--group COLS", "--ci: resample whole groups.", ())


@dataclass(frozen=True, eq=False, repr=False)
class Lift(Options):
    """Lift"""

    bins: int = flag("--bins N", "How many equal bins.", 10, least=1)


@dataclass(frozen=True, eq=False, repr=False)
class Check(Options):
    """Checks"""

    key: Many = flag("--key COLS", "Fail if a key is in two parts.", ())
    group: Many = flag("--group COLS", "Fail if a group is in two parts.", ())
    time: str | None = flag("--time COL", "Fail unless each part is later than those before it.")
    time_format: str | None = flag("--time-format PATTERN", "How dates are spelt, such as '%d/%m/%Y'.")
    exclude: Many = flag("--exclude COLS", "Ignore these columns when comparing rows.", ())
    columns: Many = flag("--columns COLS", "Compare these columns' distribution with the first file's.", ())
    population: str | None = flag("--population FILE", "Compare with this file instead, and skip the leak tests.")
    manifest: str | None = flag("--manifest FILE", "Verify the files that this manifest records.")
