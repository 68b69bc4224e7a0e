"""The rows that a sample may lack by chance.

A row's predictions and weight are known before it is labelled, so only its truth can surprise. A pseudo-observation is
therefore a copy of a sampled row with another truth. Only a few hundred rows are copied, and each stands for many.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from sampkit.core.arrays import Array, spans, tabulate
from sampkit.core.draws import Draws
from sampkit.core.frozen import frozen
from sampkit.metrics.metric import Rows
from sampkit.metrics.models import Observed

_COPIED_ROWS = 128  # So many show the mean effect of a copy to within a tenth of its spread.
_LEAST_OF_A_KIND = 4  # Each kind of row is then missed with a chance of 2%.


@frozen
class Pool:
    """Copies of some rows, as a model and any baseline would have them."""

    inputs: Sequence[Rows]
    originals: Array
    multiples: Array  # Each copy stands for so many rows.


def chosen_rows(inputs: Sequence[Observed], draws: Draws) -> tuple[Array, Array]:
    """Rows of every kind, and heavy rows; and how many rows each stands for."""
    size, weights = len(inputs[0].rows), inputs[0].weights
    if size <= 2 * _COPIED_ROWS:
        return draws.generator().permutation(size), np.ones(size)
    kinds = [each.rows.kinds() for each in inputs]
    if len(inputs) == 2:
        kinds.append(inputs[0].rows.disagreements(inputs[1].rows))
    sizes = [tabulate(each, int(each.max()) + 1) for each in kinds]
    quotas = [max(_LEAST_OF_A_KIND, _COPIED_ROWS / np.count_nonzero(each)) / each.clip(1) for each in sizes]
    generator, rows, chances = draws.generator(), [], []
    per_weight = 0 if weights is None else _COPIED_ROWS / weights.sum()
    for start, stop in spans(size):
        chance = reduce(np.maximum, [quota.take(kind[start:stop]) for quota, kind in zip(quotas, kinds)])
        chance = np.maximum(chance, _COPIED_ROWS / size if weights is None else per_weight * weights[start:stop])
        taken = np.flatnonzero(generator.random(stop - start) < chance)
        rows.append(start + taken)
        chances.append(chance[taken].clip(max=1))
    order = generator.permutation(sum(map(len, rows)))
    return np.concatenate(rows)[order], 1 / np.concatenate(chances)[order]


def with_other_truths(inputs: Sequence[Rows], rows: Array, multiples: Array) -> Pool | None:
    truths = [truth for each in inputs for truth in each.other_truths(rows)]
    return _pool([[each.take(rows).with_truth(truth) for truth in truths] for each in inputs], rows, multiples)


def with_other_predictions(inputs: Sequence[Rows], rows: Array, multiples: Array) -> Pool | None:
    """In each copy one model's prediction is changed."""
    changed = [each.with_other_predictions(rows) for each in inputs]
    if any(each is None for each in changed):
        return None
    copies = [
        [own if turn == place and own is not None else each.take(rows) for turn in range(len(inputs))]
        for place, (each, own) in enumerate(zip(inputs, changed))
    ]
    return _pool(copies, rows, multiples)


def _pool(copies: Sequence[Sequence[Rows]], rows: Array, multiples: Array) -> Pool | None:
    if not (count := len(copies[0])):
        return None
    return Pool([first.concat(*rest) for first, *rest in copies], np.tile(rows, count), np.tile(multiples, count))


def weight_donors(inputs: Sequence[Observed], pool: Pool, case_weights: Array | None) -> Array:
    """The row whose weight and stratum each copy has.

    That is its original, unless rows were sampled by their truth, as when all positives are kept. The weights show
    that by going with the truth alone. If a model is flawless, they may as well have gone with its predictions.
    """
    if case_weights is None or any(each.rows.is_flawless() for each in inputs):
        return pool.originals
    classes, new_classes = inputs[0].rows.true_classes(), pool.inputs[0].true_classes()
    donors = np.full(int(max(classes.max(), new_classes.max())) + 1, -1)
    donors[classes] = np.arange(len(classes))
    if not np.allclose(case_weights, case_weights[donors][classes], atol=0) or np.allclose(
        case_weights, case_weights[0], atol=0
    ):
        return pool.originals
    return np.asarray(np.where(donors[new_classes] < 0, pool.originals, donors[new_classes]))


def clump_sizes(rows: Rows, pool: Pool, groups: Array) -> Array:
    """For each copy, how many rows like it lie together in a group."""

    def typical(codes: Array, wanted: Array) -> Array:
        width = int(max(codes.max(), wanted.max())) + 1
        cells, sizes = np.unique(groups.astype(np.int64) * width + codes, return_counts=True)
        means = np.bincount(cells % width, sizes**2.0, width) / np.bincount(cells % width, sizes, width).clip(1)
        return np.asarray(np.where(means[wanted] > 0, means[wanted], means.max()))

    kinds = rows.kinds()
    by_class = typical(rows.true_classes(), pool.inputs[0].true_classes())
    return np.asarray(np.minimum(by_class, typical(kinds, kinds[pool.originals])))
