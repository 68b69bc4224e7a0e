"""Class sizes after balancing, and the methods that only repeat or drop rows."""

from fractions import Fraction

import numpy as np
import polars as pl

from sampkit.core.amounts import parse_number, parse_share
from sampkit.core.arrays import Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error
from sampkit.core.labels import Labels
from sampkit.core.plans import Column, PerRow, Selection, every_row, stored
from sampkit.designs.bootstrap import Urn
from sampkit.designs.quotas import refuse_too_many, rounded
from sampkit.designs.strata import deal, shuffled
from sampkit.options import Balance, Smote

ADDED_ORIGINS = ("copy", "synthetic")


def check_balance(options: Balance, smote: Smote) -> None:
    if options.method != "smote":
        smote.refuse("", "needs --method smote")
    if len(sizes := options.given("ratio", "per_class") + smote.given("grow")) > 1:
        raise Error(f"{' and '.join(sizes)} both set the class sizes. Give one of them.")


def check_classes(classes: Labels, name: str, options: Balance) -> None:
    if len(classes) < 2:
        raise Error(f"--target: {name} has only the class {classes.listed()}. Name a column with two or more.")
    many, numbers, mostly_distinct = len(classes) > 20, classes.numbers, len(classes) > len(classes.codes) / 2
    if numbers is None:
        continuous = many and mostly_distinct
    elif (numbers % 1).any():
        continuous = many or (mostly_distinct and len(classes) > 2)
    else:
        are_codes = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(classes) - 1
        continuous = many and (mostly_distinct or not (are_codes or options.per_class))
    if continuous:
        raise Error(
            f"--target: {name} has {len(classes):,} values and looks continuous, not like classes. To even out its "
            f"ranges, use: sample --strata {name} --cuts X,Y --allocation equal. For class codes, give --per-class N."
        )


def class_targets(sizes: Array, options: Balance, grow: str | None) -> Array:
    ratio = parse_share(options.ratio, "--ratio") if options.ratio else Fraction(1)
    if grow:
        factor = parse_number(grow, "--grow")
        if factor < 1:
            raise Error(f"--grow {grow} would shrink the classes. Give 1 or more, or use sample.")
        targets = [rounded(size * factor) for size in sizes.tolist()]
    elif options.method == "down":
        cap = options.per_class or rounded(int(sizes.min()) / ratio)
        targets = [min(size, cap) for size in sizes.tolist()]
    else:
        floor = options.per_class or rounded(int(sizes.max()) * ratio)
        targets = [max(size, floor) for size in sizes.tolist()]
    refuse_too_many(sum(targets))
    return np.array(targets)


def _origin(rows: Array) -> pl.Series:
    return pl.Series(["original", "copy"]).gather((np.diff(rows, prepend=-1) == 0).astype(np.uint32))


def rebalance(classes: Labels, targets: Array, options: Balance, draws: Draws) -> Selection:
    """The input's own rows; SMOTE's new ones come from recipes."""
    rows, sizes = len(classes.codes), classes.sizes
    added: dict[str, Column] = {}
    copies: PerRow = every_row
    if options.method == "down":
        copies = stored(deal(shuffled(classes, rows, draws), np.column_stack([targets, sizes - targets])) == 0)
    elif options.method == "up":
        copies = stored(Urn(rows, classes, targets - sizes).draw(draws) + 1)
    elif options.method == "weights":
        weights = targets / sizes * (rows / targets.sum())  # they average 1
        added["weight"] = lambda chosen: weights[classes.codes[chosen]]
    return Selection(copies, {**added, "origin": _origin} if options.mark else added)
