"""Cases of `guarantees`: normalised, clustered and ragged scores, average ranks, unpaired wins.

Each study resamples the runs of published results, whose own figures are the truth.
"""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

import bayesbench as bb
from tests.support import published

FILES = {
    "bake-off": ("tsc_bakeoff_112.csv.gz", "dataset", "resample", "classifier", "accuracy", 1),
    "regression": ("tsml_regression.csv.gz", "dataset", "resample", "method", "rmse", -1),
    "AutoML": ("amlb2019_4h.csv", "task", "fold", "framework", "score", 1),
}


@cache
def cube(source):
    """Gains by scenario, replicate and method, where all of them exist."""
    name, scenario, replicate, method, score, sign = FILES[source]
    wide = pd.read_csv(published(name)).pivot(
        index=[scenario, replicate], columns=method, values=score
    )
    wide = wide.loc[:, wide.notna().mean() > 0.9]
    whole = wide.notna().all(axis=1).groupby(scenario).transform("all")
    size = wide.index.unique(replicate).size
    return sign * wide[whole].to_numpy().reshape(-1, size, wide.shape[1])


def field(rng, source, scenarios, methods):
    every = cube(source)
    chosen = rng.choice(every.shape[2], methods, replace=False)
    return every[rng.choice(len(every), scenarios, replace=False)][:, :, chosen]


def study_of(rng, pool, replicates, missing=None, **options):
    """With ``missing``, the first method has only so many runs, and the second lacks a third."""
    picks = rng.integers(pool.shape[1], size=(len(pool), replicates, 1))
    if not options.get("paired", True):
        picks = rng.integers(pool.shape[1], size=(len(pool), replicates, pool.shape[2]))
    scores = np.take_along_axis(pool, picks, axis=1)
    if missing:
        scores[:, missing:, 0] = scores[:, 2 : 2 + replicates // 3, 1] = np.nan
        options["absent"] = "not_run"
    keys = pd.MultiIndex.from_product(list(map(range, scores.shape)), names=["s", "r", "method"])
    table = pd.DataFrame({"x": scores.ravel()}, keys).dropna()
    keys = {"scenario": "s", "replicate": "r", "shared_seeds": False}
    return bb.Study(table, score="x", better="higher", **keys, **options)


def true_means(pool, normalize):
    means = pool.mean(axis=1)
    if normalize == "rank":
        return stats.rankdata(-pool.round(12), axis=2).mean(axis=(0, 1))
    if normalize is None:
        return means.mean(axis=0)
    low, high = (means.min(axis=1), means.max(axis=1)) if normalize == "minmax" else means.T[-2:]
    with np.errstate(invalid="ignore"):
        return np.nan_to_num((means.T - low) / (high - low), nan=0.5).mean(axis=1)


def inside(rows, truth):
    return (rows["lower"].to_numpy() - 1e-9 <= truth) & (truth <= rows["upper"].to_numpy() + 1e-9)


def seed(rng):
    return int(rng.integers(2**31))


def normalised(rng, source, shape, normalize=None, missing=None):
    pool = field(rng, source, shape[0], 5)
    how = normalize
    if normalize == "between":  # a far weaker and a stronger method, as anchors are
        spread = pool.std(axis=1, keepdims=True).mean(axis=2, keepdims=True) + 1e-3
        pool[..., 3:] += np.concatenate(
            [
                pool.min(axis=(1, 2), keepdims=True) - 3 * spread,
                pool.max(axis=(1, 2), keepdims=True),
            ],
            axis=2,
        ) - pool[..., 3:].mean(axis=1, keepdims=True)
        how = bb.Between(3, 4)
    truth = true_means(pool, normalize)
    ranking = study_of(rng, pool, shape[1], missing, normalize=how).rank(draws=100, seed=seed(rng))
    own = ranking.summary().xs("classical", level="approach").loc[[0, 1]]
    rows = ranking.contrasts("none", against=0).reset_index().query("a == 1 or b == 1")
    held = inside(rows, truth[rows["a"]] - truth[rows["b"]])
    return {"mean": inside(own, truth[:2]).mean(), "contrast": held[0], "posterior": held[1]}


def average_ranks(rng, source, shape, target="fixed"):
    every = field(rng, source, len(cube(source)), 4)
    picks = rng.choice(len(every), shape[0], replace=target == "population")
    scope = every if target == "population" else every[picks]
    truth = stats.rankdata(-scope.mean(axis=1).round(12), axis=1).mean(axis=0)
    ranking = study_of(rng, every[picks], shape[1]).rank(target=target, draws=100, seed=seed(rng))
    rows = ranking.average_ranks().reset_index()
    rows = rows.assign(
        held=inside(rows, truth[rows["method"]]), width=rows["upper"] - rows["lower"]
    )
    figures = rows.groupby("approach")[["held", "width"]].mean()
    return figures["held"].to_dict() | figures["width"].add_prefix("width, ").to_dict()


def improvement(rng, source, shape, paired):
    pool = field(rng, source, shape[0], 2)
    truth = (np.sign(pool[:, :, None, 0] - pool[:, None, :, 1]).mean() + 1) / 2
    study = study_of(rng, pool, shape[1], paired=paired)
    ranking = study.rank(draws=100, seed=seed(rng))
    rows = ranking.improvement().reset_index()
    optimum = float(np.quantile(pool, 0.75))
    gap = ranking.aggregates("optimality_gap", optimum=optimum, resamples=500).loc[0]
    figures = {
        "improvement": inside(rows, truth if rows["a"][0] == 0 else 1 - truth)[0],
        "optimality gap": inside(gap, np.maximum(optimum - pool[..., 0], 0).mean())[0],
    }
    if not paired:
        rows = study.compare(0, 1, draws=200, chains=2, seed=seed(rng)).summary().loc["win_rate"]
        figures |= dict(zip(["win rate", "its posterior"], inside(rows, truth), strict=True))
    return figures


@cache
def livebench():
    """0/1 scores by question and model, in the tasks that have such scores."""
    items = pd.read_csv(published("llm_livebench_items.csv.gz"))
    items = items[items["score"].isin([0, 1]).groupby(items["task"]).transform("all")]
    wide = items.pivot_table(
        index=["task", "question_id"], columns="model", values="score", aggfunc="first"
    )
    return wide.loc[:, wide.notna().mean() > 0.8].dropna()


def clustered(rng, clusters):
    """A cluster is 2 to 40 questions from one task, so tasks give the dependence."""
    scores = livebench()
    pair = scores.iloc[:, rng.choice(scores.shape[1], 2, replace=False)]
    tasks = [x.to_numpy() for _, x in pair.groupby("task")]
    sizes = np.exp(rng.uniform(np.log(2), np.log(40), clusters)).astype(int)
    values = np.concatenate([rng.choice(tasks[rng.integers(len(tasks))], size) for size in sizes])
    table = pd.DataFrame(values, columns=["A", "B"]).assign(
        passage=np.arange(clusters).repeat(sizes), question=range(len(values))
    )
    long = table.melt(["passage", "question"], var_name="method")
    study = bb.Study(long, score="value", better="higher", replicate="question", cluster="passage")
    truth = np.mean([x.mean(axis=0) for x in tasks], axis=0)
    rows = study.compare("A", "B", draws=200, chains=2, seed=seed(rng)).summary().loc["fixed"]
    contrast = dict(zip(["contrast", "posterior"], inside(rows, truth[0] - truth[1]), strict=True))
    return {"accuracy": inside(study.means(), truth).mean()} | contrast


def ragged_outcomes(rng, questions):
    scores = livebench().to_numpy()
    pool = scores[None, :, rng.choice(scores.shape[1], 2, replace=False)]
    study = study_of(rng, pool, questions, missing=questions // 2)
    rows = study.compare(0, 1, draws=200, chains=2, seed=seed(rng)).summary().loc["fixed"]
    truth = -np.diff(pool.mean(axis=1)).item()
    return dict(zip(["contrast", "posterior"], inside(rows, truth), strict=True))


def covering(figures):
    return figures.index[(figures < 0.92) & ~figures.index.str.startswith("width")]


CASES = {
    **{
        f"leaderboard, {how}, {source}, {s} x {r}": (
            partial(normalised, source=source, shape=(s, r), normalize=how),
            covering,
        )
        for how in ("rank", "minmax", "between")
        for source, s, r in [("bake-off", 20, 10), ("regression", 40, 30), ("AutoML", 10, 5)]
    },
    **{
        f"leaderboard, ragged, {how or 'raw'}, {source}, {s} x 5 to 30": (
            partial(normalised, source=source, shape=(s, 30), normalize=how, missing=5),
            covering,
        )
        for how, source, s in [
            (None, "bake-off", 20),
            (None, "bake-off", 2),
            ("rank", "regression", 20),
            ("minmax", "bake-off", 20),
        ]
    },
    "leaderboard, ragged, LiveBench, 30 to 40 questions": (
        partial(ragged_outcomes, questions=60),
        covering,
    ),
    **{
        f"leaderboard, {count} uneven clusters, LiveBench": (
            partial(clustered, clusters=count),
            covering,
        )
        for count in (10, 30, 100)
    },
    **{
        f"leaderboard, average ranks, {target}, {source}, {s} x {r}": (
            partial(average_ranks, source=source, shape=(s, r), target=target),
            covering,
        )
        for target, source, s, r in [
            ("fixed", "bake-off", 40, 5),
            ("fixed", "AutoML", 10, 10),
            ("population", "regression", 10, 5),
        ]
    },
    **{
        f"leaderboard, improvement, {'paired' if paired else 'unpaired'}, bake-off, {s} x {r}": (
            partial(improvement, source="bake-off", shape=(s, r), paired=paired),
            covering,
        )
        for paired, s, r in [(False, 20, 5), (False, 1, 10), (True, 20, 10)]
    },
}
