"""Sharing out one call's keywords among the settings that take them, so that none is ignored."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from contextvars import ContextVar
from functools import cache, wraps
from itertools import combinations
from typing import Any, ParamSpec, TypeVar, get_args

from sampkit.api.build_design import build_design
from sampkit.api.column_values import with_arrays
from sampkit.api.design_registry import BY_METHOD
from sampkit.core import settings as read
from sampkit.core.errors import Error, suggestion
from sampkit.core.forks import refuse_forked_child
from sampkit.core.settings import Settings
from sampkit.designs.roles import Roles
from sampkit.engine.cluster import executor_for
from sampkit.engine.job import Job
from sampkit.intervals.confidence import Confidence
from sampkit.io.read_options import ReadOptions
from sampkit.storage.volumes import resolved

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound=Settings)

_OUTPUTS = ("output", "plot", "write_leaks", "write_clean")
_TABLES = ("data", "population", "tune_on", "history")  # These arguments are not settings.


_RUNNING = ContextVar[tuple[Mapping[str, Any], ExitStack]]("the keywords of the call, and what to close when it ends")


class UnknownKeyword(Error, TypeError):
    pass


def public(function: Callable[P, R]) -> Callable[P, R]:
    """What all eight functions do first and last. A closed pipe is left to the caller."""
    command = function.__name__

    @wraps(function)
    def guarded(*arguments: Any, **keywords: Any) -> R:
        refuse_forked_child()
        refuse_unknown(function, keywords)
        if "data" in keywords and not arguments:
            arguments = (keywords.pop("data"),)
        data = arguments[0] if len(arguments) == 1 else arguments or None
        joined, keywords = with_arrays(command, data, keywords)
        try:
            with ExitStack() as to_close:
                to_close.callback(_RUNNING.reset, _RUNNING.set((keywords, to_close)))
                return function(*(arguments if joined is data else [joined]), **keywords)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = error.filename or "a read or write failed"
            raise Error(f"{place}: {error.strerror or error}. Check the path and its permissions.") from error

    return guarded


@cache
def keywords_of(function: Callable[..., Any]) -> list[str]:
    *own, options = inspect.signature(function).parameters.values()
    return [*(each.name for each in own), *get_args(options.annotation)[0].__annotations__]


def refuse_unknown(function: Callable[..., Any], keywords: Iterable[str]) -> None:
    known = keywords_of(function)
    if unknown := [keyword for keyword in keywords if keyword not in known]:
        raise UnknownKeyword(f"{function.__name__} has no keyword `{unknown[0]}`. {suggestion(unknown[0], known)}")


class Call:
    """The keywords that the caller gave to the running `public` function.

    Those that were left out are not among them, so that a signature can show defaults which apply only sometimes.
    """

    def __init__(self, command: str) -> None:
        given, to_close = _RUNNING.get()
        self._command = command
        self._left = {name: value for name, value in given.items() if value is not None and name not in _TABLES}
        if isinstance(self._left.get("method"), str) and self._left["method"] == next(iter(BY_METHOD[command])):
            del self._left["method"]
        self._recorded: dict[str, Any] = {}
        self._seed = read.seed(self._left.pop("seed", 0), "seed")
        self._reading = self.take(ReadOptions)

        self._executor = to_close.enter_context(executor_for(self._left.pop("scheduler", None)))

    def take(self, kind: type[S]) -> S:
        """Settings from the keywords that they have fields for."""
        keywords = {name: self._left.pop(name) for name in kind.keywords() if name in self._left}
        settings = kind(**keywords)
        self._record(keywords, settings)
        return settings

    def confidence(self, *only_with_ci: str, needed: bool = False) -> Confidence | None:
        """None unless `ci` is set, or resamples are `needed` anyway; then these other keywords are refused too."""
        if is_asked := read.switch(self._left.pop("ci", False), "ci"):
            self._recorded["ci"] = True
        if is_asked or needed:
            return self.take(Confidence)
        self.refuse([*Confidence.keywords(), *only_with_ci], "needs `ci=True`")
        return None

    def refuse(self, keywords: Iterable[str], reason: str) -> None:
        for keyword in keywords:
            if _is_set(self._left.pop(keyword, None)):
                raise Error(f"`{keyword}` {reason}.")

    def design(self) -> tuple[Any, Roles]:
        """From all the keywords that are left."""
        keywords = {name: value for name, value in self._left.items() if _is_set(value)}
        design, roles = build_design(self._command, keywords)
        self._record(keywords, design, roles)
        self._left.clear()
        return design, roles

    def job(self) -> Job:
        assert not self._left, f"no settings took {list(self._left)}"
        _refuse_shared_outputs(self._recorded)
        return Job(self._command, self._reading, self._seed, self._recorded, self._executor)

    def _record(self, keywords: Mapping[str, Any], *settings: Settings) -> None:
        """For a manifest: each value as it was given, except that one name becomes a list where there may be more."""
        for name, value in keywords.items():
            if _is_set(value):
                valid = next((getattr(each, name) for each in settings if name in each.keywords()), None)
                is_names = isinstance(valid, tuple) and all(isinstance(each, str) for each in valid)
                self._recorded[name] = valid if is_names else value


def _refuse_shared_outputs(keywords: Mapping[str, Any]) -> None:
    """The one that is written last would replace the other."""
    paths = {name: resolved(str(keywords[name])) for name in _OUTPUTS if keywords.get(name, "-") != "-"}
    for (one, path), (other, its_path) in combinations(paths.items(), 2):
        if path == its_path and not path.startswith("/dev/"):
            raise Error(f"`{one}` and `{other}` name the same file. Give each its own.")


def _is_set(value: object) -> bool:
    return value is not None and value is not False and not (isinstance(value, list | tuple) and not value)
