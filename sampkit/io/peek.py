"""A file's column names, quickly, for shell completion."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from sampkit.io.folders import data_files
from sampkit.io.opening import open_files
from sampkit.io.read_options import ReadOptions


def peek_names(name: str) -> Sequence[str]:
    path = Path(data_files(name)[0][0] if Path(name).is_dir() else name)
    if not path.is_file():  # Reading a pipe would block, and use it up.
        raise FileNotFoundError(name)
    if path.suffix.lower() in (".parquet", ".pq", ".xlsx", ".arrow", ".feather"):
        return open_files([str(path)], ReadOptions()).names
    with pa.input_stream(path) as stream, tempfile.NamedTemporaryFile() as head:
        head.write(stream.read(1 << 18).rpartition(b"\n")[0])
        head.flush()
        return open_files([head.name], ReadOptions(units_rows=0, footer_rows=0)).names
