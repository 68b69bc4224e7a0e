"""Files whose columns differ harmlessly, as one table: in another order, or of a narrower type."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any

import pyarrow as pa

from sampkit.core.errors import Error, listed, quoted
from sampkit.core.frozen import frozen
from sampkit.io.chunks import File
from sampkit.io.derived import Derivation, FurtherColumns, Path
from sampkit.io.metadata import UNNAMED_INDEX, coordinate_systems, of_shards
from sampkit.io.widening import common_type
from sampkit.parsing.cell_values import as_typed


@frozen
class Shape:
    """Where one file keeps each column of its table."""

    places: Sequence[int | None]  # A place is None where all the file's rows have one value, or none.
    constants: Mapping[int, Any] = field(default_factory=dict)  # They come from folders named like zip=007.
    schema: pa.Schema | None = None  # The table's types are given if they are not the file's own.
    further: FurtherColumns = field(default_factory=FurtherColumns)  # All the table's files share them.
    conflicts: Mapping[int, str] = field(default_factory=dict)  # Each says why the files disagree on a column.
    file: str | None = None  # It is the file's whole path.
    is_narrowed: bool = False  # A narrowed file has columns that the table hides.

    @property
    def is_as_stored(self) -> bool:
        return not (self.conflicts or self.is_narrowed) and list(self.places) == list(range(len(self.places)))

    def narrowed(self, kept: Sequence[int], schema: pa.Schema | None) -> "Shape":
        self.refuse_conflicts(kept)
        constants = {new: self.constants[old] for new, old in enumerate(kept) if old in self.constants}
        return Shape([self.places[column] for column in kept], constants, schema, is_narrowed=True)

    def _origin(self, column: int) -> Path | Derivation:
        return (column, ()) if column < len(self.places) else self.further.origins[column - len(self.places)]

    def derivation(self, column: int) -> Derivation | None:
        origin = self._origin(column)
        return origin if isinstance(origin, Derivation) else None

    def path(self, column: int) -> Path:
        origin = self._origin(column)
        assert not isinstance(origin, Derivation)
        return origin

    def roots(self, columns: Iterable[int]) -> list[int]:
        """The columns and nested values that these are, or are derived from."""
        found = set()
        for column in columns:
            if not (derivation := self.derivation(column)):
                found.add(column)
            elif derivation.source is not None:
                found.update(self.roots([derivation.source]))
        return sorted(found)

    def stored(self, columns: Iterable[int]) -> list[int]:
        """The file's own columns that these are read from, ascending."""
        places = (self.places[self.path(column)[0]] for column in self.roots(columns))
        return sorted({place for place in places if place is not None})

    def refuse_conflicts(self, columns: Iterable[int]) -> None:
        """Only once a column is used: one that a report ignores never stops it."""
        for column in columns:
            if conflict := self.conflicts.get(self.path(column)[0]):
                raise Error(conflict)


@frozen
class TableColumns:
    names: list[str]
    shapes: list[Shape]  # Each file has one.


def loosely(name: str) -> str:
    return unicodedata.normalize("NFC", as_typed(name)).strip().casefold()


def columns_of(
    files: Sequence[File], constants: Sequence[Mapping[str, Any]], paths: Sequence[str], declared: pa.Schema | None
) -> TableColumns:
    """`declared` is the schema of a table format, whose files may lack columns."""
    names = list(declared.names if declared else files[0].names)
    for file in files if declared is None else ():
        taken = set(_places(names, file))
        names += [name for place, name in enumerate(file.names) if place not in taken]
    names += dict.fromkeys(key for values in constants for key in values if key not in names)
    if not all(UNNAMED_INDEX in file.names for file in files):  # Labels of only some rows would be no index.
        names = [name for name in names if name != UNNAMED_INDEX]
    places = [_places(names, file) for file in files]
    given = [
        {column: values[name] for column, name in enumerate(names) if name in values and own[column] is None}
        for values, own in zip(constants, places)
    ]
    conflicts = {} if declared else dict(_absences(names, files, places, given))
    schema = declared
    if not declared and files[0].schema is not None:
        schema = _widened(names, files, places, conflicts)
    nested = [(column, path) for column, each in enumerate(schema or ()) for path in _paths(each.type)]
    further = FurtherColumns([".".join([names[column], *path]) for column, path in nested], [*nested], len(nested))
    return TableColumns(
        names,
        [Shape(own, values, schema, further, conflicts, path) for own, values, path in zip(places, given, paths)],
    )


def _places(names: Sequence[str], file: File) -> list[int | None]:
    """By the exact name and then, except in JSON, by the same name in another case."""
    if list(file.names) == list(names):
        return list(range(len(names)))
    places: list[int | None] = [None] * len(names)
    for spelt in (str,) if file.may_lack_columns else (str, loosely):
        free, taken = dict[str, list[int]](), set(places)
        for place, name in enumerate(file.names):
            if place not in taken:
                free.setdefault(spelt(name), []).append(place)
        for column, name in enumerate(names):
            if places[column] is None and free.get(spelt(name)):
                places[column] = free[spelt(name)].pop(0)
    return places


def _absences(
    names: Sequence[str],
    files: Sequence[File],
    places: Sequence[Sequence[int | None]],
    given: Sequence[Mapping[int, Any]],
) -> Iterator[tuple[int, str]]:
    for column, name in enumerate(names if len(files) > 1 else ()):
        has = [own[column] is not None or column in values for own, values in zip(places, given)]
        if not all(has) and not files[0].may_lack_columns:
            one, other = files[has.index(True)], files[has.index(False)]
            odd = listed(sorted(set(one.names) ^ set(other.names)) or [name])
            remedy = "Give them one header, or run them separately."
            yield column, f"{one.name} and {other.name} have different columns: only one has {odd}. {remedy}"


def _widened(
    names: Sequence[str], files: Sequence[File], places: Sequence[Sequence[int | None]], conflicts: dict[int, str]
) -> pa.Schema:
    """A column that has no common type is added to the conflicts."""
    schemas, fields = [file.schema for file in files if file.schema is not None], []
    for column, name in enumerate(names):
        found = [
            (file, schema.field(own[column]))
            for file, schema, own in zip(files, schemas, places)
            if own[column] is not None
        ]
        merged = found[0][1] if found else pa.field(name, pa.string())
        for file, other in found[1:]:
            if (kind := common_type(merged.type, other.type)) is None:
                conflicts[column] = (
                    f"the files have different columns: {quoted(name)} is {other.type} in {file.name}, and "
                    f"{merged.type} in those before it. Write them with one schema, or run them separately."
                )
                break
            merged = merged.with_type(kind).with_nullable(merged.nullable or other.nullable)
        fields.append(merged if len(found) == len(files) else merged.with_nullable(True))
    for name, system in coordinate_systems(schemas[0]).items():
        if any(coordinate_systems(schema).get(name) != system for schema in schemas):
            conflicts[names.index(name)] = f"the files hold {quoted(name)} in different coordinates. Reproject them."
    return of_shards(pa.schema(fields), schemas)


def _paths(kind: pa.DataType) -> Iterator[tuple[str, ...]]:
    for each in kind if pa.types.is_struct(kind) else ():
        yield (each.name,)
        yield from ((each.name, *rest) for rest in _paths(each.type))
