import numpy as np
import polars as pl
import pytest
from helpers import ATTRITION, DATA, table
from sklearn.metrics import r2_score, roc_auc_score

import sampkit

ROWS = 600


def flagged(report):
    return {each.label for verdict in report.verdicts for each in verdict.failed}


def parts_of(rows, count):
    return [rows] if count == 1 else list(sampkit.split(rows))


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.5, 0.3, 0.15, 0.05]])
def test_leaks_of_a_class_are_found_and_honest_columns_are_not(shares, parts):
    random = np.random.default_rng(1)
    y = random.choice(len(shares), ROWS, p=shares)
    in_class_order = np.argsort(np.argsort(y + random.random(ROWS)))
    leaks = {
        "copy": y,
        "recoded": np.array(["z", "a", "q", "b"])[y],
        "filled": pl.Series(random.normal(size=ROWS)).set(pl.Series(y != len(shares) - 1), None),
        "serial": in_class_order,
        "ticket": [f"T{number}" for number in in_class_order],
    }
    honest = {
        "id": random.permutation(ROWS),
        "uuid": [f"{number:x}" for number in random.integers(2**60, size=ROWS)],
        "good": 1.9 * (y == 1) + random.normal(size=ROWS),
        "constant": ["k"] * ROWS,
        "empty": pl.Series([None] * ROWS, dtype=pl.String),
    }
    assert flagged(sampkit.check(*parts_of(pl.DataFrame({"y": y, **leaks, **honest}), parts), target="y")) == set(leaks)


@pytest.mark.parametrize("parts", [1, 2])
def test_leaks_of_a_number_are_found(parts):
    random = np.random.default_rng(2)
    y = random.lognormal(3, 0.8, ROWS).round(2)
    leaks = {"copy": y, "cents": -100 * y, "log": np.log(y), "rounded": y.round()}
    honest = {"id": random.permutation(ROWS), "good": y + random.normal(0, y.std() / 2.5, ROWS), "kind": y % 2 > 1}
    assert flagged(sampkit.check(*parts_of(pl.DataFrame({"y": y, **leaks, **honest}), parts), target="y")) == set(leaks)


def test_a_copy_is_found_beyond_the_range_that_was_learnt():
    rows = pl.DataFrame({"y": np.arange(200) * 1.5, "copy": np.arange(200) * 3.0})
    assert sampkit.check(rows[:150], rows[150:], target="y")["target_leak"].value == pytest.approx(1)


def test_the_skill_of_a_category_is_that_of_its_means():
    train, test = sampkit.split(DATA)
    for target, skill in (("spend", r2_score), ("churn", lambda *pair: 2 * roc_auc_score(*pair) - 1)):
        means = dict(train.group_by("region").agg(pl.mean(target)).iter_rows())
        expected = skill(test[target], test["region"].replace_strict(means))
        assert sampkit.check(train, test, target=target)["target_leak", "region"].value == pytest.approx(expected)


def test_attrition_is_clean(sk):
    assert max(sk(f"check {ATTRITION} --target Attrition").column("value", float)) < 0.5


def test_a_rule_for_one_column_leaves_the_limit_on_the_others(sk):
    table(y=[0, 1] * 20, a=[0, 1] * 20, b=list("xy") * 20, c=[1] * 40)
    failed = sk("check in.csv --target y --require 'target_leak[a]<=1'", status=1).err
    assert "in.csv, b: 1" in failed and "in.csv, a:" not in failed
    sk("check in.csv --target y --exclude a,b")


def test_what_cannot_be_judged_is_refused(refused):
    table(y=[0] * 30 + [1] * 4, x=range(34))
    refused("check in.csv --target y", "5 rows")
    refused(f"check {DATA} --target churn --group user", "two or more")


@pytest.mark.parametrize("name", ["repeat", "asset"])
def test_no_name_hides_a_column(name):
    assert flagged(sampkit.check(pl.DataFrame({"y": [0, 1] * 20, name: ["dev", "prod"] * 20}), target="y")) == {name}


def test_dates_have_their_order_in_any_spelling():
    days = pl.date_range(pl.date(2000, 1, 1), pl.date(2030, 1, 1), "50d", eager=True)
    rows = pl.DataFrame({"y": days.dt.year() > 2015, "updated": days.dt.to_string("%m/%d/%Y")})
    assert flagged(sampkit.check(rows, target="y")) == {"updated"}


@pytest.mark.parametrize("form", ["{:,.2f}", "${:,.2f}", "EUR {:.2f}", "US${:.2f}", "Rs. {:.0f}", "{:.1f} minutes"])
@pytest.mark.parametrize("marks", [",.", ".,", " ,"])
def test_a_leak_is_found_however_its_amounts_are_written(form, marks):
    random = np.random.default_rng(5)
    y = random.lognormal(7, 1, ROWS) - 500
    leak = [form.format(number).translate(str.maketrans(",.", marks)) for number in 3 * y]
    assert sampkit.check(pl.DataFrame({"y": y, "leak": leak}), target="y")["target_leak"].value > 0.999


@pytest.mark.parametrize("seed", range(15))
def test_the_logarithm_of_a_skewed_target_is_found(seed):
    random = np.random.default_rng(seed)
    y = random.lognormal(8, 2, ROWS).round(2)
    rows = pl.DataFrame({"y": y, "log": np.log(y).round(4), "good": np.log(y) + random.normal(size=ROWS)})
    assert flagged(sampkit.check(rows, target="y")) == {"log"}


def test_labels_that_share_a_number_stay_apart():
    y = np.arange(ROWS) % 2
    seats = [f"{row % 15}{'AB'[own]}" for row, own in enumerate(y)]
    assert sampkit.check(pl.DataFrame({"y": y, "seat": seats}), target="y")["target_leak"].value == 1
