"""Cases of `guarantees`: the intervals of performance measures, and verdicts about targets."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

import bayesbench as bb
from tests.support import published

TRUTH = 0.75
# With so many runs, the measures of the pool stand for the true ones.
POOL = 400_000
OWN_LIMITS = {"se": "se", "estimate": "b", "replicate": "i", "truth": "truth"}


@cache
def pool(source):
    """Estimates and standard errors by run and method, for a truth of 0.75."""
    if source == "frailty":
        runs = pd.read_csv(published("rsimsum_frailty.csv.gz")).query("par == 'fv'")
        runs = runs[(runs["fv_dist"] == "Gamma") & runs["model"].str.startswith("Cox")]
        wide = runs.pivot(index="i", columns="model", values=["b", "se"]).dropna()
        return wide["b"].to_numpy(), wide["se"].to_numpy()
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(POOL, 1)) * 0.6 + rng.normal(size=(POOL, 2)) * 0.8
    if source == "t(5)":
        noise *= np.sqrt(3 / rng.chisquare(5, (POOL, 1)))
    sd = np.array([0.3, 0.36])
    return TRUTH + 0.05 + sd * noise, sd * np.sqrt(rng.chisquare(30, (POOL, 2)) / 30)


def measured(b, se, truth=TRUTH, **options):
    """Arrays are by scenario, replicate and method."""
    keys = pd.MultiIndex.from_product(
        [*map(range, b.shape[:2]), ["A", "B"]], names=["s", "i", "method"]
    ).to_frame(index=False)
    runs = keys.assign(b=b.ravel(), se=np.broadcast_to(se, b.shape).ravel())
    runs["truth"] = np.broadcast_to(truth, b.shape).ravel()
    return bb.performance(runs, scenario="s", **OWN_LIMITS, **options)


def with_a_null(b, se):
    """Two scenarios' runs; the first is moved so that its truth is the null."""
    truth = np.array([0, TRUTH])[:, None, None]
    return measured(b - TRUTH + truth, se, truth)


def figures_of(result):
    """Of the second method, in the last scenario that has the measure."""
    return result.summary().query("method == 'B'").groupby("measure", sort=False).last()


@cache
def true_figures(source):
    return with_a_null(*(np.stack([x, x]) for x in pool(source)))


def resampled(rng, source, shape):
    b, se = pool(source)
    picks = rng.integers(len(b), size=shape)
    return b[picks], se[picks]


def inside(rows, truth):
    return (rows["lower"] - 1e-12 <= truth) & (truth <= rows["upper"] + 1e-12)


@cache
def _truths(source):
    return figures_of(true_figures(source))["estimate"]


def cells(rng, source, replicates):
    rows = figures_of(with_a_null(*resampled(rng, source, (2, replicates))))
    return inside(rows, _truths(source)[rows.index]).to_dict()


@cache
def _by_method(source):
    table = true_figures(source).summary().query("s == 1")
    return table.pivot(index="measure", columns="method", values="estimate")


CONTRASTED = ["bias", "median_bias", "empirical_se", "mse", "model_se_error", "coverage", "width"]


def averages(rng, source, shape):
    """Each method's average over scenarios, and the paired difference."""
    result, truth = measured(*resampled(rng, source, shape)), _by_method(source)
    rows = result.summary(CONTRASTED, by=[]).query("method == 'B'").set_index("measure")
    figures = inside(rows, truth["B"][rows.index]).to_dict()
    for name in CONTRASTED:
        fixed = quickly(result.compare, rng, "A", "B", name).loc["fixed"]
        held = inside(fixed, truth.loc[name, "A"] - truth.loc[name, "B"])
        figures[f"A - B, {name}"] = held["classical"]
        figures[f"posterior, {name}"] = held["posterior"]
    return figures


def quickly(question, rng, *arguments, **options):
    seed = int(rng.integers(2**31))
    return question(*arguments, draws=200, chains=2, seed=seed, **options).summary()


def two_methods(rng, shape, bias=(0, 0), coverage=(0.95, 0.95), sd=(1, 1)):
    """Errors that correlate at 0.6. ``bias`` is by method, or by scenario and method."""
    noise = 0.6**0.5 * rng.normal(size=(*shape, 1)) + 0.4**0.5 * rng.normal(size=(*shape, 2))
    se = np.array(sd) * stats.norm.ppf(0.5 + np.array(coverage) / 2) / stats.norm.ppf(0.975)
    return measured(np.reshape(bias, (-1, 1, 2)) + np.array(sd) * noise, se, 0.0)


def closer(rng, measure, shape, **world):
    """How often one method is said to be closer to the target."""
    verdicts = quickly(two_methods(rng, shape, **world).compare, rng, "A", "B", measure)["verdict"]
    return verdicts.loc["fixed"].isin(["better", "worse"]).to_dict()


def assessed(rng, measure, shape, verdict, margin=None, **world):
    result = two_methods(rng, shape, **world)
    verdicts = quickly(result.assess, rng, "A", measure, margin=margin)["verdict"]
    return (verdicts.loc["fixed"] == verdict).to_dict()


def planned(rng, source, measure, goal):
    """Whether a fresh study of the planned size reaches its goal, less the stated chance."""
    plan = measured(*resampled(rng, source, (1, 200))).plan({measure: goal}).summary()
    row = plan.loc[("equal replicates", "posterior")]
    fresh = measured(*resampled(rng, source, (1, int(row["replicates"]))))
    return {"reached less stated": (fresh.summary(measure)["se"].max() <= goal) - row["chance"]}


def covering(figures):
    return figures.index[figures < 0.92]


def seldom(figures):
    """A rate of exactly 5% exceeds it by chance: allow two errors."""
    return figures.index[figures > 0.05 + 2 * (0.05 * 0.95 / figures.attrs["studies"]) ** 0.5]


def mostly(figures):
    return figures.index[figures < 0.5]


SOURCES = ["normal", "t(5)", "frailty"]
OPPOSITE = np.array([[0.3, 0.3], [-0.3, -0.3]] * 3)
EQUALLY_FAR = {
    "on target, bias, 1 x 100": ("bias", (1, 100), {"sd": (1, 2)}),
    "on target, bias, 12 x 50": ("bias", (12, 50), {"sd": (1, 2)}),
    "on target, coverage, 1 x 1000": ("coverage", (1, 1000), {}),
    "on target, coverage, 6 x 100": ("coverage", (6, 100), {}),
    "same bias, 1 x 100": ("bias", (1, 100), {"bias": (0.4, 0.4)}),
    "opposite bias, 1 x 100": ("bias", (1, 100), {"bias": (0.4, -0.4)}),
    "opposite bias, 6 x 100": ("bias", (6, 100), {"bias": OPPOSITE * [1, -1]}),
    "coverage 92 and 98, 1 x 1000": ("coverage", (1, 1000), {"coverage": (0.92, 0.98)}),
    "coverage 92 and 98, 6 x 200": ("coverage", (6, 200), {"coverage": (0.92, 0.98)}),
    "coverage 90 and 90, 1 x 1000": ("coverage", (1, 1000), {"coverage": (0.9, 0.9)}),
}
CASES = {
    **{
        f"measures, {source}, R = {r}": (partial(cells, source=source, replicates=r), covering)
        for source in SOURCES
        for r in (100, 1000)
    },
    **{
        f"averaged measures, {source}, 4 x 100": (
            partial(averages, source=source, shape=(4, 100)),
            covering,
        )
        for source in SOURCES
    },
    **{
        f"false verdicts, {name}": (partial(closer, measure=measure, shape=shape, **world), seldom)
        for name, (measure, shape, world) in EQUALLY_FAR.items()
    },
    "false verdicts, off target, bias, 12 x 50": (
        partial(assessed, measure="bias", shape=(12, 50), verdict="worse"),
        seldom,
    ),
    "false verdicts, off target, model SE, 150 x 100": (
        partial(assessed, measure="model_se_error", shape=(150, 100), verdict="worse"),
        seldom,
    ),
    "false verdicts, off target, coverage, 1 x 1000": (
        partial(assessed, measure="coverage", shape=(1, 1000), verdict="worse"),
        seldom,
    ),
    "false verdicts, within a margin that opposite biases reach, 6 x 100": (
        partial(
            assessed,
            measure="bias",
            shape=(6, 100),
            verdict="equivalent",
            margin=0.3,
            bias=OPPOSITE,
        ),
        seldom,
    ),
    "true verdicts, coverage 92 and 95, 1 x 1000": (
        partial(closer, measure="coverage", shape=(1, 1000), coverage=(0.92, 0.95)),
        mostly,
    ),
    "true verdicts, coverage 92 is off target, 1 x 1000": (
        partial(
            assessed, measure="coverage", shape=(1, 1000), verdict="worse", coverage=(0.92, 0.95)
        ),
        mostly,
    ),
    "true verdicts, opposite biases are off target, 6 x 200": (
        partial(assessed, measure="bias", shape=(6, 200), verdict="worse", bias=OPPOSITE),
        mostly,
    ),
    **{
        f"plan, Monte Carlo SE of {measure}, frailty": (
            partial(planned, source="frailty", measure=measure, goal=goal),
            lambda figures: figures.index[figures < -0.05],
        )
        for measure, goal in {"bias": 0.006, "coverage": 0.008}.items()
    },
}
