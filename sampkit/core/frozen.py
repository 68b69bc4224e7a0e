"""The dataclass for sampkit's own objects, of which a command defines about 200 before it reads a row."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T], /, kw_only: bool = False) -> type[T]:
    """It is equal only to itself, and mypy keeps it frozen. Checks at run time would triple the time to define it."""
    cls.__repr__ = _with_fields  # type: ignore[method-assign]
    return dataclass(eq=False, repr=False, kw_only=kw_only)(cls)


def _with_fields(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"


class once(Generic[T]):
    """A cached property for a block's objects. That of Python 3.11 makes all threads wait on one lock."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
