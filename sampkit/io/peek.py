"""A file's column names, quickly, for shell completion."""

import tempfile
from pathlib import Path

import pyarrow as pa

from sampkit.io.sources import data_files
from sampkit.io.table import Table
from sampkit.options import Reading


def column_names(name: str) -> list[str]:
    path = data_files(Path(name))[0] if Path(name).is_dir() else Path(name)
    if not path.is_file():  # reading a pipe would block, and use it up
        raise FileNotFoundError(name)
    if path.suffix.lower() in (".parquet", ".pq"):
        return Table([str(path)], Reading()).names
    with pa.input_stream(path) as stream, tempfile.NamedTemporaryFile() as head:
        head.write(stream.read(1 << 18).rpartition(b"\n")[0])
        head.flush()
        return Table([head.name], Reading(units_rows=0, footer_rows=0)).names
