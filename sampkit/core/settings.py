"""Settings that validate themselves, and the readers of their values.

A reader takes what a caller gave, as a Python value or as the command line spells it, with the keyword to name in an
error. It returns the value in one form. Shares stay exact.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import MISSING, field, fields
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar, dataclass_transform

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.core.frozen import frozen
from sampkit.core.urls import checked_name

T = TypeVar("T")
Reader = Callable[[Any, str], T]
Names = tuple[str, ...]

_DECIMAL = re.compile(r"\s*((?:\d{1,20}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)\s*(%?)\s*")


def setting(read: Reader[Any], default: Any = None) -> Any:
    return field(default=default, metadata={"read": read})


def required(read: Reader[Any], meaning: str) -> Any:
    return field(default=None, metadata={"read": read, "meaning": meaning})


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
class Settings:
    """Frozen, and valid once built. A field has the name of the keyword that sets it."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        frozen(cls, kw_only=True)

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None:
                setattr(self, each.name, each.metadata["read"](value, each.name))
            elif "meaning" in each.metadata:
                raise Error(f"`{each.name}=...` is required: {each.metadata['meaning']}.")
            elif each.default is not MISSING:
                setattr(self, each.name, each.default)
        self.check()

    def check(self) -> None:
        """Refuse values that do not go together."""

    @classmethod
    def keywords(cls) -> list[str]:
        return [each.name for each in fields(cls)]

    def given(self, *names: str) -> list[str]:
        """Those of the named fields that are not at their default."""
        defaults = {each.name: each.default for each in fields(self)}
        return [name for name in names if getattr(self, name) != defaults[name]]

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """No option is ever ignored: stop if any of these was set."""
        if given := self.given(*names):
            raise Error(f"`{given[0]}` {reason}.")


def joined(keywords: Iterable[str], word: str = "and") -> str:
    return f" {word} ".join(f"`{keyword}`" for keyword in keywords)


def _wrong(value: object, keyword: str, wanted: str) -> Error:
    shown = quoted(value) if isinstance(value, str | Real) else f"a {type(value).__name__}"
    return Error(f"`{keyword}`: {shown} is not {wanted}.")


def switch(value: object, keyword: str) -> bool:
    if type(value).__name__ != "bool":  # The name matches both Python's type and NumPy's.
        raise _wrong(value, keyword, "True or False")
    return bool(value)


def text(value: object, keyword: str) -> str:
    if not isinstance(value, str):
        raise _wrong(value, keyword, "text")
    if not value:  # An unset shell variable is often the cause.
        raise Error(f"`{keyword}` is empty. Give it a value, or leave it out.")
    return value


def path(value: object, keyword: str) -> str:
    name = text(os.fspath(value) if isinstance(value, os.PathLike) else value, keyword)
    return checked_name(os.path.expanduser(name))


def column(value: object, keyword: str) -> str:
    """A name. pandas may name its columns by number."""
    is_number = isinstance(value, Integral) and not isinstance(value, bool)
    return text(str(value) if is_number else value, keyword)


def label(value: object, keyword: str) -> str:
    """A cell's value, such as "Yes", 1 or True."""
    is_plain = isinstance(value, Real) or type(value).__name__ == "bool"
    return text(str(value) if is_plain else value, keyword)


def several(read: Reader[T]) -> Reader[tuple[T, ...]]:
    """One value, or a list of them."""

    def read_all(value: Any, keyword: str) -> tuple[T, ...]:
        if isinstance(value, Set | Mapping):
            raise Error(f"`{keyword}`: give a list, since the order matters.")
        is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        return tuple(read(each, keyword) for each in (value if is_list else [value]))

    return read_all


def columns(value: Any, keyword: str) -> Names:
    if hasattr(value, "dtype") and hasattr(value, "head"):
        raise Error(f"`{keyword}` takes the names of columns, not a Series. Give a list of them.")
    return several(column)(value, keyword)


def choice(*words: str) -> Reader[str]:
    def read(value: object, keyword: str) -> str:
        word = text(value, keyword)
        if word not in words:
            raise Error(f"`{keyword}`: {quoted(word)} is unknown. {suggestion(word, words)}")
        return word

    return read


def whole(value: Any, keyword: str) -> int:
    if isinstance(value, str | Real) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if isinstance(value, str) or value % 1 == 0:
                return int(re.sub(r"\.0+$", "", value) if isinstance(value, str) else value)  # type: ignore[arg-type]
    raise _wrong(value, keyword, "a whole number")


def count(least: int = 1) -> Reader[int]:
    def read(value: object, keyword: str) -> int:
        number = whole(value, keyword)
        if not least <= number < 2**63:
            raise Error(f"`{keyword}={number}` is out of range. Give a count of {least} or more.")
        return number

    return read


def amount(value: object, keyword: str) -> Fraction:
    """A number of 0 or more, or a percentage. The float 0.1 means exactly a tenth."""
    if isinstance(value, Fraction) and value >= 0:
        return value
    match = _DECIMAL.fullmatch(str(value))
    if not match:
        raise _wrong(value, keyword, "a positive number. Write it like 0.2 or 20%")
    return Fraction(match[1]) / (100 if match[2] else 1)


def share(value: object, keyword: str) -> Fraction:
    number = amount(value, keyword)
    if not 0 < number <= 1:
        raise Error(f"`{keyword}`: {value} is out of range. Give a share above 0 and up to 1, such as 0.2 or 20%.")
    return number


def size(value: object, keyword: str) -> int | Fraction:
    """A whole number is a count of rows; anything else is a share."""
    is_count = str(value).strip().isdecimal() and not isinstance(value, Fraction)
    return int(amount(value, keyword)) if is_count else share(value, keyword)


def level(value: object, keyword: str) -> float:
    number = float(amount(value, keyword))
    if not 0 < number < 1:
        raise Error(f"`{keyword}`: {value} is out of range. Give a share between 0 and 1, such as 0.95 or 95%.")
    return number


def seed(value: object, keyword: str) -> int:
    if isinstance(value, str) and value.lower() == "random":
        return int.from_bytes(os.urandom(4))
    try:
        return whole(value, keyword)
    except Error:
        raise _wrong(value, keyword, "a whole number. Give one, or 'random'") from None
