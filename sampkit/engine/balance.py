"""The balance command."""

from dataclasses import replace

import numpy as np

from sampkit.balancing.smote.synthesis import Synthesis
from sampkit.core.errors import quoted
from sampkit.core.notes import note
from sampkit.core.plans import single
from sampkit.designs.balance import check_balance, check_classes, class_targets, rebalance
from sampkit.engine.job import Job
from sampkit.engine.write import Writer
from sampkit.io.fields import LabelField, load
from sampkit.options import Balance, Smote, Writing

_CLASSES_SHOWN = 10


def balance(job: Job, options: Balance, smote: Smote, writing: Writing) -> None:
    check_balance(options, smote)
    if options.method == "smote":
        writing.refuse("indices", "cannot list the new rows that SMOTE makes. Use --mark, or --method up")
    table = job.read()
    writer = Writer(job, table, writing)
    target = LabelField(table, [table.find(options.required("target"), "--target")])
    load(table, [target])
    target.refuse_twins()
    classes = target.labels
    check_classes(classes, target.name, options)
    targets = class_targets(classes.sizes, options, smote.grow)
    if options.method != "weights":
        for name, before, after in zip(classes.names[:_CLASSES_SHOWN], classes.sizes, targets):
            note(f"class {quoted(name)}: {before:,} -> {after:,}")
    if options.per_class and (short := targets != options.per_class).any():
        note(f"--method {options.method} cannot bring these to {options.per_class:,} rows: {classes.listed(short)}")

    selection, numbers = rebalance(classes, targets, options, job.draws), None
    if options.mark:
        numbers = np.concatenate([batch.numbers(np.arange(batch.stop - batch.start)) for batch in table.batches([])])
        selection = replace(selection, added={**selection.added, "source_row": numbers.take})
    if options.method == "smote":
        synthesis = Synthesis(target, targets, smote, job.draws)
        writer.write(single(selection), lambda to: synthesis.rows(to, numbers, writing.prefix), synthesis.empty_columns)
    else:
        writer.write(single(selection))
