"""The dataclass for sampkit's own objects, of which a command defines about 200 before it reads a row."""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T], /, kw_only: bool = False) -> type[T]:
    """It is equal only to itself, and mypy keeps it frozen.

    A plain dataclass compiles its own methods and docstring, which for all classes would slow every start.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__
    dataclass(init=False, eq=False, repr=False, match_args=False, kw_only=kw_only)(cls)
    cls.__init__, cls.__repr__ = _initialiser(cls), _with_fields  # type: ignore[method-assign]
    return cls


def _initialiser(cls: Any) -> Callable[..., None]:
    names, positional = {each.name for each in fields(cls)}, [each.name for each in fields(cls) if not each.kw_only]
    defaults = {each.name: each.default for each in fields(cls) if each.default is not MISSING}
    factories = {each.name: each.default_factory for each in fields(cls) if each.default_factory is not MISSING}

    def initialise(self: Any, /, *values: Any, **named: Any) -> None:
        self.__dict__ = given = {**defaults, **dict(zip(positional, values)), **named}
        for name, make in factories.items():
            if name not in given:
                given[name] = make()
        if given.keys() != names or len(values) > len(positional):
            raise TypeError(f"{cls.__name__} has the fields {sorted(names)}")
        if hasattr(self, "__post_init__"):
            self.__post_init__()

    return initialise


def _with_fields(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
