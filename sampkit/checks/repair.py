"""Writing the leaks that were found, and the first part without them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sampkit.checks.audit import Leakage, leaks_among
from sampkit.checks.check_options import CheckOptions
from sampkit.checks.leak import listing_of
from sampkit.core.assignments import EVERY_ROW
from sampkit.core.errors import Error, counted
from sampkit.core.log import note
from sampkit.core.plans import Selection, single
from sampkit.engine.job import Job
from sampkit.io.table import Table
from sampkit.output.to_files import FileWriter
from sampkit.output.write_options import WriteOptions


def repaired(job: Job, sets: Sequence[Sequence[Table]], checking: CheckOptions) -> list[Leakage]:
    """What the report is to be about: the parts as they came, or with the first one cleaned."""
    if len(sets[0]) < 2:
        checking.refuse(["write_leaks", "write_clean"], "is about leaks between parts. Give two or more")
    if len(sets) > 1:
        checking.refuse(["write_clean"], "writes one training part, and there are several folds. Name one fold's parts")
    writer = FileWriter(job, sets[0][0], WriteOptions(output=checking.write_clean)) if checking.write_clean else None
    found = [leaks_among(tables, checking) for tables in sets]
    with job.staging() as staging:
        if checking.write_leaks:
            listing = listing_of([leak for each in found for leak in each.leaks])
            staging.open(checking.write_leaks).write(listing.write_csv().encode())
            note(f"{counted(listing.height, 'leak')} listed in {checking.write_leaks}")
        if not writer or not checking.write_clean:
            return found
        first = found[0].parts[0]
        cleaned = _cleaned(found[0])
        clean = cleaned.parts[0].dataset
        writer.write(clean, single(Selection(EVERY_ROW)))
    note(f"{checking.write_clean} has {clean.rows:,} of the {counted(first.dataset.rows, 'row')} of {clean.name}")
    return [cleaned]


def _cleaned(found: Leakage) -> Leakage:
    """Words that were a template may cease to be one as rows go, so the parts are checked until nothing more must."""
    while culprits := [rows for each in found.leaks if each.estimate.value and len(rows := each.culprits())]:
        first, *later = found.parts
        is_kept = np.ones(first.dataset.numbered_rows, np.bool_)
        is_kept[np.concatenate(culprits)] = False
        if not is_kept[first.complete.row_numbers()].any():
            which = f"{first.dataset.name} that can be checked" if first.complete.dropped_rows else first.dataset.name
            raise Error(f"`write_clean`: every row of {which} leaks into a later part. Split the data anew.")
        found = replace(found, parts=[first.only_rows(is_kept[first.dataset.row_numbers()], found.checking), *later])
    return found
