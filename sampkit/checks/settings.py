"""What `check` is asked to look at."""

from dataclasses import dataclass

from sampkit.core import settings as read
from sampkit.core.settings import Names, Settings, setting


@dataclass(frozen=True, kw_only=True)
class Checking(Settings):
    key: Names = setting(read.columns, ())
    group: Names = setting(read.columns, ())
    time: str | None = setting(read.column)
    time_format: str | None = setting(read.text)
    exclude: Names = setting(read.columns, ())
    columns: Names = setting(read.columns, ())
    manifest: str | None = setting(read.path)

    def check(self) -> None:
        if self.manifest:
            self.refuse(["key", "group", "time", "time_format", "exclude", "columns"], "does not apply to `manifest`")
        if not self.time:
            self.refuse(["time_format"], "needs `time=...`")
