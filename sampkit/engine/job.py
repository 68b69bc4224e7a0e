"""What one run of a command knows about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sampkit.core.draws import Draws
from sampkit.core.executor import Executor
from sampkit.io.opening import open_table
from sampkit.io.read_options import FOR_SOME_FORMATS, ReadOptions
from sampkit.io.table import Table
from sampkit.storage.staging import Staging


@dataclass(frozen=True)
class Job:
    command: str
    reading: ReadOptions
    seed: int
    keywords: Mapping[str, Any]  # those that the caller set, for a manifest
    executor: Executor
    inputs: list[Table] = field(default_factory=list)  # so far

    @property
    def draws(self) -> Draws:
        return Draws(str(self.seed)) / self.command

    def as_call(self) -> str:
        keywords = {**self.keywords, **({"seed": self.seed} if self.seed else {})}
        words = [
            *(repr(table.name) for table in self.inputs),
            *(f"{name}={value!r}" for name, value in keywords.items()),
        ]
        return f"sampkit.{self.command}({', '.join(words)})"

    def open(self, data: Any) -> Table:
        """The command's one input."""
        table = self.open_other(data, "data")
        file = table.files[0]
        unused = [option for option in FOR_SOME_FORMATS if option not in file.options]
        self.reading.refuse(unused, f"does not apply to the input, which is {file.kind}. Leave it out")
        return table

    def open_other(self, data: Any, name: str, reading: ReadOptions | None = None) -> Table:
        """One of several inputs, whose formats may differ. `name` is what messages call it, if it is a frame."""
        may_join = not (self.keywords.get("shards") or self.keywords.get("value"))  # These tell the files apart.
        self.inputs.append(open_table(data, reading or self.reading, name, self.executor, may_join))
        return self.inputs[-1]

    def staging(self, checksum: bool = False) -> Staging:
        """For outputs, none of which may replace what was read."""
        return Staging([source.identity for table in self.inputs for source in table.sources], checksum)
