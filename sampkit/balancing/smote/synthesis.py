"""Making SMOTE's new rows: each column interpolated, borrowed from a neighbour, or left empty."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.balancing.smote.features import Profile, is_named_like_an_id
from sampkit.balancing.smote.recipes import Recipes, between, choose_bases, find_neighbours
from sampkit.balancing.smote.scales import Scale, date_scale, number_scale
from sampkit.core.arrays import Array, in_threads, members, spans
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted, listed, quoted
from sampkit.core.notes import note
from sampkit.io.encode import ArrowEncoder, Encoder, take
from sampkit.io.fields import LabelField, not_a_number
from sampkit.io.formats.parquet import ParquetFile
from sampkit.io.table import Batch
from sampkit.io.values import as_text
from sampkit.options import Smote

_MOST_NEIGHBOURS = 1000
_IDENTIFIERS, _FLAGS = "identifiers, left empty", "0/1 flags, from neighbours"


class Synthesis:
    """Holds the rows of the classes that grow, and nothing of the others."""

    def __init__(self, target: LabelField, targets: Array, options: Smote, draws: Draws) -> None:
        self._table, self._target, self._options, self._draws = target.table, target.columns[0], options, draws
        classes = target.labels
        self._wanted = targets - classes.sizes
        if (lonely := (self._wanted > 0) & (classes.sizes < 2)).any():
            raise Error(f"SMOTE needs 2 rows of a class, and {classes.listed(lonely)} has 1. Use --method up.")
        if (options.neighbors or 0) > _MOST_NEIGHBOURS:
            raise Error(f"--neighbors is limited to {_MOST_NEIGHBOURS:,}. The usual number is 5.")
        self._held = np.flatnonzero((self._wanted > 0)[classes.codes])
        self._names, self._members = classes.names, members(classes.codes[self._held], len(classes))
        self._scales: dict[int, Scale] = {}
        self._categories: list[int] = []
        self._sort_columns()
        used = {self._target, *self._scales, *self._categories}
        self.empty_columns = [column for column in range(len(self._table.names)) if column not in used]

    def _held_in(self, batch: Batch) -> Array:
        return self._held[slice(*np.searchsorted(self._held, [batch.start, batch.stop]))] - batch.start

    def _read(self, columns: list[int]) -> dict[int, Profile]:
        table = self._table

        def look(batch: Batch) -> tuple[list[Profile], list[pl.Series]]:
            cells = batch.cells(columns)
            text, rows = [as_text(column) for column in cells], self._held_in(batch)
            profiles = [Profile.of(t, table.spelling, batch.start, c.dtype != pl.String) for t, c in zip(text, cells)]
            # Through Arrow, so that the few cells kept do not keep the whole batch alive.
            return profiles, [pl.Series(column.gather(rows).to_arrow()) for column in cells]

        profiles, held = zip(*table.map(look, columns))
        self._cells = {column: pl.concat(parts, rechunk=True) for column, parts in zip(columns, zip(*held))}
        self._text = {column: as_text(cells) for column, cells in self._cells.items()}
        return {column: reduce(Profile.merge, parts) for column, parts in zip(columns, zip(*profiles))}

    def _sort_columns(self) -> None:
        table, options, first = self._table, self._options, self._table.files[0]
        named = table.find_all(options.features, "--features")
        excluded = table.find_all(options.exclude, "--exclude")
        categorical = table.find_all(options.categorical, "--categorical")
        if self._target in named + excluded + categorical or set(excluded) & {*named, *categorical}:
            raise Error("a column has two roles among --target, --features, --categorical and --exclude. Give it one.")
        opaque = first.columns_without_text() if isinstance(first, ParquetFile) else []
        everything = [column for column in range(len(table.names)) if column != self._target]
        wanted = sorted({*named, *categorical}) if named else [c for c in everything if c not in excluded + opaque]
        profiles, roles = self._read([self._target, *wanted]), dict.fromkeys(everything, "left empty")
        for column in wanted:
            roles[column] = self._role(column, profiles[column], column in named, column in categorical)
        for role in dict.fromkeys(roles.values()):
            note(f"{role}: {listed([table.names[column] for column in roles if roles[column] == role], most=40)}")
        if len(self._held) and not self._scales and _FLAGS not in roles.values():
            raise Error("SMOTE needs a numeric feature, and there is none. Use --method up, or name one in --features.")

    def _role(self, column: int, profile: Profile, is_named: bool, is_category: bool) -> str:
        table, text = self._table, self._text[column]
        if not is_category:
            if not is_named and is_named_like_an_id(table.names[column]):
                return _IDENTIFIERS
            if not profile.numbers and (scale := date_scale(text, table.spelling)):
                self._scales[column] = scale
                return "dates, interpolated"
            spoilt = profile.variety > 20 or text.str.contains(r"\d[.,]\d").any()
            if profile.first_text is not None and profile.numberlike > 0.8 * profile.known and spoilt:
                place, (cell,) = table.place(profile.first_text), table.text_at(profile.first_text, [column])
                raise not_a_number(table, place, table.names[column], cell or "", " Or use --categorical or --exclude.")
            if not is_named and profile.is_identifier():
                return _IDENTIFIERS
            if profile.is_numeric() and not profile.is_flag():
                self._scales[column] = number_scale(self._cells[column], profile, table.spelling)
                return "whole numbers, interpolated" if profile.whole else "numbers, interpolated"
        self._categories.append(column)
        return _FLAGS if profile.is_flag() and not is_category else "categories, from neighbours"

    def _recipes(self) -> Iterator[tuple[Array, Recipes]]:
        labels = [self._table.spelling.labels(self._text[column]) for column in self._categories]
        for code in np.flatnonzero(self._wanted).tolist():
            rows, draws, asked = self._members[code], self._draws / "smote" / code, self._options.neighbors or 5
            if (k := min(asked, len(rows) - 1)) < asked:
                note(f"class {quoted(self._names[code])} has {counted(len(rows), 'row')}: neighbours lowered to {k}")
            numbers = [scale.values[rows] for scale in self._scales.values()]
            categories = [label.gather(rows).rank("dense").fill_null(0).to_numpy() for label in labels]
            neighbours = find_neighbours(numbers, categories, k, not self._options.no_scale, len(rows))
            bases = choose_bases(len(rows), int(self._wanted[code]), draws / "base")
            for start, stop in spans(len(bases), max(1, (1 << 19) // len(self._table.names))):
                yield rows, Recipes(bases[start:stop], neighbours, start, draws)

    def rows(self, encoder: Encoder, row_numbers: Array | None, prefix: str) -> Iterator[pa.Table]:
        """With `row_numbers`, the rows are marked."""
        originals = None
        if isinstance(encoder, ArrowEncoder):  # borrowed values keep their exact type
            picked = self._table.map(lambda batch: encoder.picker(batch)(self._held_in(batch), {}), None)
            originals = pa.concat_tables(picked).combine_chunks()

        def borrow(column: int, rows: Array) -> pl.Series | pa.ChunkedArray:
            return self._text[column].gather(rows) if originals is None else take(originals.select([column]), rows)[0]

        def make(item: tuple[Array, Recipes]) -> pa.Table:
            rows, recipes = item
            base, neighbour, fraction = rows[recipes.base], rows[recipes.neighbour()], recipes.uniform("fraction")
            cells = [pl.repeat(None, len(base), dtype=pl.String, eager=True)] * len(self._table.names)
            cells[self._target] = borrow(self._target, base)
            # One donor for all categories, so that their combination is one that exists.
            donor = rows[recipes.neighbour("donor")]
            for column in self._categories:
                cells[column] = borrow(column, donor)
            for column, scale in self._scales.items():
                start, end = scale.steps[base], scale.steps[neighbour]
                as_base = (start == end) | np.isnan(start + end)
                if scale.spell is None:
                    cells[column] = borrow(column, np.where(as_base | (fraction < 0.5), base, neighbour))
                    continue
                dither = recipes.uniform(f"rounding/{column}") if scale.dithered else 0.5
                text, kept = scale.spell(between(start, end, fraction, dither)), np.flatnonzero(as_base)
                cells[column] = text.scatter(kept, self._text[column].gather(base[kept])) if len(kept) else text
            if row_numbers is None:
                return encoder.from_text(cells, {})
            marks = {
                "origin": pl.repeat("synthetic", len(base), eager=True),
                "source_row": pl.Series(row_numbers[self._held[base]]),
            }
            return encoder.from_text(cells, {prefix + name: mark for name, mark in marks.items()})

        return in_threads(make, self._recipes())
