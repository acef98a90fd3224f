"""A ranking in words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesbench.analysis.checks.scales import unlike_scales
from bayesbench.analysis.ranking import questions
from bayesbench.analysis.ranking import summary as tables
from bayesbench.analysis.ranking.diagnostics import diagnostics, reversal
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.base.checks import counted, listing
from bayesbench.base.options import WinUnit
from bayesbench.estimation.estimand import RANDOM_SAMPLE
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words import design as phrases

WIN_EVENTS = {
    "replicate": "replicates in which a method has the best weighted score over all scenarios",
    "run": "single data sets on which a method has the best score",
    "scenario": "scenarios in which a method has the best expected score",
}


def page(ranking: RankingFit, level: float = 0.95, margin: float | None = None) -> Iterator[Block]:
    """The answer, one line for each method, and what the columns mean."""
    summary = tables.summary(ranking, level, margin)
    yield Heading(f"Ranking of {len(ranking.methods)} methods: {phrases.score(ranking.design)}")
    yield Paragraph(answer(ranking, summary, level))
    yield from details(ranking, summary, level)
    yield Paragraph(f"{phrases.SCOPE} Seed {ranking.options.seed}.")


def details(ranking: RankingFit, summary: pd.DataFrame, level: float) -> Iterator[Block]:
    """What stands between the answer and the footer."""
    yield Paragraph(design(ranking))
    yield table(summary)
    yield Terms(list(meanings(ranking, summary, level)))
    if ranking.options.cost:
        yield Paragraph(f"Cost, as {ranking.options.cost}:")
        yield cost_table(ranking, level)
    yield from (Paragraph(text, note=True) for text in notes(ranking))


def methods(ranking: RankingFit, level: float = 0.95) -> Iterator[str]:
    """The design, the estimand, the analysis and the answer."""
    options, mean = ranking.options, ranking.scale.words.mean
    yield (
        f"We ranked {len(ranking.methods)} methods on {phrases.score(ranking.design)}, in "
        f"{design(ranking)}"
    )
    used = ranking.runs.scenarios.with_weights(ranking.means.weights)
    yield from phrases.units_and_failures(replace(ranking.runs, scenarios=used))
    if ranking.means.estimand.generalises:
        yield (
            f"The target was each method's {mean} over a population of which the scenarios are "
            "assumed to be a random sample, so intervals include the variation between scenarios."
        )
    else:
        yield (
            f"The target was each method's weighted {mean} over exactly these scenarios, so "
            "intervals reflect Monte Carlo error only."
        )
    joint = "Bonferroni" if options.looks.anytime else "max-t"
    yield (
        f"Rank sets and the best set came from {phrases.percent(level)} simultaneous ({joint}) "
        "intervals for all pairwise contrasts, and the winner's mean was corrected for "
        f"selection. Probabilities came from {options.draws:,} draws of a multivariate t "
        f"posterior, in which a close field was pooled (seed {options.seed})."
    )
    if options.looks.anytime:
        yield phrases.at_every_look("The classical intervals and sets")
    within = f"within {options.tolerance:g} of the best" if options.tolerance else "tied for best"
    yield f"In counting wins, methods {within} {options.ties.words}."
    if options.cost:
        yield f"Cost was measured as {options.cost}."
    yield answer(ranking, tables.summary(ranking, level), level)
    yield from findings(ranking)
    yield phrases.SCOPE


def answer(ranking: RankingFit, summary: pd.DataFrame, level: float) -> str:
    """Who is best on average, and where a rival is clearly better."""
    text, means = _leader(ranking, summary, level), ranking.means
    if means.replicated and len(ranking.runs.scenarios) > 1:
        rival, lost = reversal(means, level)
        if len(lost):
            text += (
                f" {rival} is clearly better than {ranking.methods[0]} in "
                f"{counted(len(lost), 'scenario')} ({listing(lost, 2)})."
            )
    return text


def _leader(ranking: RankingFit, summary: pd.DataFrame, level: float) -> str:
    """Who leads, who may be best, and the leader's mean after allowing for selection."""
    means = ranking.means
    classical, leader = summary.xs("classical", level="approach"), ranking.methods[0]
    rivals = list(classical.index[classical["in_best_set"]][1:])
    over = means.estimand.scope(ranking.runs.scenarios)
    if not rivals:
        ran_once = means.estimates[0].moments.borrowed.any()
        borrowed = ", taking other runs' variance for its own" if ran_once else ""
        confidence = f"{phrases.percent(level)} confidence{borrowed}"
        text = f"{leader} has the best mean {over}, with {confidence}."
        if classical["rank_upper"].iloc[0] > 1:
            text += " Its rank limits are wider only because they must hold for all ranks at once."
        return text
    if means.relative[0] == means.relative[1]:
        return (
            f"The best estimated mean {over} is tied; any of {listing([leader, *rivals], 6)} "
            "may be best."
        )
    corrected = digits.as_text(tables.winner(ranking, level)).iloc[1]
    return (
        f"{leader} has the best estimated mean {over}, but {listing(rivals, 6)} may be best "
        "instead. Allowing for its having been selected, its mean lies between "
        f"{corrected['lower']} and {corrected['upper']}."
    )


def design(ranking: RankingFit) -> str:
    """The layout, and what was decided about shared seeds."""
    runs = ranking.runs
    weighted = runs.scenarios.with_weights(ranking.means.weights)
    text = phrases.layout(runs.design, weighted, runs.as_run.counts)
    if weighted.equally_weighted and not runs.scenarios.equally_weighted:
        text += " (the study's own apply only to target='fixed')"
    return " ".join([f"{text}.", *phrases.dependence(runs)])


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


def meanings(ranking: RankingFit, summary: pd.DataFrame, level: float) -> Iterator[tuple[str, str]]:
    """What each column answers."""
    means, confidence = ranking.means, phrases.percent(level)
    kind = ranking.scale.words.mean + (" (RMS, less Monte Carlo error)" if means.signed else "")
    if not means.estimand.generalises:
        yield (
            "mean",
            f"The weighted {kind} over exactly these scenarios, with its own {confidence} "
            "interval. Monte Carlo error only.",
        )
    else:
        yield (
            "mean",
            f"The {kind} over scenarios like these, with its own {confidence} interval. "
            + RANDOM_SAMPLE,
        )
    yield (
        "rank",
        f"Holds for all methods at once with {confidence} confidence, as does the best set. "
        "Both use the pairwise contrasts, so overlapping means can still be ranked.",
    )
    if means.looks.anytime:
        promise = phrases.at_every_look("The limits, ranks and best set")
        yield "anytime", f"{promise} A method outside the best set may be dropped."
    yield (
        "p_best",
        "The posterior probability of having the best mean, allowing for luck in a close field. "
        "It is not how often a method wins.",
    )
    if "p_near_best" in summary:
        yield (
            "p_near_best",
            "The posterior probability of being within the margin of the best mean.",
        )
    yield (
        "regret",
        f"The expected {ranking.scale.words.loss} from choosing this method over the best.",
    )


def cost_table(ranking: RankingFit, level: float) -> Table:
    """Mean cost and its high quantile, beside the Pareto front."""
    costs = digits.as_text(questions.costs(ranking, 0.9, None, level))
    front = digits.as_text(questions.pareto(ranking, None, 2000)[["on_front", "p_front"]])
    mean, quantile = (costs.xs(x, level="measure") for x in ("mean", "quantile"))
    shown = mean[["estimate", "se", "lower", "upper"]].rename(columns={"estimate": "mean"})
    return Table.of(shown.assign(**{"90% quantile": quantile["estimate"]}).join(front))


def notes(ranking: RankingFit) -> Iterator[str]:
    """Whatever changes the question, or could change the answer."""
    means = ranking.means
    yield from phrases.losses(means.runs)
    if not means.replicated:
        yield (
            "With one replicate per scenario, Monte Carlo error and heterogeneity cannot be "
            "separated, so the ranking is of population means."
        )
    borrowers = [
        m for m, x in zip(means.methods, means.estimates, strict=True) if np.any(x.moments.borrowed)
    ]
    if borrowers:
        yield f"Where {listing(borrowers, 4)} ran once, the variance of other runs stands in."
    yield from findings(ranking)


def findings(ranking: RankingFit) -> list[str]:
    """The checks' findings that could change the answer."""
    unlike = unlike_scales(ranking.runs, ranking.means.scale)
    return [*filter(None, [unlike]), *diagnostics(ranking).query("matters")["finding"]]


def win_unit(ranking: RankingFit) -> WinUnit:
    """The first kind of win that the design supports."""
    return next(iter(questions.contest_units(ranking)), "scenario")
