"""Carrying out a plan in memory. Rows come back as the kind that went in, and as Polars for files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from sampkit.core.arrays import Array, spans
from sampkit.core.assignments import Stored
from sampkit.core.draws import Draws
from sampkit.core.executor import ordered_map
from sampkit.core.frozen import frozen
from sampkit.core.plans import Parts, Plan, Selection, chosen_rows, worked_out
from sampkit.io.formats.frames.frame import Frame
from sampkit.io.formats.interface import Encoder
from sampkit.io.formats.sinks import MemorySink
from sampkit.io.formats.typed import TypedEncoder, to_polars
from sampkit.io.lossless import ValueTyping
from sampkit.io.table import Dataset
from sampkit.output.copy import NewRows, copy_rows, narrowed, part_path
from sampkit.output.write_options import WriteOptions

_ROWS_A_TASK = 1 << 18


@frozen
class FrameBuilder:
    dataset: Dataset
    writing: WriteOptions
    draws: Draws

    def table(self, plan: Plan, new_rows: NewRows | None = None) -> Any:
        """The plan as one labelled table."""
        selections = [selection for round in plan.rounds for selection in round.listing]
        self.writing.refuse_clash(self.dataset, selections[0].added)
        if isinstance(frame := self.dataset.files[0], Frame):
            return self._from_frame(frame, self._worked_out(selections), "table", new_rows)
        new_rows = narrowed(self.dataset, self.writing, new_rows)[1]
        encoder, sink = self._encoder_for(new_rows.empty_columns) if new_rows else self._encoder, MemorySink()
        for selection in selections:
            copy_rows(self._written, encoder, [(selection, sink)], self.writing)
        if new_rows:
            sink.tables += [rows for rows, _ in new_rows.batches(encoder, self.writing.prefix)]
        return self._from_files(sink, "table")

    def parts(self, parts: Parts, tags: Mapping[str, int]) -> list[Any]:
        """A frame for each part of one resample."""
        selections, names = list(map(Selection, parts.values())), [part_path(tags, part) for part in parts]
        if isinstance(frame := self.dataset.files[0], Frame):
            threads = None if len(frame.pieces()) > 1 else 1
            each_part = zip(self._worked_out(selections), names)
            return list(ordered_map(lambda part: self._from_frame(frame, [part[0]], part[1]), each_part, threads))
        sinks = [MemorySink() for _ in parts]
        copy_rows(self._written, self._encoder, list(zip(selections, sinks)), self.writing)
        return list(map(self._from_files, sinks, names))

    @cached_property
    def _columns(self) -> list[int]:
        file, columns = self.dataset.files[0], self.writing.columns(self.dataset)
        return file.with_index(columns) if isinstance(file, Frame) else columns

    @cached_property
    def _written(self) -> Dataset:
        return self.dataset.only(self._columns) if self.writing.keep else self.dataset

    @cached_property
    def _encoder(self) -> Encoder:
        return self._encoder_for(())

    def _encoder_for(self, nullable: Sequence[int]) -> Encoder:
        return TypedEncoder(self._written, ValueTyping(self.dataset.spelling), self.writing.indices, nullable)

    def _from_files(self, sink: MemorySink, name: str) -> Any:
        rows = to_polars(pa.concat_tables(sink.tables), self.dataset.name)
        return rows[self._order(rows.height, name)] if self.writing.shuffle else rows

    def _worked_out(self, selections: Sequence[Selection]) -> list[Selection]:
        """With the copies of all rows stored."""

        def in_span(span: tuple[int, int]) -> list[Array]:
            return [each.copies.values(*span) for each in worked_out(selections, *span)]

        by_selection = zip(*ordered_map(in_span, spans(self.dataset.rows, _ROWS_A_TASK)))
        return [replace(each, copies=Stored(np.concatenate(own))) for each, own in zip(selections, by_selection)]

    def _from_frame(
        self, frame: Frame, selections: Sequence[Selection], name: str, new_rows: NewRows | None = None
    ) -> Any:
        if self.writing.keep:
            frame, new_rows = frame.only(self._columns), new_rows.only(self._columns) if new_rows else None
        if (marks := self._plain_marks(frame, selections)) is not None and not new_rows:
            return frame.finish(frame.where(marks))
        chosen = [chosen_rows(each.copies, 0, self.dataset.rows) for each in selections]
        added = {
            self.writing.prefix + column: pl.concat(
                [each.added[column].cells(rows) for each, rows in zip(selections, chosen)]
            )
            for column in selections[0].added
        }
        rows = self.dataset.numbers_of(np.concatenate(chosen) if len(chosen) > 1 else chosen[0])
        taken = frame.of_columns({"row": pl.Series(rows), **added}) if self.writing.indices else frame.take(rows, added)
        count = len(rows)
        if new_rows and (
            batches := list(new_rows.batches(self._encoder_for(new_rows.empty_columns), self.writing.prefix))
        ):
            tables, sources = zip(*batches)
            taken = frame.extend(taken, pa.concat_tables(tables), self.dataset.numbers_of(np.concatenate(sources)))
            count += sum(map(len, sources))
        return frame.finish(frame.reorder(taken, self._order(count, name)) if self.writing.shuffle else taken)

    def _plain_marks(self, frame: Frame, selections: Sequence[Selection]) -> Array | None:
        """They are there if the result is just some of the frame's rows, as they stand."""
        (selection, *others), writing = selections, self.writing
        if others or selection.added or writing.indices or writing.shuffle or self.dataset.rows != frame.rows:
            return None
        copies = selection.copies.values(0, frame.rows)
        return copies if copies.dtype == np.bool_ else None

    def _order(self, rows: int, name: str) -> Array:
        """The order that a file of this name would be shuffled into."""
        return (self.draws / "shuffle" / name).order(rows)
