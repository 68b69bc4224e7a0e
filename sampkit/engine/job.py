"""What every command is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sampkit.core.draws import Draws
from sampkit.io.commit import Staging
from sampkit.io.table import Table
from sampkit.options import Reading

_FOR_TEXT = "delimiter encoding no_quotes no_header header skip_rows units_rows footer_rows"


@dataclass
class Job:
    command: str
    files: Sequence[str]
    reading: Reading
    seed: int
    options: Mapping[str, Any]  # those that the user set, by flag
    tables: list[Table] = field(default_factory=list)

    @property
    def draws(self) -> Draws:
        return Draws(str(self.seed)) / self.command

    def read(self, files: Sequence[str] | None = None, reading: Reading | None = None) -> Table:
        self.tables.append(Table(self.files if files is None else files, reading or self.reading))
        if files is None and self.tables[-1].sources[0].is_parquet:
            self.reading.refuse(_FOR_TEXT, "is for CSV, and the input is Parquet. Leave it out")
        return self.tables[-1]

    def staging(self, checksum: bool = False) -> Staging:
        """For outputs, none of which may replace what was read."""
        return Staging([source.stat for table in self.tables for source in table.sources], checksum)
