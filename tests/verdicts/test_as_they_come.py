"""Predictions in the shapes that other tools write."""

import json

import numpy as np
import pytest
from helpers import put, table
from pytest import approx
from sklearn import metrics as m
from sklearn.preprocessing import MultiLabelBinarizer


def lines(rows, name="in.jsonl"):
    put("".join(json.dumps(row) + "\n" for row in rows), name)


def test_a_truth_of_positives_alone_needs_its_absent_value(sk, refused):
    table("fraud.csv", id=[0, 1], y=[1, 1])
    table("log.csv", id=range(10), p=[0.9] * 8 + [0.1] * 2)
    command = "score fraud.csv log.csv --on id --truth y --prob p --metrics precision"
    refused(command, "--absent-truth")
    refused(f"{command} --drop-missing", "--absent-truth")
    assert sk(f"{command} --absent-truth 0").value("precision") == 0.25


def test_a_submission_may_have_the_truth_s_name(sk):
    table("solution.csv", id=[1, 2, 3, 4], target=[0, 0, 1, 1])
    table("submission.csv", id=[4, 3, 2, 1], target=[0.8, 0.35, 0.4, 0.1])
    assert sk("score solution.csv submission.csv --on id --truth target --prob target").value("roc_auc") == 0.75


def test_ids_that_start_anew_in_each_file_are_not_tries(sk, refused):
    table("results/law.csv", doc_id=range(3), acc=[1, 1, 1])
    table("results/maths.csv", doc_id=range(2), acc=[0, 0])
    refused("score results --on doc_id --value acc", "@file")


def test_the_report_states_the_tries_for_each_id(sk):
    table(id=[1, 1, 2, 2], v=[1, 0, 1, 1])
    assert "2 tries" in sk("score in.csv --on id --value v").figure("mean")["note"]


def test_lists_of_flags_are_several_labels(sk):
    lines([{"y": [1, 0, 1], "p": [1, 0, 0]}, {"y": [0, 1, 0], "p": [0, 1, 0]}])
    assert sk("score in.jsonl --truth y --pred p --metrics f1_micro").value("f1_micro") == approx(0.8)


def test_lists_of_names_are_sets(sk):
    random = np.random.default_rng(0)
    truth, said = ([random.permutation(list("abcd"))[: random.integers(4)].tolist() for _ in range(50)] for _ in "yp")
    lines({"y": y, "p": p} for y, p in zip(truth, said))
    flags = MultiLabelBinarizer().fit(truth).transform
    expected = [m.f1_score(flags(truth), flags(said), average=each) for each in ("micro", "macro")]
    result = sk("score in.jsonl --truth y --pred p --metrics f1_micro,f1_macro,accuracy")
    assert result.column("value", float) == approx([*expected, m.accuracy_score(flags(truth), flags(said))])


def test_a_list_is_not_compared_with_a_single_answer(refused):
    lines({"t": str(row), "r": [str(row)]} for row in range(30))
    refused("score in.jsonl --truth t --pred r --metrics accuracy", "r.0")


def test_grades_may_be_labels(sk, refused):
    table(grade=list("CICC"))
    refused("score in.csv --value grade", "--positive")
    assert sk("score in.csv --value grade --positive C").value("mean") == 0.75


@pytest.mark.parametrize(("option", "best"), [("", "slow"), ("--minimize", "quick")])
def test_lower_values_can_be_the_better(sk, option, best):
    table(quick=np.arange(30) % 3, slow=np.arange(30) % 3 + 5)
    result = sk(f"score in.csv --value quick --value slow --select mean {option}")
    assert result.figure("mean_selected")["model"] == best


def test_a_pattern_keeps_its_case_if_anything_matches(sk):
    table(y=[0, 1], p_a=[0.1, 0.9], P_wave=[0.5, 0.2])
    assert sk("score in.csv --truth y --prob 'p_*' --metrics roc_auc").column("model") == ["p_a"]
