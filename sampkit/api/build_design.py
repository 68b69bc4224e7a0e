"""Building the design that a caller's keywords ask for."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from sampkit.api.design_registry import BY_KEYWORD, BY_METHOD
from sampkit.core import settings as read
from sampkit.core.errors import Error
from sampkit.designs.roles import Roles


def build_design(command: str, keywords: Mapping[str, Any]) -> tuple[Any, Roles]:
    """The design that these keywords ask for, and the columns that it is to see."""
    methods, given = BY_METHOD[command], dict(keywords)
    default = next(iter(methods))
    method = read.choice(*methods)(given.pop("method", default), "method")
    picker = next((keyword for keyword in BY_KEYWORD[command] if keyword in given), None)
    if picker and not resolve_name(methods[method]).accepts(picker):
        kind, asked = resolve_name(BY_KEYWORD[command][picker]), f"`{picker}`"
        if method != default:
            given["method"] = method
    else:
        kind, asked = resolve_name(methods[method]), f"`method='{method}'`"
    for keyword in given:
        if not kind.accepts(keyword):
            reason = kind.why_not.get(keyword) or f"does not apply to {asked}. {_remedy(command, keyword)}"
            raise Error(f"`{keyword}` {reason}.")
    design = kind(**{keyword: value for keyword, value in given.items() if keyword not in kind.uses})
    roles = Roles(**{keyword: value for keyword, value in given.items() if keyword in kind.uses})
    design.check_roles(roles)
    return design, roles


def _remedy(command: str, keyword: str) -> str:
    ways = {f"`method='{method}'`": name for method, name in BY_METHOD[command].items()}
    ways |= {f"`{picker}=...`": name for picker, name in BY_KEYWORD[command].items()}
    fitting = [way for way, name in ways.items() if resolve_name(name).accepts(keyword)]
    if keyword == "method" or keyword in BY_KEYWORD[command] or not fitting:
        return "Drop one"
    return f"It goes with {' or '.join(fitting)}"
