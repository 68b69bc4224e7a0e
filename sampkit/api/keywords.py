"""The types of the functions' keywords, and the keywords that several of them share."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from fractions import Fraction
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

Data: TypeAlias = (
    Any  # a path or a list of paths, a Polars DataFrame or LazyFrame, a pandas DataFrame or an Arrow table
)
Returned: TypeAlias = (
    Any  # a frame of the kind that went in, and Polars for paths; or `Written`, if files were asked for
)
Path: TypeAlias = str | PathLike[str]
Column: TypeAlias = str | int
Columns: TypeAlias = Column | Sequence[Column]
Texts: TypeAlias = str | Sequence[str]
Label: TypeAlias = str | float | bool
Amount: TypeAlias = float | Fraction | str  # 0.2 or "20%"; as a size, a whole number is a count of rows
Length: TypeAlias = timedelta | float | str  # of time, such as "7d" or "3mo"
Moment: TypeAlias = date | float | str
Grid: TypeAlias = Mapping[str, Sequence[Any]] | Texts  # {"leaves": [4, 31]} or "leaves=4,31"
Range: TypeAlias = str | Sequence[float | str]
Cuts: TypeAlias = str | float | Sequence[float]
Seed: TypeAlias = int | Literal["random"]


class ReadKeywords(TypedDict, total=False):
    """docs/files.md explains these."""

    delimiter: str | None
    encoding: str | None
    decimal_comma: bool
    no_quotes: bool
    quotes: bool
    comment: str | None
    sheet: str | int | None
    lines: bool
    records: str | None
    no_header: bool
    header: bool
    skip_rows: int | None
    units_rows: int | None
    footer_rows: int | None
    na: Label | Sequence[Label] | None
    label_case: Literal["ignore", "keep"] | None
    where: Texts | None
    drop_missing: bool

    scheduler: Any  # "local", an address or a Dask Client: see docs/scale.md


class RowKeywords(ReadKeywords, total=False):
    output: Path | None
    to: str | None
    keep: Columns | None
    indices: bool
    shuffle: bool
    shards: bool
    prefix: str
    manifest: Path | None


class PartKeywords(RowKeywords, total=False):
    out_dir: Path | None


class ReportKeywords(ReadKeywords, total=False):
    output: Path | None
    format: Literal["table", "csv", "json", "markdown", "html"] | None
    require: Texts | None
    plot: Path | None


class BootstrapKeywords(PartKeywords, ReportKeywords, total=False):
    pass
