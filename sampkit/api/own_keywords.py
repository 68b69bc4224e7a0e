"""The functions' own keywords, for their overloads. Those that decide what comes back are spelt out there."""

from collections.abc import Mapping, Sequence
from typing import Literal

from sampkit.api.keywords import (
    Amount,
    BalanceMethod,
    Column,
    ColumnOrValues,
    Columns,
    ColumnsOrValues,
    Cuts,
    CvMethod,
    Data,
    FormKeywords,
    Grid,
    Length,
    Moment,
    Path,
    Range,
    ReadKeywords,
    ReportKeywords,
    SampleMethod,
    Seed,
    SplitMethod,
    Texts,
)


class SampleKeywords(FormKeywords, total=False):
    n: int | None
    p: Amount | None
    per_stratum: int | None
    margin: Amount | None
    level: Amount | None
    method: SampleMethod
    every: Amount | None
    start: int | None
    order_by: ColumnOrValues | None
    descending: bool
    time_format: str | None
    strata: ColumnsOrValues | None
    bins: int | None
    cuts: Cuts | None
    allocation: str | Mapping[str, Amount] | None
    min_per_stratum: int | None
    cluster: ColumnsOrValues | None
    estimate: Texts | None
    prob: ColumnOrValues | None
    threshold: float
    per_cluster: int | None
    weight: ColumnOrValues | None
    replace: bool
    key: ColumnsOrValues | None
    add_weights: bool
    seed: Seed


class SplitKeywords(FormKeywords, total=False):
    test: Amount | None
    valid: Amount | None
    method: SplitMethod
    strata: ColumnsOrValues | None
    bins: int | None
    cuts: Cuts | None
    group: ColumnsOrValues | None
    similar: ColumnsOrValues | None
    key: ColumnsOrValues | None
    time: ColumnOrValues | None
    time_format: str | None
    gap: Length | None
    per: ColumnsOrValues | None
    test_from: Moment | None
    valid_from: Moment | None
    extend: Path | None
    seed: Seed


class SplitterKeywords(ReadKeywords, total=False):
    folds: int | None
    repeats: int | None
    method: CvMethod
    valid: Amount | None
    strata: ColumnsOrValues | None
    bins: int | None
    cuts: Cuts | None
    group: ColumnsOrValues | None
    key: ColumnsOrValues | None
    time: ColumnOrValues | None
    time_format: str | None
    gap: Length | None
    similar: ColumnsOrValues | None
    window: Length | None
    horizon: Length | None
    step: Length | None
    seed: Seed


class _ProgramKeywords(FormKeywords, total=False):
    grid: Grid | None
    hide: Columns | None
    with_train: bool
    jobs: int | None


class CvKeywords(SplitterKeywords, _ProgramKeywords, total=False):
    train_sizes: Amount | Sequence[Amount] | None


class _DrawKeywords(ReadKeywords, total=False):
    resamples: int | None
    block: int | None
    strata: ColumnsOrValues | None
    bins: int | None
    cuts: Cuts | None
    group: ColumnsOrValues | None
    seed: Seed


class BootstrapKeywords(_DrawKeywords, _ProgramKeywords, total=False):
    n: int | None
    p: Amount | None


class StatisticKeywords(_DrawKeywords, ReportKeywords, total=False):
    range: Range | None
    level: Amount | None
    interval: Literal["bca", "percentile"] | None
    weight: ColumnOrValues | None
    count: ColumnOrValues | None
    by: ColumnsOrValues | None
    population: Data | None
    match: Columns | None
    totals: Column | None


class SamplerKeywords(ReadKeywords, total=False):
    method: BalanceMethod
    ratio: Amount | None
    per_class: int | None
    clean: Literal["tomek", "enn"] | None
    neighbors: int | None
    features: Columns | None
    exclude: Columns | None
    categorical: Columns | None
    no_scale: bool
    grow: Amount | None
    seed: Seed


class BalanceKeywords(SamplerKeywords, FormKeywords, total=False):
    mark: bool
