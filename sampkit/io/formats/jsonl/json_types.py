"""What values a place in a JSON document has held. That gives both its type, and a pattern for lines like them."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

MOST_DEPTH = 50  # Parquet readers and the patterns here can go no deeper.
MOST_NESTED_KEYS = 200  # An object with more is a dictionary of data, and is kept as JSON text.
_SPACE = r"[ \t]*"
_FRACTION = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)"
STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_PATTERNS = {
    "null": "null",
    "bool": "true|false",
    "string": STRING,
    "float": f"{_FRACTION}|NaN|-?Infinity",
    "int": r"-?(?:0|[1-9][0-9]{0,14})",
    "wide": r"-?(?:[1-9][0-9]{15,17}|[1-8][0-9]{18})",  # These are too long for a float.
    "long": r"-?(?:9[0-9]{18}|[1-9][0-9]{19,})",  # These may be too long for int64 as well.
}
_NAMES = {type(None): "null", bool: "bool", str: "string", float: "float", list: "array", dict: "object"}


@dataclass
class Form:
    kinds: set[str] = field(default_factory=set)
    members: dict[str, "Form"] = field(default_factory=dict)  # Its objects' members keep their order of appearance.
    item: "Form | None" = None  # The items of its arrays have this form.

    def learn(self, value: Any, depth: int = 0) -> None:
        if depth > MOST_DEPTH:
            raise RecursionError
        kind = _NAMES.get(type(value)) or (
            "int" if abs(value) < 10**15 else "wide" if abs(value) < 9 * 10**18 else "long"
        )
        self.kinds.add(kind)
        if kind == "object":
            for key, member in value.items():
                self.members.setdefault(key, Form()).learn(member, depth + 1)
        elif kind == "array":
            self.item = self.item or Form()
            for item in value:
                self.item.learn(item, depth + 1)

    def merge(self, later: "Form") -> None:
        self.kinds |= later.kinds
        for key, member in later.members.items():
            self.members.setdefault(key, Form()).merge(member)
        if later.item:
            self.item = self.item or Form()
            self.item.merge(later.item)

    def pattern(self) -> str:
        """Matches only valid JSON, and only what there is nothing more to learn from."""
        choices = [pattern for kind, pattern in _PATTERNS.items() if kind in self.kinds]
        if "object" in self.kinds:
            pairs = (f"(?:{_spellings(key)}){_SPACE}:{_SPACE}{form.pattern()}" for key, form in self.members.items())
            choices.append(rf"\{{{_listed('|'.join(pairs))}\}}")
        if self.item:
            choices.append(rf"\[{_listed(self.item.pattern() if self.item.kinds else '')}\]")
        return f"(?:{'|'.join(choices)})"

    def pattern_size(self) -> int:
        inner = [*self.members.values(), *([self.item] if self.item else [])]
        return len(self.kinds) + 2 * sum(form.pattern_size() for form in inner)

    def keys_within(self) -> set[str]:
        inner = [*self.members.values(), *([self.item] if self.item else [])]
        return set(self.members).union(*(form.keys_within() for form in inner))

    def plain_keys(self) -> frozenset[str]:
        """Those of its members that are never nested, nor the name of something nested."""
        if any('"' in key for key in self.keys_within()):
            return frozenset()  # The end of a key with a quote in it could pass for another key.
        nested = set[str]().union(*(form.keys_within() for form in self.members.values()))
        scalars = (
            key for key, form in self.members.items() if form.kinds - {"null"} and not form.kinds & {"array", "object"}
        )
        return frozenset(key for key in scalars if key not in nested and re.fullmatch(r"\w+", key, re.ASCII))

    def depth(self) -> int:
        """How many objects and arrays lie inside each other, at most."""
        inner = [*self.members.values(), *([self.item] if self.item else [])]
        return bool(self.kinds & {"array", "object"}) + max((form.depth() for form in inner), default=0)

    def is_mixed(self) -> bool:
        """Whether its type, or one inside it, is text in place of values that have no one type."""
        if self.arrow_type() == pa.string():
            return bool(self.kinds - {"null", "string"})
        return any(form.is_mixed() for form in (*self.members.values(), *([self.item] if self.item else [])))

    def arrow_type(self) -> pa.DataType:
        """Text where no one type holds all its values."""
        kinds = self.kinds - {"null"}
        if kinds == {"object"} and 0 < len(self.members) <= MOST_NESTED_KEYS:
            return pa.struct([(valid_text(key), form.arrow_type()) for key, form in self.members.items()])
        if kinds == {"array"} and self.item:
            return pa.list_(self.item.arrow_type())
        for fitting, kind in (
            (set(), pa.null()),
            ({"bool"}, pa.bool_()),
            ({"int", "wide"}, pa.int64()),
            ({"int", "float"}, pa.float64()),
        ):
            if kinds <= fitting:
                return kind
        return pa.string()


def _listed(element: str) -> str:
    return f"{_SPACE}(?:(?:{element}){_SPACE}(?:,{_SPACE}(?:{element}){_SPACE})*)?" if element else _SPACE


def _spellings(key: str) -> str:
    texts = {json.dumps(key), json.dumps(valid_text(key), ensure_ascii=False)}
    return "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text) for text in sorted(texts))


def valid_text(text: str) -> str:
    """JSON may spell half of a surrogate pair, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def fitted(value: Any, kind: pa.DataType) -> Any:
    """A value that Python's `json` gave, as Arrow takes it for this type."""
    if value is None:
        return None
    if kind == pa.string():
        return valid_text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if isinstance(value, dict):
        members = {valid_text(key): member for key, member in value.items()}
        return {each.name: fitted(members.get(each.name), each.type) for each in kind}
    return [fitted(item, kind.value_type) for item in value] if isinstance(value, list) else value
