"""Look ten times at growing studies, and count how often any look's limits miss.

    python -m tests.benchmarks.looks [--studies N] [limits] [planned] [dropping] [savings]

The real cases need ../shared/data.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pandas as pd

import bayesbench as bb
from bayesbench.data.matching import match
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED, WIN_RATE
from bayesbench.estimation.looks import ANYTIME, ONCE
from tests.benchmarks.timing import table
from tests.support import long_table, published, study_from

LOOKS, MOST_MISSES, WIDEST = 10, 0.06, 1.8
SIZE = 20_000


def _made_up(draw, scenarios):
    """A large pool of pairs for each scenario, whose SDs differ fourfold."""
    rng = np.random.default_rng(0)
    return [
        sd * np.column_stack([draw(rng), np.zeros(SIZE)]) for sd in np.geomspace(1, 4, scenarios)
    ]


def _outcomes(rates, scenarios):
    rng = np.random.default_rng(0)
    return [1.0 * (rng.random((SIZE, 2)) < rates) for _ in range(scenarios)]


def _real(frame, score, method, pair, scenario, replicate):
    wide = frame.pivot(index=[*scenario, *replicate], columns=method, values=score)[pair].dropna()
    return [part.to_numpy() for _, part in wide.groupby(level=scenario)]


def _example():
    frame = pd.read_csv(bb.example_path())
    return _real(frame, "sqerr", "method", ["huber", "ols"], ["n", "errors"], ["seed"])


def _bakeoff():
    frame = pd.read_csv(published("tsc_bakeoff_112.csv.gz"))
    pair = ["HC2", "MR-Hydra"]
    return _real(frame, "accuracy", "classifier", pair, ["dataset"], ["resample"])[::8]


def _frailty():
    frame = pd.read_csv(published("rsimsum_frailty.csv.gz")).query("par == 'fv'")
    frame = frame.assign(loss=(frame["b"] - 0.75) ** 2)
    return _real(frame, "loss", "model", ["Cox, Gamma", "Cox, Log-Normal"], ["fv_dist"], ["i"])


def _livebench():
    frame = pd.read_csv(published("llm_livebench_items.csv.gz"))
    binary = frame.groupby("task")["score"].transform(lambda x: x.isin([0, 1]).all())
    frame = frame[binary].drop_duplicates(["model", "task", "question_id"])
    pair = list(frame["model"].value_counts().index[:2])
    return _real(frame, "score", "model", pair, ["task"], ["question_id"])


def _normal(rng):
    return rng.normal(0.2, 1, SIZE)


def _lognormal(rng):
    return rng.lognormal(size=SIZE) - 1


# Each has its pools of paired scores, and the replicates per scenario at the first look.
CASES = {
    "Normal, one scenario": (partial(_made_up, _normal, 1), 30),
    "Normal, six": (partial(_made_up, _normal, 6), 12),
    "Log-normal, one": (partial(_made_up, _lognormal, 1), 30),
    "Log-normal, six": (partial(_made_up, _lognormal, 6), 12),
    "t(3), one": (partial(_made_up, lambda rng: rng.standard_t(3, SIZE), 1), 30),
    "0/1 at .7 and .6, one": (partial(_outcomes, [0.7, 0.6], 1), 30),
    "0/1 at .97 and .95, six": (partial(_outcomes, [0.97, 0.95], 6), 12),
    "Example study, squared errors": (_example, 12),
    "Frailty, squared errors": (_frailty, 20),
    "Bake-off, 14 data sets": (_bakeoff, 12),
    "LiveBench, 0/1": (_livebench, 12),
    "Example study, from 60": (_example, 60),
}
PLANNED = [
    "Normal, six",
    "Log-normal, six",
    "0/1 at .97 and .95, six",
    "Example study, squared errors",
    "Example study, from 60",
]


@cache
def _pools(case):
    pools = CASES[case][0]()
    gaps = [x[:, 0] - x[:, 1] for x in pools]
    return pools, np.mean([[x.mean(), (1 + np.sign(x).mean()) / 2] for x in gaps], axis=0)


def _study(scores, counts, methods="AB"):
    columns = {
        name: [x[:n, j] for x, n in zip(scores, counts, strict=True)]
        for j, name in enumerate(methods)
    }
    return study_from(long_table(**columns), shared_seeds=False)


def _contrast(study):
    return Contrast.of(match(study._table, ["A", "B"]))


def _look(contrast, truth):
    """Whether the anytime limits miss, for fixed and win_rate; the ordinary ones; the widths."""
    fixed, once = (looks.procedure(contrast, FIXED)(0.95) for looks in (ANYTIME, ONCE))
    wins = ANYTIME.procedure(contrast.wins, WIN_RATE)(0.95)
    misses = [
        not x.lower <= y <= x.upper
        for x, y in zip((fixed, wins, once), truth[[0, 1, 0]], strict=True)
    ]
    return [*misses, (fixed.upper - fixed.lower) / (once.upper - once.lower or np.nan)]


def _resampled(case, size, seed):
    rng = np.random.default_rng([seed, list(CASES).index(case)])
    return [pool[rng.integers(len(pool), size=size)] for pool in _pools(case)[0]]


def on_schedule(case, seed):
    """The size grows a hundredfold over the looks."""
    sizes = np.geomspace(CASES[case][1], 100 * CASES[case][1], LOOKS).round().astype(int)
    scores = _resampled(case, sizes[-1], seed)
    return [_look(_contrast(_study(scores, [n] * len(scores))), _pools(case)[1]) for n in sizes]


def as_planned(case, seed):
    """After each look, the plan places half as many replicates again."""
    scores = _resampled(case, 5000, seed)
    counts, looks = np.full(len(scores), CASES[case][1]), []
    for _ in range(LOOKS):
        fit = _study(scores, counts).compare("A", "B", anytime=True, draws=50, chains=1, seed=seed)
        looks.append(_look(fit._record.contrast, _pools(case)[1]))
        added = fit.plan(budget=counts.sum() / 2, extend=True).allocation()["additional"]
        counts = np.minimum(counts + added.to_numpy(), 5000)
    return looks


def _misses(title, cases, simulate, run):
    rows, met = [], True
    for case in cases:
        looks = np.array(run(partial(simulate, case)))
        rates, widths = looks[..., :3].any(axis=1).mean(axis=0), np.nanmedian(looks[..., 3], axis=0)
        rows.append(
            [case, *(f"{x:.3f}" for x in rates), f"{widths.min():.2f} to {widths.max():.2f}"]
        )
        met &= rates[:2].max() <= MOST_MISSES and widths.max().round(2) <= WIDEST
    table([title, "fixed misses", "win_rate misses", "Ordinary misses", "Width"], rows)
    return met


def limits(run):
    return _misses("On a schedule", CASES, on_schedule, run)


def planned(run):
    return _misses("Allocated by the plan", PLANNED, as_planned, run)


FIELDS = {"Six tied": np.zeros(6), "Two tied, four behind": -np.array([0, 0, 0.05, 0.1, 0.2, 0.4])}


def with_dropping(field, draw, seed):
    """Whether a best method was ever dropped, and the share of the runs that dropping saved."""
    rng, means = np.random.default_rng(seed), FIELDS[field]
    sizes = np.geomspace(10, 400, LOOKS).round().astype(int)
    scores, names = getattr(rng, draw)(size=(4, sizes[-1], 6)) + means, list("ABCDEF")
    left, spent = names, 0
    for added, n in zip(np.diff(sizes, prepend=0), sizes, strict=True):
        spent += added * len(left) * (len(left) > 1)
        if len(left) > 1:
            ranking = _study(scores, [n] * 4, names).rank(left, anytime=True, seed=seed)._record
            left = list(np.array(ranking.methods)[ranking.inference.best_set("classical", 0.95)])
    return not set(np.array(names)[means == 0]) <= set(left), 1 - spent / (6 * sizes[-1])


def dropping(run):
    found = {
        (field, draw): np.mean(run(partial(with_dropping, field, draw)), axis=0)
        for field in FIELDS
        for draw in ("normal", "lognormal")
    }
    rows = [
        [f"{field}, {draw}", f"{x[0]:.3f}", f"{x[1]:.0%}"] for (field, draw), x in found.items()
    ]
    table(["Field", "A best method is dropped", "Runs saved"], rows)
    return max(x[0] for x in found.values()) <= MOST_MISSES


# Six normal scenarios of this many replicates have 80% power for the planned effect.
FIXED_SIZE, SCHEDULE = 100, np.unique((10 * 1.15 ** np.arange(26)).round().astype(int))
PLANNED_EFFECT = (1.96 + 0.8416) / np.sqrt(6 * FIXED_SIZE)


def until_clear(times, seed):
    """The size at which the loop stops with the right verdict, and the fixed design's verdict."""
    gaps = np.random.default_rng(seed).normal(times * PLANNED_EFFECT, 1, (6, SCHEDULE[-1]))
    scores = np.stack([gaps, 0 * gaps], axis=-1)

    def clear(looks, n):
        return looks.procedure(_contrast(_study(scores, [n] * 6)), FIXED)(0.95).lower > 0

    return next((n for n in SCHEDULE if clear(ANYTIME, n)), np.inf), clear(ONCE, FIXED_SIZE)


def savings(run):
    found = {times: np.array(run(partial(until_clear, times))) for times in (1, 2, 4, 0)}
    most = np.quantile(found[1][:, 0], 0.8, method="higher")  # giving up here matches the power
    rows = []
    for times, (stops, fixed) in ((k, x.T) for k, x in found.items()):
        used = np.minimum(stops, most).mean()
        powers = (f"{x.mean():.2f}" for x in (fixed, stops <= most))
        rows.append([times, *powers, f"{used:.0f}", f"{1 - used / FIXED_SIZE:.0%}"])
    header = [
        "Times the planned effect",
        f"Power, fixed at {FIXED_SIZE}",
        f"Loop, up to {most:.0f}",
    ]
    table([*header, "Mean replicates", "Saved"], rows)
    return True


def main():
    parts = {part.__name__: part for part in (limits, planned, dropping, savings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    published("tsc_bakeoff_112.csv.gz")
    with ProcessPoolExecutor(arguments.workers) as pool:

        def run(simulate):
            return list(pool.map(simulate, range(arguments.studies), chunksize=20))

        met = [parts[name](run) for name in arguments.parts]
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
