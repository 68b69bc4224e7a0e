"""What a report leaves out is part of it, and cannot make a gate pass."""

import numpy as np
import polars as pl
import pytest
from helpers import put, table
from pytest import approx

import sampkit

QUARTER = "score in.csv --truth y --pred p --metrics accuracy --drop-missing"


def answer_a_quarter():
    table(y=[0, 1] * 200, p=[0, 1] * 50 + [""] * 300)


def test_unanswered_rows_fail_a_gate_until_a_rule_allows_them(sk):
    answer_a_quarter()
    failed = sk(f"{QUARTER} --require 'accuracy>=0.9'", status=1)
    assert (failed.value("accuracy"), failed.value("unanswered")) == (1, 0.75) and "unanswered" in failed.err
    sk(f"{QUARTER} --require 'accuracy>=0.9' --require 'unanswered<=0.5'", status=1)
    sk(f"{QUARTER} --require 'accuracy>=0.9' --require 'unanswered<=0.75'")


@pytest.mark.parametrize("form", ["table", "csv", "json", "markdown", "html"])
def test_every_format_shows_what_was_left_out(sk, form):
    answer_a_quarter()
    out = sk(f"{QUARTER} --format {form} -q").out
    assert "unanswered" in out and "0.75" in out


def test_python_shows_what_was_left_out():
    frame = pl.DataFrame({"y": [0, 1, 0, 1, None], "p": [0, 1, None, None, 1]})
    report = sampkit.score(frame, truth="y", pred="p", drop_missing=True, require="accuracy>=0.9")
    assert (report["unanswered"].value, report["dropped_rows"].value, report.passed) == (0.5, 1, False)


def test_a_rule_on_unanswered_holds_when_nothing_is_missing(sk):
    table(y=[0, 1], p=[0, 1])
    result = sk(f"{QUARTER} --require 'unanswered<=0.02'")
    assert result.column("metric") == ["accuracy"] and "dropped" not in result.err


def test_lift_and_curves_show_unanswered_rows(sk):
    table(y=[0, 1] * 20, p=[0.1, 0.9] * 10 + [""] * 20)
    lift = sk("lift in.csv --truth y --prob p --drop-missing --require 'lift@10%>=1'", status=1)
    assert set(lift.column("unanswered", float)) == {0.5}
    assert set(sk("score in.csv --truth y --prob p --drop-missing --curve roc").column("unanswered", float)) == {0.5}


def test_a_statistic_counts_its_dropped_rows(sk):
    table(x=[1, 2, 3, "", ""], z=range(5))
    result = sk("bootstrap in.csv --stat mean:x --drop-missing")
    assert (result.value("mean:x"), result.value("unanswered")) == (2, 0.4)


def test_a_model_with_no_answers_fails_by_name(sk):
    put("id,model,v\n1,a,1\n2,a,1\n1,b,\n2,b,\n")
    result = sk("score in.csv --value v --on id --model model --drop-missing --require 'mean>=1'", status=1)
    assert result.value("unanswered", model="b") == 1 and "for b" in result.err


def test_a_class_with_no_rows_has_no_recall_to_pass(sk):
    table(y=[0, 1, 2], p_0=[0.7, 0.1, 0.1], p_1=[0.1, 0.7, 0.1], p_2=[0.1, 0.1, 0.7], p_3=[0.1] * 3)
    result = sk("score in.csv --truth y --probs 'p_{}' --require 'recall>=0.9'", status=1)
    assert result.value("recall", class_="3") is None and result.value("recall", class_="2") == 1


def test_a_total_of_a_sample_that_lost_rows_stops(sk, refused):
    table("all.csv", x=range(1000))
    sk("sample all.csv -n 100 --add-weights -o in.csv")
    pl.read_csv("in.csv").head(50).write_csv("half.csv")
    refused("bootstrap half.csv --stat sum:x -w weight", "where", "match")
    assert sk("bootstrap half.csv --stat mean:x -w weight").value("mean:x") == approx(
        pl.read_csv("half.csv")["x"].mean()
    )


def classes(random):
    truth = random.integers(2, size=60)
    rows = pl.DataFrame({"id": range(60), "y": truth, "m": (0.2 * truth + 0.8 * random.random(60)).round(4)})
    return rows, "--truth y --prob m", ["accuracy", "roc_auc", "precision", "recall"]


def grades(random):
    return pl.DataFrame({"id": range(60), "y": 1, "m": random.integers(2, size=60)}), "--value m", ["mean"]


def rankings(random):
    rows = {"id": range(60), "q": np.arange(60) // 6, "y": random.integers(2, size=60), "m": random.random(60)}
    return pl.DataFrame(rows), "--truth y --prob m --query q", ["map", "mrr", "ndcg@3", "hit@1"]


def saved(rows, kept, layout):
    """Writes the model m's predictions for the `kept` rows alone, and says how `score` is to read them."""
    if layout == "one table":
        rows.with_columns(m=pl.when(kept).then("m")).write_csv("in.csv")
        return "in.csv"
    if layout == "joined":
        rows.write_csv("other.csv")
        rows.filter(kept).drop("y").write_csv("m.csv")
        return "other.csv m.csv --on id"
    pl.concat([rows.filter(kept).with_columns(by=pl.lit("m")), rows.with_columns(by=pl.lit("o"))]).write_csv("in.csv")
    return "in.csv --on id --model by"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", ["one table", "joined", "long"])
@pytest.mark.parametrize("make", [classes, grades, rankings])
def test_removing_predictions_never_turns_a_failed_gate_into_a_passed_one(sk, make, layout, seed):
    random = np.random.default_rng(seed)
    rows, options, metrics = make(random)
    metric = metrics[seed % len(metrics)]
    options += f" --metrics {metric}"
    whole = sk(f"score {saved(rows, pl.lit(True), layout)} {options}").value(metric, model="m")
    options += f" --require '{metric}[m]>{whole}'"
    sk(f"score {saved(rows, pl.lit(True), layout)} {options}", status=1)
    removals = [pl.col("id") // 6 % 3 == seed % 3]
    # A run that lists fewer items for a query is another ranking, and may well be a better one.
    if make is not rankings or layout == "one table":
        removals += [(pl.col("m") > 0.5) != (pl.col("y") == 1), pl.col("id").is_in(random.choice(60, 20).tolist())]
    for removed in removals:
        command = f"score {saved(rows, ~removed, layout)} {options}"
        sk(command, status=(1, 2))
        sk(f"{command} --drop-missing", status=1)
