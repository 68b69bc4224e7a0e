"""Scored items, free text, ranking, forecasts and several labels."""

from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pytest
from helpers import table
from pytest import approx
from scipy import stats
from sklearn import metrics as m

from sampkit.metrics import ranking


def bounds(figure):
    return [figure["lower"], figure["upper"]]


def test_ids_count_equally_and_pass_at_k_has_no_bias(sk):
    tries = {"a": [1, 0, 0, 0, 1], "b": [0, 0, 0], "c": [1, 1, 0, 1]}
    table(id=[name for name in tries for _ in tries[name]], ok=[str(bool(t)) for some in tries.values() for t in some])
    result = sk("score in.csv --value ok --on id --metrics mean,pass@2,pass@3,pass@4")
    assert result.value("mean") == approx(np.mean([np.mean(some) for some in tries.values()]))
    for k in (2, 3):
        expected = np.mean([np.mean([any(drawn) for drawn in combinations(some, k)]) for some in tries.values()])
        assert result.value(f"pass@{k}") == approx(expected)
    assert result.figure("mean")["n"] == "3" and "4 or more rows" in result.figure("pass@4")["note"]


def test_ids_are_the_units_of_an_interval(sk):
    right = np.arange(40) < 30
    table(id=np.arange(40).repeat(25), ok=right.repeat(25) * 1)
    assert bounds(sk("score in.csv --value ok --on id --ci").figure("mean")) == approx(
        list(stats.binomtest(30, 40).proportion_ci())
    )


def test_grades_are_paired_by_id(sk, refused):
    random = np.random.default_rng(0)
    old, gain = random.normal(5, 2, 400), random.normal(0.1, 0.3, 400)
    table("old.csv", id=range(400), grade=old, topic=np.arange(400) % 2)
    table("new.csv", id=range(399, -1, -1), grade=(old + gain)[::-1])
    result = sk("score old.csv new.csv --on id --value grade --baseline old --p-values")
    test = stats.ttest_1samp(gain, 0)
    assert bounds(result.figure("mean_diff")) == approx(list(test.confidence_interval()), abs=0.004)
    assert np.log(result.value("mean_p")) == approx(np.log(test.pvalue), rel=0.15)
    assert sk("score old.csv new.csv --on id --value grade --by topic").value("mean", topic="1", model="old") == approx(
        old[1::2].mean()
    )
    refused("score old.csv --value grade --truth topic", "--truth")


def test_accuracy_of_any_number_of_answers(sk, refused):
    truth = [f"answer {number}" for number in range(5000)]
    table(y=truth, p=truth[:3000] + [f"other {number}" for number in range(1900)] + [""] * 100)
    refused("score in.csv --truth y --pred p", "--drop-missing")
    for metrics in ("", "--metrics accuracy"):
        figure = sk(f"score in.csv --truth y --pred p --missing-wrong --ci {metrics}").figure("accuracy")
        assert [figure["value"], *bounds(figure)] == approx([0.6, *stats.binomtest(3000, 5000).proportion_ci()])
    refused("score in.csv --truth y --pred p --missing-wrong --metrics f1_macro", "--metrics accuracy")


def test_a_missing_label_is_wrong_and_no_class(sk):
    y, p = list("aabbcc"), ["a", "", "b", "a", "c", ""]
    table(y=y, p=p, two=[1, 1, 0, 0, 0, 1], guess=[1, "", 0, "", 0, 1])
    result = sk("score in.csv --truth y --pred p --missing-wrong")
    for how in ("macro", "micro"):
        assert result.value(f"f1_{how}") == approx(m.f1_score(y, p, labels=list("abc"), average=how))
    assert result.value("accuracy") == 0.5 and set(result.column("class")) == {"", *"abc"}
    result = sk("score in.csv --truth two --pred guess --missing-wrong")
    assert [result.value(name) for name in ("tp", "fn", "fp", "tn")] == [2, 1, 1, 2]


def of_one_order(relevance, k):
    hits, places = np.array(relevance) > 0, np.arange(1, len(relevance) + 1)
    return [
        (np.cumsum(hits) / places)[hits].mean(),
        1 / places[hits][0],
        hits[:k].sum() / k,
        hits[:k].sum() / hits.sum(),
        hits[:k].any(),
    ]


def test_ranking_metrics_are_means_over_the_orders_of_ties(sk, monkeypatch):
    monkeypatch.setattr(ranking, "_ROWS_AT_A_TIME", 20)
    random, rows, expected = np.random.default_rng(0), [], []
    for query in range(40):
        size = random.integers(2, 7)
        relevance, scores = random.choice(4, size, p=[0.6, 0.2, 0.1, 0.1]), random.integers(3, size=size)
        rows += [(f"q{query}", *pair, query % 3) for pair in zip(relevance, scores)]
        if relevance.any():
            orders = [order for order in map(list, permutations(range(size))) if (np.diff(scores[order]) <= 0).all()]
            means = np.mean([of_one_order(relevance[order], 3) for order in orders], axis=0)
            expected.append([m.ndcg_score([relevance], [scores], k=3), *means, query % 3])
    table(**dict(zip(["q", "rel", "s", "w"], zip(*random.permutation(np.array(rows, object))))))
    metrics, expected = "ndcg@3,map,mrr,precision@3,recall@3,hit@3", np.array(expected)
    command = f"score in.csv --query q --truth rel --prob s --metrics {metrics} --skip-empty"
    result = sk(command)
    assert result.column("value", float)[:6] == approx(expected[:, :-1].mean(axis=0))
    assert result.value("skipped_queries") == 40 - len(expected) and result.rows[0]["n"] == str(len(expected))
    assert sk(f"{command} -w w").column("value", float)[:6] == approx(np.average(expected[:, :-1], 0, expected[:, -1]))


def test_a_query_lies_in_one_slice(refused):
    table(q=[1, 1], rel=[1, 0], s=[0.3, 0.2], site=["a", "b"])
    refused("score in.csv --query q --truth rel --prob s --by site", "line 3", "must agree")


def test_mase_scales_each_series_by_its_own_history(sk, refused):
    days = [f"2024-01-0{day}" for day in (3, 1, 4, 2)]
    table("past.csv", shop=["a"] * 4 + ["b"] * 4, day=days * 2, y=[4, 1, 7, 2, 300, 100, 400, 200])
    table(shop=["a", "a", "b"], y=[8, 9, 500], p=[7, 6, 450])
    command = "score in.csv --truth y --pred p --history past.csv --time day"
    assert sk(f"{command} --series shop").value("mase") == approx((2 / 2 + 50 / 100) / 2)
    assert sk(f"{command} --series shop --season 2").value("mase") == approx((2 / 4 + 50 / 200) / 2)
    refused(command, "twice", "--series")
    refused(f"{command} --series shop --season 4", "5 or more rows")
    refused("score in.csv --truth y --pred p --metrics mase", "--history")


def test_blocks_widen_the_interval_of_a_series(sk, refused):
    table(y=[0] * 1000, p=np.random.default_rng(0).normal(size=50).repeat(20))
    command = "score in.csv --truth y --pred p --metrics mae --ci"
    assert sk(f"{command} --block 20").figure("mae")["se"] == approx(sk(command).figure("mae")["se"] * 20**0.5, rel=0.1)
    refused("score in.csv --truth y --pred p --block 20", "--ci")


def test_bounds_alone_and_bounds_that_cross(sk, refused):
    table(y=[1, 2, 3, 4], lo=[1, 0, 4, 0], hi=[2, 1, 6, 4])
    assert sk("score in.csv --truth y --lower lo --upper hi").column("value", float) == [0.5, 2]
    refused("score in.csv --truth y --lower hi --upper lo", "line 2", "above")


def test_several_labels_as_predicted_flags(sk, refused):
    table(y_a=[1, 0, 1], y_b=["true", "true", "false"], y_pred_b=[1, 0, 0], y_pred_a=[1, 0, 0])
    result = sk("score in.csv --truth 'y_{}' --pred 'y_pred_{}'")
    assert [result.value("accuracy"), result.value("hamming_loss"), result.value("recall", class_="a")] == approx(
        [1 / 3, 1 / 3, 0.5]
    )
    table(y_a=[1, 0], y_b=[1, 0], p_a=[0.5, 0.1])
    refused("score in.csv --truth 'y_{}' --probs 'p_{}'", 'label "b"')


def test_ordinal_labels_go_by_number_not_by_text(sk):
    y, p = [1, 2, 10, 10, 2], [2, 2, 2, 10, 1]
    table(y=y, p=p)
    assert sk("score in.csv --truth y --pred p --metrics kappa_quadratic").value("kappa_quadratic") == approx(
        m.cohen_kappa_score(y, p, weights="quadratic")
    )


FAMILIES = {
    "mean": "--value a,b",
    "ndcg@10": "--query q --truth y_a --prob a,b",
    "f1_macro": "--truth 'y_{}' --probs 'p_{}' --probs 'q_{}'",
    "wape": "--truth p_a --pred a,b",
    "width": "--truth p_a --lower a,b --upper top,higher",
    "calibration_slope": "--truth y_a --prob a,b",
}


@pytest.mark.parametrize("metric", FAMILIES)
@pytest.mark.parametrize("folds", ["", "--fold fold"])
def test_every_family_takes_the_shared_options(sk, metric, folds):
    random, query = np.random.default_rng(0), np.arange(1200) // 4
    chances = {name: random.random(1200) for name in ("a", "b", "p_a", "p_b", "q_a", "q_b")}
    flags = {name: random.integers(2, size=1200) for name in ("y_a", "y_b")}
    table(
        q=query, site=query % 2, fold=query % 5, w=1 + query % 3, top=[1] * 1200, higher=[2] * 1200, **chances, **flags
    )
    options = f"--baseline '{'q_{}' if metric == 'f1_macro' else 'b'}' --by site -w w {folds} --ci -B 100 --plot p.svg"
    result = sk(
        f"score in.csv {FAMILIES[metric]} --metrics {metric} {options} --require '{metric}_diff.lower>5'", status=1
    )
    assert len(result.rows) == 6 and "<svg" in Path("p.svg").read_text()
    assert all(float(row["lower"]) < float(row["value"]) < float(row["upper"]) for row in result.rows)


def test_a_history_that_holds_the_scored_rows_ends_before_them(sk):
    table("all.csv", shop=[*"aaaabbb"], t=[1, 2, 3, 4, 1, 2, 3], y=[0, 1, 10, 50, 0, 2, 6])
    table(shop=[*"ab"], t=[3, 4], y=[10.001, 8], p=[7.001, 14])
    result = sk("score in.csv --truth y --pred p --history all.csv --time t --series shop --metrics mase")
    assert result.value("mase") == approx((3 / 1 + 6 / 3) / 2) and "left out 2 rows" in result.err


def test_bounds_that_a_star_finds_are_paired_by_name(sk, refused):
    table(y=[0, 3, -3, 9], lo_95=[-5] * 4, lo_80=[-1] * 4, hi_80=[1] * 4, hi_95=[5] * 4, q9=[2] * 4, q99=[6] * 4)
    report = sk("score in.csv --truth y --lower 'lo_*' --upper 'hi_*' --metrics coverage")
    assert (report.column("model"), report.column("value", float)) == (["lo_95", "lo_80"], [0.75, 0.25])
    refused("score in.csv --truth y --lower 'lo_*' --upper 'q*'", "goes with which")


@pytest.mark.parametrize("others", [0, 40])
def test_an_answer_may_spell_its_number_another_way(sk, others):
    words = [f"w{number}" for number in range(others)]
    table(y=["18.5", "0.5", "1000", "3", "7", "2", *words], p=["18.50", ".5", "1e3", "+3", "007", "2.5", *words])
    assert sk("score in.csv --truth y --pred p --metrics accuracy").value("accuracy") == (4 + others) / (6 + others)
