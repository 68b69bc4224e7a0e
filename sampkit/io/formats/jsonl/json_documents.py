"""A JSON document whose rows are an array. It is held in memory once, and each item copied to a line as it is spelt."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from sampkit.core.errors import Error, quoted, suggestion
from sampkit.io.chunks import File
from sampkit.io.formats.jsonl.json_reader import OBJECT, JsonFile, JsonLines, starts_with
from sampkit.io.formats.jsonl.json_types import MOST_DEPTH
from sampkit.io.read_options import ReadOptions
from sampkit.storage.sources import Source
from sampkit.storage.spans import Span

_SPACE = re.compile(r"[ \t\r\n]*")
_BREAK = re.compile(r"[\r\n][ \t\r\n]*")  # No string holds one.


class JsonArray(JsonLines):
    endings = ("json",)  # type: ignore[assignment]
    rank = 2

    def recognises(self, source: Source) -> bool:
        return starts_with(source, rb"\[\s*(" + OBJECT + rb'|\[\s*["\d]|\]\s*$)')

    def open(self, source: Source, reading: ReadOptions) -> File:
        file = JsonFile(source.converted(partial(_as_lines, source.name, reading.records)), "item")
        file.options = ("encoding", "records")
        return file


class _Document:
    """A place in its text. Python's `json` reads the values, and this steps between them."""

    def __init__(self, text: str) -> None:
        self._text, self._place, self._decode = text, 0, json.JSONDecoder().raw_decode

    def takes(self, mark: str) -> bool:
        self._place = _SPACE.match(self._text, self._place).end()  # type: ignore[union-attr]
        is_next = self._text.startswith(mark, self._place)
        self._place += len(mark) * is_next
        return is_next

    def expect(self, mark: str) -> None:
        if not self.takes(mark):
            raise json.JSONDecodeError(f"Expecting {mark}", self._text, self._place)

    def value(self) -> str:
        self.takes("")
        start, self._place = self._place, self._decode(self._text, self._place)[1]
        return self._text[start : self._place]

    def entries(self, opening: str, closing: str) -> Iterator[None]:
        """It stops before each entry of an array or object, for the caller to read that."""
        self.expect(opening)
        if not self.takes(closing):
            yield
            while self.takes(","):
                yield
            self.expect(closing)

    def items(self, path: str | None) -> Iterator[str]:
        """Those of the array here, or under a key such as data.rows."""
        if path is None:
            yield from (self.value() for _ in self.entries("[", "]"))
            return
        keys, is_found = [], False
        for _ in self.entries("{", "}"):
            keys.append(key := str(json.loads(self.value())))
            self.expect(":")
            if key == path or path.startswith(key + "."):
                is_found = True
                yield from self.items(path[len(key) + 1 :] or None)
            else:
                self.value()
        if not is_found:
            raise Error(f"`records`: there is no key {quoted(path)}. {suggestion(path, keys)}")

    def finish(self) -> None:
        if self._text[self._place :].strip(" \t\r\n\x1a"):
            raise json.JSONDecodeError("Extra data", self._text, self._place)


def _as_lines(name: str, path: str | None, content: Span) -> Iterator[bytes]:
    try:
        document = _Document(content.read().decode("utf-8-sig"))
        items = document.items(path)
        while some := list(islice(items, 1 << 12)):
            yield "".join(_BREAK.sub("", item) + "\n" for item in some).encode()
        document.finish()
    except UnicodeDecodeError:
        raise Error(f"{name} is not UTF-8. Name the file's encoding, such as `encoding='cp1252'`.") from None
    except RecursionError:
        raise Error(f"{name} is nested too deeply; the limit is {MOST_DEPTH} levels. Flatten it.") from None
    except ValueError as error:
        wanted = (
            f"an object with an array under {quoted(path)}" if path else "one array of objects, or an object a line"
        )
        raise Error(f"{name} is not valid JSON ({error}). Give {wanted}.") from None
