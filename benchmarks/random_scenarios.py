"""Scenarios drawn at random, so that the intervals meet settings that nobody chose.

Each has a large population, whose figures are the truth, and a design by which data sets are drawn from it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scenario import Scenario, estimated, scored
from scipy.special import softmax
from simulated_data import chances

POPULATION = 400_000
TAILS = {
    "normal": lambda random, rows: random.normal(size=rows),
    "uniform": lambda random, rows: random.uniform(-1.73, 1.73, rows),
    "t(8)": lambda random, rows: random.standard_t(8, rows),
    "gamma(4)": lambda random, rows: (random.gamma(4, size=rows) - 4) / 2,
    "lognormal(0.4)": lambda random, rows: (random.lognormal(0, 0.4, rows) - 1.08) / 0.45,
}


@dataclass(frozen=True)
class Setting:
    seed: tuple
    task: str
    rows: int
    design: str
    prevalence: float
    auc: float
    gain: float  # The baseline's skill is less by this share.
    likeness: float
    classes: int
    digits: int | None  # Rounding to them makes ties.
    tails: str
    size: int  # A group has so many rows on average.
    correlation: float  # It is that within a group.
    imbalance: float  # It says how unequal the chances of being drawn are.

    def __str__(self):
        about = {
            "scores": f"prevalence {self.prevalence:.2g}, AUC {self.auc:.2f}",
            "classes": f"{self.classes} classes",
            "numbers": self.tails,
        }[self.task]
        groups = f" of {self.size}, correlation {self.correlation:.1g}" if self.design == "groups" else ""
        return f"Random {self.seed[1]}: {self.rows} rows, {about}, likeness {self.likeness:.3g}, {self.design}{groups}"

    @cached_property
    def population(self):
        random, rows = np.random.default_rng(self.seed), POPULATION
        group = np.repeat(np.arange(rows), random.poisson(self.size - 1, rows) + 1)[:rows]

        def noise(draw=TAILS["normal"]):
            return self.correlation**0.5 * random.normal(size=rows)[group] + (1 - self.correlation) ** 0.5 * draw(
                random, rows
            )

        def pair(draw=TAILS["normal"]):
            shared = noise(draw)
            return [self.likeness**0.5 * shared + (1 - self.likeness) ** 0.5 * noise(draw) for _ in "pq"]

        if self.task == "scores":
            y, aucs = (random.random(rows) < self.prevalence) * 1, (self.auc, self.auc - self.gain * (self.auc - 0.5))
            p, q = (chances(y, (2 * y - 1) * each, self.prevalence, auc) for each, auc in zip(pair(), aucs))
        elif self.task == "classes":
            shares = softmax(-self.imbalance * np.log(np.arange(self.classes) + 1))
            y, limit = random.choice(self.classes, rows, p=shares), 4 * self.auc - 2.5
            wrong = random.choice(self.classes, rows, p=shares)
            p, q = (np.where(each < limit * (1 - gain), y, wrong) for each, gain in zip(pair(), (0, self.gain)))
        else:
            signal, errors = 20 + 2 * noise(), pair(TAILS[self.tails])
            y = signal + errors[0]
            p, q = signal, y - errors[1] * (1 + self.gain)
        if self.digits and self.task != "classes":
            p, q = (each.round(self.digits).clip(1e-3, 0.999 if self.task == "scores" else None) for each in (p, q))
        return pl.DataFrame({"y": y, "p": p, "q": q, "g": group, "s": 0, "w": 1.0})

    @cached_property
    def _frame(self):
        """What rows are drawn from: the rows of each stratum or group, or their running chances."""
        population, random = self.population, np.random.default_rng(self.seed)
        if self.design == "groups":
            return np.flatnonzero(np.diff(population["g"].to_numpy(), prepend=-1, append=-1))
        if self.design == "by truth":
            return [np.flatnonzero(population["y"] == each) for each in (0, 1)]
        rank = (population["p"] + 1e-6 * random.random(POPULATION)).rank().to_numpy() / POPULATION
        if self.design == "strata":
            return np.split(np.argsort(rank), (np.array([0.6, 0.85, 0.95]) * POPULATION).astype(int))
        return np.cumsum(np.exp(self.imbalance * (rank + 0.4 * random.normal(size=POPULATION))))

    def draw(self, random, rows):
        if self.design == "groups":
            picks = random.integers(len(self._frame) - 1, size=rows // self.size)
            parts = [np.arange(self._frame[each], self._frame[each + 1]) for each in picks]
            return self.population[np.concatenate(parts)].with_columns(
                g=np.arange(len(parts)).repeat(list(map(len, parts)))
            )
        places, more = random.integers(POPULATION, size=rows), {}
        if self.design in ("strata", "by truth"):
            size = rows // len(self._frame)
            places = np.concatenate([random.choice(each, size) for each in self._frame])
            more = {
                "s": np.arange(len(self._frame)).repeat(size),
                "w": np.repeat(list(map(len, self._frame)), size) / size,
            }
        elif self.design == "weights":
            places = np.searchsorted(self._frame, random.random(rows) * self._frame[-1])
            more = {"w": 1 / (self._frame[places] - np.append(0, self._frame)[places])}
        return self.population[places].with_columns(g=np.arange(len(places)), fold=np.arange(len(places)) % 5, **more)

    def scenario(self):
        design = {
            "plain": {},
            "weights": {"weight": "w"},
            "strata": {"weight": "w", "strata": "s"},
            "by truth": {"weight": "w", "strata": "s"},
            "groups": {"group": "g"},
            "folds": {"fold": "fold"},
        }[self.design]
        metrics, keywords = {
            "scores": (
                "accuracy recall f1 roc_auc average_precision brier",
                {"prob": "p", "threshold": self.prevalence},
            ),
            "classes": ("accuracy kappa recall_macro f1_macro", {"pred": "p", "task": "classification"}),
            "numbers": ("mae rmse r2", {"pred": "p"}),
        }[self.task]
        if self.task == "classes" and self.design == "folds":  # A small fold's macro average is another figure.
            metrics = "accuracy kappa"
        of_models = scored(metrics, design, baseline="q", models=("p",), **keywords)
        of_values = (
            estimated("mean:y median:y", **design) if self.task == "numbers" and self.design != "folds" else None
        )
        return Scenario(
            str(self),
            self.draw,
            self.rows,
            lambda data, interval: [*of_models(data, interval), *(of_values(data, interval) if of_values else ())],
            population=lambda: self.population,
            threshold=self.prevalence if self.task != "classes" and self.design != "folds" else None,
            are_equal=self.gain == 0,
            # So few positives often lack the kind on which two rankings differ.
            excepted=("roc_auc_diff", "average_precision_diff") if self.rows * self.prevalence < 20 else (),
        )


def random_setting(seed, number):
    random = np.random.default_rng([seed, number])

    def between(least, most):
        return float(np.exp(random.uniform(np.log(least), np.log(most))))

    task = str(random.choice(["scores", "classes", "numbers"], p=[0.5, 0.2, 0.3]))
    designs = ["plain", "plain", "weights", "strata", "groups", "folds", *(["by truth"] if task == "scores" else [])]
    design, rows, classes = str(random.choice(designs)), int(between(30, 3000)), int(between(3, 60))
    size = int(between(2, 30)) if design == "groups" else 1
    rows = max(rows, 8 * size, 4 * classes if task == "classes" else 0, 100 if design == "folds" else 0)
    return Setting(
        seed=(seed, number),
        task=task,
        rows=rows,
        design=design,
        prevalence=round(max(between(0.01, 0.5), min(0.5, (30 if design == "folds" else 8) / rows)), 3),
        auc=1 - between(0.02, 0.4),
        gain=float(random.choice([0, between(0.02, 0.3)])),
        likeness=1 - between(0.005, 0.7),
        classes=classes,
        digits=int(random.choice([0, 0, 1, 2])) or None,
        tails=str(random.choice(list(TAILS))),
        size=size,
        correlation=between(0.05, 0.6) if design == "groups" else 0,
        imbalance=random.uniform(0, 1.5),
    )
