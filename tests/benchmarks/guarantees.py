"""Whether rankings, priors, factors, plans, cutoffs and checks keep their promises.

    python -m tests.benchmarks.guarantees [--studies 2000] [--only TEXT] [--workers 2]

Prints a Markdown table, marks each figure outside its standard, and exits 1 if any is.
"""

import argparse
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import bayesbench as bb
from bayesbench.analysis.comparison.summary import classical_row
from bayesbench.estimation.estimand import ESTIMANDS, FIXED
from tests.benchmarks import dependence, leaderboards, performance, posterior_rows
from tests.benchmarks.worlds import pools
from tests.support import fit_differences, long_table, normal_differences, study_from


def field(rng, means, shape, binary=False, seeds=0.0, tau=0.0):
    """Methods with unequal noise and a common data-set effect."""
    scores = {}
    common = rng.normal(size=shape)
    for k, mean in enumerate(means):
        own = (1 - seeds) ** 0.5 * rng.normal(size=shape) + seeds**0.5 * rng.normal(size=shape[1])
        latent = (
            common + own * (1 if binary else 0.6 + 0.15 * k) + rng.normal(0, tau, (shape[0], 1))
        )
        scores[f"m{k}"] = latent + mean > 0 if binary else latent + mean
    truth = stats.norm.cdf(np.array(means) / 2**0.5) if binary else means
    return study_from(long_table(**scores)), pd.Series(truth, list(scores))


def simultaneous(rng, means, shape, target="fixed", **options):
    study, truth = field(rng, means, shape, **options)
    ranking = study.rank(target=target, draws=100, seed=int(rng.integers(2**31)))
    contrasts, summary = ranking.contrasts().reset_index(), ranking.summary().reset_index()
    gap = truth[contrasts["a"]].to_numpy() - truth[contrasts["b"]].to_numpy()
    contrasts["covered"] = (contrasts["lower"] <= gap) & (gap <= contrasts["upper"])
    own = truth[summary["method"]].to_numpy()[:, None]
    # A tied method's set must hold every rank that the tie spans.
    first, last = 1 + (truth.to_numpy() > own).sum(axis=1), (truth.to_numpy() >= own).sum(axis=1)
    summary["ranks"] = (summary["rank_lower"] <= first) & (last <= summary["rank_upper"])
    summary["best"] = summary["in_best_set"] | (first > 1)
    held = (
        summary.groupby("approach")[["ranks", "best"]]
        .all()
        .assign(intervals=contrasts.groupby("approach")["covered"].all())
    )
    return {f"{name}, {approach}": x for (approach, name), x in held.stack().items()}


def winner(rng, replicates):
    study = study_from(long_table(**{f"m{k}": [rng.normal(size=replicates)] for k in range(10)}))
    table = study.rank(draws=100, seed=1).winner().droplevel("method")
    return table.eval("lower <= 0 <= upper").to_dict()


def p_best(rng):
    """True means are spread widely enough for the flat prior to be about right."""
    study, truth = field(rng, rng.normal(0, 0.4, 5), (4, 12))
    ranking, figures = study.rank(seed=int(rng.integers(2**31))), {}
    for low, high in ((0.02, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 0.98)):
        inside = [
            (p, m) for p, m in zip(ranking.p_best, ranking.methods, strict=True) if low <= p < high
        ]
        figures[f"error at {low} to {high}"] = (
            np.mean([(m == truth.idxmax()) - p for p, m in inside]) if inside else np.nan
        )
    return figures


def planned(
    rng, goal, design, scenarios=6, pilot=15, binary=False, noise="normal", effects=(0.2, 0.6)
):
    """Run the planned study; the figure is its success less the chance that was claimed."""
    sd, tau = rng.lognormal(0, 0.5, scenarios), 0.5 * (goal.get("target") == "population")
    mean = goal.get("effect", rng.uniform(*effects))

    def run(counts):
        if binary:
            outcomes = [rng.choice(3, n, p=[0.2, 0.1, 0.7]) for n in counts]
            return study_from(
                long_table(A=[x == 0 for x in outcomes], B=[x == 1 for x in outcomes]),
                shared_seeds=False,
            ).compare("A", "B", draws=100)
        draw = (
            rng.standard_normal
            if noise == "normal"
            else lambda n: rng.gamma(2, 0.5**0.5, n) - 2**0.5
        )
        scales = rng.lognormal(0, 0.5, len(counts)) if tau else sd
        differences = [
            rng.normal(mean, tau) + k * draw(n) for k, n in zip(scales, counts, strict=True)
        ]
        return fit_differences(
            differences,
            margin=goal.get("margin"),
            draws=250,
            seed=int(rng.integers(2**31)),
            study={"shared_seeds": False},
        )

    fit, figures = run([pilot] * scenarios), {}
    plan, expected = (
        fit.plan(**goal),
        goal.get("effect", classical_row(fit._record, FIXED, 0.95)["estimate"]),
    )
    wanted = "equivalent" if goal.get("equivalence") else "better" if expected > 0 else "worse"
    for approach, chosen in plan.summary().loc[design].iterrows():
        if chosen["total_replicates"] > 1e5:
            continue
        counts = (
            [int(chosen["replicates"])] * int(chosen["scenarios"])
            if tau
            else plan.allocation()[design, approach]
        )
        found = classical_row(run(counts)._record, ESTIMANDS[goal.get("target", "fixed")], 0.95)
        if "half_width" in goal:
            success = found["upper"] - found["lower"] <= 2 * goal["half_width"]
        else:
            success = found["verdict"] == wanted
        figures[approach] = success - chosen["chance"]
    return figures


def cutoffs(rng, law, runs, scenarios=1, candidates=None):
    nulls = {s: law.rvs(runs, random_state=rng) for s in range(scenarios)}
    chosen = {
        rule: bb.calibrate(nulls, rule=rule, candidates=candidates).cutoff
        for rule in ("fixed_sequence", "band", "bonferroni", "point")
    }
    chosen = {rule: np.inf if x is None else x for rule, x in chosen.items()}
    stricter = chosen["fixed_sequence"] > chosen["bonferroni"]
    return {rule: law.sf(x) > 0.05 for rule, x in chosen.items()} | {"default stricter": stricter}


def skewed(rng, replicates, source):
    if source == "nlp":
        pool = np.subtract(*pools("nlp", 1, 2, True)[rng.integers(150)])
        values, truth = rng.choice(pool, replicates), pool.mean()
    else:
        values = rng.normal(size=replicates) ** 2 - 0.25 * rng.normal(size=replicates) ** 2
        truth = 0.75
    fit, figures = fit_differences([values], draws=50), {}
    for name, row in (
        ("t", classical_row(fit._record, FIXED, 0.95)),
        ("bootstrap", fit.bootstrap(1000).iloc[0]),
    ):
        figures[name] = row["lower"] <= truth <= row["upper"]
        figures[f"{name} too low"] = row["upper"] < truth
    return figures


def notes(rng, shape):
    base = rng.normal(size=shape)
    study = study_from(long_table(A=base + normal_differences(rng, *shape), B=base))
    return {
        "noted": "Note:" in str(study.compare("A", "B", draws=500, seed=int(rng.integers(2**31))))
    }


def at_least(least, ignoring=()):
    return lambda figures: figures.index[(figures < least) & ~figures.index.isin(ignoring)]


def within_five_points(figures):
    return figures.index[figures.abs() > 0.05]


def cutoff_promise(figures):
    """The default is exact, so its simulated rate may exceed 5% by chance: allow two errors."""
    limits = pd.Series(
        {
            "fixed_sequence": 0.05 + 2 * (0.0475 / figures.attrs["studies"]) ** 0.5,
            "band": 0.05,
            "bonferroni": 0.05,
            "point": 1,
            "default stricter": 0,
        }
    )
    return figures.index[figures > limits]


def beats_the_t(figures):
    return ["bootstrap"] * bool(figures["bootstrap"] <= figures["t"] or figures["bootstrap"] > 0.97)


EQUAL, TIERS, WIDTH = [0.0] * 6, [0.3, 0.3, 0.3, 0.1, 0.1, -1.0], {"half_width": 0.05}
GRID = np.linspace(1.2, 2.8, 20)
CASES = {
    "ranking, 6 equal, 5 x 20": (partial(simultaneous, means=EQUAL, shape=(5, 20)), at_least(0.94)),
    "ranking, 6 equal, 1 x 8": (partial(simultaneous, means=EQUAL, shape=(1, 8)), at_least(0.94)),
    "ranking, tied tiers, 10 x 5": (
        partial(simultaneous, means=TIERS, shape=(10, 5)),
        at_least(0.94),
    ),
    "ranking, 0/1, 6 equal, 4 x 25": (
        partial(simultaneous, means=[1.5] * 6, shape=(4, 25), binary=True),
        at_least(0.94),
    ),
    "ranking, shared seeds, 8 x 20": (
        partial(simultaneous, means=EQUAL, shape=(8, 20), seeds=0.5),
        at_least(0.94),
    ),
    "ranking, population, 12 x 5": (
        partial(simultaneous, means=EQUAL, shape=(12, 5), tau=0.5, target="population"),
        at_least(0.94),
    ),
    "winner of 10 equal, R = 10": (partial(winner, replicates=10), at_least(0.93, ["naive"])),
    "winner of 10 equal, R = 100": (partial(winner, replicates=100), at_least(0.93, ["naive"])),
    "p_best": (p_best, within_five_points),
    "plan, half-width, 1 x 6": (
        partial(planned, goal={"half_width": 0.3}, design="equal replicates", scenarios=1, pilot=6),
        within_five_points,
    ),
    "plan, half-width, 6 x 15": (
        partial(planned, goal=WIDTH, design="equal replicates"),
        within_five_points,
    ),
    "plan, half-width, allocated": (
        partial(planned, goal=WIDTH, design="allocated replicates"),
        within_five_points,
    ),
    "plan, half-width, skewed, 6 x 50": (
        partial(planned, goal=WIDTH, design="equal replicates", noise="skewed", pilot=50),
        within_five_points,
    ),
    "plan, power": (
        partial(planned, goal={"power": 0.8, "effect": 0.1}, design="equal replicates"),
        within_five_points,
    ),
    "plan, power at the pilot's effect": (
        partial(planned, goal={"power": 0.8}, design="equal replicates"),
        within_five_points,
    ),
    "plan, the same, effects of either sign": (
        partial(planned, goal={"power": 0.8}, design="equal replicates", effects=(-1, 1)),
        within_five_points,
    ),
    "plan, the same, effects that need two or three replicates": (
        partial(planned, goal={"power": 0.8}, design="equal replicates", effects=(-3, 3)),
        within_five_points,
    ),
    "plan, equivalence": (
        partial(
            planned,
            goal={"equivalence": True, "margin": 0.1, "effect": 0.02},
            design="equal replicates",
        ),
        within_five_points,
    ),
    "plan, population": (
        partial(
            planned,
            goal={"half_width": 0.2, "target": "population"},
            design="more scenarios",
            scenarios=10,
        ),
        within_five_points,
    ),
    "plan, win rate": (
        partial(
            planned, goal={"half_width": 0.03, "target": "win_rate"}, design="equal replicates"
        ),
        within_five_points,
    ),
    "plan, 0/1 scores": (
        partial(planned, goal={"half_width": 0.03}, design="equal replicates", binary=True),
        within_five_points,
    ),
    "cutoff, 1,000 runs": (partial(cutoffs, law=stats.norm(), runs=1000), cutoff_promise),
    "cutoff, 20 candidates": (
        partial(cutoffs, law=stats.norm(), runs=1000, candidates=GRID),
        cutoff_promise,
    ),
    "cutoff, discrete, 3 scenarios": (
        partial(cutoffs, law=stats.binom(20, 0.2), runs=500, scenarios=3),
        cutoff_promise,
    ),
    "bootstrap, squared errors, R = 20": (
        partial(skewed, replicates=20, source="normal"),
        beats_the_t,
    ),
    "bootstrap, squared errors, R = 100": (
        partial(skewed, replicates=100, source="normal"),
        beats_the_t,
    ),
    "bootstrap, nlp, R = 30": (partial(skewed, replicates=30, source="nlp"), beats_the_t),
    **{
        f"notes, clean, {s} x {r}": (partial(notes, shape=(s, r)), lambda x: x.index[x >= 0.1])
        for s, r in [(1, 20), (3, 10), (12, 30)]
    },
    **posterior_rows.CASES,
    **dependence.CASES,
    **performance.CASES,
    **leaderboards.CASES,
}
SLOW = (
    "ranking",
    "plan",
    "cutoff",
    "averaged",
    "leaderboard",
    "notes",
    "priors",
    "factor",
    "all scen",
    "scenario",
)


def run_case(name, studies):
    rng, (simulate, standard) = np.random.default_rng(zlib.crc32(name.encode())), CASES[name]
    studies //= 2 if name.startswith(SLOW) else 1
    figures = pd.DataFrame([simulate(rng) for _ in range(studies)]).astype(float).mean()
    figures.attrs["studies"] = studies
    return figures, list(standard(figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", default="")
    parser.add_argument("--workers", type=int, default=2)
    arguments, missed = parser.parse_args(), False
    names = [name for name in CASES if any(x in name for x in arguments.only.split("|"))]
    print("| Case | Figures | Misses |\n|---|---|---|")
    with ProcessPoolExecutor(arguments.workers) as pool:
        results = pool.map(partial(run_case, studies=arguments.studies), names)
        for name, (figures, misses) in zip(names, results, strict=True):
            cells = "; ".join(f"{key} {value:.3f}" for key, value in figures.items())
            print(f"| {name} | {cells} | {'; '.join(misses)} |", flush=True)
            missed |= bool(misses)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
