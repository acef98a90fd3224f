"""Cases of `guarantees`: undeclared dependence, two-valued scores, and rankings' notes."""

import re
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.worlds import pools, published_world
from tests.support import long_table, study_from, words


def covers(rows, truth):
    inside = (rows["lower"] - 1e-12 <= truth) & (truth <= rows["upper"] + 1e-12)
    return inside.to_dict()


def compared(study, rng):
    return study.compare("A", "B", draws=100, chains=2, seed=int(rng.integers(2**31))).summary()


def seed_noise(rng, shape, correlation, blocks=1):
    """Errors that are correlated within each of so many blocks of scenarios."""
    common = rng.normal(size=(blocks, shape[1]))[np.arange(shape[0]) * blocks // shape[0]]
    return correlation**0.5 * common + (1 - correlation) ** 0.5 * rng.normal(size=shape)


def shared_seeds(rng, shape, correlation, blocks=1, others=0):
    """Only the contrast shares seeds, so the methods' own scores give nothing away."""
    base, noise = 3 * rng.normal(size=shape), seed_noise(rng, shape, correlation, blocks)
    rest = {f"m{k}": base + rng.normal(0, 0.3, shape) for k in range(others)}
    summary = compared(study_from(long_table(A=base + noise, B=base, **rest)), rng)
    figures = covers(summary.loc["fixed"], 0)
    figures["population"] = covers(summary.loc["population"], 0)["classical"]
    return figures | {"win rate": covers(summary.loc["win_rate"], 0.5)["classical"]}


def real_seeds(rng, shape, share):
    """Published differences, which a shared seed draws at the same quantile in every scenario."""
    a, b = rng.choice(published_world("bake-off").columns, 2, replace=False)
    every = pools("bake-off", a, b, True)
    gaps = np.sort([np.subtract(*every[s]) for s in rng.integers(len(every), size=shape[0])])
    picks = np.where(
        rng.random(shape) < share, rng.integers(30, size=shape[1]), rng.integers(30, size=shape)
    )
    base = rng.normal(size=shape)
    table = long_table(A=base + np.take_along_axis(gaps, picks, axis=1), B=base)
    return covers(compared(study_from(table), rng).loc["fixed"], gaps.mean())


def independent(rng, shape, methods=2):
    base = rng.normal(size=shape)
    names = ["A", "B", *map(str, range(methods - 2))]
    table = long_table(**{name: base + rng.normal(size=shape) for name in names})
    ours, textbook = (
        compared(study_from(table, shared_seeds=x), rng).loc["fixed"] for x in (None, False)
    )
    width = (ours["upper"] - ours["lower"]) / (textbook["upper"] - textbook["lower"])
    return {f"width, {k}": x for k, x in width.items()} | {"textbook": width["classical"] == 1}


def keyed(a, b, **options):
    """Arrays by scenario, unit and part, with both of the last two as the replicate."""
    keys = pd.MultiIndex.from_product(map(range, a.shape), names=["scenario", "unit", "part"])
    table = pd.concat(
        pd.DataFrame({"score": x.ravel() * 1.0, "method": m}, keys)
        for m, x in zip("AB", (a, b), strict=True)
    )
    return study_from(table, **({"replicate": ["unit", "part"]} | options))


def folds(rng, shape, correlation):
    base, unit = rng.normal(size=shape), rng.normal(size=(*shape[:2], 1))
    noise = correlation**0.5 * unit + (1 - correlation) ** 0.5 * rng.normal(size=shape)
    return covers(compared(keyed(base + noise, base), rng).loc["fixed"], 0)


def real_folds(rng, units):
    """Data sets of the UCI results as the units, with ten folds of each."""
    a, b = rng.choice(published_world("UCI").columns, 2, replace=False)
    every = np.array(pools("UCI", a, b, True))
    chosen = every[rng.integers(len(every), size=units)]
    scores = np.take_along_axis(chosen, rng.integers(100, size=(units, 1, 10)), axis=2)
    summary = compared(keyed(scores[None, :, 0], scores[None, :, 1]), rng)
    return covers(summary.loc["fixed"], (every[:, 0] - every[:, 1]).mean())


def in_order(rng, kind, size=50):
    noise = rng.normal(size=size)
    if kind == "folds":
        noise = 0.5**0.5 * (noise + rng.normal(size=size // 10).repeat(10))
    else:
        for r in range(1, size):
            noise[r] = 0.7 * noise[r - 1] + 0.51**0.5 * noise[r]
    base = rng.normal(size=size)
    fit = study_from(long_table(A=[base + noise], B=[base])).compare("A", "B", draws=50)
    noted = re.search(r"limits would be (\S+) to (\S+) ", words(fit))
    plain = covers(fit.summary().loc["fixed"], 0)["classical"]
    widened = float(noted[1]) <= 0 <= float(noted[2]) if noted else np.nan
    return {"noted": bool(noted), "t": plain, "the note's limits": widened}


def epochs(rng, questions, parts, **options):
    """Each question is solved with a chance of its own, which LiveBench's models give it."""
    table = published_world("LiveBench")
    strong, weak = (table[rng.choice(table.columns, 3)].mean(axis=1) for _ in "ab")
    chances = pd.concat([strong, weak], axis=1).dropna().to_numpy()
    drawn = chances[rng.integers(len(chances), size=questions)].T[:, None, :, None]
    a, b = 100 * (rng.random((2, 1, questions, parts)) < drawn)
    study, truth = keyed(a, b, **options), 100 * chances.mean(axis=0)
    own = study.rank(draws=100).summary().loc["A"]
    figures = covers(compared(study, rng).loc["fixed"], truth[0] - truth[1])
    return figures | {"own mean": covers(own, truth[0])["classical"]}


def ranking_notes(rng, methods, shape, spread, **options):
    base, means = rng.normal(size=shape), rng.normal(0, spread, methods)
    scores = {
        f"m{k}": base * options.get("paired", True)
        + mean
        + rng.normal(0, 0.3, (shape[0], 1))
        + rng.normal(size=shape)
        for k, mean in enumerate(means)
    }
    return {"noted": "Note:" in str(study_from(long_table(**scores), **options).rank(draws=100))}


def at_least(least, *only):
    return lambda figures: [x for x in only or figures.index if figures[x] < least]


def cheap(figures):
    return [x for x in ("width, classical", "width, posterior") if figures[x] > 1.15]


SHARING = [
    *(((12, 3), x) for x in (0.05, 0.2, 0.9)),
    *(((50, 3), x) for x in (0.02, 0.05, 0.3)),
    ((3, 3), 0.7),
    ((12, 5), 0.1),
    *(((12, 10), x) for x in (0.05, 0.2)),
    *(((12, 20), x) for x in (0.03, 0.06)),
    ((2, 20), 0.5),
    ((12, 100), 0.025),
]
FIXED = at_least(0.91)
CASES = {
    **{
        f"seeds, {s} x {r}, correlation {x}": (
            partial(shared_seeds, shape=(s, r), correlation=x),
            FIXED,
        )
        for (s, r), x in SHARING
    },
    **{
        f"seeds, {s} x {r}, correlation {x} in {blocks} blocks": (
            partial(shared_seeds, shape=(s, r), correlation=x, blocks=blocks),
            FIXED,
        )
        for s, r, x, blocks in [(12, 3, 0.9, 3), (12, 5, 0.5, 4), (20, 20, 0.5, 10)]
    },
    "seeds, 12 x 20, correlation 0.06 in one of five methods": (
        partial(shared_seeds, shape=(12, 20), correlation=0.06, others=3),
        FIXED,
    ),
    **{
        f"seeds, bake-off, {s} x {r}, {x:.0%} of runs shared": (
            partial(real_seeds, shape=(s, r), share=x),
            FIXED,
        )
        for s, r, x in [(20, 3, 0.5), (20, 10, 0.5), (20, 20, 0.3)]
    },
    **{
        f"no sharing, {s} x {r}, {k} methods": (
            partial(independent, shape=(s, r), methods=k),
            cheap if r >= 10 else at_least(0),
        )
        for s, r, k in [
            (12, 3, 2),
            (12, 5, 2),
            (12, 10, 2),
            (50, 10, 2),
            (12, 20, 2),
            (12, 20, 8),
            (12, 100, 2),
        ]
    },
    **{
        f"folds by key, {s} x {g} x 10, correlation {x}": (
            partial(folds, shape=(s, g, 10), correlation=x),
            at_least(0.91 if x >= 0.5 else 0),
        )
        for s, g, x in [(1, 5, 0.5), (1, 5, 0.1), (1, 30, 0.1), (6, 5, 0.5)]
    },
    "folds by key, UCI, 20 x 10": (partial(real_folds, units=20), FIXED),
    **{
        f"order alone, {kind}": (partial(in_order, kind=kind), at_least(0.85, "the note's limits"))
        for kind in ("folds", "chain")
    },
    **{
        f"epochs, LiveBench, {n} x 4, {name}": (
            partial(epochs, questions=n, parts=4, **options),
            at_least(0.92),
        )
        for n in (10, 100)
        for name, options in {
            "within": {"replicate": "unit", "within": "part"},
            "by key": {},
        }.items()
    },
    **{
        f"notes, clean ranking of {k}, {s} x {r}{'' if paired else ', unpaired'}": (
            partial(ranking_notes, methods=k, shape=(s, r), spread=spread, paired=paired),
            lambda x: x.index[x >= 0.1],
        )
        for k, s, r, spread, paired in [
            (4, 1, 20, 0, True),
            (4, 3, 10, 0.3, True),
            (10, 12, 5, 0, True),
            (4, 12, 30, 0, False),
        ]
    },
}
