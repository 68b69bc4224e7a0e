import numpy as np
import pytest
from helpers import ATTRITION, DATA, read, table


@pytest.mark.parametrize(("share", "rows", "size"), [("0.07", 100, 7), ("0.29", 100, 29), ("25%", 10, 3)])
def test_shares_are_exact(sk, share, rows, size):
    table(i=range(rows))
    assert len(sk(f"sample in.csv -p {share}").rows) == len(sk(f"split in.csv --test {share} --only test").rows) == size


def test_weights_that_cannot_be_drawn_are_refused(refused):
    table(w=[1, 0, 0], v=[1, -1, 2])
    refused("sample in.csv -n 2 -w w", "weight above 0")
    refused("sample in.csv -n 1 -w v", "line 3", "negative")


def test_more_rows_than_there_are_need_replacement(sk, refused):
    refused(f"sample {ATTRITION} -n 5000 -o out.csv", "1,470", "--replace")
    assert len(sk(f"sample {ATTRITION} -n 5000 --replace").rows) == 5000


def test_a_small_stratum_gets_its_rounded_quota(sk):
    table(role=["keeper"] * 3 + ["field"] * 17)
    assert all(
        sk(f"sample in.csv -n 5 --strata role --seed {s}").count("role") == {"keeper": 1, "field": 4} for s in range(5)
    )


def test_positions_differ_between_strata(sk):
    table(s=list("aaaaabbbbbccccc"), position=list(range(5)) * 3)
    picks = [sk(f"sample in.csv --per-stratum 2 --strata s --seed {seed}").column("position") for seed in range(10)]
    assert sum(pick[:2] == pick[2:4] == pick[4:] for pick in picks) <= 1


@pytest.mark.parametrize("options", ["", "--method bernoulli", "-w spend", "--key user"])
def test_a_larger_sample_contains_the_smaller(sk, options):
    small, large = (set(sk(f"sample {DATA} -p {share} {options}").column("id")) for share in (0.1, 0.3))
    assert small < large


def test_systematic_and_head(sk, refused):
    table(i=range(10), x=[5, 3, 10, 1, 9, 2, 8, 4, 7, 6], s=list("ababababab"))
    assert sk("sample in.csv --method systematic --every 3 --start 1").column("i", int) == [1, 4, 7]
    assert sk("sample in.csv --method systematic --every 2.5 --start 4").column("i", int) == [4, 6, 9]
    assert sk("sample in.csv --method systematic -n 4 --start 0").column("i", int) == [0, 2, 5, 7]
    assert sk("sample in.csv --method systematic -n 2 --start 0 --order-by x").column("x", int) == [1, 6]
    assert sk("sample in.csv --method head -n 3").column("i", int) == [0, 1, 2]
    assert sk("sample in.csv --method head -n 2 --order-by x --descending").column("x", int) == [10, 9]
    assert sk("sample in.csv --method head --per-stratum 2 --strata s").column("i", int) == [0, 1, 2, 3]
    refused("sample in.csv --method systematic -n 5 --start 2", "0 to 1")


def test_order_by_dates_and_text(sk):
    table(day=["31/01/2024", "01/02/2024", "15/12/2023"], name=["b", "c", "a"])
    assert sk("sample in.csv --method head -n 1 --order-by day").column("name") == ["a"]
    assert sk("sample in.csv --method head -n 1 --order-by name --descending").column("name") == ["c"]


def test_allocations(sk):
    table(s=["a"] * 100 + ["b"] * 100 + ["c"] * 4, x=[-1, 1] * 50 + [-3, 3] * 50 + [0] * 4)
    equal = sk("sample in.csv -n 30 --strata s --allocation equal")
    assert equal.count("s") == {"a": 13, "b": 13, "c": 4} and 'taken whole: "c"' in equal.err
    assert sk("sample in.csv -n 40 --strata s --allocation neyman:x").count("s") == {"a": 10, "b": 30}
    assert sk("sample in.csv -n 23 --strata s --min-per-stratum 3").count("s") == {"a": 10, "b": 10, "c": 3}
    weighted = sk("sample in.csv -n 11 --strata s --add-weights")
    assert weighted.count("s", "weight") == {("a", "20"): 5, ("b", "20"): 5, ("c", "4"): 1}


def test_bins_and_cuts(sk):
    table(x=range(1, 101), y=[0] * 4 + [1] * 96)
    by_cut = sk("sample in.csv --per-stratum 10 --strata x --cuts 10,50").column("x", int)
    assert np.histogram(by_cut, [0, 10.5, 50.5, 101])[0].tolist() == [10, 10, 10]
    by_bin = sk("sample in.csv --per-stratum 4 --strata x,y --bins 4").column("x", int)
    assert np.histogram(by_bin, [0, 4.5, 25.5, 50.5, 75.5, 101])[0].tolist() == [4] * 5


def test_clusters(sk):
    sizes = {user: sum(row["user"] == user for row in read(DATA)) for user in {row["user"] for row in read(DATA)}}
    whole = sk(f"sample {DATA} -n 10 --cluster user").count("user")
    assert len(whole) == 10 and all(sizes[user] == rows for user, rows in whole.items())
    staged = sk(f"sample {DATA} -n 10 --cluster user --per-cluster 2 --add-weights")
    assert staged.count("user") == {user: min(2, rows) for user, rows in whole.items()}
    assert sum(staged.column("weight", float)) == pytest.approx(whole.total() * len(sizes) / 10)
    assert len(sk(f"sample {DATA} -n 10 --key user").count("user")) == 10


def test_weights_of_weighted_draws_recover_the_total(sk):
    drawn = sk(f"sample {DATA} -n 50 -w spend --replace --add-weights")
    estimate = np.dot(drawn.column("spend", float), drawn.column("weight", float))
    assert estimate == pytest.approx(sum(float(row["spend"]) for row in read(DATA)))


def test_shuffle_changes_only_the_order(sk):
    plain, mixed = (sk(f"sample {DATA} -n 500 {option}").column("id", int) for option in ("", "--shuffle"))
    assert sorted(mixed) == plain and abs(np.corrcoef(plain, mixed)[0, 1]) < 0.15


def test_a_random_seed_is_printed_and_repeats(sk):
    first = sk(f"sample {DATA} -n 5 --seed random -q")
    assert sk(f"sample {DATA} -n 5 --seed {first.err.split()[1]}").out == first.out
