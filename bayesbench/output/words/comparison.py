"""A comparison in words. Every number in the prose is a cell of the summary."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbench.analysis.checks.scales import unlike_scales
from bayesbench.analysis.comparison import diagnostics, regression
from bayesbench.analysis.comparison.summary import summary as summary_of
from bayesbench.base.checks import counted, listing
from bayesbench.classical.proportions import wilson
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import WIN_RATE
from bayesbench.estimation.fit import Fit
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words import aims
from bayesbench.output.words import design as phrases
from bayesbench.output.words import model as model_words

_NEGLIGIBLE_SHARE = 0.01


def page(fit: Fit, level: float = 0.95) -> Iterator[Block]:
    """The answer, the table, what each row means, and what could change the answer."""
    yield from body(fit, level)
    yield Paragraph(f"{phrases.SCOPE} {model_words.footer(fit)}")


def body(fit: Fit, level: float) -> Iterator[Block]:
    """The page less its footer."""
    contrast, summary = fit.contrast, summary_of(fit, level)
    yield Heading(f"{fit.pair}: {phrases.score(contrast.design)}")
    yield Paragraph(answer(fit, summary, level))
    yield Paragraph(f"{sign(fit)} {design(contrast)} Limits are {phrases.percent(level)}.")
    yield table(formatted(summary))
    yield Terms(list(meanings(fit)))
    if fit.regressed:
        coefficients = regression.coefficients(fit, level).drop(columns="interval")
        coefficients = coefficients.dropna(axis=1, how="all")
        yield Paragraph(f"The {contrast.scale.words.working} by {fit.options.factors}:")
        yield Table.of(digits.as_text(coefficients), most=24)
    yield from (Paragraph(text, note=True) for text in notes(fit, summary))


def methods(fit: Fit, level: float = 0.95) -> Iterator[str]:
    """The design, each estimand with its figures, and the model."""
    contrast, options, summary = fit.contrast, fit.options, summary_of(fit, level)
    cells = formatted(summary)
    yield (
        f"We compared {contrast.a} with {contrast.b} on {phrases.score(contrast.design)}, in "
        f"{design(contrast)}"
    )
    if contrast.runs:
        yield from phrases.units_and_failures(contrast.runs)
    else:
        yield "The data were per-scenario summaries."
    yield sign(fit)
    for estimand in contrast.estimands:
        classical, posterior = (cells.loc[(estimand.name, x)] for x in ("classical", "posterior"))
        yield (
            f"{estimand.subject.format(win=_win(contrast))} was {classical['estimate']} "
            f"({classical['interval']}: {phrases.percent(level)} interval {classical['lower']} to "
            f"{classical['upper']}; posterior median {posterior['estimate']}, "
            f"{posterior['lower']} to {posterior['upper']})."
        )
    if options.looks.anytime:
        yield phrases.at_every_look("The anytime intervals")
    if options.margin:
        yield f"Equivalence within {options.margin:g} was judged by two one-sided tests."
    if contrast.constant:
        yield answer(fit, summary, level)
    yield from model_words.methods(fit)
    yield phrases.SCOPE


def formatted(summary: pd.DataFrame) -> pd.DataFrame:
    """Rows in the score's units share one precision, and the win rate has its own."""
    return digits.as_text(summary, summary.index.get_level_values("target") == WIN_RATE.name)


def table(cells: pd.DataFrame) -> Table:
    """Name each classical row by its interval, which saves a column."""
    names = [
        approach if approach == "posterior" else interval
        for (_, approach), interval in cells["interval"].items()
    ]
    index = pd.MultiIndex.from_arrays(
        [cells.index.get_level_values(0), names], names=cells.index.names
    )
    shown = (
        cells.drop(columns="interval")
        .set_axis(index)
        .rename(columns={"p_equivalent": "p_equiv", "p_superior": "p_super"})
    )
    filled = [name for name in shown if name != "verdict" and shown[name].any()]
    return Table.of(shown[[*filled, "verdict"]])


def claim(fit: Fit, summary: pd.DataFrame) -> str:
    """The target's classical verdict, in words."""
    a, b = fit.contrast.a, fit.contrast.b
    verdict = summary.loc[(fit.target.name, "classical"), "verdict"]
    if aim := fit.contrast.design.aim:
        return aims.claim(fit, aim, verdict)
    words = {
        "better": f"{a} is better than {b}",
        "worse": f"{b} is better than {a}",
        "equivalent": f"{a} and {b} are equivalent within the margin of {fit.options.margin}",
        "inconclusive": f"Neither {a} nor {b} is shown to be better",
    }[verdict]
    return f"{words} {fit.target.sense}"


def answer(fit: Fit, summary: pd.DataFrame, level: float) -> str:
    """The conclusion, from the target's classical row."""
    contrast, key = fit.contrast, (fit.target.name, "classical")
    row, a, b = formatted(summary).loc[key], fit.contrast.a, fit.contrast.b
    if contrast.constant and not fit.target.of_wins:
        if not contrast.moments.mean.any():
            return f"{a} and {b} are identical on every replicate, so nothing was sampled."
        kind = contrast.scale.words.contrast
        return f"{a} and {b} have a constant {kind} of {row['estimate']}, so nothing was sampled."
    if aim := contrast.design.aim:
        return " ".join(aims.answer(fit, aim, summary.loc[key], level))
    several = len(contrast.scenarios) > 1
    scope = f" {fit.target.scope(contrast.scenarios)}" if several else ""
    limits = f"{phrases.percent(level)} interval {row['lower']} to {row['upper']}"
    lead = f"{claim(fit, summary)}{scope}: {row['estimate']} ({limits})."
    return " ".join([lead, *_qualifications(fit, summary, level)])


def _qualifications(fit: Fit, summary: pd.DataFrame, level: float) -> Iterator[str]:
    """What a verdict on the average would hide: a small gain, or reversals."""
    contrast, rows = fit.contrast, summary.loc[fit.target.name]
    verdict, within = rows.loc["classical", "verdict"], rows.loc["posterior"].get("p_equivalent", 0)
    if verdict in ("better", "worse") and within > 0.5:
        yield (
            f"But the gain is probably within the margin of {fit.options.margin:g} (posterior "
            f"probability {digits.probability(within)})."
        )
    if contrast.replicated and len(contrast.scenarios) > 1:
        above, below = (int(x.sum()) for x in contrast.clear_scenarios(level))
        better, worse = (above, below) if contrast.design.sign > 0 else (below, above)
        if (better or verdict == "better") and (worse or verdict == "worse"):
            yield (
                f"{contrast.a} is clearly better in {counted(better, 'scenario')} and clearly "
                f"worse in {worse:,}."
            )


def sign(fit: Fit) -> str:
    """Which way favours whom."""
    contrast = fit.contrast
    if contrast.design.aim:
        return aims.sign(fit, contrast.design.aim)
    a, words = contrast.a, contrast.scale.words
    side = words.above_null if contrast.design.sign > 0 else words.below_null
    return f"Estimates are {a} {words.symbol} {contrast.b}, so {side} favour {a}."


def design(contrast: Contrast) -> str:
    """The layout, and what was decided about shared seeds."""
    runs, levels = contrast.runs, contrast.outcome.levels
    text = phrases.layout(contrast.design, contrast.scenarios, runs.as_run.counts if runs else None)
    text += f", {levels.low:.15g}/{levels.high:.15g} scores." if levels else "."
    independent = float(contrast.weights**2 @ contrast.moments.error)
    inflation = contrast.se(contrast.weights) ** 2 / independent if independent else 1
    return " ".join([text, *(phrases.dependence(runs, inflation) if runs else ())])


def meanings(fit: Fit) -> Iterator[tuple[str, str]]:
    """What each row answers, and which uncertainty it includes."""
    contrast, margin = fit.contrast, fit.options.margin
    a, words, scenarios = contrast.a, contrast.scale.words, len(contrast.scenarios)
    if scenarios > 1:
        average = f"{words.average} over exactly these {scenarios:,} scenarios"
    else:
        average = f"{words.one_scenario} in this one scenario"
    for estimand in contrast.estimands:
        yield estimand.name, estimand.meaning.format(win=_win(contrast), average=average)
    if fit.options.looks.anytime:
        promise = phrases.at_every_look("Limits with this name")
        yield "anytime", f"{promise} Decide when to stop by them: the others are for one look."
    if fit.posterior.allows_for_unseen:
        reach = f"Reaches further from {contrast.scale.null:g} than the scenario t"
        if fit.options.model.has_priors:
            reach = "Follows your priors, and is built"
        yield "posterior", f"{reach} to allow for a rare scenario not yet seen."
    if contrast.design.aim:
        yield from aims.chances(fit, contrast.design.aim)
    else:
        chance = f"The posterior probability that {a} is better; verdicts too speak of {a}."
        if margin:
            chance += (
                f" p_equiv: that it is within the margin of {margin:g}. p_super: better by more."
            )
        yield "p_better", chance
    if reasons := list(_absences(contrast)):
        yield "absent", " ".join(reasons)


def _win(contrast: Contrast) -> str:
    if contrast.design.paired:
        return f"{contrast.a} wins on one data set"
    return f"a run of {contrast.a} beats any one run of {contrast.b}"


def _absences(contrast: Contrast) -> Iterator[str]:
    if len(contrast.scenarios) == 1:
        yield "One scenario says nothing of a population or of a new scenario."
    if not contrast.replicated:
        yield "The other rows need replicates."
    elif contrast.design.aim:
        yield "A target concerns the long run, not a single data set, so there is no win rate."
    elif not contrast.statistic.per_replicate:
        yield "This measure has no value on a single data set, so it has no win rate."
    elif not contrast.has_wins:
        yield "A win rate needs both methods' scores on the same data sets."


def notes(fit: Fit, summary: pd.DataFrame) -> Iterator[str]:
    """Whatever changes the question, or could change the answer."""
    contrast, labels = fit.contrast, fit.contrast.scenarios.labels
    if contrast.runs:
        yield from phrases.losses(contrast.runs)
        yield from filter(None, [unlike_scales(contrast.runs, contrast.scale)])
    if not contrast.replicated:
        yield (
            "With one replicate per scenario, Monte Carlo error and heterogeneity cannot "
            "be separated."
        )
    for name, series in zip([contrast.a, contrast.b], contrast.series, strict=False):
        if (borrowed := series.moments.borrowed).any():
            paired = len(contrast.series) == 1
            yield (
                f"{'There is' if paired else f'{name} has'} one replicate in "
                f"{counted(int(borrowed.sum()), 'scenario')} ({listing(labels[borrowed], 3)}), so "
                f"the {'pooled variance' if paired else 'variance of the other runs'} stands "
                "in for its own."
            )
    if contrast.constant and contrast.runs and not contrast.moments.mean.any():
        trials = float(contrast.moments.count.sum())
        if (most := wilson(0, trials).upper) > _NEGLIGIBLE_SHARE:
            yield f"So few ties may be chance: up to {most:.0%} of further replicates could differ."
    flat = contrast.flat_scenarios
    if flat.any() and not (contrast.outcome.binary or contrast.constant):
        treatment = (
            "There is no Monte Carlo error to allow for."
            if flat.all()
            else "The posterior uses a low variance from the other scenarios there."
        )
        yield f"The contrast has zero variance in scenario {listing(labels[flat], 3)}. {treatment}"
    if flat.all() and contrast.outcome.levels and contrast.homogeneous:
        differ = contrast.moments.mean.any()
        if differ or contrast.outcome.levels.averaged:
            yield (
                f"{contrast.a} and {contrast.b} "
                f"{'have a constant difference' if differ else 'tie on every replicate'}. But with "
                "so few possible scores the next pair may differ, so the intervals have width."
            )
    if fit.posterior.likelihood.caveat:
        yield fit.posterior.likelihood.caveat
    yield from disagreements(fit, summary)
    yield from diagnostics.findings_that_matter(fit)


def disagreements(fit: Fit, summary: pd.DataFrame) -> Iterator[str]:
    """Where the estimates differ by a standard error, or the verdicts by more than a hair."""
    cells = formatted(summary)
    for estimand in fit.contrast.estimands:
        if estimand.predicts:
            continue
        target = estimand.name
        classical = summary.loc[(target, "classical")]
        posterior = summary.loc[(target, "posterior")]
        se = max(classical["se"], (classical["upper"] - classical["lower"]) / 6)
        gaps = np.abs([classical[x] - posterior[x] for x in ("estimate", "lower", "upper")])
        if se > 0 and gaps[0] > max(se, (posterior["upper"] - posterior["lower"]) / 6):
            shown = cells["estimate"].loc[target]
            yield (
                f"The {target} rows disagree: the posterior has {shown['posterior']} and the "
                f"classical estimate is {shown['classical']}.{_why_estimates_differ(fit)}"
            )
        elif fit.options.looks.anytime and not estimand.generalises:
            continue  # anytime limits are wider by design
        elif classical["verdict"] != posterior["verdict"] and gaps.max() > se / 2:
            text = (
                f"The {target} rows disagree: classically '{classical['verdict']}', but "
                f"'{posterior['verdict']}' by the posterior. Treat the conclusion as unsettled."
            )
            if estimand.generalises and _agree_by_chance(fit.contrast):
                text += (
                    " The scenario means vary less than Monte Carlo error alone would make them, "
                    "so the classical interval is narrow by luck."
                )
            yield text


def _why_estimates_differ(fit: Fit) -> str:
    if fit.options.model.mean:
        return " The prior on the mean pulls the posterior."
    if not fit.options.model.adaptive:
        return (
            " Normal effects let precise scenarios dominate, so this average departs from the "
            "unbiased classical one. Prefer the adaptive model."
        )
    return ""


def _agree_by_chance(contrast: Contrast) -> bool:
    moments = contrast.moments
    return not contrast.seeds.evident and bool(0 < moments.mean.var(ddof=1) < moments.error.mean())
