"""Writing the leaks that were found, and the first part without them."""

from collections.abc import Sequence

import numpy as np

from sampkit.checks.audit import leaks_among
from sampkit.checks.check_options import CheckOptions
from sampkit.checks.leak import Leak, listing_of
from sampkit.core.assignments import EVERY_ROW
from sampkit.core.errors import Error, counted
from sampkit.core.log import note
from sampkit.core.plans import Selection, single
from sampkit.engine.job import Job
from sampkit.io.table import Dataset, Table
from sampkit.output.to_files import FileWriter
from sampkit.output.write_options import WriteOptions


def repaired(job: Job, sets: Sequence[Sequence[Table]], checking: CheckOptions) -> list[list[Table]]:
    """The parts that the report is to be about: as they came, or with the first one cleaned."""
    if len(sets[0]) < 2:
        checking.refuse(["write_leaks", "write_clean"], "is about leaks between parts. Give two or more")
    if len(sets) > 1:
        checking.refuse(["write_clean"], "writes one training part, and there are several folds. Name one fold's parts")
    writer = FileWriter(job, sets[0][0], WriteOptions(output=checking.write_clean)) if checking.write_clean else None
    found = [leaks_among(tables, checking) for tables in sets]
    with job.staging() as staging:
        if checking.write_leaks:
            listing = listing_of([leak for _, leaks in found for leak in leaks])
            staging.open(checking.write_leaks).write(listing.write_csv().encode())
            note(f"{counted(listing.height, 'leak')} listed in {checking.write_leaks}")
        if not writer or not checking.write_clean:
            return list(map(list, sets))
        (first, *_), leaks = found[0]
        clean = _cleaned(first.dataset, sets[0][1:], leaks, checking)
        writer.write(clean, single(Selection(EVERY_ROW)))
    note(f"{checking.write_clean} has {clean.rows:,} of the {counted(first.dataset.rows, 'row')} of {clean.name}")
    return [[clean.unread(), *sets[0][1:]]]


def _cleaned(first: Dataset, later: Sequence[Table], leaks: Sequence[Leak], checking: CheckOptions) -> Dataset:
    """Words that were a template may cease to be one as rows go, so the parts are checked until nothing more must."""
    while culprits := [rows for each in leaks if each.estimate.value and len(rows := each.culprits())]:
        is_kept = ~np.isin(first.row_numbers(), np.concatenate(culprits))
        if not is_kept.any():
            raise Error(f"`write_clean`: every row of {first.name} leaks into a later part. Split the data anew.")
        first = first.only_rows(is_kept)
        leaks = leaks_among([first.unread(), *later], checking)[1]
    return first
