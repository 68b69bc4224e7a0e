"""Figures whose plain reading would let a bad model through."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import table
from pytest import approx


def test_slices_share_one_tuned_threshold(sk):
    random = np.random.default_rng(0)
    truth, is_b = random.integers(2, size=2000), np.arange(2000) % 2 == 1
    scores = (0.3 + 0.3 * truth - 0.2 * is_b + random.normal(0, 0.1, 2000)).clip(0, 1)
    table(y=truth, p=scores, g=np.where(is_b, "b", "a"))
    table("valid.csv", y=truth[:1000], p=scores[:1000], g=np.where(is_b, "b", "a")[:1000])
    tuning = "--threshold 'recall>=0.7' --tune-on valid.csv"
    result = sk(f"score in.csv --truth y --prob p {tuning} --by g --reference a --metrics recall")
    positives = np.sort(scores[:1000][truth[:1000] == 1])[::-1]
    threshold = positives[int(np.ceil(0.7 * len(positives))) - 1]
    recalls = [(scores[(truth == 1) & (is_b == each)] >= threshold).mean() for each in (False, True)]
    assert result.value("recall_gap", g="b") == approx(recalls[1] - recalls[0]) and recalls[1] < recalls[0] - 0.4


@pytest.mark.parametrize(("limit", "flagged"), [("10%", 0.1), ("0.125", 0.12)])
def test_a_threshold_can_flag_no_more_than_a_share(sk, limit, flagged):
    table(y=[0, 1] * 50, p=np.arange(100) / 100)
    result = sk(f"score in.csv --truth y --prob p --threshold 'selection_rate<={limit}' --metrics selection_rate")
    assert (result.value("selection_rate"), result.value("threshold")) == approx((flagged, 1 - flagged))


def test_a_history_with_gaps_is_paired_by_time(sk, refused):
    random = np.random.default_rng(0)
    days = [day for day in range(126) if day not in (10, 30, 31, 60, 85, 100)]
    sales = {day: 100.0 * (day % 7) + random.normal() for day in days}
    table("history.csv", day=[date(2024, 1, 1) + timedelta(day) for day in days], y=list(sales.values()))
    table(y=[10.5, 20.5], p=[13.5, 17.5])
    command = "score in.csv --truth y --pred p --metrics mase --history history.csv --time day --season"
    refused(f"{command} 7", "--season 7d")
    scale = np.mean([abs(sales[day] - sales[day - 7]) for day in days if day - 7 in sales])
    assert sk(f"{command} 7d").value("mase") == approx(3 / scale)


@pytest.mark.parametrize("tries", [2, 5, 30])
def test_bias_and_variance_do_not_depend_on_the_number_of_resamples(sk, tries):
    random = np.random.default_rng(tries)
    ids = np.repeat(np.arange(3000), random.binomial(tries, 0.37, 3000))
    table(id=ids, y=ids + 0.5, p=ids + 0.5 + random.normal(size=len(ids)))
    result = sk("score in.csv --truth y --pred p --decompose id")
    assert (result.value("bias2"), result.value("variance")) == approx((0, 1), abs=0.15)


def test_inverted_scores_have_no_ks(sk):
    table(y=[1, 1, 1, 0, 0, 0], p=[0.1, 0.2, 0.3, 0.7, 0.8, 0.9])
    assert sk("score in.csv --truth y --prob p --metrics ks --require 'ks>=0.2'", status=1).value("ks") == 0


def measurements(rows=300, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame({"x": random.normal(size=rows), "z": random.normal(size=rows), "y": np.arange(rows) % 2})


def test_every_part_of_a_folder_is_checked_whatever_its_format(sk, tmp_path):
    (tmp_path / "parts").mkdir()
    measurements().write_ndjson("parts/train.jsonl")
    measurements(seed=1).write_ndjson("parts/test.jsonl")
    sk("check parts")
    measurements().write_json("parts/dev.json")
    assert sk("check parts", status=1).column("value", int) == [300, 0]


@pytest.mark.parametrize("name", ["id", "ticket"])
def test_copies_under_new_ids_are_shared(sk, name):
    measurements().with_row_index(name).write_csv("train.csv")
    pl.concat([measurements().head(7), measurements(50, seed=1)]).with_row_index(name, 1000).write_csv("test.csv")
    assert sk("check train.csv test.csv", status=1).value("shared_rows") == 7


def test_copies_in_32_bits_are_shared(sk):
    measurements().write_parquet("train.parquet")
    measurements().cast({"x": pl.Float32, "z": pl.Float32}).write_parquet("test.parquet")
    assert sk("check train.parquet test.parquet", status=1).value("shared_rows") == 300


def test_rows_that_are_alike_by_chance_are_not_shared(sk):
    random = np.random.default_rng(0)
    table(id=range(1000), age=random.integers(18, 70, 1000), region=random.choice(list("nsew"), 1000))
    sk("split in.csv -O parts")
    assert sk("check parts").value("shared_rows") == 0


def test_a_shared_instruction_is_no_contamination(sk):
    random = np.random.default_rng(0)
    instruction = "Read the question below with care and then answer it in one short sentence of plain English"
    questions = [f"{instruction} {' '.join(f'w{word}' for word in random.integers(9999, size=9))}" for _ in range(400)]
    table("train.csv", text=questions[:300])
    table("test.csv", text=questions[300:])
    assert sk("check train.csv test.csv --text text").value("contaminated_rows") == 0
    table("test.csv", text=[*questions[300:], questions[0].upper()])
    assert sk("check train.csv test.csv --text text", status=1).value("contaminated_rows") == 1
