"""What `cv` and `bootstrap` return."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, Protocol, Self, TypeAlias

import numpy as np

from sampkit.api.keywords import Amount, Column, Columns, Grid, Label, Rows, Values
from sampkit.core import settings as read
from sampkit.core.arrays import Array
from sampkit.core.errors import Error, counted
from sampkit.core.executor import Executor, cores
from sampkit.core.forks import refuse_forked_child
from sampkit.core.frozen import frozen
from sampkit.core.plans import Plan
from sampkit.designs.cv.train_sizes import with_train_sizes
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.fitting.candidates import Trials
from sampkit.fitting.estimators import Supervision, is_estimator
from sampkit.fitting.functions import named_models, plain, run_models
from sampkit.fitting.positions import StoredPositions, positions_of
from sampkit.fitting.row_order import refuse_other_length, refuse_other_order
from sampkit.output.to_frames import FrameBuilder


class DataLeftBehind(Error, TypeError):
    """It is a TypeError too, on which XGBoost asks for row numbers."""


class Estimator(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...


Model: TypeAlias = Estimator | Callable[..., Any]


@frozen
class Resample(Generic[Rows]):
    """The rows of one fold or resample. It unpacks as train and valid.

    It cannot be indexed: XGBoost would take `pair[0]` for row numbers, and asks for those if that fails.

    >>> import sampkit
    >>> len(next(iter(sampkit.cv("data.csv"))).valid)
    200
    """

    train: Rows
    valid: Rows

    def __iter__(self) -> Iterator[Rows]:
        return iter((self.train, self.valid))


@frozen
class Drawn:
    """Resamples with their data."""

    builder: FrameBuilder
    plan: Plan
    roles: Roles
    population: Population | None  # It is there for folds, whose training rows can be cut down.
    executor: Executor


class Resamples(Generic[Rows]):
    """Folds, or bootstrap resamples. Iterating gives (train, valid) for each; in a bootstrap, valid is out of bag.

    The rows are taken only when they are asked for. It also serves as `cv=` in scikit-learn, and as `folds=` in XGBoost
    and LightGBM. A pickle of it holds row numbers and no data, so a saved model does not carry the table along.

    >>> import sampkit
    >>> folds = sampkit.cv("data.csv", folds=4)
    >>> [(len(train), len(valid)) for train, valid in folds]
    [(750, 250), (750, 250), (750, 250), (750, 250)]
    """

    def __init__(self, drawn: Drawn) -> None:
        self._source: Drawn | StoredPositions = drawn
        self._shape, self._count = dict(drawn.plan.shape), drawn.plan.resample_count
        self._rows, self._numbered_rows = drawn.builder.dataset.rows, drawn.builder.dataset.numbered_rows

    @property
    def _drawn(self) -> Drawn:
        refuse_forked_child()
        if not isinstance(self._source, Drawn):
            raise DataLeftBehind(
                "these resamples were pickled, which leaves their data behind. Take row numbers from .split(X), or "
                "draw them again with the same seed."
            )
        return self._source

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Resample[Rows]]:
        drawn = self._drawn
        return (Resample(*drawn.builder.parts(parts, tags)) for tags, parts in drawn.plan.resamples())

    def table(self) -> Rows:
        """The one labelled table that the command prints.

        >>> import sampkit
        >>> sampkit.cv("data.csv", folds=2, indices=True).table().columns
        ['row', 'fold']
        """
        rows: Rows = self._drawn.builder.table(self._drawn.plan)
        return rows

    def predict(
        self,
        fit: Model | Sequence[Model] | Mapping[str, Model],
        *,
        target: Column | Values | None = None,
        features: Columns | None = None,
        positive: Label | None = None,
        grid: Grid | None = None,
        hide: Columns | None = None,
        with_train: bool = False,
        train_sizes: Amount | Sequence[Amount] | None = None,
        jobs: int | None = None,
    ) -> Rows:
        """The held-out rows with each model's predictions, and `fold` or `resample`.

        An estimator is cloned for each fold. It gives `p`: its prediction or, if it has predict_proba, the chance of
        the positive class. Where no class is the positive one, it gives a column `p_<class>` for each.
        A function `fit(train, valid)` returns a value for each row of valid, in order. An array or Series becomes the
        column `p`; a frame or a dict gives its own columns.

        Args:
            fit: An estimator or a function. Several, in a list or a dict, add their names to their columns.
            target: What estimators learn: a column, or its values.
            features: Their inputs. Unless given, all but the target, the design's, the hidden and those sampkit added.
            positive: The class whose chance is wanted, if it is not 1 or true.
            grid: Such as {"C": [0.1, 1]}: an estimator's parameters, or a function's keywords. Each gets columns.
            hide: Columns to leave out of valid, such as the truth.
            with_train: Predict the training rows too, and add `part`.
            train_sizes: Train on nested subsets of these sizes, such as [0.1, 0.3, 1.0], and add `train_size`.
            jobs: How many fits run at once, on threads; -1 is one for each core. One unless given.

        >>> import sampkit
        >>> from sklearn.linear_model import LogisticRegression
        >>> folds = sampkit.cv("data.csv")
        >>> folds.predict({"lr": LogisticRegression()}, target="churn", features=["months", "calls"]).columns[-2:]
        ['p_lr', 'fold']
        """
        drawn, models = self._drawn, named_models(fit)
        trials = Trials(grid=grid, hide=hide, with_train=with_train, train_sizes=train_sizes)  # type: ignore[arg-type]
        plan = drawn.plan
        if drawn.population:
            plan = with_train_sizes(plan, drawn.population, trials.train_sizes, drawn.builder.draws)
        else:
            trials.refuse(["train_sizes"], "is for the folds of cv. A bootstrap's size is `n` or `p`")
        supervision, dataset = None, drawn.builder.dataset
        if any(is_estimator(model) for _, model in models):
            unwanted = dataset.shapes[0].roots(dataset.find_all([*drawn.roles.columns(), *trials.hide], "hide"))
            supervision = Supervision.of(plain(drawn.builder), target, features, unwanted, positive)
        elif any(each is not None for each in (target, features, positive)):
            raise Error("`target`, `features` and `positive` are for estimators. A function picks its own columns.")
        if jobs is not None:
            jobs = cores() if jobs == -1 else read.count()(jobs, "jobs")
        elif drawn.executor.is_local:
            jobs = 1  # `fit` then runs in the caller's thread.
        with drawn.executor:
            predicted = run_models(drawn.builder, plan, models, trials, supervision, drawn.executor, jobs)
            rows: Rows = drawn.builder.table(predicted)
        return rows

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """The positions of each resample's rows, for scikit-learn. X must have the rows of the data, in their order.

        >>> import sampkit
        >>> train, valid = next(sampkit.cv("data.csv").split(range(1000)))
        >>> len(train), len(valid)
        (800, 200)
        """
        if has_groups(groups):
            raise Error("`groups` would be ignored: the folds are drawn already. Give `group=...` to sampkit instead.")
        refuse_other_length(self._numbered_rows, X=X, y=y)
        if isinstance(self._source, StoredPositions):
            return iter(self._source)
        refuse_other_order(self._drawn.builder.dataset, X, "X")
        refuse_other_order(self._drawn.builder.dataset, y, "y")
        return positions_of(self._drawn.builder.dataset, self._drawn.plan)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of resamples, for scikit-learn.

        >>> import sampkit
        >>> sampkit.cv("data.csv", folds=5, repeats=2).get_n_splits()
        10
        """
        return len(self)

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self._source, StoredPositions):
            return vars(self)
        return {**vars(self), "_source": StoredPositions.of(self._source.builder.dataset, self._source.plan)}

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # It never changes, and scikit-learn copies its `cv` with every clone.

    def __repr__(self) -> str:
        shape = " x ".join(counted(count, name) for name, count in self._shape.items())
        return f"Resamples({shape} of {counted(self._rows, 'row')})"


def has_groups(groups: Any) -> bool:
    """LightGBM passes zeros where there are none."""
    return groups is not None and bool((np.asarray(groups) != np.asarray(groups)[0]).any())
