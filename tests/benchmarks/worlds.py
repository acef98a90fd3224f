"""Populations of scenarios with known truths, from which the coverage studies draw."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import special, stats

from tests.support import SHARED


@dataclass
class Drawn:
    """One study's scores (a replicates-by-2 array per scenario) and the truths behind them."""

    scores: list
    effects: np.ndarray
    population: float
    noise: np.ndarray
    new_scenario: float = np.nan
    tau: float = np.nan
    win_rates: np.ndarray = np.nan


@cache
def published(name):
    """A wide table of scores indexed by (scenario, replicate)."""
    if name == "nlp":
        table = pd.read_csv(SHARED / "rsimsum_nlp.csv.gz").eval("loss = b ** 2")
        return table.pivot(index=["dgm", "i"], columns="model", values="loss")
    if name == "bake-off":
        table = pd.read_csv(SHARED / "tsc_bakeoff_112.csv.gz")
        return table.pivot(index=["dataset", "resample"], columns="classifier", values="accuracy")
    if name == "UCI":
        table = pd.read_csv(SHARED / "benavoli_uci_cv.csv.gz")
        keys = ["dataset_id", "run", "fold"]
        return table.pivot(index=keys, columns="classifier", values="accuracy")
    if name == "Atari":
        table = pd.read_csv(SHARED / "atari100k.csv")
        return table.pivot(index=["game", "run"], columns="algorithm", values="hns")
    table = pd.read_csv(SHARED / "llm_livebench_items.csv.gz")
    table = table[table.groupby("task")["score"].transform(lambda x: x.isin([0, 1]).all())]
    table = table.drop_duplicates(["task", "question_id", "model"])
    return table.pivot(index=["task", "question_id"], columns="model", values="score")


@cache
def pools(name, a, b):
    return [rows.to_numpy() for _, rows in published(name)[[a, b]].dropna().groupby(level=0)]


@dataclass(frozen=True)
class Resampled:
    """Scenarios and replicates drawn with replacement; the full data are the truth."""

    name: str
    a: object
    b: object
    ratio: bool = False
    paired: bool = True

    def __str__(self):
        return f"{self.name}, {self.a} {'/' if self.ratio else '-'} {self.b}"

    def draw(self, counts, rng):
        full = pools(self.name, self.a, self.b)
        means = np.array([pool.mean(axis=0) for pool in full])
        truth = -np.diff(np.log(means) if self.ratio else means)[:, 0]
        chosen = rng.integers(len(full), size=len(counts))
        scores = []
        for s, count in zip(chosen, counts, strict=True):
            rows = rng.integers(len(full[s]), size=(count, 1 if self.paired else 2))
            scores.append(full[s][rows, [0, 1]])
        noise = np.array([np.diff(full[s]).std() for s in chosen])
        return Drawn(scores, truth[chosen], truth.mean(), noise)


@dataclass(frozen=True)
class Normal:
    """Normal effects and errors. ``tau`` is in Monte Carlo errors of a scenario's mean."""

    tau: float
    correlation: float = 0.0

    def __str__(self):
        shared = f", seed correlation {self.correlation}" if self.correlation else ""
        return f"normal, tau = {self.tau} MC errors{shared}"

    def draw(self, counts, rng):
        tau = self.tau / np.sqrt(np.mean(counts))
        effects, common = rng.normal(0.2, tau, len(counts)), rng.normal(size=max(counts))
        scores = []
        for effect, count in zip(effects, counts, strict=True):
            own = np.sqrt(1 - self.correlation) * rng.normal(size=count)
            errors = own + np.sqrt(self.correlation) * common[:count]
            scores.append(np.column_stack([effect + errors, np.zeros(count)]))
        noise, new = np.ones(len(counts)), rng.normal(0.2, tau)
        return Drawn(scores, effects, 0.2, noise, new, tau, stats.norm.cdf(effects))


@dataclass(frozen=True)
class Rare:
    """0/1 scores whose chances of "only A" and "only B" vary around these values."""

    only_a: float
    only_b: float

    def __str__(self):
        return f"0/1, discordance {self.only_a} and {self.only_b}"

    def chances(self, size, rng):
        logits = special.logit([self.only_a, self.only_b]) + rng.normal(0, 0.5, (size, 2))
        return np.minimum(special.expit(logits), 0.5)

    @cache  # noqa: B019 (a handful of frozen instances)
    def population(self):
        return -np.diff(self.chances(10**6, np.random.default_rng(0))).mean()

    def draw(self, counts, rng):
        chances, outcomes = self.chances(len(counts), rng), np.array([[1, 0], [0, 1], [0, 0]])
        scores = [
            outcomes[rng.choice(3, count, p=[*p, 1 - p.sum()])]
            for p, count in zip(chances, counts, strict=True)
        ]
        effects = chances[:, 0] - chances[:, 1]
        return Drawn(scores, effects, self.population(), np.sqrt(chances.sum(axis=1)))


@dataclass(frozen=True)
class RunTimes:
    """An erratic method against a steady one, where the bias of log means does not cancel."""

    ratio = True

    def __str__(self):
        return "run times, erratic / steady"

    def draw(self, counts, rng):
        effects = rng.normal(0.2, 0.3, len(counts))
        scores = [
            np.column_stack([np.exp(effect) * rng.gamma(2, 1 / 2, n), rng.gamma(50, 1 / 50, n)])
            for effect, n in zip(effects, counts, strict=True)
        ]
        return Drawn(scores, effects, 0.2, np.ones(len(counts)))
