"""JSON Lines, and JSON files that are one array of objects. A key may first appear in the last line, so opening a
file reads all of it."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import partial

from sampkit.core.arrays import spans
from sampkit.core.errors import Error, quoted
from sampkit.core.host import progress
from sampkit.io.chunks import MAX_COLUMNS, File, Piece, Target
from sampkit.io.formats import text_lines
from sampkit.io.formats.interface import Encoder, Format
from sampkit.io.formats.jsonl.json_chunks import JsonChunk, JsonKeys, survey
from sampkit.io.formats.jsonl.json_types import Form
from sampkit.io.formats.jsonl.json_writer import JsonEncoder, JsonTarget
from sampkit.io.read_options import ReadOptions
from sampkit.io.table import Dataset
from sampkit.storage.sources import Source

OBJECT = rb'\{\s*("[^\n]*"\s*:|\})'


class JsonFile(File):
    kind, may_lack_columns = "JSON", True
    options: Sequence[str] = ("encoding",)

    def __init__(self, source: Source, unit: str = "line") -> None:
        """`unit` is what messages call a line."""
        self.name, stretches = source.name, text_lines.stretches(source.content, source.name)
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
                raise Error(f"{self.name} {unit} {starts[-1] + found.fault[0]} {found.fault[1]}.")
            form.merge(found.form)
            starts.append(starts[-1] + found.lines)
        if len(form.members) > MAX_COLUMNS:
            raise Error(f"{self.name} has {len(form.members):,} keys; the limit is {MAX_COLUMNS:,}. Select some first.")
        if form.kinds and not form.members:
            raise Error(f"{self.name} has no keys: every object is empty. Check the step that made it.")
        if unit == "line" and sum(found.lines - len(found.blanks) for found in surveys) == 1:
            _refuse_a_document(self.name, form)
        keys = JsonKeys.of(form)
        self.schema, self.names = keys.schema, keys.schema.names
        self._chunks = [
            JsonChunk(
                f"{self.name} {unit}", span, keys, line, found.lines - len(found.blanks), found.blanks, found.is_tidy
            )
            for span, found, line in zip(stretches, surveys, starts)
        ]

    def pieces(self) -> Sequence[Piece]:
        return self._chunks

    def target(self) -> Target:
        return JsonTarget()


def _refuse_a_document(name: str, form: Form) -> None:
    """A file of one object may hold a whole table, which would be read as one row."""
    members, is_named_so = list(form.members.values()), bool(re.search(r"\.json(\.\w+)?$|^stdin$", name.lower()))
    labels = {tuple(each.members) for each in members}
    has_row_labels = len(labels) == 1 and all(labels) and (is_named_so or all(map(str.isdecimal, *labels)))
    if has_row_labels or (
        is_named_so
        and ({"columns", "data"} <= form.members.keys() or all(each.item and not each.item.members for each in members))
    ):
        raise Error(
            f"{name} holds one object, which looks like a whole table by columns or by its index. "
            'Save it as rows: in pandas, with to_json(orient="records").'
        )
    if (
        is_named_so
        and name != "stdin"
        and (keys := [key for key, each in form.members.items() if each.item and each.item.members])
    ):
        raise Error(
            f"{name} holds one object. If its rows are the array under {quoted(keys[0])}, add "
            f"`records={quoted(keys[0])}`; if it is one row, end its name in .jsonl."
        )


def starts_with(source: Source, pattern: bytes) -> bool:
    return bool(re.match(rb"\s*" + pattern, source.content.read(0, 1 << 12).removeprefix(BOM_UTF8)))


class JsonLines(Format):
    endings = ("jsonl", "ndjson")
    is_text, rank = True, 1

    def recognises(self, source: Source) -> bool:
        # Also under a remark or a Markdown fence, so that this is named as the broken line.
        return starts_with(source, rb"((#|//|```)[^\n]*\n\s*)*" + OBJECT)

    def open(self, source: Source, reading: ReadOptions) -> File:
        return JsonFile(source)

    def target(self, ending: str, like: Target | None) -> Target:
        return JsonTarget()

    def encoder(self, target: Target, dataset: Dataset, indices: bool, nullable: Sequence[int]) -> Encoder:
        return JsonEncoder(dataset, indices, nullable)
