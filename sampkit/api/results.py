"""What `split`, `cv` and `bootstrap` return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sampkit.api.keywords import Columns, Grid, Returned
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor
from sampkit.core.plans import Plan, chosen_rows
from sampkit.fitting.candidates import Trials
from sampkit.fitting.functions import Fit, run_functions
from sampkit.output.to_frames import FrameBuilder


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """The parts of a split. It unpacks as train, then valid if there is one, then test.

    >>> import sampkit
    >>> parts = sampkit.split("data.csv", valid=0.1)
    >>> parts
    Split(train: 700 rows, valid: 100 rows, test: 200 rows)
    >>> train, valid, test = parts
    """

    train: Returned
    valid: Returned | None
    test: Returned
    _gatherer: FrameBuilder
    _plan: Plan

    def __iter__(self) -> Iterator[Returned]:
        return (getattr(self, name) for name in self._plan.parts)

    def table(self) -> Returned:
        """All rows with the column `part`, as the command prints them.

        >>> import sampkit
        >>> sampkit.split("data.csv").table().columns[-1]
        'part'
        """
        return self._gatherer.table(self._plan)

    def __repr__(self) -> str:
        rows, parts = self._gatherer.dataset.rows, self._plan.rounds[0].resamples[0]
        sizes = (f"{name}: {counted(len(chosen_rows(copies, 0, rows)), 'row')}" for name, copies in parts.items())
        return f"Split({', '.join(sizes)})"


class Resamples:
    """Folds, or bootstrap resamples. Iterating gives (train, valid) for each; in a bootstrap, valid is out of bag.

    The rows are taken only when they are asked for. It also serves as scikit-learn's `cv=`.

    >>> import sampkit
    >>> folds = sampkit.cv("data.csv", folds=4)
    >>> [(len(train), len(valid)) for train, valid in folds]
    [(750, 250), (750, 250), (750, 250), (750, 250)]
    """

    def __init__(self, builder: FrameBuilder, plan: Plan, executor: Executor) -> None:
        self._gatherer, self._plan, self._executor = builder, plan, executor

    def __len__(self) -> int:
        return self._plan.resample_count

    def __iter__(self) -> Iterator[tuple[Returned, Returned]]:
        for tags, parts in self._plan.resamples():
            train, valid = self._gatherer.parts(parts, tags)
            yield train, valid

    def table(self) -> Returned:
        """The one labelled table that the command prints.

        >>> import sampkit
        >>> sampkit.cv("data.csv", folds=2, indices=True).table().columns
        ['row', 'fold']
        """
        return self._gatherer.table(self._plan)

    def predict(
        self,
        fit: Fit | Sequence[Fit],
        *,
        grid: Grid | None = None,
        hide: Columns | None = None,
        with_train: bool = False,
    ) -> Returned:
        """The held-out rows with what `fit(train, valid)` returns for them, and `fold` or `resample`.

        `fit` returns a value for each row of valid, in order. An array or Series becomes the column `p`; a frame or
        a dict gives its own columns.


        Args:
            fit: A function, or a list of them to compare.
            grid: Such as {"depth": [2, 5]}. Each setting is passed to `fit` as keywords, and gets its own columns.
            hide, with_train: Leave these columns out of valid; put the training rows first in it, and add `part`.
        >>> import sampkit
        >>> folds = sampkit.cv("data.csv")
        >>> predictions = folds.predict(lambda train, valid: [train["spend"].mean()] * len(valid))
        >>> predictions.columns[-2:]
        ['p', 'fold']
        """
        trials = Trials(grid=grid, hide=hide, with_train=with_train)  # type: ignore[arg-type]
        fits = list(fit) if isinstance(fit, Sequence) else [fit]
        with self._executor:
            return self._gatherer.table(run_functions(self._gatherer, self._plan, fits, trials, self._executor))

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """The positions of each resample's rows, for scikit-learn. X must have the rows of the data, in their order.

        >>> import sampkit
        >>> train, valid = next(sampkit.cv("data.csv").split(range(1000)))
        >>> len(train), len(valid)
        (800, 200)
        """
        dataset = self._gatherer.dataset
        if groups is not None:
            raise Error("`groups` would be ignored: the folds are drawn already. Give `group=...` to sampkit instead.")
        for name, values in (("X", X), ("y", y)):
            if values is not None and (rows := _length(values)) != dataset.numbered_rows:
                raise Error(
                    f"{name} has {counted(rows, 'row')}, but these resamples were drawn for {dataset.numbered_rows:,}. "
                    "Draw them from the very rows that the model is given."
                )
        return self._positions()

    def _positions(self) -> Iterator[tuple[Array, Array]]:
        dataset = self._gatherer.dataset
        numbers = dataset.row_numbers()
        for _, parts in self._plan.resamples():
            train, valid = (numbers[chosen_rows(copies, 0, dataset.rows)] for copies in parts.values())
            yield train, valid

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of resamples, for scikit-learn.

        >>> import sampkit
        >>> sampkit.cv("data.csv", folds=5, repeats=2).get_n_splits()
        10
        """
        return len(self)

    def __deepcopy__(self, memo: Any) -> "Resamples":
        return self  # it never changes, and scikit-learn copies its `cv` with every clone

    def __repr__(self) -> str:
        shape = " x ".join(counted(count, name) for name, count in self._plan.shape.items())
        return f"Resamples({shape} of {counted(self._gatherer.dataset.rows, 'row')})"


def _length(values: Any) -> int:
    return int(values.shape[0]) if hasattr(values, "shape") else len(values)
