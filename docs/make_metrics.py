"""Print docs/metrics.md from the catalog or, with --names, the list of names that the help and completion read."""

import json
import sys

from sampkit.cli.terminal import Terminal
from sampkit.metrics.catalog import catalog
from sampkit.metrics.metric import PerClass

sections = {}
for metric in catalog():
    sections.setdefault(metric.needs.title, []).append(metric)

if "--names" in sys.argv:
    print(json.dumps({title: [each.name for each in metrics] for title, metrics in sections.items()}, indent=1))
    sys.exit()

print("# Metric reference\n\n<!-- Made from sampkit/metrics/ by: make docs -->\n")
print("Bold metrics are reported by default, as is `brier` for two classes. [Scoring](scoring.md) has the rules.")
for metrics in sections.values():
    kind = metrics[0].needs
    print(f"\n## {kind.title}\n\nFor {Terminal({}, quiet=True).spelt(kind.source)}.\n")
    print("| Metric | Better | Meaning |\n|---|---|---|")
    for metric in metrics:
        name = f"**`{metric.name}`**" if metric.default is True else f"`{metric.name}`"
        better = metric.better.name.lower().replace("neither", "")
        per_class = isinstance(metric.compute, PerClass) and metric.default
        print(f"| {name} | {better} | {metric.about}{' (per class, if none is positive)' if per_class else ''} |")
