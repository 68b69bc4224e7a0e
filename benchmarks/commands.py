"""The commands of the matrix. A word that starts with @ is one of `inputs.py`, and a peer is one of `peers/`."""

from typing import NamedTuple

PROGRAMS = ("qsv", "shuf")  # These peers are no Python scripts.
_MODEL = "sed -e 1s/.*/guess/ -e s/.*,//"  # It takes little time, and predicts the last column.


class Job(NamedTuple):
    name: str
    ours: str
    peer: str
    theirs: str


def _split(name: str, source: str, options: str, design: str) -> Job:
    return Job(name, f"split @{source} {options} -O .", "Polars", f"split @{source} {design}")


def _sample(name: str, source: str, ending: str, peer: str = "DuckDB") -> Job:
    ours = f"sample @{source} -n {{n}} -o out.{ending}"
    return Job(name, ours, peer, f"sample_{peer.lower()} @{source} {{n}} out.{ending}")


# fmt: off
JOBS = [
    Job("`sample -n`, CSV", "sample @customers.csv -n {n} -o out.csv",
        "qsv", "qsv sample --seed 1 {n} @customers.csv -o out.csv"),
    _sample("`sample -n`, Parquet", "customers.parquet", "parquet"),
    _sample("`sample -n`, CSV with a space after each comma", "spaced.csv", "csv"),
    _sample("`sample -n`, nested JSON Lines", "chats.jsonl", "jsonl"),
    _sample("`sample -n`, gzip", "events.csv.gz", "csv", "Polars"),
    _sample("`sample -n`, workbook", "fewest.xlsx", "csv", "Polars"),
    Job("`sample -p`, Parquet to CSV", "sample @events.parquet -p 0.5 -o out.csv",
        "Polars", "sample_share @events.parquet 0.5 out.csv"),
    Job("`sample -p`, to gzip", "sample @clean.csv -p 0.5 -o out.csv.gz",
        "Polars", "sample_share @clean.csv 0.5 out.csv.gz"),
    Job("`sample --per-stratum`", "sample @customers.csv --per-stratum 20 --strata region -o out.csv",
        "Polars", "sample_strata @customers.csv 20"),
    Job("`sample --cluster`", "sample @events.parquet -p 0.1 --cluster user -o out.parquet",
        "Polars", "sample_clusters @events.parquet 0.1"),
    Job("`sample -w`", "sample @events.parquet -n {n} -w amount -o out.parquet",
        "Polars", "sample_weighted @events.parquet {n}"),
    Job("`sample --method pps`", "sample @events.parquet -n {n} -w amount --method pps -o out.parquet",
        "Polars", "sample_pps @events.parquet {n}"),
    Job("`sample --estimate`", "sample @events.parquet -p 1% --estimate f1 --prob p -o out.parquet",
        "Polars", "sample_to_label @events.parquet 0.01"),
    Job("`sample --where --keep`", "sample @events.csv -p 0.1 --where amount>20 --keep id,ts -o out.csv",
        "Polars", "sample_where @events.csv"),
    Job("`sample --shuffle`", "sample @clean.csv -p 100% --shuffle -o out.csv", "shuf", "shuf @clean.csv -o out.csv"),
    _split("`split --strata`, CSV", "customers.csv", "--strata y", "strata"),
    _split("`split --strata`, Parquet", "customers.parquet", "--strata y", "strata"),
    _split("`split --strata`, Arrow", "events.arrow", "--strata y", "strata"),
    _split("`split`, CSV to Parquet", "clean.csv", "--to parquet", "random parquet"),
    _split("`split`, CSV to JSON Lines", "fewer.csv", "--to jsonl", "random jsonl"),
    _split("`split --strata`, 500 float32 columns", "embeddings.parquet", "--strata y", "strata"),
    _split("`split --strata`, text with line breaks", "reviews.csv", "--strata y", "strata"),
    _split("`split --strata`, JSON Lines", "fewer.jsonl", "--strata y", "strata"),
    _split("`split --strata amount:5`", "events.parquet", "--strata amount:5", "bands"),
    Job("`split --shards`", "split @events.parquet --strata y --shards -O .", "Polars", "shards @events.parquet"),
    Job("`split --extend`", "split @events.csv --extend @earlier.csv --key id -O .",
        "Polars", "extend @events.csv @earlier.csv"),
    _split("`split --key`, text ids", "events.csv", "--key id", "key"),
    _split("`split --group`, text ids", "events.parquet", "--group user", "group"),
    _split("`split --time`, CSV", "events.csv", "--time ts", "time"),
    _split("`split --time --per`", "events.parquet", "--time ts --per user --test 1", "latest"),
    _split("`split --similar`", "texts.parquet", "--similar text", "similar"),
    Job("`cv --strata`", "cv @events.csv --strata kind -o out.csv", "Polars", "folds @events.csv"),
    Job("`cv --time`", "cv @events.parquet --time ts --indices -o out.parquet", "Polars", "time_folds @events.parquet"),
    Job("`cv --exec`", f"cv @fewer.csv --exec '{_MODEL} {{{{valid}}}}' -o out.csv",
        "Polars", f"run_folds @fewer.csv '{_MODEL}'"),
    Job("`bootstrap`", "bootstrap @events.parquet -o out.parquet", "Polars", "resample @events.parquet"),
    Job("`bootstrap --stat`", "bootstrap @fewest.csv --stat mean:x0", "NumPy", "mean_interval @fewest.csv"),
    Job("`balance`", "balance @customers.csv --target y -o out.csv", "Polars", "undersample @customers.csv"),
    Job("`balance --method smote`", "balance @numeric.csv --target y --method smote -o out.csv",
        "imbalanced-learn", "smote @numeric.csv"),
    Job("`balance --clean tomek`", "balance @few_numeric.csv --target y --method none --clean tomek -o out.csv",
        "SciPy", "tomek @few_numeric.csv"),
    Job("`score --prob`, CSV", "score @customers.csv --truth y --prob p", "polars-ds", "score @customers.csv"),
    Job("`score --prob`, distinct floats", "score @events.parquet --truth y --prob p",
        "polars-ds", "score @events.parquet"),
    Job("`score --pred`, regression", "score @events.csv --truth amount --pred forecast",
        "Polars", "regression @events.csv"),
    Job("`score --pred`, 20 classes", "score @events.parquet --truth kind --pred guess",
        "Polars", "classes @events.parquet"),
    Job("`score --probs`, 10 classes",
        "score @chances.parquet --truth y --probs p_{{}} --metrics log_loss,roc_auc_macro",
        "polars-ds", "class_probabilities @chances.parquet"),
    Job("`score`, 10 labels a row", "score @tags.parquet --truth y_{{}} --pred guess_{{}} --metrics accuracy,f1_macro",
        "Polars", "label_sets @tags.parquet"),
    Job("`score --by ts:week`", "score @events.parquet --truth y --prob p --by ts:week --metrics roc_auc",
        "polars-ds", "score_weeks @events.parquet"),
    Job("`score --fold`", "score @folds.parquet --truth y --prob p --fold fold --metrics roc_auc",
        "polars-ds", "score_folds @folds.parquet"),
    Job("`score --threshold f1`",
        "score @events.parquet --truth y --prob p --threshold f1 --tune-on @later.parquet --metrics f1",
        "Polars", "tuned @events.parquet @later.parquet"),
    Job("`score --on`, text ids", "score @truths.csv @scores.csv --on id --truth y --prob p",
        "polars-ds", "score @truths.csv @scores.csv"),
    Job("`score --query`", "score @queries.csv --truth y --prob p --query query --skip-empty --metrics ndcg@10",
        "Polars", "ndcg @queries.csv"),
    Job("`score --ci`", "score @fewest.csv --truth y --prob p --metrics roc_auc --ci -B 1000",
        "polars-ds", "auc_interval @fewest.csv"),
    Job("`score --detect`", "score @fewer.parquet --truth y --prob p --baseline x0 --metrics roc_auc --detect 0.01",
        "Polars", "rows_to_detect @fewer.parquet"),
    Job("`score --select --simplest`",
        "score @fewest.csv --truth y --pred p,x0,x1 --task regression --metrics mse --select mse --simplest",
        "NumPy", "selected @fewest.csv"),
    Job("`score --worst`", "score @fewer.parquet --truth y --prob p --metrics log_loss --worst '*'",
        "Polars", "worst @fewer.parquet"),
    Job("`score --population`",
        "score @labelled.csv --value y --population @events.parquet --match kind",
        "Polars", "post_stratified @labelled.csv @events.parquet"),
    Job("`score --plot`", "score @fewer.parquet --truth y --prob p --plot out.png",
        "matplotlib", "plot @fewer.parquet"),
    Job("`lift`", "lift @events.parquet --truth y --prob p", "Polars", "lift @events.parquet"),
    Job("`check` of two parts", "check @first.csv @last.csv", "DuckDB", "shared_rows @first.csv @last.csv"),
    Job("`check --write-clean`", "check @events.csv @repeats.csv --key id --write-clean clean.csv",
        "Polars", "clean @events.csv @repeats.csv"),
    Job("`check --target`", "check @fewer.csv --target y", "Polars", "target_leak @fewer.csv"),
    Job("`check --population`", "check @events.parquet --population @later.parquet --columns amount,p",
        "Polars", "drift @events.parquet @later.parquet"),
    Job("`check --population`, all columns", "check @fewer_events.parquet --population @fewer_later.parquet",
        "Polars", "drift_of_all @fewer_events.parquet @fewer_later.parquet"),
    Job("`check --text`", "check @texts.parquet @questions.parquet --text text",
        "Polars", "contamination @texts.parquet @questions.parquet"),
]
# fmt: on

# These are timed against the same command on `clean.csv`.
IRREGULAR = {
    "A space after each comma": "@spaced.csv",
    "Separators at the end of each row": "@padded.csv",
    "A blank line after every 1,000 rows": "@blank.csv",
    "A comment after every 1,000 rows": "@commented.csv --comment '#'",
    "CR LF": "@crlf.csv",
    "CR alone": "@cr.csv",
    "A bare quote in every fourth row": "@inches.csv",
}
