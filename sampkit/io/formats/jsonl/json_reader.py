"""JSON Lines, and JSON files that are one array of objects. A key may first appear in the last line, so opening a
file reads all of it."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from sampkit.core.arrays import spans
from sampkit.core.errors import Error
from sampkit.core.host import progress
from sampkit.io.chunks import MAX_COLUMNS, File, Piece, Target, block_bytes
from sampkit.io.formats.interface import Encoder, Format
from sampkit.io.formats.jsonl.json_chunks import JsonChunk, JsonKeys, survey
from sampkit.io.formats.jsonl.json_types import Form
from sampkit.io.formats.jsonl.json_writer import JsonEncoder, JsonTarget
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span

_OBJECT = rb'\{\s*("[^\n]*"\s*:|\})'


class JsonFile(File):
    kind, options, may_lack_columns = "JSON", ("encoding",), True

    def __init__(self, source: Source) -> None:
        self.name, content = source.name, source.content
        stretches = _stretches(
            content.slice(len(BOM_UTF8) if content.read(0, 3) == BOM_UTF8 else 0, content.size), self.name
        )
        surveys = [survey(Form(), stretches[0])] if stretches else []
        if surveys and not surveys[0].fault:
            batches = (
                stretches[1:][a:b] for a, b in spans(len(stretches) - 1, source.executor.batch_size(len(stretches)))
            )
            rest = source.executor.map_batches(partial(survey, surveys[0].form), batches, iter)
            surveys += progress(rest, "checking", len(stretches) - 1)
        form, starts = Form(), [1]
        for found in surveys:
            if found.fault:
                raise Error(f"{self.name} line {starts[-1] + found.fault[0]} {found.fault[1]}.")
            form.merge(found.form)
            starts.append(starts[-1] + found.lines)
        if len(form.members) > MAX_COLUMNS:
            raise Error(f"{self.name} has {len(form.members):,} keys; the limit is {MAX_COLUMNS:,}. Select some first.")
        keys = JsonKeys.of(form)
        self.schema, self.names = keys.schema, keys.schema.names
        self._chunks = [
            JsonChunk(self.name, span, keys, line, found.lines - len(found.blanks), found.blanks, found.is_tidy)
            for span, found, line in zip(stretches, surveys, starts)
        ]

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return JsonTarget()


def _stretches(content: Span, name: str) -> list[Span]:
    """Of whole lines."""
    found, start, step = [], 0, block_bytes(1)
    while start < content.size:
        stop = start + step + len(next(content.slice(start + step, content.size).lines(name), ""))
        found.append(content.slice(start, stop))
        start = stop
    return found


def _starts_with(source: Source, pattern: bytes) -> bool:
    return bool(re.match(rb"\s*" + pattern, source.content.read(0, 1 << 12).removeprefix(BOM_UTF8)))


class JsonLines(Format):
    endings = ("jsonl", "ndjson")
    is_text, rank = True, 1

    def recognises(self, source: Source) -> bool:
        # Also under a remark or a Markdown fence, so that this is named as the broken line.
        return _starts_with(source, rb"((#|//|```)[^\n]*\n\s*)*" + _OBJECT)

    def open(self, source: Source, reading: ReadOptions) -> File:
        return JsonFile(source)

    def target(self, ending: str, like: Target | None) -> Target:
        return JsonTarget()

    def encoder(self, target: Target, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> Encoder:
        return JsonEncoder(dataset, indices, nullable)


class JsonArray(JsonLines):
    """It is held in memory once, and rewritten with an object on each line."""

    endings = ("json",)  # type: ignore[assignment]
    rank = 2

    def recognises(self, source: Source) -> bool:
        return _starts_with(source, rb"\[\s*(" + _OBJECT + rb'|\[\s*["\d]|\]\s*$)')

    def open(self, source: Source, reading: ReadOptions) -> File:
        lines = source.converted(partial(_as_lines, source.name))
        return JsonFile(replace(lines, name=f"{source.name} (an item a line)"))


def _as_lines(name: str, content: Span) -> Iterator[bytes]:
    try:
        rows = json.loads(content.read())
    except (ValueError, RecursionError) as error:
        raise Error(f"{name} is not valid JSON ({error}). Give one array of objects, or an object a line.") from None
    for first, last in spans(len(rows), 1 << 12):
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows[first:last])
        yield "".join(lines).encode(errors="backslashreplace")
