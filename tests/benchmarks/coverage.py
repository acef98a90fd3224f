"""How often the 95% intervals of a comparison cover the truth, on real and simulated data.

    python -m tests.benchmarks.coverage [--studies 1000] [--only TEXT] [--workers 2]

Prints a Markdown table, naming each standard that a case misses, and exits 1 if any does.
"""

import argparse
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.worlds import Normal, Rare, Resampled, RunTimes
from tests.support import long_table, study_from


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
ATARI = Resampled("Atari", "SPR", "DrQ(eps)", paired=False)
NLP_RATIO = Resampled("nlp", 1, 2, ratio=True)

CASES = [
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
        paired=getattr(case.world, "paired", True),
    )
    scale = "ratio" if ratio else "difference"
    fit = study.compare("A", "B", scale=scale, draws=500, seed=int(rng.integers(2**31)))
    link = np.log if ratio else np.asarray
    truths = {
        "fixed": weights @ drawn.effects,
        "population": drawn.population,
        "new_scenario": drawn.new_scenario,
        "win_rate": np.sum(weights * drawn.win_rates),
    }
    result = {}
    for (target, approach), row in fit.summary().iterrows():
        if np.isfinite(truths[target]):
            lower, upper = link([row["lower"], row["upper"]])
            result[f"{target} {approach}"] = lower <= truths[target] <= upper
            result[f"{target} {approach} width"] = upper - lower
    if np.isfinite(drawn.tau):
        lower, upper = np.quantile(fit.posterior["tau"], [0.025, 0.975])
        result["tau posterior"] = lower <= drawn.tau <= upper
    estimates = link(fit.scenarios()["estimate"].to_numpy()).reshape(-1, 2)
    result["raw error"], result["error"] = ((estimates - drawn.effects[:, None]) ** 2).mean(axis=0)
    return result


def run_case(case, studies):
    rng = np.random.default_rng(zlib.crc32(str(case).encode()))
    if isinstance(case.world, Normal):
        studies *= 3  # their standards lie only two or three points below nominal
    results = pd.DataFrame([one_study(case, rng) for _ in range(studies)]).astype(float)
    figures = results.mean()
    for target in ("fixed", "population"):
        ratios = results[f"{target} posterior width"] / results[f"{target} classical width"]
        figures[f"{target} ratio"] = ratios.median()
    figures["error ratio"] = figures["error"] / figures["raw error"]
    return figures


def misses(case, figures):
    world, met = case.world, {}
    for target, widest in (("fixed", 1.2), ("population", 1.5)):
        posterior, classical = figures[f"{target} posterior"], figures[f"{target} classical"]
        met[f"{target} coverage"] = posterior >= classical - 0.03 or posterior > 0.93
        met[f"{target} width"] = case.replicates < 5 or figures[f"{target} ratio"] <= widest
    met["scenario error"] = figures["error ratio"] <= 1.2
    if isinstance(world, Normal):
        met["new_scenario"] = figures["new_scenario posterior"] >= 0.92
        met["win_rate"] = figures["win_rate posterior"] >= 0.92
        met["tau"] = world.tau < 1 or figures["tau posterior"] >= 0.92
        if world == Normal(1) and case.scenarios == 20:
            met["shrinkage"] = figures["error ratio"] <= 0.65
        if case.replicates == 20:
            met["seeds"] = min(figures["fixed classical"], figures["fixed posterior"]) >= 0.92
    return [standard for standard, passed in met.items() if not passed]


COLUMNS = {
    "fixed classical": "fixed: classical",
    "fixed posterior": "posterior",
    "fixed ratio": "width",
    "population classical": "population: classical",
    "population posterior": "posterior",
    "population ratio": "width",
    "error ratio": "scenario MSE",
    "new_scenario posterior": "new",
    "win_rate posterior": "win",
    "tau posterior": "tau",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", default="")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    cases = [case for case in CASES if any(x in str(case) for x in arguments.only.split("|"))]
    print("| Case, S x R |", " | ".join(COLUMNS.values()), "| misses |")
    print("|---" * (len(COLUMNS) + 2) + "|")
    missed = False
    with ProcessPoolExecutor(arguments.workers) as pool:
        results = pool.map(partial(run_case, studies=arguments.studies), cases)
        for case, figures in zip(cases, results, strict=True):
            cells = [f"{figures[name]:.3f}" if name in figures else "" for name in COLUMNS]
            found = misses(case, figures)
            missed |= bool(found)
            print(f"| {case} |", " | ".join(cells), "|", ", ".join(found), "|", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
