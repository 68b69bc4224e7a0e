"""Print docs/metrics.md from the catalog."""

from sampkit.metrics.catalog import CATALOG, TRAITS

print("# Metric reference\n\n<!-- Made from sampkit/metrics/catalog.py by: make docs -->\n")
print("Bold metrics are reported by default, as is `brier` for two classes. [Scoring](scoring.md) has the rules.")
for trait, (title, needs) in TRAITS.items():
    print(f"\n## {title}\n\nFor {needs}.\n\n| Metric | Better | Meaning |\n|---|---|---|")
    for metric in (metric for metric in CATALOG if metric.needs == trait):
        name = f"**`{metric.name}`**" if metric.default else f"`{metric.name}`"
        per_class = " (per class, if none is positive)" if metric.per_class else ""
        print(f"| {name} | {('', 'higher', 'lower')[metric.better]} | {metric.about}{per_class} |")
