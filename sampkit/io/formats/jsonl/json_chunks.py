"""A stretch of JSON Lines: checking it, and reading its values.

Arrow's parser takes some broken lines and guesses types, so it is only shown lines that have been checked. A line is
checked by a pattern made from those before it, or else by Python's `json`, which then adds to the pattern.
"""

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array
from sampkit.core.arrow import as_series
from sampkit.core.errors import Error
from sampkit.core.frozen import frozen
from sampkit.io.chunks import TypedChunk
from sampkit.io.formats.jsonl.json_members import labels_at
from sampkit.io.formats.jsonl.json_types import MOST_DEPTH, STRING, Form, fitted, valid_text
from sampkit.io.formats.text_lines import lines_of
from sampkit.storage.spans import Span

_LARGEST_PATTERN = 3000
_MOST_SPARSE_KEYS, _CELLS_A_BYTE = 2000, 10
_FEW_KEYS = 2
_LESSONS = (16, 64, 256, 1024)  # The pattern is tried again after learning from this many unmatched lines.
_MARKS = b" \t\x1a\xef\xbb\xbf"  # Blanks, Ctrl-Z and the BOM of an appended file may stand around a line.


def _lines_in(span: Span) -> pa.Array:
    """A CR by itself ends a line too, since no JSON string can hold one."""
    data = span.read()
    return lines_of(re.sub(rb"\r(?!\r?\n)", b"\n", data) if b"\r" in data else data)


@frozen
class Survey:
    """What checking a stretch found. Lines are counted from its first, as 0."""

    form: Form
    lines: int
    blanks: Sequence[int]
    is_tidy: bool  # A tidy span has no marks around any line.
    fault: tuple[int, str] | None = None  # A fault gives the first broken line and what is wrong with it.


def survey(known: Form, span: Span) -> Survey:
    form, lines = deepcopy(known), _lines_in(span)
    blanks, is_tidy, unchecked = [], True, np.arange(len(lines))
    for lesson in (*_LESSONS, len(lines)):
        unchecked = _unmatched(form, lines, unchecked)
        for number in unchecked[:lesson].tolist():
            line = lines[number].as_py()[:-1]
            if not (bare := line.strip(_MARKS)):
                blanks.append(number)
            elif problem := _learn(form, bare):
                return Survey(form, len(lines), blanks, is_tidy, (number, problem))
            else:
                is_tidy &= bare == line
        unchecked = unchecked[lesson:]
    return Survey(form, len(lines), blanks, is_tidy)


def _unmatched(form: Form, lines: pa.Array, numbers: Array) -> Array:
    if not len(numbers) or not form.kinds or form.pattern_size() > _LARGEST_PATTERN:
        return numbers
    try:
        text = as_series(lines.cast(pa.large_string()))
        matches = (text if len(numbers) == len(text) else text.gather(numbers)).str.contains(f"^{form.pattern()}\n")
    except (pa.ArrowInvalid, pl.exceptions.ComputeError):  # The text is not UTF-8, or the pattern is too large.
        return numbers
    return np.asarray(numbers[~matches.to_numpy()])


def _learn(form: Form, line: bytes) -> str | None:
    """Returns what is wrong with the line."""
    try:
        value = json.loads(line.decode())
        if not isinstance(value, dict):
            return 'is not a JSON object. Each line must hold one, as in {"id": 1}'
        form.learn(value)
    except UnicodeDecodeError:
        return "is not UTF-8. Name the file's encoding, such as `encoding='cp1252'`"
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at').lower()} at character {error.colno}"
        return f"is not valid JSON: {problem}. Each line must hold one whole object: see `records`, or use jq -c"
    except RecursionError:
        return f"is nested too deeply; the limit is {MOST_DEPTH} levels. Flatten it, or read it with `lines=True`"
    except ValueError:
        return "holds too long a number. Correct it"
    return None


@frozen
class JsonKeys:
    """What a whole file shows of its keys."""

    schema: pa.Schema
    plain: frozenset[str]
    mixed: frozenset[int]
    depth: int

    @staticmethod
    def of(form: Form) -> "JsonKeys":
        schema = pa.schema((valid_text(key), each.arrow_type()) for key, each in form.members.items())
        mixed = frozenset(place for place, each in enumerate(form.members.values()) if each.is_mixed())
        return JsonKeys(schema, form.plain_keys(), mixed, form.depth() - 1)


@frozen
class JsonChunk(TypedChunk):
    name: str  # It ends in what a line is called.
    span: Span
    keys: JsonKeys
    line: int  # The chunk starts at this line.
    rows: int
    blanks: Sequence[int]
    is_tidy: bool

    def records(self) -> pa.Array:
        """Each is an object, and an LF."""
        lines = _lines_in(self.span)
        if self.is_tidy:
            return lines.take(np.delete(np.arange(len(lines)), self.blanks)) if self.blanks else lines
        bare = (line[:-1].strip(_MARKS) for line in lines.to_pylist())
        return pa.array([line + b"\n" for line in bare if line], pa.large_binary())

    def arrow(self, columns: Sequence[int]) -> pa.Table:
        if len(columns) > _MOST_SPARSE_KEYS and len(columns) * self.rows > _CELLS_A_BYTE * self.span.size:
            raise Error(
                f"{self.place(0)}: the file has {len(columns):,} keys, and each row few of them. As columns, the "
                f"limit for such keys is {_MOST_SPARSE_KEYS:,}. Write JSON Lines, or choose some with `keep`."
            )
        schema, records = pa.schema(map(self.keys.schema.field, columns)), self.records()
        if (
            len(schema) <= _FEW_KEYS
            and self.keys.plain.issuperset(schema.names)
            and (table := _picked(records, schema))
        ):
            return table
        for prepare in (_as_they_are, _without_nan):
            try:
                return _parsed(prepare(records), schema)
            except pa.ArrowException:
                continue
        # Mixed types, infinities, repeated keys and lone surrogates are left to Python.
        rows = [{valid_text(key): value for key, value in json.loads(line).items()} for line in records.to_pylist()]
        arrays = [pa.array([fitted(row.get(each.name), each.type) for row in rows], each.type) for each in schema]
        return pa.Table.from_arrays(arrays, schema=schema)

    def lines(self) -> pl.Series:
        return as_series(self.records().view(pa.large_string()))

    def own_cells(self, column: int, path: Sequence[str]) -> pl.Series | None:
        if column not in self.keys.mixed:
            return None
        return labels_at(self.lines(), self.keys.depth, self.keys.schema.names[column], path)

    def place(self, row: int) -> str:
        return f"{self.name} {self.line + np.delete(np.arange(self.rows + len(self.blanks)), self.blanks)[row]}"

    def skipped(self) -> Mapping[str, int]:
        return {"empty row": len(self.blanks)} if self.blanks else {}


def _picked(records: pa.Array, schema: pa.Schema) -> pa.Table | None:
    """Quicker than parsing whole lines. None unless each has each key once, and with a value that needs no decoding."""
    lines, arrays = as_series(records.view(pa.large_string())), []
    for each in schema:
        value = r'"[^"\\]*"' if each.type == pa.string() else r"[-+.\w]+"
        # Matching \s is twice as fast as matching [ \t].
        found = lines.str.extract_all(rf'"{each.name}"\s*:[ \t]*(?:{value})?')
        if not (found.list.len() == 1).all():
            return None
        cells = found.explode().str.strip_prefix(f'"{each.name}"').str.strip_chars_start(": \t")
        if (cells == "").any():
            return None
        cells = cells.str.strip_chars('"') if each.type == pa.string() else cells.set(cells == "null", None)
        arrays.append(cells.to_arrow().cast(each.type))
    return pa.Table.from_arrays(arrays, schema=schema)


def _as_they_are(records: pa.Array) -> pa.Array:
    return records


def _without_nan(records: pa.Array) -> pa.Array:
    """NaN means missing, so it becomes null. Inside a string it is text; no string holds the mark \\x01."""
    lines = as_series(records).cast(pl.String)
    found = lines.str.contains("NaN", literal=True).arg_true()
    marked = lines.gather(found).str.replace_all(f"({STRING})|(NaN)", "${1}\x01${2}")
    return lines.scatter(found, marked.str.replace_many(["\x01NaN", "\x01"], ["null", ""], leftmost=True)).to_arrow()


def _parsed(records: pa.Array, schema: pa.Schema) -> pa.Table:
    import pyarrow.json as pj

    _, offsets, data = records.buffers()
    size = int(np.frombuffer(offsets, np.int64)[len(records)])
    table = pj.read_json(
        pa.BufferReader(data[:size]),
        pj.ReadOptions(use_threads=False, block_size=size + 1),
        pj.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    table.validate(full=True)
    return table
