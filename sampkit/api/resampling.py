"""What `cv` and `bootstrap` do with their plan."""

from typing import Any

from sampkit.api.call import Call
from sampkit.api.resamples import Drawn, Resamples
from sampkit.core.plans import Plan
from sampkit.designs.population import Population
from sampkit.designs.roles import Roles
from sampkit.fitting.programs import Programs, run_programs
from sampkit.io.table import Dataset
from sampkit.output.delivery import Delivery
from sampkit.output.write_options import WriteOptions


def take_destination(call: Call) -> tuple[Programs, WriteOptions]:
    program, writing = call.take(Programs), call.take(WriteOptions)
    if program.exec:
        writing.refuse(["out_dir"], "keeps the parts, and `exec` gives one table of predictions. Use `output=...`")
    return program, writing


def finish(
    dataset: Dataset, plan: Plan, roles: Roles, population: Population | None, program: Programs, delivery: Delivery
) -> Any:
    if program.exec:
        predicted = run_programs(dataset, plan, program, delivery.writing, delivery.typing(), delivery.executor)
        return delivery.deliver(dataset, predicted)
    if delivery.writing.to_files:
        return delivery.deliver(dataset, plan)
    return Resamples(Drawn(delivery.builder(dataset), plan, roles, population, delivery.executor))
