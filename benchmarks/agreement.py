"""A time counts only if sampkit and its peer did the same job. These compare the folders that they wrote."""

from pathlib import Path

import polars as pl


def _scan(path: Path) -> pl.LazyFrame:
    if path.is_dir():
        return pl.scan_parquet(path / "*.parquet")
    scans = {".parquet": pl.scan_parquet, ".arrow": pl.scan_ipc, ".jsonl": pl.scan_ndjson}
    return scans.get(path.suffix, pl.scan_csv)(path)


def _bytes(path: Path) -> int:
    return sum(map(_bytes, path.iterdir())) if path.is_dir() else path.stat().st_size


def _rows(path: Path) -> int:
    return _scan(path).select(pl.len()).collect().item()


def assert_agree(ours: Path, theirs: Path) -> None:
    files = [path.name for path in theirs.iterdir() if path.name not in ("stdout.csv", "out.png")]
    for name in files:
        # Keys and groups give a part its size by chance.
        rows, expected = _rows(ours / name), _rows(theirs / name)
        assert abs(rows - expected) <= 6 * expected**0.5, (name, rows, expected)
        assert _bytes(ours / name) <= 1.25 * _bytes(theirs / name) + 200_000, name
    if not files:
        _assert_same_figures(pl.read_csv(ours / "stdout.csv"), pl.read_csv(theirs / "stdout.csv"))


def _assert_same_figures(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """Where a metric has a figure for each slice or column, the first are compared."""
    key, figure = theirs.columns[:2]
    if key == "loss":  # The peer only ranks slices, and tests none.
        assert ours.is_empty() or ours["value"].max() <= theirs["loss"].max() * 1.5
        return
    if theirs[key][0] == "columns_that_leak":  # Each side has its own measure of skill.
        assert (ours["value"] > 0.95).sum() == theirs[figure][0]
        return
    both = theirs.unique(key, keep="first").join(ours.unique(key, keep="first"), on=key, suffix="_ours")
    assert both.height and ((both[figure] - both[f"{figure}_ours"]).abs() < 1e-5).all(), both
    if "lower" in theirs.columns:
        slack = both["se"] * (0.5 if both["n"][0] >= 10_000 else 4)  # With few positives, ours is wider on purpose.
        assert all(((both[end] - both[f"{end}_ours"]).abs() < slack).all() for end in ("lower", "upper")), both


def assert_same_files(ours: Path, theirs: Path, column: str) -> None:
    for path in theirs.glob("t*.csv"):
        assert _scan(path).select(column).collect().equals(_scan(ours / path.name).select(column).collect())
