"""Where chosen rows go, and in what form."""

from collections.abc import Iterable

from sampkit.core import settings as read
from sampkit.core.errors import Error, listed, quoted
from sampkit.core.settings import Names, Settings, setting
from sampkit.io.table import Table


def _prefix(value: object, keyword: str) -> str:
    return "" if value == "" else read.text(value, keyword)


class WriteOptions(Settings):
    """With no `output` or `out_dir`, they are returned."""

    output: str | None = setting(read.path)
    out_dir: str | None = setting(read.path)
    to: str | None = setting(read.text)
    manifest: str | None = setting(read.path)
    keep: Names = setting(read.columns, ())
    indices: bool = setting(read.switch, False)
    shards: bool = setting(read.switch, False)
    shuffle: bool = setting(read.switch, False)
    prefix: str = setting(_prefix, "")

    @property
    def to_files(self) -> bool:
        return bool(self.output or self.out_dir)

    def check(self) -> None:
        if self.out_dir:
            self.refuse(["output"], "writes one table, and `out_dir` a file per part. Give one of them")
        if self.shards and (not self.to_files or self.output == "-"):
            raise Error("`shards` writes a folder. Name it with `output=...` or `out_dir=...`.")
        if self.shards:
            self.refuse(["shuffle"], "mixes all rows, and `shards` keeps the input's order. Drop one")
        if self.indices:
            self.refuse(["keep"], "names columns, and `indices` writes none. Drop one")
        if not self.to_files:
            self.refuse(["to", "manifest"], "is about files. Add `output=...`")

    def columns(self, table: Table) -> list[int]:
        """Those of the input that are written, in their order."""
        names = [name for text in self.keep for name in ([text] if table.matches(text) else text.split(","))]
        unwanted = [name[1:] for name in names if name.startswith("!") and not table.matches(name)]
        wanted = [name for name in names if not name.startswith("!") or table.matches(name)]
        left_out = table.find_all(unwanted, "keep")
        columns = table.find_all(wanted, "keep") if wanted else range(len(table.names))
        if inner := [table.all_names[column] for column in (*columns, *left_out) if column >= len(table.names)]:
            raise Error(f"`keep`: {listed(inner)} is not a whole column of the input. Name one that is.")
        if not (kept := [column for column in columns if column not in left_out]):
            raise Error("`keep` leaves no column. For the rows' numbers alone, use `indices=True`.")
        return kept

    def refuse_clash(self, table: Table, added: Iterable[str]) -> None:
        is_narrowed = table.shapes[0].is_narrowed
        names = table.names if is_narrowed else [table.names[column] for column in self.columns(table)]
        taken = {"row"} if self.indices else {name.strip().casefold() for name in names}
        if clashes := [self.prefix + name for name in added if (self.prefix + name).strip().casefold() in taken]:
            raise Error(
                f"{table.name} already has a column {quoted(clashes[0])}, and this command adds one. "
                "Add `prefix='new_'` to rename the added columns."
            )
