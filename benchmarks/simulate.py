"""How often 95% intervals miss the truth: python simulate.py [WORD...] runs the scenarios with these words.

It prints the tables of docs/coverage.md, and exits with 1 if a target is missed.
"""

import multiprocessing
import os
import sys
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from named_scenarios import SCENARIOS
from random_scenarios import random_setting
from scenario import key
from scipy.stats import binom
from standards import standard

SETS, SEED = int(os.environ.get("COVERAGE_SETS", 400)), int(os.environ.get("COVERAGE_SEED", 2027))
RANDOM_SCENARIOS, RESAMPLES = 200, 500
USUAL_MISSES, MOST_MISSES, MOST_FALSE_ALARMS = 0.05, 0.10, 0.06
USUAL_WIDTH, MOST_WIDTH, LEAST_EVENTS = 1.15, 1.5, 50


class Figure(NamedTuple):
    scenario: str
    name: str
    sets: int
    misses: float  # It is the share of the data sets in which the worse of the two bounds missed.
    coverage: float
    without: float  # So many gave no interval.
    power: float
    is_null: bool
    is_excepted: bool
    their_coverage: float | None = None
    their_power: float | None = None
    width: float | None = None  # It is over the standard's, if that holds its level on enough events.

    def exceeds(self, share, limit):
        """By more than the simulation's own error explains."""
        return not self.is_excepted and share * self.sets > binom.ppf(0.99, self.sets, limit) + 0.5


def simulate(scenario, sets=SETS, seed=SEED):
    random = np.random.default_rng([seed, zlib.crc32(scenario.name.encode())])
    truths, ours, theirs = scenario.truths(), defaultdict(list), defaultdict(list)
    for number in range(sets):
        data = scenario.make(random, scenario.rows)
        for each in scenario.measure(data, {"resamples": RESAMPLES, "seed": number}):
            if each.value is not None and key(each) in truths:
                bounds = [-np.inf if each.lower is None else each.lower, np.inf if each.upper is None else each.upper]
                ours[key(each)].append([each.value, *bounds])
                if scenario.threshold is not None:
                    with np.errstate(all="ignore"):
                        theirs[key(each)].append(standard(key(each), data, scenario.threshold))
    return [_figure(scenario, name, truths[name], np.array(found), theirs[name]) for name, found in ours.items()]


def _figure(scenario, name, truth, ours, theirs):
    values, lower, upper = ours.T
    # A test with the true standard error passes this gate in 80% of data sets.
    gate, slack = scenario.gates.get(name, truth - 2.8 * values.std()), 1e-9 * abs(truth)
    misses = [np.mean(lower > truth + slack), np.mean(upper < truth - slack)]
    is_null = scenario.are_equal and name.endswith(("_diff", "_gap"))
    without, power = np.mean(np.isinf(lower) & np.isinf(upper)), np.mean(lower > gate)
    found = Figure(
        scenario.name,
        name,
        len(values),
        max(misses),
        1 - sum(misses),
        without,
        power,
        is_null,
        name in scenario.excepted,
    )
    if not theirs or theirs[0] is None:
        return found
    least, most, events = np.nan_to_num(theirs).T
    found = found._replace(
        their_coverage=np.mean((least <= truth) & (truth <= most)), their_power=np.mean(least > gate)
    )
    if np.median(events) >= LEAST_EVENTS and found.their_coverage >= 0.93:
        return found._replace(width=np.median(upper - lower) / np.median(most - least))
    return found


def _scenario(place):
    return SCENARIOS[place] if place < len(SCENARIOS) else random_setting(SEED, place - len(SCENARIOS)).scenario()


def _by_place(place):
    return simulate(_scenario(place))


def row_of(figures):
    worst, compared = max(figures, key=lambda each: each.misses), [each for each in figures if each.width]
    widest = max(compared, key=lambda each: each.width, default=None)
    cells = [
        worst.scenario,
        f"{worst.misses:.1%} (`{worst.name}`{', excepted' if worst.is_excepted else ''})",
        f"{min(each.coverage for each in figures):.1%}",
        f"{np.median([each.power for each in figures]):.0%}",
        f"{widest.width:.2f} (`{widest.name}`)" if widest else "",
        ", ".join(f"`{each.name}` {each.without:.0%}" for each in figures if each.without >= 0.005),
    ]
    return "| " + " | ".join(cells) + " |"


def targets(scenarios):
    """Each target's line of a table, and whether it is met."""
    figures = [each for scenario in scenarios for each in scenario if not each.is_excepted]
    usual = np.mean([not any(each.exceeds(each.misses, USUAL_MISSES) for each in own) for own in scenarios])
    worst, compared = max(figures, key=lambda each: each.misses), [each for each in figures if each.width]
    yield f"Scenarios in which every bound misses in at most 5% | {usual:.1%} of {len(scenarios)} | 95%", usual >= 0.95
    yield f"Most misses of any bound | {worst.misses:.1%} | 10%", not worst.exceeds(worst.misses, MOST_MISSES)
    if excepted := [each.misses for scenario in scenarios for each in scenario if each.is_excepted]:
        yield f"The same, among {len(excepted)} excepted figures | {max(excepted):.1%} | ", True
    if nulls := [each for each in figures if each.is_null]:
        alarms = [1 - each.coverage for each in nulls]
        is_met = not any(each.exceeds(share, MOST_FALSE_ALARMS) for each, share in zip(nulls, alarms))
        yield (
            f"Equal models differ: mean, most | {np.mean(alarms):.1%}, {max(alarms):.1%} of {len(nulls)} figures | 6%",
            is_met,
        )
    if compared:
        widths = [each.width for each in compared]
        median, ours, theirs = np.median([[each.width, each.power, each.their_power] for each in compared], axis=0)
        yield f"Width over the standard's: median | {median:.2f} of {len(widths)} figures | 1.15", median <= USUAL_WIDTH
        yield f"Width over the standard's: most | {max(widths):.2f} | 1.5", max(widths) <= MOST_WIDTH
        yield f"Figures wider than 1.5 times | {sum(each > MOST_WIDTH for each in widths)} | ", True
        yield f"Median power, and the standard's | {ours:.0%}, {theirs:.0%} | ", True


def main(words):
    places = range(len(SCENARIOS) + RANDOM_SCENARIOS)
    places = [place for place in places if not words or any(word in _scenario(place).name for word in words)]
    print(
        "| Scenario | Worst bound misses | Lowest coverage | Power | Widest | No interval |\n|---|---|--:|--:|---|---|"
    )
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    scenarios, all_met = [], True
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for figures in pool.map(_by_place, places):
            print(row_of(figures), flush=True)
            scenarios.append(figures)
    print("\n| Scenario | Figure | Coverage (power) | The standard's |\n|---|---|--:|--:|")
    for place, figures in zip(places, scenarios):
        for each in (each for each in figures if each.name in _scenario(place).gates):
            theirs = "" if each.their_power is None else f"{each.their_coverage:.0%} ({each.their_power:.0%})"
            print(f"| {each.scenario} | `{each.name}` | {each.coverage:.0%} ({each.power:.0%}) | {theirs} |")
    for kind in ("Named", "Random"):
        if own := [each for each in scenarios if each[0].scenario.startswith("Random") == (kind == "Random")]:
            print(f"\n| {kind} scenarios | Measured | Target |\n|---|---|---|")
            for line, is_met in targets(own):
                print(f"| {line}{'' if is_met else ', **missed**'} |")
                all_met &= is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
