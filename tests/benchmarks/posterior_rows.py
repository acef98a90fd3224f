"""Studies of the posterior's other rows, for `guarantees`: priors, factors and who wins."""

from functools import partial

import numpy as np
import pandas as pd

import bayesbench as bb
from tests.benchmarks.worlds import COLLECTIONS, Resampled, published_world
from tests.support import fit_differences, long_table, study_from, study_of_differences


def seed(rng):
    return int(rng.integers(2**31))


def holds(row, truth):
    return row["lower"] - 1e-9 <= truth <= row["upper"] + 1e-9


def from_priors(rng, mean_sd, tau_prior, noise):
    """The truth is drawn from the priors that the fit is given."""
    mean, tau = rng.normal(0.2, mean_sd), tau_prior.log_density().quantile(rng.random())
    effects, sd = rng.normal(mean, tau, (8, 1)), noise * rng.lognormal(0, 0.5, (8, 1))
    model = bb.Model(mean=bb.Prior("Normal", mu=0.2, sigma=mean_sd), tau=tau_prior)
    differences = effects + sd * rng.normal(size=(8, 10))
    fit = fit_differences(differences, model=model, draws=250, seed=seed(rng))
    summary = fit.summary().xs("posterior", level="approach")
    return {
        "population": holds(summary.loc["population"], mean),
        "tau": holds(fit.heterogeneity().loc[("tau", "posterior")], tau),
        "fixed": holds(summary.loc["fixed"], effects.mean()),
    }


def _two_levels(differences, calm, means, new, rng):
    table = long_table(A=differences, B=np.zeros_like(differences))
    table["kind"] = np.where(table["scenario"] > calm, "wild", "calm")
    fit = study_from(table).compare("A", "B", factors="kind", draws=250, seed=seed(rng))
    slope, figures = fit.coefficients().iloc[2:], {}
    predictions = fit.predict({"kind": ["calm", "wild"]})
    for (_, approach), row in slope.iterrows():
        figures[f"coefficient, {approach}"] = holds(row, means[1] - means[0])
        for kind, truth in zip(["calm", "wild"], new, strict=True):
            row = predictions.loc[(f"kind={kind}", "new_scenario", approach)]
            figures[f"new {kind}, {approach}"] = holds(row, truth)
    return figures


def unequal_levels(rng, calm, wild):
    """One level of a factor is five times as noisy, and as heterogeneous, as the other."""
    sd, means = np.repeat([[1.0], [5.0]], [calm, wild], axis=0), np.array([0.0, 1.0])
    effects = rng.normal(np.repeat(means, [calm, wild])[:, None], 0.3 * sd)
    differences = effects + sd * rng.normal(size=(calm + wild, 20))
    return _two_levels(differences, calm, means, rng.normal(means, [0.3, 1.5]), rng)


def real_levels(rng):
    """The bake-off's noisier data sets, against the rest."""
    table = published_world("bake-off")
    world = Resampled("bake-off", *table.columns[rng.choice(table.shape[1], 2, replace=False)])
    effects, noise, _ = world.truths()
    gaps = (table[world.a] - table[world.b]).unstack().to_numpy()
    halves = np.array_split(np.argsort(noise), 2)
    chosen = np.concatenate([rng.choice(half, 10) for half in halves])
    differences = np.array([rng.choice(gaps[s], 10) for s in chosen])
    means, new = ([f(effects[half]) for half in halves] for f in (np.mean, rng.choice))
    return _two_levels(differences, 10, means, new, rng)


def all_scenarios(rng, collection):
    drawn = collection.draw(np.full(20, 10), rng)
    a, b = np.transpose(drawn.scores, (2, 0, 1))
    fit = study_from(long_table(A=a, B=b), paired=drawn.paired).compare("A", "B", seed=seed(rng))
    rows = fit.scenarios(adjust="max_t").assign(truth=drawn.effects.repeat(2))
    inside = rows.eval("lower - 1e-12 <= truth <= upper + 1e-12")
    return inside.groupby("approach").all().to_dict()


def narrow_losses(rng):
    """A method wins 5 scenarios by 4 standard errors, and loses 15 by half of one."""
    truth = np.repeat([[4], [-0.5]], [5, 15], axis=0) / 20**0.5
    ranking = study_of_differences(truth + rng.normal(size=(20, 20))).rank(
        draws=100, seed=seed(rng)
    )
    return {
        approach: holds(row, 0.25) for approach, row in ranking.wins("scenario").loc["A"].iterrows()
    }


def real_wins(rng, collection):
    """Three methods of a collection, on 20 x 10."""
    table = published_world(collection.table_name(rng))
    methods = table.columns[rng.choice(table.shape[1], min(3, table.shape[1]), replace=False)]
    paired = collection.name != "Atari"
    table = table[methods].dropna() if paired else table[methods]
    means = table.groupby(level=0).mean().round(12)
    chosen, scores = rng.choice(means.index, 20), []
    for scenario in chosen:
        rows = table.loc[scenario].to_numpy()
        if paired:
            scores.append(rng.choice(rows, 10).T)
        else:
            scores.append([rng.choice(x[~np.isnan(x)], 10) for x in rows.T])
    best = means.loc[chosen].eq(means.loc[chosen].max(axis=1), axis=0)
    truth = pd.Series(
        best.div(best.sum(axis=1), axis=0).mean().to_numpy(), list("abc")[: len(methods)]
    )
    scores = dict(zip(truth.index, np.transpose(scores, (1, 0, 2)), strict=True))
    wins = (
        study_from(long_table(**scores), paired=paired)
        .rank(draws=100, seed=seed(rng))
        .wins("scenario")
    )
    inside = pd.Series({key: holds(row, truth[key[0]]) for key, row in wins.iterrows()})
    return inside.groupby(level=1).mean().to_dict()


def close_field(rng, spread):
    """Ten methods whose true means have an SD of ``spread`` standard errors."""
    truth = pd.Series(rng.normal(0, spread / 40**0.5, 10), list("abcdefghij"))
    scores = {name: [mean + rng.normal(size=40)] for name, mean in truth.items()}
    ranking = study_from(long_table(**scores)).rank(draws=1000, seed=seed(rng))
    return {"leader's error": (ranking.methods[0] == truth.idxmax()) - ranking.p_best[0]}


def at_least(least):
    """The standard, which the classical rows need not meet."""
    return lambda x: x.index[(x < least) & ~x.index.str.contains("classical")]


def measured_only(figures):
    return []


PRIORS = {
    "loose": (1, bb.Prior("HalfNormal", sigma=1), 1),
    "loose, precise data": (1, bb.Prior("HalfCauchy", beta=1), 0.05),
    "tight": (0.02, bb.Prior("LogNormal", mu=-1, sigma=0.05), 1),
    "tight, noisy data": (0.2, bb.Prior("HalfNormal", sigma=0.1), 3),
}
CASES = {
    **{
        f"priors, {name}": (partial(from_priors, mean_sd=a, tau_prior=b, noise=c), at_least(0.92))
        for name, (a, b, c) in PRIORS.items()
    },
    **{
        f"factor, {calm} calm and {wild} wild": (
            partial(unequal_levels, calm=calm, wild=wild),
            at_least(0.92),
        )
        for calm, wild in [(10, 10), (16, 4)]
    },
    "factor, bake-off by noise": (real_levels, measured_only),
    **{
        f"all scenarios, {x}": (partial(all_scenarios, collection=x), measured_only)
        for x in COLLECTIONS
    },
    "scenario wins, narrow losses": (narrow_losses, at_least(0.85)),
    **{
        f"scenario wins, {x}": (partial(real_wins, collection=x), at_least(0.9))
        for x in COLLECTIONS
    },
    **{
        f"p_best, spread {x} SE": (
            partial(close_field, spread=x),
            lambda x: x.index[x.abs() > 0.07],
        )
        for x in (0.5, 1, 2, 5)
    },
}
