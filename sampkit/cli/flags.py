"""Every flag, declared once. A flag sets the keyword that has its long name, and the library checks the value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sampkit.api.names import method_names


@dataclass(frozen=True)
class Flag:
    spelling: str  # In a spelling such as "-w --weight COL", COL or COLS makes the shell complete column names.
    help: str
    whole: bool = False
    repeated: bool = False
    choices: Sequence[str] = ()
    heading: str = ""

    @cached_property
    def names(self) -> list[str]:
        return [word for word in self.spelling.split() if word.startswith("-")]

    @property
    def metavar(self) -> str | None:
        last = self.spelling.split()[-1]
        return None if last.startswith("-") else last

    @cached_property
    def keyword(self) -> str:
        return self.names[-1].lstrip("-").replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return not self.metavar and not self.choices


def _under(heading: str, *flags: Flag) -> list[Flag]:
    return [replace(flag, heading=heading) for flag in flags]


_CLASSIC = "A classic bootstrap interval. These are too narrow with few events."
_RANGE = Flag("--range LOW,HIGH", "The values' limits, with which there is always an interval. Either may be a column.")

RUNNING = _under(
    "Running",
    Flag("--scheduler ADDRESS", "Run on a Dask cluster; 'local' or 'local:N' starts one here."),
    Flag("-q --quiet", "No summary and no progress bar."),
)

SEED = _under(
    "Running",
    Flag("--seed N", "A whole number, or 'random' to draw one and print it. Default: 0."),
)

READING = _under(
    "Input",
    Flag("-d --delimiter CHAR", "Field separator, 'tab' or 'whitespace'. Default: told from the file."),
    Flag("--encoding NAME", "Such as cp1252 or utf-16. Default: UTF-8."),
    Flag("--decimal-comma", "Numbers are written as 0,5."),
    Flag("--no-quotes", "Quote marks are plain text, as in raw TSV."),
    Flag("--quotes", "Quote marks enclose cells, though the lines look like whole rows."),
    Flag("--comment TEXT", "Skip the lines that start with this, such as '#'."),
    Flag("--sheet NAME", "The sheet of a workbook, by name or from 1."),
    Flag("--lines", "Each line is a row, in the column 'line': for logs and lists of files."),
    Flag("--records KEY", "The rows of a JSON document are the array under this key."),
    Flag("--no-header", "There is no header; columns are column_1, column_2..."),
    Flag("--header", "The first row is the header, though it looks like data."),
    Flag("--skip-rows N", "Lines above the header. Default: told from the file.", whole=True),
    Flag("--units-rows N", "Rows under the header to leave out.", whole=True),
    Flag("--footer-rows N", "Lines at the end to leave out, such as totals.", whole=True),
    Flag("--na TEXT", "Texts that mean missing, in place of NA, N/A, NaN, null and #N/A.", repeated=True),
    Flag("--label-case", "Whether Yes and yes are one label or two.", choices=["ignore", "keep"]),
    Flag("--drop-missing", "Leave out rows that lack a value the command needs."),
)

WHERE = _under(
    "Rows",
    Flag("--where RULE", "Use only such rows: 'amount>100', 'region=north,south'. Repeat it for 'and'.", repeated=True),
)

WRITING = _under(
    "Output",
    Flag("--keep COLS", "Write only these input columns. '!text' leaves one out.", repeated=True),
    Flag("-o --output FILE", "Write here, not to stdout. The extension picks the format."),
    Flag("--to FORMAT", "csv, tsv, jsonl, parquet or arrow; .gz or .zst compresses text."),
    Flag("--indices", "Write row numbers, from 0, in place of the input's columns."),
    Flag("--shuffle", "Write rows in random order."),
    Flag("--shards", "Write each output as a folder of files."),
    Flag("--prefix TEXT", "Put this before the names of added columns."),
    Flag("--manifest FILE", "Record options and checksums for 'check --manifest'."),
)

OUT_DIR = _under(
    "Output",
    Flag("-O --out-dir DIR", "Write one file per part into this folder."),
)

REPORTING = _under(
    "Report",
    Flag("-o --output FILE", "Write here, not to stdout. The extension picks the format."),
    Flag(
        "--format",
        "Default: a table on a terminal, CSV in a pipe.",
        choices=["table", "csv", "json", "markdown", "html"],
    ),
    Flag("--require RULE", "Exit 1 unless a quoted rule such as 'roc_auc>=0.8' holds.", repeated=True),
    Flag("--plot FILE", "Draw the report as .png, .svg or .pdf."),
)

SLICING = _under(
    "Weights and slices",
    Flag("-w --weight COL", "Sampling weights. Those of sample --add-weights bring their design."),
    Flag("--count COL", "Each row stands for this many cases."),
    Flag("--by COLS", "Report each value of these columns separately.", repeated=True),
    Flag("--population FILE", "Weight the rows to this file's margins, and estimate the figure there."),
    Flag("--match COLS", "The columns whose margins those are.", repeated=True),
    Flag("--totals COL", "Each row of --population stands for this many."),
)

STRATA = _under(
    "Design",
    Flag("--strata COLS", "Keep the distribution of these columns.", repeated=True),
    Flag("--bins N", "Cut numeric strata into N quantile bins.", whole=True),
    Flag("--cuts X,Y", "Cut numeric strata at these points."),
)

GROUP = _under(
    "Design",
    Flag("--group COLS", "Keep rows with the same value together.", repeated=True),
)

KEY_AND_TIME = _under(
    "Design",
    Flag("--similar COLS", "Keep near-copies of these texts together.", repeated=True),
    Flag("--key COLS", "Decide by this value alone, so a row keeps its part as data grows.", repeated=True),
    Flag("--time COL", "Train on the past and hold out the future."),
    Flag("--time-format PATTERN", "How dates are spelt, such as '%d/%m/%Y'."),
    Flag("--gap SPAN", "Drop the training rows this close to the held-out ones: 7d, 12h, 1mo."),
)

PROGRAM = _under(
    "Running a program",
    Flag(
        "--exec CMD",
        "Run 'CMD {train} {valid}' on each resample; it prints CSV predictions, or writes them to {out}.",
        repeated=True,
    ),
    Flag("--grid NAME=A,B", "Fill in {NAME} with each value in turn.", repeated=True),
    Flag("--hide COLS", "Leave these columns, such as the truth, out of {valid}.", repeated=True),
    Flag("--with-train", "Predict the training rows too, and add 'part'."),
    Flag("-j --jobs N", "Programs to run at once. Default: 1.", whole=True),
)

SAMPLE = _under(
    "Sample",
    Flag("-n N", "How many rows (or clusters, or keys).", whole=True),
    Flag("-p SHARE", "What share: 0.1 or 10%."),
    Flag("--per-stratum N", "How many from each stratum.", whole=True),
    Flag("--margin SHARE", "As many as estimate any share within this margin, such as 3%."),
    Flag("--level SHARE", "The confidence level of --margin. Default: 0.95."),
    Flag("--method", "How to choose. Default: random.", choices=method_names("sample")),
    Flag("--every K", "systematic: the step, which may be fractional."),
    Flag("--start I", "systematic: the first row, from 0. Default: seeded.", whole=True),
    Flag("--order-by COL", "systematic, head: go through the rows in this order."),
    Flag("--descending", "Largest or latest first."),
    Flag("--time-format PATTERN", "How the dates in --order-by are spelt."),
    Flag("--allocation RULE", "Among strata: proportional (default), equal, neyman:COL, or web=0.7,code=0.3."),
    Flag("--min-per-stratum N", "At least this many from each stratum.", whole=True),
    Flag("--cluster COLS", "Draw whole clusters.", repeated=True),
    Flag("--per-cluster N", "Then draw N rows from each cluster.", whole=True),
    Flag("-w --weight COL", "Draw in proportion to this column; exactly so with --method pps."),
    Flag("--replace", "Draw with replacement."),
    Flag("--key COLS", "Decide by this value alone, so the choice survives growth and sorting.", repeated=True),
    Flag("--add-weights", "Append 'weight', the input rows that each row stands for, and the design."),
    Flag("--estimate METRICS", "Choose the rows to label that estimate these best. Adds weights.", repeated=True),
    Flag("--prob COL", "--estimate: the model's probabilities."),
    Flag("--threshold T", "--estimate: positive at or above T. Default: 0.5."),
)

SPLIT = _under(
    "Split",
    Flag("--test SIZE", "A share (0.2, 20%) or a number of rows. Default: 0.2."),
    Flag("--valid SIZE", "Also hold out a validation part."),
    Flag("--method", "head puts train on top. Default: random.", choices=method_names("split")),
    Flag("--test-from TIME", "--time: test starts here, such as 2024-07-01."),
    Flag("--valid-from TIME", "--time: valid starts here."),
    Flag("--only", "Write just this part.", choices=["train", "valid", "test"]),
    Flag("--per COLS", "--time: hold out the latest rows of each user or series.", repeated=True),
    Flag("--extend FILE", "An earlier split, folder or table: its --key values keep their part."),
)

FOLDS = _under(
    "Folds",
    Flag("-k --folds K", "How many folds. Default: 5.", whole=True),
    Flag("--repeats R", "Repeat with new draws.", whole=True),
    Flag(
        "--method",
        "loo leaves one row or group out; shuffle makes K random holdouts. Default: kfold.",
        choices=method_names("cv"),
    ),
    Flag("--valid SIZE", "shuffle: the size of each holdout. Default: 0.2."),
    Flag("--window SPAN", "--time: train on this much of the past only."),
    Flag("--horizon SPAN", "--time: hold out this much in each fold."),
    Flag("--step SPAN", "--time: the distance between folds. Default: the horizon."),
    Flag("--train-sizes SIZES", "--exec: also train on nested subsets, such as 10%,30%,100%.", repeated=True),
)

BOOTSTRAP = _under(
    "Resamples",
    Flag("-B --resamples B", "How many. Default: 1, or 2000 with --stat.", whole=True),
    Flag("-n N", "Rows (or groups) in each. Default: as many as the input.", whole=True),
    Flag("-p SHARE", "Size as a share of the input."),
    Flag("--block N", "Draw moving blocks of N consecutive rows.", whole=True),
    Flag("--counts", "List every row once, with 'count' (0 is out of bag)."),
    Flag(
        "--stat STAT",
        "Report mean:COL (or sum, median, sd, var, q0.9), share:COL=VALUE, ratio:A/B or corr:A,B, with an interval.",
        repeated=True,
    ),
    _RANGE,
    Flag("--level SHARE", "Confidence level. Default: 0.95."),
    Flag("--interval", _CLASSIC, choices=["bca", "percentile"]),
)

BALANCE = _under(
    "Balance",
    Flag("--target COL", "The class column."),
    Flag("--method", "How to balance. Default: down.", choices=method_names("balance")),
    Flag("--ratio R", "Smallest class over largest, afterwards. Default: 1."),
    Flag("--per-class N", "The class size to reach.", whole=True),
    Flag("--clean", "Then drop rows that lie among another class.", choices=["tomek", "enn"]),
    Flag("--mark", "Append 'origin' and 'source_row'."),
)

SMOTE = _under(
    "SMOTE and cleaning",
    Flag("--neighbors K", "Choose among the K nearest rows. Default: 5.", whole=True),
    Flag("--features COLS", "Use only these columns; others stay empty in new rows.", repeated=True),
    Flag("--exclude COLS", "Leave these columns empty in new rows.", repeated=True),
    Flag("--categorical COLS", "Treat these columns as categories.", repeated=True),
    Flag("--no-scale", "Measure distance in the columns' own units."),
    Flag("--grow F", "Make every class F times its size."),
)

SCORES = _under(
    "Predictions",
    Flag("--truth COL", "The true values; 'y_{}' for a column per label."),
    Flag("--prob COLS", "Scores for the positive class: a model each. 'p_*' names several.", repeated=True),
    Flag("--positive LABEL", "The positive class. Known for 0/1, -1/1 and true/false."),
    Flag("--on COLS", "Join the files on these ids; each that has predictions is a model.", repeated=True),
    Flag("--model COL", "A long table's column of model names."),
    Flag("--absent-truth VALUE", "--on: the truth of the ids that its file lacks, such as 0."),
)

OTHER_PREDICTIONS = _under(
    "Predictions",
    Flag("--pred COLS", "Predicted numbers or labels; repeat to compare models.", repeated=True),
    Flag("--probs PATTERN", "A probability column per class, such as 'p_{}'.", repeated=True),
    Flag("--value COLS", "Scores that the items have already; there is no truth.", repeated=True),
    Flag("--query COLS", "Rank the rows of each query by --prob.", repeated=True),
    Flag("--minimize", "A lower --value is better."),
    _RANGE,
    Flag("--skip-empty", "--query: leave out the queries with nothing relevant."),
    Flag("--lower COLS", "The lower bounds of predicted intervals.", repeated=True),
    Flag("--upper COLS", "Their upper bounds.", repeated=True),
    Flag("--missing-wrong", "A missing predicted label is a wrong answer."),
    Flag("--prior TRAINED,REAL", "Undo balancing: the share of positives in training, and really."),
    Flag("--task", "What --pred holds.", choices=["regression", "classification"]),
    Flag("--threshold T", "Positive at or above T (default 0.5), youden, f1, cost:FP,FN or 'precision>=0.9'."),
    Flag("--tune-on FILE", "Tune such a threshold on these other rows.", repeated=True),
)
HISTORY = _under(
    "History, for mase",
    Flag("--history FILE", "Earlier values of the truth."),
    Flag("--series COLS", "The columns that name a series.", repeated=True),
    Flag("--time COL", "The history's times."),
    Flag("--time-format PATTERN", "How they are spelt."),
    Flag("--season N", "Rows in a season, or a span such as 7d. Default: 1."),
)

SCORING = _under(
    "Assessment",
    Flag("--metrics METRICS", "Which metrics, or 'all'. They are listed below.", repeated=True),
    Flag("--fold COLS", "Average over these folds, with a standard error.", repeated=True),
    Flag("--baseline COL", "Add each model's paired difference from this one."),
    Flag("--p-values", "Test those differences."),
    Flag("--reference VALUE", "Add each --by slice's gap from this one."),
    Flag("--select METRIC", "Name the best model, and correct its figure for the pick."),
    Flag("--simplest", "--select: take the first model within one standard error of the best."),
    Flag("--worst COLS", "Search these columns ('*': all) for slices where the first metric is worse.", repeated=True),
    Flag("--detect D", "Add the rows at which a true difference of D would show in 80% of tests."),
    Flag("--decompose COL", "Split MSE into bias and variance over rows with the same id."),
    Flag(
        "--curve",
        "Write this table in place of the metrics.",
        choices=["roc", "pr", "thresholds", "calibration", "net-benefit", "confusion"],
    ),
    Flag("--bins N", "calibration: how many bins. Default: 10.", whole=True),
    Flag("--equal-rows", "calibration: bins of equal rows, not equal width."),
)

INTERVALS = _under(
    "Intervals",
    Flag("--ci", "Add intervals."),
    Flag("--level SHARE", "Confidence level. Default: 0.95."),
    Flag("-B --resamples B", "How many resamples. Default: 2000.", whole=True),
)

UNITS = _under("Intervals", Flag("--group COLS", "Rows with the same value are not independent.", repeated=True))

SAMPLING = _under(
    "Intervals",
    Flag("--strata COLS", "The rows were sampled within these strata.", repeated=True),
    Flag("--block N", "The rows are a series; runs of N are independent.", whole=True),
    Flag("--interval", _CLASSIC, choices=["bca", "percentile"]),
)

LIFT = _under(
    "Lift",
    Flag("--bins N", "How many equal bins. Default: 10.", whole=True),
)

CHECK = _under(
    "Checks",
    Flag("--key COLS", "Fail if a key is in two parts.", repeated=True),
    Flag("--group COLS", "Fail if a group is in two parts. With --ci, its rows are not independent.", repeated=True),
    Flag("--time COL", "Fail unless each part is later than those before it."),
    Flag("--time-format PATTERN", "How dates are spelt, such as '%d/%m/%Y'."),
    Flag("--target COL", "Fail if another column alone predicts this one almost perfectly."),
    Flag("--text COLS", "Fail if a text is largely in an earlier part; or EARLIER=LATER.", repeated=True),
    Flag("--ngram N", "--text: compare runs of N words. Default: 8.", whole=True),
    Flag("--exclude COLS", "Ignore these columns.", repeated=True),
    Flag("--columns COLS", "Compare these columns' distribution with the first file's.", repeated=True),
    Flag("--population FILE", "Compare with this file instead, and skip the leak tests."),
    Flag("--by COLS", "Compare each day or site with the whole reference.", repeated=True),
    Flag("--write-leaks FILE", "List every leak in this CSV file."),
    Flag("--write-clean FILE", "Write the first part without the rows that leak, and check that."),
    Flag("--manifest FILE", "Verify the files that this manifest records."),
)
