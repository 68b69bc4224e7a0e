"""Which format rows are written in."""

from dataclasses import dataclass
from pathlib import Path

from sampkit.core.errors import Error, quoted
from sampkit.io.formats.csv.read import TextFile
from sampkit.io.table import Table

_KINDS = {"csv": "csv", "tsv": "tsv", "tab": "tsv", "parquet": "parquet", "pq": "parquet"}
_UNWRITABLE = {"xlsx", "xls", "json", "jsonl", "ndjson", "zip", "bz2", "xz", "feather", "arrow"}


@dataclass(frozen=True)
class Format:
    delimiter: str | None  # None for Parquet
    compression: str | None = None

    @property
    def suffix(self) -> str:
        kind = {None: ".parquet", "\t": ".tsv"}.get(self.delimiter, ".csv")
        return f"{kind}.{self.compression}" if self.compression else kind


def _parse(words: list[str]) -> tuple[str | None, str | None]:
    compression = words.pop() if words and words[-1] in ("gz", "zst") else None
    return _KINDS.get(words[-1]) if words else None, compression


def choose_format(table: Table, to: str | None, path: str | None, stdout: bool = False) -> Format:
    """By --to, else by the extension, else as the input."""
    suffixes = Path(path or "").name.lower().split(".")[1:]
    if suffixes and suffixes[-1] in _UNWRITABLE:
        raise Error(f"-o: cannot write rows as .{suffixes[-1]}. Use .csv, .tsv, .csv.gz, .csv.zst or .parquet.")
    kind, compression = _parse(suffixes)
    first = table.files[0]
    own = first.delimiter if isinstance(first, TextFile) else None
    if to is not None:
        asked, asked_compression = _parse(to.lower().split("."))
        if not asked:
            raise Error(f"--to: {quoted(to)} is not a format. Choose csv, tsv, parquet, csv.gz or csv.zst.")
        if kind and (kind == "parquet") != (asked == "parquet"):
            raise Error(f"--to {to} contradicts the extension of {path}. Give one of them.")
        delimiter, compression = {"csv": ",", "tsv": "\t"}.get(asked), compression or asked_compression
    elif kind:
        delimiter = {"csv": own if own not in (None, "\t") else ",", "tsv": "\t"}.get(kind)
    else:
        delimiter = own or ("," if stdout or compression else None)
    if delimiter is None and compression:
        raise Error("Parquet is compressed already. Leave out .gz or .zst.")
    return Format(delimiter, compression)
