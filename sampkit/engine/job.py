"""What one run of a command knows about itself."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from sampkit.core.draws import Draws
from sampkit.core.errors import Error, quoted
from sampkit.core.executor import Executor
from sampkit.core.frozen import frozen
from sampkit.io.opening import filtered, open_table
from sampkit.io.prefix import open_prefix
from sampkit.io.read_options import FOR_SOME_FORMATS, ReadOptions
from sampkit.io.row_filters import EXAMPLES, readings_of, rules_in
from sampkit.io.table import Table
from sampkit.storage.staging import Staging


@frozen
class Job:
    command: str
    reading: ReadOptions
    seed: int
    keywords: Mapping[str, Any]  # The caller set these, and a manifest records them.
    executor: Executor
    inputs: list[Table] = field(default_factory=list)  # The list grows as inputs are opened.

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

    def open(self, data: Any, wanted_rows: int | None = None) -> Table:
        """The command's one input. With `wanted_rows`, no more of it is read than it takes to find so many."""
        may_stop = wanted_rows and not (self.keywords.get("manifest") or self.reading.footer_rows)
        table = open_prefix(data, self.reading, wanted_rows or 0) if may_stop else None
        if table:
            table = self._filtered(table)
        else:
            table = self.open_other(data, "data")
        file = table.files[0]
        unused = [option for option in FOR_SOME_FORMATS if option not in file.options]
        self.reading.refuse(unused, f"does not apply to the input, which is {file.kind}. Leave it out")
        self.refuse_unused_rules()
        return replace(table, wanted_rows=wanted_rows) if may_stop else table

    def open_other(self, data: Any, name: str, reading: ReadOptions | None = None) -> Table:
        """One of several inputs, whose formats may differ. `name` is what messages call it, if it is a frame."""
        given = self.keywords
        tells_files_apart = given.get("shards") or given.get("value") or "@f" in str(given)
        needs_every_file = any(map(given.get, ("indices", "mark", "manifest", "weight", "on")))
        table = open_table(
            data, reading or self.reading, name, self.executor, not tells_files_apart, not needs_every_file
        )
        return self._filtered(table)

    def _filtered(self, table: Table) -> Table:
        self.inputs.append(filtered(table))
        return self.inputs[-1]

    def refuse_unused_rules(self) -> None:
        """Once all inputs are open. Each rule of `where` applies to those that have its column."""
        used = {rule.text for table in self.inputs for rule in table.filters}
        for rule in (rule for text in self.reading.where for rule in rules_in(text) if rule not in used):
            self.inputs[0].find(readings_of(rule)[0][0], "where")
            raise Error(f"`where`: cannot read {quoted(rule)}. Write it like {EXAMPLES}.")

    def staging(self, checksum: bool = False) -> Staging:
        """For outputs, none of which may replace what was read."""
        return Staging([source.identity for table in self.inputs for source in table.sources], checksum)
