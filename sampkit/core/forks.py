"""Polars' threads do not survive a fork, so a forked child would wait for them for ever."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from sampkit.core.errors import Error

_has_threads = _lost_threads = False


def refuse_forked_child() -> None:
    """To be called before Polars is."""
    global _has_threads
    if _lost_threads:
        raise Error(
            "this process was forked from one that had used Polars, and would hang. Start workers with "
            'multiprocessing.get_context("spawn"), or use threads.'
        )
    _has_threads = True


def _before_fork() -> None:
    """The caller may have used Polars without sampkit. Linux, where forking is the default, lists its threads."""
    global _has_threads
    if "polars" in sys.modules and not _has_threads:
        with suppress(OSError):
            _has_threads = any(name.read_text() == "polars-0\n" for name in Path("/proc/self/task").glob("*/comm"))


def _in_child() -> None:
    global _lost_threads
    _lost_threads = _has_threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
