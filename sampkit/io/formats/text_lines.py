"""Cutting text at its line ends."""

from codecs import BOM_UTF8

import numpy as np
import pyarrow as pa

from sampkit.core.arrow import as_binary
from sampkit.io.chunks import block_bytes
from sampkit.io.formats.bit_masks import marks_of, positions_of
from sampkit.storage.spans import Span


def stretches(content: Span, name: str) -> list[Span]:
    """Blocks of whole lines, after any BOM."""
    found, start, step = [], len(BOM_UTF8) if content.read(0, 3) == BOM_UTF8 else 0, block_bytes(1)
    while start < content.size:
        stop = start + step + len(next(content.slice(start + step, content.size).lines(name), ""))
        found.append(content.slice(start, stop))
        start = stop
    return found


def lines_of(data: bytes) -> pa.Array:
    """Each with an LF at its end."""
    if not data.endswith(b"\n"):
        data += b"\n"
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
    (breaks,) = marks_of(np.frombuffer(data, np.uint8), ord("\n"))
    return as_binary(data, np.append(0, positions_of(breaks) + 1))
