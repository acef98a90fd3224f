"""How often the 95% intervals of a comparison cover the truth, on real and simulated data.

    python -m tests.benchmarks.coverage [--studies 600] [--only TEXT] [--workers 2]

Prints Markdown tables and each standard that is missed, and exits 1 if any is.
"""

import argparse
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from tests.benchmarks.worlds import COLLECTIONS, Collection, Normal, Rare, Resampled, RunTimes
from tests.support import long_table, study_from

APPROACHES, LIMITS = ("classical", "posterior"), ("estimate", "lower", "upper")


@dataclass(frozen=True)
class Case:
    world: object
    scenarios: int
    replicates: int
    twist: str = ""

    def __str__(self):
        return f"{self.world}, {self.scenarios} x {self.replicates} {self.twist}".strip()


NLP = Resampled("nlp", 1, 2)
HC2 = Resampled("bake-off", "HC2", "MR-Hydra")
ARSENAL = Resampled("bake-off", "Arsenal", "ROCKET")
DTW = Resampled("bake-off", "1NN-DTW", "HC2")
J48 = Resampled("UCI", "j48", "j48gr")
NBC = Resampled("UCI", "nbc", "aode")
LLM = Resampled("LiveBench", "gpt-4o-2024-05-13", "claude-3-opus-20240229")
WEAK_LLM = Resampled("LiveBench", "Llama-2-7b-chat-hf", "DeepSeek-V2-Lite-Chat")
ATARI = Resampled("Atari", "SPR", "DrQ(eps)")
NLP_RATIO = Resampled("nlp", 1, 2, ratio=True)

SIZES = [(5, 20), (10, 10), (20, 10), (50, 5)]
CASES = [
    *(Case(collection, *size) for size in SIZES for collection in COLLECTIONS),
    *(Case(Normal(tau, mean=0), *size) for tau in (1, 5) for size in SIZES),
    *(Case(Normal(5, mean=mean), 10, 10) for mean in (1, 10)),
    *(Case(NLP, *size) for size in [(20, 30), (30, 5), (2, 30), (5, 100), (100, 2), (10, 1000)]),
    *(Case(HC2, *size) for size in [(20, 30), (3, 10), (100, 5), (10, 2)]),
    *(Case(ARSENAL, *size) for size in [(30, 5), (2, 5), (50, 3), (30, 2)]),
    *(Case(world, *size) for world in (DTW, J48, NBC) for size in [(20, 30), (5, 5)]),
    *(Case(world, 20, 10, twist) for world in (NLP, HC2) for twist in ["weights", "counts"]),
    Case(ARSENAL, 20, 10, "weights and counts"),
    *(Case(Normal(1), *size) for size in [(20, 20), (2, 2), (2, 20), (5, 5), (100, 2), (5, 1000)]),
    *(Case(Normal(0), *size) for size in [(3, 20), (20, 10)]),
    *(Case(Normal(30), *size) for size in [(2, 20), (3, 20)]),
    Case(Normal(3), 20, 10, "weights and counts"),
    *(Case(Normal(1, rho), 12, 20) for rho in (0.0, 0.05, 0.1, 0.3, 0.6, 0.9)),
    Case(Normal(1, 0.3), 3, 20),
    Case(Normal(1, 0.3), 12, 20, "weights and counts"),
    *(Case(ATARI, *size) for size in [(26, 5), (5, 20)]),
    Case(ATARI, 10, 10, "counts"),
    *(Case(LLM, *size) for size in [(10, 50), (3, 10)]),
    Case(WEAK_LLM, 10, 20, "weights and counts"),
    *(Case(Rare(0.02, 0.002), *size) for size in [(2, 20), (10, 20), (30, 100)]),
    Case(Rare(0.3, 0.1), 20, 5, "weights"),
    *(Case(NLP_RATIO, *size) for size in [(20, 30), (30, 5), (5, 100), (100, 10)]),
    Case(Resampled("bake-off", "1NN-DTW", "HC2", ratio=True), 20, 10),
    Case(RunTimes(), 100, 5),
]


def one_study(case, rng):
    counts = np.full(case.scenarios, case.replicates)
    if "counts" in case.twist:
        counts = rng.integers(2, 2 * case.replicates - 1, case.scenarios)
    drawn = case.world.draw(counts, rng)
    weights = np.ones(case.scenarios)
    if "weights" in case.twist:
        # Heavier where the noise is greater: the hard direction for a shrinkage model.
        weights = rng.lognormal(0, 0.7, case.scenarios) * (1 + drawn.noise.argsort().argsort())
    weights /= weights.sum()
    ratio = getattr(case.world, "ratio", False)
    study = study_from(
        long_table(A=[x[:, 0] for x in drawn.scores], B=[x[:, 1] for x in drawn.scores]),
        weights=dict(enumerate(weights, 1)),
        paired=drawn.paired,
    )
    ratio = getattr(case.world, "ratio", False)
    scale, link = ("ratio", np.log) if ratio else ("difference", np.asarray)
    fit = study.compare("A", "B", scale=scale, draws=500, seed=int(rng.integers(2**31)))
    result = {"all tied": all((x[:, 0] == x[:, 1]).all() for x in drawn.scores)}
    result |= targets(fit, drawn, weights, link) | heterogeneity(fit, drawn, counts)
    table = fit.scenarios()
    estimate, lower, upper = (link(table[x].to_numpy()).reshape(-1, 2).T for x in LIMITS)
    for approach, *own in zip(APPROACHES, estimate, lower, upper, strict=True):
        result[f"scenario {approach}"] = covered(drawn.effects, *own[1:])
        result[f"error {approach}"] = ((own[0] - drawn.effects) ** 2).mean()
    return result


def covered(truths, lower, upper):
    """The share of the truths inside the limits, up to rounding."""
    return np.mean((lower - 1e-12 <= truths) & (truths <= upper + 1e-12))


def targets(fit, drawn, weights, link):
    truths = {
        "fixed": weights @ drawn.effects,
        "population": round(drawn.population.mean(), 12),
        "new_scenario": drawn.population,
        "win_rate": weights @ drawn.win_rates,
    }
    result, summary = {}, fit.summary()
    for (target, approach), *limits in summary[["lower", "upper"]].itertuples():
        lower, upper = limits if target == "win_rate" else link(limits)
        result[f"{target} {approach}"] = covered(truths[target], lower, upper)
        result[f"{target} {approach} width"] = upper - lower
        if target == "population":
            sign = int(lower > 0) - int(upper < 0)
            result[f"right {approach}"] = sign and sign == np.sign(truths[target])
            result[f"false {approach}"] = sign and sign != np.sign(truths[target])
    return result


def heterogeneity(fit, drawn, counts):
    tau, errors = drawn.population.std(), drawn.noise**2 / counts
    total = tau**2 + errors.mean()
    truths = {"tau": tau, "mc_error": errors.mean() ** 0.5}
    truths["heterogeneity_share"] = tau**2 / total if total else 0.0
    return {
        f"{name} {approach}": covered(truths[name], lower, upper)
        for (name, approach), lower, upper in fit.heterogeneity()[["lower", "upper"]].itertuples()
        if name in truths
    }


def run_case(case, studies):
    rng = np.random.default_rng(zlib.crc32(str(case).encode()))
    if not isinstance(case.world, Collection | Normal):
        studies //= 2
    elif getattr(case.world, "mean", None) == 0:
        studies *= 2  # the standard for false verdicts is only half a point above nominal
    results = pd.DataFrame([one_study(case, rng) for _ in range(studies)]).astype(float)
    figures = results.mean()
    for target in ("fixed", "population"):
        ratios = results[f"{target} posterior width"] / results[f"{target} classical width"]
        figures[f"{target} ratio"] = ratios.median()
    figures["error ratio"] = figures["error posterior"] / figures["error classical"]
    figures["fixed untied"] = results.loc[results["all tied"] == 0, "fixed posterior"].mean()
    return figures


def case_standards(case, figures):
    world, posterior = case.world, figures["fixed posterior"]
    met = {
        "fixed coverage": posterior >= figures["fixed classical"] - 0.03 or posterior > 0.93,
        "fixed at least .90": posterior >= 0.9,
        "fixed width": case.replicates < 5 or figures["fixed ratio"] <= 1.2,
        "scenario error": isinstance(world, Collection) or figures["error ratio"] <= 1.2,
    }
    if isinstance(world, Collection) and case.scenarios >= 10:
        met["population"] = figures["population posterior"] >= 0.87
        met["tau"] = figures["tau posterior"] >= 0.82
    if isinstance(world, Normal):
        met["new_scenario"] = figures["new_scenario posterior"] >= 0.92
        met["win_rate"] = figures["win_rate posterior"] >= 0.92
        met["tau"] = world.tau < 1 or figures["tau posterior"] >= 0.92
        met["false verdicts"] = figures["false posterior"] <= 0.055
        met["population width"] = case.scenarios < 10 or figures["population ratio"] <= 1.25
        if world == Normal(1) and case.scenarios == 20:
            met["shrinkage"] = figures["error ratio"] <= 0.65
        if case.replicates == 20:
            met["seeds"] = min(figures["fixed classical"], posterior) >= 0.92
    return met


def mean_standards(scenarios, figures):
    """For the mean over the six collections."""
    population, tau = (0.92, 0.86) if scenarios < 10 else (0.93, 0.91)
    return {
        "population": figures["population posterior"] >= population,
        "tau": figures["tau posterior"] >= tau,
        "population width": figures["population ratio"] <= {10: 1.75, 20: 1.55}.get(scenarios, 9),
        "right verdicts": figures["right posterior"] >= figures["right classical"] - 0.02,
        "new_scenario": figures["new_scenario posterior"] >= 0.93,
        "scenario coverage": figures["scenario posterior"] >= 0.93,
        "scenario error": figures["error ratio"] <= 1.05,
    }


# A cell has the classical figure, then the posterior's; or else their ratio.
COLUMNS = {
    "fixed": "fixed",
    "fixed ratio": "width",
    "population": "population",
    "population ratio": "width",
    "right": "right",
    "false": "false",
    "tau": "tau",
    "new_scenario": "new",
    "scenario": "scenario",
    "error ratio": "MSE",
    "win_rate": "win",
    "mc_error": "MC error",
    "heterogeneity_share": "share",
}


def cell(figures, name):
    if name in figures:
        return f"{figures[name]:.2f}"
    pair = figures.reindex([f"{name} {approach}" for approach in APPROACHES])
    return "unpaired" if pair.isna().all() else " ".join(f"{x:.3f}".lstrip("0") for x in pair)


def print_table(rows):
    print("\n| Case, S x R |", " | ".join(COLUMNS.values()), "|")
    print("|---" * (len(COLUMNS) + 1) + "|")
    for name, figures in rows.items():
        print(f"| {name} |", " | ".join(cell(figures, x) for x in COLUMNS), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=600)
    parser.add_argument("--only", default="")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    cases = [case for case in CASES if any(x in str(case) for x in arguments.only.split("|"))]
    with ProcessPoolExecutor(arguments.workers) as pool:
        results = pool.map(partial(run_case, studies=arguments.studies), cases)
        found = dict(zip(cases, results, strict=True))
    met, means = {str(case): case_standards(case, x) for case, x in found.items()}, {}
    groups = {
        "all six": COLLECTIONS,
        "tuned on": [x for x in COLLECTIONS if not x.held_out],
        "held out": [x for x in COLLECTIONS if x.held_out],
    }
    for (group, collections), size in product(groups.items(), SIZES):
        if all(Case(x, *size) in found for x in collections):
            name = f"{group}, {size[0]} x {size[1]}"
            means[name] = pd.DataFrame([found[Case(x, *size)] for x in collections]).mean()
            if collections == COLLECTIONS:
                met[name] = mean_standards(size[0], means[name])
    print_table(means)
    print_table({case: x for case, x in found.items() if isinstance(case.world, Collection)})
    print_table({case: x for case, x in found.items() if not isinstance(case.world, Collection)})
    print()
    for case, x in found.items():
        if x["all tied"] > 0.01:
            print(
                f"{case}: {x['all tied']:.3f} all tied; fixed {x['fixed untied']:.3f} in the rest"
            )
    misses = [
        f"{case}: {x}" for case, each in met.items() for x, passed in each.items() if not passed
    ]
    print("Missed:", *misses or ["nothing"], sep="\n- ")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
