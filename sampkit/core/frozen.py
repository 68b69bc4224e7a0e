"""The dataclass for sampkit's own objects, of which a command defines about 200 before it reads a row."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def frozen(cls: type[T], /, kw_only: bool = False) -> type[T]:
    """It is equal only to itself, and mypy keeps it frozen. Checks at run time would triple the time to define it."""
    cls.__repr__ = _with_fields  # type: ignore[method-assign]
    return dataclass(eq=False, repr=False, kw_only=kw_only)(cls)


def _with_fields(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
