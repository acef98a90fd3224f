"""Populations of scenarios with known truths, from which the coverage studies draw."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import special, stats

from tests.support import published

STANDARD_NORMAL = stats.zscore(stats.norm.ppf((np.arange(2000) + 0.5) / 2000))


@dataclass
class Drawn:
    """One study's scores (a replicates-by-2 array per scenario) and the truths behind them.

    ``population`` holds the true contrasts of all scenarios, or a large sample of them. ``noise``
    is the SD of one replicate's contrast.
    """

    scores: list
    effects: np.ndarray
    noise: np.ndarray
    win_rates: np.ndarray
    population: np.ndarray
    paired: bool = True


@cache
def published_world(name):
    """A wide table of scores indexed by (scenario, replicate)."""
    if name == "nlp":
        table = pd.read_csv(published("rsimsum_nlp.csv.gz")).eval("loss = b ** 2")
        return table.pivot(index=["dgm", "i"], columns="model", values="loss")
    if name == "bake-off":
        table = pd.read_csv(published("tsc_bakeoff_112.csv.gz"))
        return table.pivot(index=["dataset", "resample"], columns="classifier", values="accuracy")
    if name == "UCI":
        table = pd.read_csv(published("benavoli_uci_cv.csv.gz"))
        keys = ["dataset_id", "run", "fold"]
        return table.pivot(index=keys, columns="classifier", values="accuracy")
    if name == "Atari":
        table = pd.read_csv(published("atari100k.csv"))
        table = table.pivot(index=["game", "run"], columns="algorithm", values="hns")
        return table.drop(columns=["EfficientZero", "MuZero"])  # they ran once
    if name.startswith("AutoML"):
        table = pd.read_csv(published("amlb2019_1h.csv"))
        return table.pivot(index=["task", "fold"], columns="framework", values=name.split()[1])
    if name == "regression":
        table = pd.read_csv(published("tsml_regression.csv.gz"))
        return np.log(table.pivot(index=["dataset", "resample"], columns="method", values="rmse"))
    table = pd.read_csv(published("llm_livebench_items.csv.gz"))
    table = table[table.groupby("task")["score"].transform(lambda x: x.isin([0, 1]).all())]
    table = table.drop_duplicates(["task", "question_id", "model"])
    return table.pivot(index=["task", "question_id"], columns="model", values="score")


@cache
def pools(name, a, b, paired):
    """For each scenario that both methods ran, each one's scores; row by row, if paired."""
    table = published_world(name)[[a, b]]
    scenarios = (table.dropna() if paired else table).groupby(level=0)
    both = [[rows[x].dropna().to_numpy() for x in (a, b)] for _, rows in scenarios]
    return [pool for pool in both if min(map(len, pool)) > 1]


@dataclass(frozen=True)
class Resampled:
    """Scenarios and replicates drawn with replacement; the full data are the truth."""

    name: str
    a: object
    b: object
    ratio: bool = False

    def __str__(self):
        return f"{self.name}, {self.a} {'/' if self.ratio else '-'} {self.b}"

    @property
    def paired(self):
        return self.name != "Atari"

    @cache  # noqa: B019 (frozen instances, which the pools outweigh)
    def truths(self):
        """By scenario: the contrast, its SD, and the win rate."""
        full = pools(self.name, self.a, self.b, self.paired)
        means = np.array([[a.mean(), b.mean()] for a, b in full])
        gaps = [a - b if self.paired else np.subtract.outer(a, b) for a, b in full]
        wins = [(1 + np.sign(gap.round(12)).mean()) / 2 for gap in gaps]
        effects = -np.diff(np.log(means) if self.ratio else means)[:, 0]
        if self.ratio:
            gaps = [a / a.mean() - b / b.mean() for a, b in full]
        return effects, np.array([gap.std() for gap in gaps]), np.array(wins)

    def draw(self, counts, rng):
        full, (effects, noise, wins) = pools(self.name, self.a, self.b, self.paired), self.truths()
        chosen, scores = rng.integers(len(full), size=len(counts)), []
        for s, count in zip(chosen, counts, strict=True):
            a, b = full[s]
            rows = rng.integers(len(a), size=count)
            others = rows if self.paired else rng.integers(len(b), size=count)
            scores.append(np.column_stack([a[rows], b[others]]))
        return Drawn(scores, effects[chosen], noise[chosen], wins[chosen], effects, self.paired)


@dataclass(frozen=True)
class Collection:
    """A published collection, from which each study takes a pair of methods at random."""

    name: str
    held_out: bool = False

    def __str__(self):
        return self.name

    def table_name(self, rng):
        return f"AutoML {rng.choice(['acc', 'logloss'])}" if self.name == "AutoML" else self.name

    def draw(self, counts, rng):
        name = self.table_name(rng)
        methods = published_world(name).columns
        a, b = methods[np.sort(rng.choice(len(methods), 2, replace=False))]
        return Resampled(name, a, b).draw(counts, rng)


# No constant of the population was tuned on the last two.
COLLECTIONS = [
    *map(Collection, ["bake-off", "UCI", "regression", "nlp"]),
    *(Collection(name, held_out=True) for name in ["Atari", "AutoML"]),
]


@dataclass(frozen=True)
class Normal:
    """Normal effects and errors. ``tau`` is in Monte Carlo errors of a scenario's mean."""

    tau: float
    correlation: float = 0.0
    mean: float = 0.2

    def __str__(self):
        shared = f", seed correlation {self.correlation}" if self.correlation else ""
        mean = "" if self.mean == Normal.mean else f", mean {self.mean}"
        return f"normal, tau = {self.tau} MC errors{mean}{shared}"

    def draw(self, counts, rng):
        tau = self.tau / np.sqrt(np.mean(counts))
        effects, common = rng.normal(self.mean, tau, len(counts)), rng.normal(size=max(counts))
        scores = []
        for effect, count in zip(effects, counts, strict=True):
            own = np.sqrt(1 - self.correlation) * rng.normal(size=count)
            errors = own + np.sqrt(self.correlation) * common[:count]
            scores.append(np.column_stack([effect + errors, np.zeros(count)]))
        population = self.mean + tau * STANDARD_NORMAL
        return Drawn(scores, effects, np.ones(len(counts)), stats.norm.cdf(effects), population)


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
        return -np.diff(self.chances(10**5, np.random.default_rng(0)))[:, 0]

    def draw(self, counts, rng):
        chances, outcomes = self.chances(len(counts), rng), np.array([[1, 0], [0, 1], [0, 0]])
        scores = [
            outcomes[rng.choice(3, count, p=[*p, 1 - p.sum()])]
            for p, count in zip(chances, counts, strict=True)
        ]
        effects = chances[:, 0] - chances[:, 1]
        noise = np.sqrt(chances.sum(axis=1) - effects**2)
        return Drawn(scores, effects, noise, (1 + effects) / 2, self.population())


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
        noise, wins = (
            np.full(len(counts), (1 / 2 + 1 / 50) ** 0.5),
            stats.f.sf(np.exp(-effects), 4, 100),
        )
        return Drawn(scores, effects, noise, wins, 0.2 + 0.3 * STANDARD_NORMAL)
