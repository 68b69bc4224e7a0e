"""The types of the functions' keywords, and the keywords that several of them share."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from fractions import Fraction
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar


class Columnar(Protocol):
    """A Polars or pandas frame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


class Vector(Protocol):
    """A NumPy array, a Polars or pandas Series, or an Arrow array."""

    def __array__(self) -> Any: ...


Path: TypeAlias = str | PathLike[str]
Paths: TypeAlias = Path | Sequence[Path]
InMemory: TypeAlias = Columnar | Vector | Mapping[str, Any]
Data: TypeAlias = Path | InMemory | Sequence[Path | InMemory]  # Several tables in memory are joined by `on`.
Frame = TypeVar("Frame", bound=InMemory)  # Rows come back as the kind that went in.
Rows = TypeVar("Rows")

Column: TypeAlias = str | int
Columns: TypeAlias = Column | Sequence[Column]
Values: TypeAlias = Vector | Sequence[Any]  # There is one for each row.
ColumnOrValues: TypeAlias = Column | Values | Columnar
ColumnsOrValues: TypeAlias = ColumnOrValues | Mapping[str, ColumnOrValues]
Texts: TypeAlias = str | Sequence[str]
Label: TypeAlias = str | float | bool
Amount: TypeAlias = float | Fraction | str  # An amount is 0.2 or "20%". As a size, a whole number counts rows.
Length: TypeAlias = timedelta | float | str  # A length of time is written like "7d" or "3mo".
Moment: TypeAlias = date | float | str
Grid: TypeAlias = Mapping[str, Sequence[Any]] | Texts  # A grid is written {"leaves": [4, 31]} or "leaves=4,31".
Range: TypeAlias = str | Sequence[float | str]
Cuts: TypeAlias = str | float | Sequence[float]
SampleMethod: TypeAlias = Literal["random", "bernoulli", "systematic", "head", "pps"]
SplitMethod: TypeAlias = Literal["random", "systematic", "head"]
CvMethod: TypeAlias = Literal["kfold", "loo", "shuffle"]
BalanceMethod: TypeAlias = Literal["down", "up", "smote", "borderline", "adasyn", "weights", "none"]
Part: TypeAlias = Literal["train", "valid", "test"]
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

    scheduler: Any  # Give "local", an address or a Dask Client, as docs/scale.md describes.


class FormKeywords(ReadKeywords, total=False):
    to: str | None
    keep: Columns | None
    indices: bool
    shuffle: bool
    shards: bool
    prefix: str
    manifest: Path | None


class RowKeywords(FormKeywords, total=False):
    output: Path | None


class PartKeywords(RowKeywords, total=False):
    out_dir: Path | None


class ReportKeywords(ReadKeywords, total=False):
    output: Path | None
    format: Literal["table", "csv", "json", "markdown", "html"] | None
    require: Texts | None
    plot: Path | None


class PartOrReportKeywords(PartKeywords, ReportKeywords, total=False):
    pass
