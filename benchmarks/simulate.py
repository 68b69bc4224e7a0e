"""How often 95% intervals hold the truth: python simulate.py [WORD...] runs the scenarios with these words.

It prints the table of docs/uncertainty.md, and exits with 1 if a target is missed.
"""

import multiprocessing
import os
import sys
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from scenarios import SCENARIOS, key

SETS, SEED = int(os.environ.get("COVERAGE_SETS", 1000)), int(os.environ.get("COVERAGE_SEED", 2026))
RESAMPLES = 500
WIDEST = 1.15  # times the percentile bootstrap's width
SETS_FOR_WIDTH = 100


class Result(NamedTuple):
    coverage: dict  # by figure, among the data sets that gave it a bound
    without: dict  # the share that gave none
    widths: dict  # against the percentile bootstrap


def simulate(scenario, sets=SETS, seed=SEED):
    random = np.random.default_rng([seed, zlib.crc32(scenario.name.encode())])
    is_known = scenario.known and scenario.least == 0.93
    truths = scenario.known if is_known else scenario.truths() | scenario.known
    held, empty, widths = defaultdict(list), defaultdict(list), defaultdict(list)
    for number in range(sets):
        data, interval = scenario.make(random, scenario.rows), {"resamples": RESAMPLES, "seed": number}
        found = [each for each in scenario.measure(data, interval) if each.value is not None]
        for each in found:
            empty[key(each)].append(each.lower is None and each.upper is None)
            if not empty[key(each)][-1]:
                lower, upper = (
                    -np.inf if each.lower is None else each.lower,
                    np.inf if each.upper is None else each.upper,
                )
                held[key(each)].append(lower <= truths[key(each)] <= upper)
        if scenario.compare_widths and number < SETS_FOR_WIDTH:
            for ours, theirs in zip(found, scenario.measure(data, {**interval, "interval": "percentile"}), strict=True):
                if truths[key(ours)] or ours.metric.endswith("_diff"):  # else it is at its limit
                    widths[key(ours)].append([ours.upper - ours.lower, theirs.upper - theirs.lower])
    return Result(
        {name: np.mean(hits) for name, hits in held.items()},
        {name: np.mean(lacks) for name, lacks in empty.items()},
        {name: np.divide(*np.mean(pairs, axis=0)) for name, pairs in widths.items()},
    )


def _by_place(place):
    return simulate(SCENARIOS[place])


def row_of(scenario, result):
    """A line of the table, and whether it meets its targets."""
    lowest, highest = min(result.coverage, key=result.coverage.get), max(result.coverage.values())
    short = [name for name, share in result.coverage.items() if share < (scenario.least or 0)]
    wide = [name for name, ratio in result.widths.items() if ratio > WIDEST]
    without = ", ".join(f"`{name}` {share:.0%}" for name, share in result.without.items() if share >= 0.005)
    widest = max(result.widths, key=result.widths.get, default=None)
    target = f"{scenario.least:.0%}" if scenario.least else ""
    misses = [*(f"`{name}` {result.coverage[name]:.1%}" for name in short), *(f"`{name}` width" for name in wide)]
    cells = [
        scenario.name,
        f"{result.coverage[lowest]:.1%} (`{lowest}`)",
        f"{highest:.1%}",
        without,
        f"{result.widths[widest]:.2f} (`{widest}`)" if widest else "",
        f"{target}, **missed**: {', '.join(misses)}" if misses else target,
    ]
    return "| " + " | ".join(cells) + " |", not misses


def main(words):
    places = [place for place, each in enumerate(SCENARIOS) if not words or any(word in each.name for word in words)]
    print("| Scenario | Lowest coverage | Highest | No interval | Widest | Target |\n|---|---|--:|---|---|---|")
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    all_met = True
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for place, result in zip(places, pool.map(_by_place, places)):
            line, met = row_of(SCENARIOS[place], result)
            print(line, flush=True)
            all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
