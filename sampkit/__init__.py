"""Sample data and judge models, from Python or the command line.

>>> import sampkit
>>> train, test = sampkit.split("data.csv", test=0.2, strata="churn")
>>> len(train), len(test)
(800, 200)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sampkit.core import forks  # noqa: F401

__version__ = "0.3.0"

# Each name is imported when it is first used, so that the command's help loads neither NumPy nor Polars.
_HOMES = {
    "sample": "api.sample",
    "split": "api.split",
    "cv": "api.cv",
    "bootstrap": "api.bootstrap",
    "balance": "api.balance",
    "score": "api.score",
    "lift": "api.lift",
    "check": "api.check",
    "Split": "api.results",
    "Resamples": "api.resamples",
    "Resample": "api.resamples",
    "Splitter": "api.adapters",
    "Sampler": "api.adapters",
    "scorer": "api.scorers",
    "GateFailed": "core.errors",
    "Written": "output.to_files",
    "Report": "reports.report",
    "Estimate": "core.estimates",
    "Error": "core.errors",
    "DataWarning": "core.errors",
}

if TYPE_CHECKING:
    from sampkit.api.adapters import Sampler, Splitter
    from sampkit.api.balance import balance
    from sampkit.api.bootstrap import bootstrap
    from sampkit.api.check import check
    from sampkit.api.cv import cv
    from sampkit.api.lift import lift
    from sampkit.api.resamples import Resample, Resamples
    from sampkit.api.results import Split
    from sampkit.api.sample import sample
    from sampkit.api.score import score
    from sampkit.api.scorers import scorer
    from sampkit.api.split import split
    from sampkit.core.errors import DataWarning, Error, GateFailed
    from sampkit.core.estimates import Estimate
    from sampkit.output.to_files import Written
    from sampkit.reports.report import Report
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'sampkit' has no attribute {name!r}")
        return getattr(import_module(f"sampkit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "DataWarning",
    "Error",
    "Estimate",
    "GateFailed",
    "Report",
    "Resample",
    "Resamples",
    "Sampler",
    "Split",
    "Splitter",
    "Written",
    "balance",
    "bootstrap",
    "check",
    "cv",
    "lift",
    "sample",
    "score",
    "scorer",
    "split",
]
