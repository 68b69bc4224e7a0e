"""What `cv` and `bootstrap` do with their plan."""

from sampkit.api.call import Call
from sampkit.api.keywords import Rows
from sampkit.api.results import Resamples
from sampkit.core.plans import Plan
from sampkit.engine.copy import Writing
from sampkit.engine.delivery import Delivery
from sampkit.engine.programs import Program, run_program
from sampkit.io.table import Dataset


def take_destination(call: Call) -> tuple[Program, Writing]:
    program, writing = call.take(Program), call.take(Writing)
    if program.exec:
        writing.refuse(["out_dir"], "keeps the parts, and `exec` gives one table of predictions. Use `output=...`")
    return program, writing


def finish(dataset: Dataset, plan: Plan, program: Program, delivery: Delivery) -> Resamples | Rows:
    if program.exec:
        predicted = run_program(dataset, plan, program, delivery.writing, delivery.typing(), delivery.executor)
        return delivery.deliver(dataset, predicted)
    if delivery.writing.to_files:
        return delivery.deliver(dataset, plan)
    return Resamples(delivery.gatherer(dataset), plan, delivery.executor)
