"""What kind of interval is asked for."""

from sampkit.core import settings as read
from sampkit.core.errors import Error
from sampkit.core.settings import Settings, setting
from sampkit.designs.bootstrap import read_resamples


class Confidence(Settings):
    level: float = setting(read.level, 0.95)
    resamples: int = setting(read_resamples, 2000)
    interval: str | None = setting(read.choice("percentile", "bca"))

    def check(self) -> None:
        if self.resamples == 1:
            raise Error("`resamples=1` gives no interval. Leave it out for 2,000 resamples.")
        if (1 + self.level) / 2 == 1:
            raise Error("`level` is too close to 1. Give a share such as 0.95 or 99.9%.")

    def describe(self) -> str:
        kind = {None: "", "bca": "BCa ", "percentile": "percentile "}[self.interval]
        return f"{self.level * 100:.10g}% {kind}intervals"
