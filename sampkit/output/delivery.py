"""Handing over the rows of a plan: to files, or else to the caller."""

from typing import Any

from sampkit.core.errors import counted
from sampkit.core.log import headline
from sampkit.core.plans import Plan
from sampkit.engine.job import Job
from sampkit.io.lossless import Typing, ValueTyping
from sampkit.io.table import Dataset, Table
from sampkit.output.copy import NewRows
from sampkit.output.to_files import FileWriter
from sampkit.output.to_frames import FrameBuilder
from sampkit.output.write_options import WriteOptions


class Delivery:
    """Made before the work starts, so that a bad destination is refused at once."""

    def __init__(self, job: Job, table: Table, writing: WriteOptions) -> None:
        self._job, self._table, self.writing = job, table, writing
        self.executor = job.executor
        writing.columns(table)
        self._files = FileWriter(job, table, writing) if writing.to_files else None

    def typing(self) -> Typing | None:
        """How to type added columns that come as text. None keeps them so."""
        if not self._files:
            return ValueTyping(self._table.spelling)
        return Typing() if self._files.kind.target.has_types else None

    def builder(self, dataset: Dataset) -> FrameBuilder:
        headline(f"{self._job.command}: read {counted(dataset.rows, 'row')} (seed {self._job.seed})")
        return FrameBuilder(dataset, self.writing, self._job.draws)

    def deliver(self, dataset: Dataset, plan: Plan, new_rows: NewRows | None = None) -> Any:
        """`Written`, or the plan as one table."""
        if self._files:
            return self._files.write(dataset, plan, new_rows)
        return self.builder(dataset).table(plan, new_rows)
