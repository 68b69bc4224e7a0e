"""What `check` is asked to look at."""

from sampkit.core import settings as read
from sampkit.core.errors import Error
from sampkit.core.settings import Names, Settings, setting

_LONGEST_NGRAM = 100


class CheckOptions(Settings):
    key: Names = setting(read.columns, ())
    group: Names = setting(read.columns, ())
    time: str | None = setting(read.column)
    time_format: str | None = setting(read.text)
    exclude: Names = setting(read.columns, ())
    columns: Names = setting(read.columns, ())
    by: Names = setting(read.columns, ())
    target: str | None = setting(read.column)
    text: Names = setting(read.columns, ())
    ngram: int | None = setting(read.count())
    write_leaks: str | None = setting(read.path)
    write_clean: str | None = setting(read.path)
    manifest: str | None = setting(read.path)

    def check(self) -> None:
        if self.manifest:
            self.refuse([name for name in self.keywords() if name != "manifest"], "does not apply to `manifest`")
        if self.write_leaks and not self.write_leaks.lower().endswith(".csv"):
            raise Error("`write_leaks` writes CSV. End the name in .csv.")
        if self.write_clean == "-":
            raise Error("`write_clean` needs a file, since the report goes to stdout. Name one.")
        if not self.time:
            self.refuse(["time_format"], "needs `time=...`")
        if not self.text:
            self.refuse(["ngram"], "needs `text=...`")
        if (self.ngram or 0) > _LONGEST_NGRAM:
            raise Error(f"`ngram` is limited to {_LONGEST_NGRAM}. The usual number is 8.")
