from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import DATA, read, table

from sampkit.columns import long_labels

SEEDS = range(8)


def test_a_sample_and_a_split_by_one_key_are_independent(sk):
    table(id=range(20_000))
    sk("sample in.csv -p 10% --key id -o sample.csv")
    parts = sk("split sample.csv --key id").count("part")
    assert parts["test"] / parts.total() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("again", ["split train.csv", "split train.csv --test 0.25", "split train.csv --test 0.6"])
@pytest.mark.parametrize("keys", [300, 20_000])
def test_a_seed_that_is_reused_on_a_keyed_part_is_refused(sk, refused, again, keys):
    table(id=range(keys))
    sk("split in.csv --key id --only train -o train.csv")
    refused(f"{again} --key id", "same seed", "--seed")
    assert len(sk(f"{again} --key id --seed 1").count("part")) == 2


def test_keys_keep_their_part_through_growth_sorting_and_shards(sk):
    def parts(ids):
        table(id=ids)
        return {row["id"]: row["part"] for row in sk("split in.csv --key id --valid 0.1").rows}

    whole = parts(range(2000, 0, -1))
    assert {**parts(range(1, 900)), **parts(range(900, 2001))} == whole
    assert set(sk("split in.csv --key id --only test").column("id")) == {
        k for k, v in whole.items() if v == "test" and int(k) >= 900
    }


def test_rare_and_missing_classes_are_strata_too(sk):
    table(y=["a"] * 92 + ["b"] * 8)
    assert all(sk(f"split in.csv --test 0.25 --strata y --only test --seed {s}").count("y")["b"] == 2 for s in SEEDS)
    table(i=range(60), y=["a", "b", ""] * 20)
    assert sk("split in.csv --test 0.25 --strata y --only test").count("y") == {"a": 5, "b": 5, "": 5}


def test_an_absent_class_is_named(sk):
    table(y=list("aaaaabbbbc"))
    result = sk("split in.csv --strata y")
    assert result.count("part") == {"train": 8, "test": 2} and 'absent from test: "c"' in result.err


def test_many_small_strata_in_folds(sk):
    table(s=list(range(100)) * 7)
    result = sk("cv in.csv --strata s")
    assert set(result.count("fold").values()) == {140}
    assert len(result.count("s", "fold")) == 500 and set(result.count("s", "fold").values()) == {1, 2}


def test_groups_are_sized_by_rows(sk):
    table(g=["big"] * 16 + list("abcd"))
    assert all(sk(f"split in.csv --group g --only test --seed {s}").column("g") == list("abcd") for s in SEEDS)
    table(g=["big"] * 6 + list("abcdefghijklmn"))
    assert all(sk(f"split in.csv --group g --seed {s}").count("part")["test"] == 4 for s in SEEDS)


@pytest.mark.parametrize("days", [[3, 1, 4, 2, 6, 5], [1, 1, 2, 2, 2, 3]])
@pytest.mark.parametrize("size", ["0.2", "0.5", "0.8"])
def test_the_past_trains(sk, days, size):
    table(day=days)
    rows = sk(f"split in.csv --time day --test {size}").rows
    train, test = ([int(row["day"]) for row in rows if row["part"] == part] for part in ("train", "test"))
    assert max(train) < min(test) and len(rows) == 6


def test_the_column_with_fewest_values_leads(sk):
    table(site=np.repeat(range(100), 5), y=[0, 0, 0, 0, 1] * 100)
    assert all(sk(f"split in.csv --strata site,y --only test --seed {s}").count("y")["1"] == 20 for s in SEEDS)


def test_three_parts_are_rounded_jointly(sk):
    table(s=list("aaaabbbccc"))
    for seed in SEEDS:
        result = sk(f"split in.csv --strata s --test 0.1 --valid 0.1 --seed {seed}")
        assert result.count("s", "part")["a", "train"] >= 3 and result.count("part")["train"] == 8


@pytest.mark.parametrize("command", ["split", "split --valid 0.1", "cv"])
def test_groups_with_strata(sk, command):
    random = np.random.default_rng(0)
    group = np.repeat(range(300), random.integers(1, 30, 300))
    y = (random.random(len(group)) < random.beta(1, 4, 300)[group]).astype(int)
    table(g=group, y=y)
    shares = {"train": 0.7 if "--valid" in command else 0.8, "valid": 0.1}
    held_out = []
    for seed in range(4):
        part = np.array(
            sk(f"{command} in.csv --group g --strata y --seed {seed}").column("fold" if command == "cv" else "part")
        )
        for name in set(part):
            assert (part == name).mean() == pytest.approx(shares.get(name, 0.2), abs=0.001)
            assert y[part == name].mean() == pytest.approx(y.mean(), abs=0.002)
        held_out.append(set(group[part == ("1" if command == "cv" else "test")]))
    assert all(len(held_out[0] & other) < 0.45 * len(other) for other in held_out[1:])


def test_a_rare_class_in_few_groups_is_spread(sk):
    table(g=np.repeat(range(2000), 3), y=[int(i % 1200 == 0) for i in range(6000)])
    counts = sk("cv in.csv --group g --strata y").count("y", "fold")
    assert [counts["1", str(fold)] for fold in range(1, 6)] == [1] * 5


@pytest.mark.parametrize("command", ["split", "split --valid 0.15"])
@pytest.mark.parametrize("decimals", [0, 6])
def test_every_range_of_a_continuous_column_keeps_its_quota(sk, command, decimals):
    price = np.random.default_rng(1).lognormal(6, 1, 5000).round(decimals)
    table(price=price)
    tests = [np.array(sk(f"{command} in.csv --strata price --seed {s}").column("part")) == "test" for s in SEEDS]
    for in_test in tests:
        excess = np.cumsum(np.bincount(np.unique(price, return_inverse=True)[1], in_test - 0.2))
        assert np.ptp(excess) < 2
    assert len({in_test.tobytes() for in_test in tests}) == len(SEEDS)


def test_repeats_on_a_continuous_column_differ(sk):
    table(x=range(100))
    first, second = np.reshape(sk("cv in.csv --strata x --repeats 2").column("fold"), (2, 100))
    assert len(set(zip(first, second))) > 15


def test_positional_splits(sk):
    table(i=range(10), g=list("zzzyyyxxww"))
    assert sk("split in.csv --method head --valid 1").column("part") == ["train"] * 7 + ["valid", "test", "test"]
    assert sk("split in.csv --method head --group g --only test").column("g") == ["w", "w"]
    assert np.diff(sk("split in.csv --method systematic --only test").column("i", int)).tolist() == [5]


def panel(days=60):
    table(
        city=["b"] * days + ["a"] * days,
        t=[date(2024, 1, 1) + timedelta(day) for day in range(days)] * 2,
        day=[*range(days)] * 2,
    )


def spans(result):
    days = {}
    for row in result.rows:
        days.setdefault((row.get("fold"), row["part"]), []).append(int(row["day"]))
    return [(min(days[key]), max(days[key])) for key in sorted(days)]


def test_time_gap_on_panel_data(sk):
    panel()
    result = sk("split in.csv --time t --gap 1w")
    assert spans(result) == [(48, 59), (0, 40)] and "dropped 14 training rows" in result.err


def test_time_folds(sk):
    panel()
    assert spans(sk("cv in.csv --time t -k 2")) == [(0, 19), (20, 39), (0, 39), (40, 59)]
    sliding = [(34, 43), (46, 52), (41, 50), (53, 59)]
    assert spans(sk("cv in.csv --time t -k 2 --horizon 7d --gap 48h --window 10d")) == sliding
    assert spans(sk("cv in.csv --time day -k 2 --horizon 7 --gap 2 --window 10")) == sliding


def test_month_ends_stay_month_ends(sk):
    table(t=["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30"], day=range(4))
    assert spans(sk("cv in.csv --time t -k 2 --horizon 1mo")) == [(0, 1), (2, 2), (0, 2), (3, 3)]


def test_a_group_stays_in_the_earliest_part_that_it_touches(sk):
    table(t=range(10), g=list("aabbcdbdce"))
    result = sk("split in.csv --time t --group g --valid 2 --test 3")
    assert result.column("t", int) == [0, 1, 2, 3, 4, 5, 9] and "dropped 3 held-out rows of 3 groups" in result.err
    assert result.column("part") == ["train"] * 5 + ["valid", "test"]


@pytest.mark.parametrize("command", ["split", "cv -k 3"])
def test_training_rows_are_not_selected_on_survival(sk, command):
    random = np.random.default_rng(0)
    starts, lives = random.integers(60, size=3000), random.geometric(0.01, 3000)
    rows = [
        (loan, month, int(month == start + life - 1))
        for loan, (start, life) in enumerate(zip(starts, lives))
        for month in range(start, min(start + life, 60))
    ]
    table(**dict(zip(["loan", "month", "default"], zip(*rows))))
    whole, grouped = (
        [row for row in sk(f"{command} in.csv --time month {option}").rows if row["part"] == "train"]
        for option in ("", "--group loan")
    )
    assert grouped == whole and np.mean([int(row["default"]) for row in grouped]) == pytest.approx(0.01, abs=0.001)


def test_other_folds(sk):
    table(i=range(300))
    assert sk("cv in.csv --method loo").column("fold", int) == list(range(1, 301))
    holdouts = sk("cv in.csv --method shuffle -k 3 --valid 10%")
    assert holdouts.count("fold") == dict.fromkeys("123", 30) and len(holdouts.count("i")) > 60
    sk("cv in.csv -k 70 --repeats 2 -O folds")
    assert len(read("folds/repeat2/fold70/train.csv")) + len(read("folds/repeat2/fold70/valid.csv")) == 300


@pytest.mark.parametrize("old", ["-O old", "-o old.csv", "-o old.parquet"])
def test_extend_keeps_parts_and_strata(sk, old):
    sk(f"sample {DATA} -n 600 --method head -o early.csv")
    before = {row["id"]: row["part"] for row in sk("split early.csv --valid 0.1 --strata region").rows}
    sk(f"split early.csv --valid 0.1 --strata region {old}")
    sk(f"sample {DATA} -p 100% --shuffle -o grown.csv")
    result = sk(f"split grown.csv --extend {old[3:]} --key id --strata region")
    assert all(before.get(row["id"], row["part"]) == row["part"] for row in result.rows)
    for (region, part), rows in result.count("region", "part").items():
        assert abs(rows - result.count("region")[region] * {"train": 0.7, "valid": 0.1, "test": 0.2}[part]) < 1


def test_extend_with_groups_and_new_shares(sk, refused):
    sk(f"sample {DATA} -n 200 --method head -o early.csv")
    sk("split early.csv --group user -o old.csv")
    result = sk(f"split {DATA} --extend old.csv --key id --group user --test 0.3")
    assert set(Counter(user for user, _ in result.count("user", "part")).values()) == {1}
    assert {(row["user"], row["part"]) for row in read("old.csv")} <= set(result.count("user", "part"))
    assert result.count("part")["test"] == 300
    refused(f"split {DATA} --extend old.csv --key id --group region", "two parts")
    refused(f"split {DATA} --extend old.csv", "--key")
    refused(f"split {DATA} --extend old.csv --key id -o old.csv", "also an input")


@pytest.mark.parametrize("template", [0, 290, 300, 900])
def test_long_texts_are_grouped_as_their_ranks_would_be(sk, monkeypatch, template):
    monkeypatch.setattr(long_labels, "_CHARACTERS_A_PASS", 10_000)
    random = np.random.default_rng(template)
    texts = sorted({"é" * template + "".join(random.choice(list("ab"), size)) for size in random.integers(1, 500, 80)})
    rank = random.integers(len(texts), size=300)
    table(rank=rank, text=[" " * (row % 2) + texts[each] for row, each in enumerate(rank)])
    assert sk("cv in.csv --group text --indices").out == sk("cv in.csv --group rank --indices").out


def test_extending_keeps_a_group_in_its_part_after_its_old_rows_have_gone(sk):
    table("january.csv", id=range(100), user=range(100))
    table(id=[*range(10), *range(100, 220)], user=[*range(10), *range(120)])
    sk("split january.csv --group user -O v1")
    sk("split in.csv --extend v1 --key id --group user -O v2")
    for part in ("train", "test"):
        old, new = (set(pl.read_csv(f"{version}/{part}.csv")["user"]) for version in ("v1", "v2"))
        assert old == {user for user in new if user < 100}
