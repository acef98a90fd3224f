"""A ranking in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.result import Ranking
from bayesbench.analysis.ranking.wins import obstacle
from bayesbench.data.checks import listing
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words import design as phrases

WIN_EVENTS = {
    "replicate": "replicates in which a method has the best weighted score over all scenarios",
    "run": "single data sets on which a method has the best score",
    "scenario": "scenarios in which a method has the best expected score",
}


def page(ranking: Ranking, level: float = 0.95, margin: float | None = None) -> Iterator[Block]:
    """The answer, one line for each method, and what the columns mean."""
    summary, runs = ranking.summary(level, margin=margin), ranking.field.runs
    yield Heading(f"Ranking of {len(ranking.methods)} methods: {phrases.score(runs.design)}")
    yield Paragraph(answer(ranking, summary, level))
    yield Paragraph(design(ranking))
    yield table(summary)
    yield Terms(list(meanings(ranking, summary, level)))
    if ranking.request.cost:
        yield Paragraph(f"Cost, as {ranking.request.cost}:")
        yield cost_table(ranking, level)
    yield from (Paragraph(text, note=True) for text in notes(ranking))
    yield Paragraph(f"{phrases.SCOPE} Seed {ranking.seed}.")


def answer(ranking: Ranking, summary: pd.DataFrame, level: float) -> str:
    """Who leads, who may be best, and the leader's mean after allowing for selection."""
    field = ranking.field
    classical, leader = summary.xs("classical", level="approach"), ranking.methods[0]
    rivals = list(classical.index[classical["in_best_set"]][1:])
    over = "over these scenarios" if field.target == "fixed" else "in the population of scenarios"
    over = over if len(field.weights) > 1 else "in this scenario"
    if not rivals:
        borrowed = ", taking other runs' variance for its own" * bool(
            field.streams[0].moments.borrowed.any()
        )
        return (
            f"{leader} has the best mean {over}, with {phrases.percent(level)} "
            f"confidence{borrowed}."
        )
    if field.means[0] == field.means[1]:
        return (
            f"The best estimated mean {over} is tied; any of {listing([leader, *rivals], 6)} "
            "may be best."
        )
    corrected = digits.as_text(ranking.winner(level)).iloc[1]
    return (
        f"{leader} has the best estimated mean {over}, but {listing(rivals, 6)} may be best "
        "instead. Allowing for its having been selected, its mean lies between "
        f"{corrected['lower']} and {corrected['upper']}."
    )


def design(ranking: Ranking) -> str:
    """The layout, and what was decided about shared seeds."""
    runs, pairs = ranking.field.runs, ranking.field.pairwise
    text = phrases.layout(runs.design, runs.scenarios, runs.counts) + "."
    if shared := sum(pair.shared for pair in pairs):
        text += (
            f" Seeds shared across scenarios are allowed for in {shared:,} of "
            f"{len(pairs):,} contrasts."
        )
    return text


def _by_size(se: pd.Series) -> list[int]:
    """Let methods share a precision unless their errors differ a hundredfold."""
    classical = se.to_numpy()[::2]
    unit = np.median(classical) or 1.0
    return list(np.rint(np.log10(np.maximum(classical / unit, 1e-9)) / 4).repeat(2).tolist())


def table(summary: pd.DataFrame) -> Table:
    """The classical means and sets, beside the posterior's probabilities."""
    cells = digits.as_text(summary, _by_size(summary["se"]))
    shown, posterior = (cells.xs(x, level="approach") for x in ("classical", "posterior"))
    ranks = [
        low if low == high else f"{low} to {high}"
        for low, high in shown[["rank_lower", "rank_upper"]].to_numpy()
    ]
    chances = posterior[[name for name in ("p_best", "p_near_best", "regret") if name in posterior]]
    parts = shown[["mean", "se", "lower", "upper"]].assign(
        rank=ranks, best_set=shown["in_best_set"]
    )
    return Table.of(parts.join(chances))


def meanings(ranking: Ranking, summary: pd.DataFrame, level: float) -> Iterator[tuple[str, str]]:
    """What each column answers."""
    field, confidence = ranking.field, phrases.percent(level)
    kind = "geometric mean" if field.ratio else "mean"
    if field.target == "fixed":
        yield (
            "mean",
            f"The weighted {kind} over exactly these scenarios, with its own {confidence} "
            "interval. Monte Carlo error only.",
        )
    else:
        yield (
            "mean",
            f"The {kind} over scenarios like these, with its own {confidence} interval. "
            + phrases.SAMPLED,
        )
    yield (
        "rank",
        f"Holds for all methods at once with {confidence} confidence, as does the best set. "
        "Both use the pairwise contrasts, so overlapping means can still be ranked.",
    )
    yield (
        "p_best",
        "The posterior probability of having the best mean. It is not how often a method wins.",
    )
    if "p_near_best" in summary:
        yield (
            "p_near_best",
            "The posterior probability of being within the margin of the best mean.",
        )
    yield (
        "regret",
        f"The expected {'relative ' * field.ratio}loss from choosing this method over the best.",
    )


def cost_table(ranking: Ranking, level: float) -> Table:
    """Mean cost and its high quantile, beside the Pareto front."""
    costs = digits.as_text(ranking.costs(level=level))
    front = digits.as_text(ranking.pareto()[["on_front", "p_front"]])
    mean, quantile = (costs.xs(x, level="measure") for x in ("mean", "quantile"))
    shown = mean[["estimate", "se", "lower", "upper"]].rename(columns={"estimate": "mean"})
    return Table.of(shown.assign(**{"90% quantile": quantile["estimate"]}).join(front))


def notes(ranking: Ranking) -> Iterator[str]:
    """Whatever changes the question."""
    field = ranking.field
    yield from phrases.losses(field.runs)
    if not field.replicated:
        yield (
            "With one replicate per scenario, Monte Carlo error and heterogeneity cannot be "
            "separated, so the ranking is of population means."
        )
    borrowers = [
        m for m, x in zip(field.methods, field.streams, strict=True) if np.any(x.moments.borrowed)
    ]
    if borrowers:
        yield f"Where {listing(borrowers, 4)} ran once, the variance of other runs stands in."


def win_unit(ranking: Ranking) -> str:
    """The first kind of win that the design supports."""
    return next(unit for unit in WIN_EVENTS if not obstacle(ranking.field, unit))
