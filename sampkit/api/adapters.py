"""`cv` and `balance` as parts of scikit-learn's and imbalanced-learn's models. They hold keywords, and never data."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from sampkit.api.balance import balance
from sampkit.api.call import refuse_unknown
from sampkit.api.column_values import COLUMNS, ONE_COLUMN, is_name
from sampkit.api.cv import cv
from sampkit.api.own_keywords import SamplerKeywords, SplitterKeywords
from sampkit.api.resamples import Resamples, has_groups
from sampkit.core.arrays import Array
from sampkit.core.errors import Error
from sampkit.fitting.row_order import row_count
from sampkit.io.formats.frames.vectors import as_numpy, is_table

_OF_RESULTS = ("output", "out_dir", "exec", "indices", "keep", "manifest", "mark", "target")


class Adapter:
    """Keywords for one of the eight functions, which scikit-learn can read, set and clone."""

    function: ClassVar[Callable[..., Any]]

    def __init__(self, **keywords: Any) -> None:
        self.keywords: dict[str, Any] = {}
        self.set_params(**keywords)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords that were given."""
        return dict(self.keywords)

    def set_params(self, **keywords: Any) -> Self:
        """Change some keywords, as a search does."""
        refuse_unknown(type(self).function, keywords)
        refuse_values(type(self).__name__, keywords)
        if given := [name for name in _OF_RESULTS if name in keywords]:
            raise Error(
                f"`{given[0]}` does not apply to a {type(self).__name__}, whose caller takes the rows. Drop it."
            )
        self.keywords |= keywords
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.keywords.items())})"


def refuse_values(adapter: str, keywords: dict[str, Any]) -> None:
    """Values would be for other rows than the adapter meets, and would be saved with the model."""
    for name in (*ONE_COLUMN, *COLUMNS):
        value = keywords.get(name)
        if value is not None and not all(map(is_name, value if isinstance(value, list | tuple) else [value])):
            raise Error(f"`{name}`: a {adapter} meets other rows each time, so it takes no values. Name a column of X.")


class Splitter(Adapter):
    """Folds that are drawn from whatever X a scikit-learn function gives, so that they nest.

    It takes the keywords of `cv`. Names are columns of X; `strata=True` stands for y, and `group=True` for `groups`.

    >>> import pandas as pd, sampkit
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> customers = pd.read_csv("data.csv")
    >>> folds = sampkit.Splitter(folds=3, strata=True)
    >>> len(cross_val_score(LogisticRegression(), customers[["months", "calls"]], customers["churn"], cv=folds))
    3
    """

    function = cv

    def __init__(self, **keywords: Unpack[SplitterKeywords]) -> None:
        super().__init__(**keywords)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """The positions of each fold's training and held-out rows.

        >>> import numpy as np, sampkit
        >>> [len(valid) for train, valid in sampkit.Splitter(folds=2).split(np.zeros((5, 3)))]
        [3, 2]
        """
        return self._draw(X, y, groups).split()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds. Leave-one-out needs X for it.

        >>> import sampkit
        >>> sampkit.Splitter(folds=4, repeats=2).get_n_splits()
        8
        """
        if self.keywords.get("method") != "loo":
            return int(self.keywords.get("folds") or 5) * int(self.keywords.get("repeats") or 1)
        if X is None:
            raise Error("`method='loo'` has a fold for each row or group. Give X to count them.")
        return len(self._draw(X, y, groups))

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn whether to pass `groups` on, where its routing is enabled."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        if self.keywords.get("group") is True:
            request.split.add_request(param="groups", alias=True)
        return request

    def _draw(self, X: Any, y: Any, groups: Any) -> Resamples[Any]:
        keywords = {name: value for name, value in self.keywords.items() if value is not False}
        if keywords.get("group") is not True and has_groups(groups):
            raise Error("`groups` would be ignored. Give the Splitter `group=True`.")
        for keyword, (name, values) in {"strata": ("y", y), "group": ("groups", groups)}.items():
            if keywords.get(keyword) is True:
                if values is None:
                    raise Error(f"`{keyword}=True` stands for {name}, which was not given. Pass it, or name a column.")
                keywords[keyword] = {name: values}
        drawn: Resamples[Any] = cv(table_for(X, self.keywords), **keywords)
        return drawn


def table_for(X: Any, keywords: dict[str, Any]) -> Any:
    """X if a keyword names a column of it. Otherwise only its rows count, so it may be sparse, or a list of texts."""
    names_columns = any(not isinstance(keywords.get(name), bool | None) for name in (*ONE_COLUMN, *COLUMNS, "where"))
    return X if names_columns else np.zeros(row_count(X), np.bool_)


class Sampler(Adapter):
    """Balances the classes inside an imbalanced-learn pipeline, so that only training rows are touched.

    It takes the keywords of `balance`. A frame may mix numbers, categories and text.

    >>> import pandas as pd, sampkit
    >>> customers = pd.read_csv("data.csv")
    >>> X, y = sampkit.Sampler(method="smote").fit_resample(customers[["months", "region"]], customers["churn"])
    >>> float(y.mean())
    0.5
    """

    function = balance

    def __init__(self, **keywords: Unpack[SamplerKeywords]) -> None:
        super().__init__(**keywords)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Array]:
        """The balanced rows, of the kind of X, and their classes.

        >>> import numpy as np, sampkit
        >>> sampkit.Sampler().fit_resample(np.eye(3), [0, 0, 1])[1]
        array([0, 1])
        """
        if self.keywords.get("method") == "weights":
            raise Error("`method='weights'` adds a column, which would become a feature. Use the model's class_weight.")
        if is_table(X) or isinstance(X, np.ndarray):
            balanced: tuple[Any, Array] = balance(X, target=y if hasattr(y, "shape") else as_numpy(y), **self.keywords)
            return balanced
        if self.keywords.get("method", "down") not in ("down", "up") or self.keywords.get("clean"):
            raise Error(
                f"X is a {type(X).__name__}, whose rows can only be dropped or copied. Give a frame or an array."
            )
        rows = balance({"y": y}, target="y", indices=True, **self.keywords)["row"]
        return X.tocsr()[rows] if hasattr(X, "tocsr") else [X[row] for row in rows], as_numpy(y)[rows]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="sampler", target_tags=TargetTags(required=True), requires_fit=False)
