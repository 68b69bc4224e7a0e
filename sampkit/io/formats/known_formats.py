"""The file formats. The first that recognises a file reads it."""

from sampkit.io.formats.csv.csv_reader import Csv
from sampkit.io.formats.excel import Excel
from sampkit.io.formats.interface import Format
from sampkit.io.formats.ipc.ipc_reader import Arrow
from sampkit.io.formats.jsonl.json_documents import JsonArray
from sampkit.io.formats.jsonl.json_reader import JsonLines
from sampkit.io.formats.parquet.parquet_reader import Parquet

FORMATS: tuple[Format, ...] = (
    Parquet(),
    Arrow(),
    Excel(),
    JsonArray(),
    JsonLines(),
    Csv(),  # CSV comes last, since it takes any text.
)
BY_ENDING = {ending: format for format in FORMATS for ending in format.endings}
COMPRESSIONS = ("gz", "zst")


READ_COMPRESSIONS = ("bz2", "xz")
