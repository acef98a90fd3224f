"""A comparison in words. Every number in the prose is a cell of the summary."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbench.analysis.comparison import Comparison
from bayesbench.analysis.contrast import Contrast
from bayesbench.data.checks import counted, listing
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words import design as phrases

ENGINES = {"gibbs": "fast sampler", "nuts": "NUTS", "exact": "direct draws"}


def page(fit: Comparison, level: float = 0.95) -> Iterator[Block]:
    """The answer, the table, what each row means, and what could change the answer."""
    summary = fit.summary(level)
    cells = formatted(summary)
    yield Heading(f"{fit.a} vs {fit.b}: {phrases.score(fit.contrast.design)}")
    yield Paragraph(f"{answer(fit, summary, level)} {sign(fit)}")
    yield Paragraph(f"{design(fit.contrast)} Limits are {phrases.percent(level)}.")
    yield table(cells)
    yield Terms(list(meanings(fit)))
    if fit.factors and "coefficient" in fit.fitted.quantities:
        yield Paragraph(
            f"The {'log ratio' if fit.contrast.ratio else 'contrast'} by {fit.request.factors}:"
        )
        yield Table.of(digits.as_text(fit.coefficients(level).drop(columns="interval")), most=24)
    yield from (Paragraph(text, note=True) for text in notes(fit, summary))
    yield Paragraph(f"{phrases.SCOPE} {sampling(fit)}")


def formatted(summary: pd.DataFrame) -> pd.DataFrame:
    """Rows in the score's units share one precision, and the win rate has its own."""
    return digits.as_text(summary, summary.index.get_level_values("target") == "win_rate")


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
        cells.drop(columns="interval").set_axis(index).rename(columns={"p_equivalent": "p_equiv"})
    )
    return Table.of(shown[[name for name in shown if name != "verdict"] + ["verdict"]])


def claim(fit: Comparison, summary: pd.DataFrame) -> str:
    """The first classical row's verdict, in words."""
    a, b = fit.a, fit.b
    return {
        "better": f"{a} is better than {b}",
        "worse": f"{b} is better than {a}",
        "equivalent": f"{a} and {b} are equivalent within the margin of {fit.request.margin}",
        "inconclusive": f"Neither {a} nor {b} is shown to be better",
    }[summary["verdict"].iloc[0]]


def answer(fit: Comparison, summary: pd.DataFrame, level: float) -> str:
    """The conclusion, from the first classical row."""
    contrast, key = fit.contrast, summary.index[0]
    row, a, b = formatted(summary).loc[key], fit.a, fit.b
    if contrast.constant:
        if not contrast.moments.mean.any():
            return f"{a} and {b} are identical on every replicate, so nothing was sampled."
        kind = "ratio" if contrast.ratio else "difference"
        return f"{a} and {b} have a constant {kind} of {row['estimate']}, so nothing was sampled."
    scope = "" if len(contrast.scenarios) == 1 else " over these scenarios"
    scope = scope if key[0] == "fixed" else " in the population of scenarios"
    limits = f"{phrases.percent(level)} interval {row['lower']} to {row['upper']}"
    return f"{claim(fit, summary)} on average{scope}: {row['estimate']} ({limits})."


def sign(fit: Comparison) -> str:
    """Which way favours whom."""
    higher = fit.contrast.design.better == "higher"
    if fit.contrast.ratio:
        return (
            f"Estimates are {fit.a} / {fit.b}, so values {'above' if higher else 'below'} 1 "
            f"favour {fit.a}."
        )
    return (
        f"Estimates are {fit.a} - {fit.b}, so {'positive' if higher else 'negative'} values "
        f"favour {fit.a}."
    )


def design(contrast: Contrast) -> str:
    """The layout, and what was decided about shared seeds."""
    counts = contrast.runs.counts if contrast.runs else None
    text = (
        phrases.layout(contrast.design, contrast.scenarios, counts)
        + ", 0/1 scores" * contrast.binary
        + "."
    )
    tests = [stream.seed_p for stream in contrast.streams if stream.seed_p is not None]
    if contrast.shared:
        targets = [stream.target(contrast.weights) for stream in contrast.streams]
        independent = float(contrast.weights**2 @ contrast.moments.error)
        inflation = sum(target.variance for target in targets) / independent if independent else 1
        source = f"found from the data, p = {min(tests):.1g}" if tests else "as declared"
        return (
            f"{text} Seeds {'appear to be' if tests else 'are'} shared across scenarios "
            f"({source}); the intervals allow for a "
            f"variance inflation of {inflation:.2f}."
        )
    return text + " No sign of seeds shared across scenarios." * bool(tests)


def meanings(fit: Comparison) -> Iterator[tuple[str, str]]:
    """What each row answers, and which uncertainty it includes."""
    scenarios = len(fit.contrast.scenarios)
    average = "geometric mean of the ratios of means" if fit.contrast.ratio else "average"
    fixed = f"The {average} over exactly these {scenarios:,} scenarios."
    if scenarios == 1:
        fixed = (
            f"The {'ratio of means' if fit.contrast.ratio else 'mean difference'} in this "
            "one scenario."
        )
    meaning = {
        "fixed": f"{fixed} Monte Carlo error only.",
        "population": "The mean over scenarios like these; adds the spread between scenarios. "
        + phrases.SAMPLED,
        "new_scenario": "The expected contrast in one more such scenario: a prediction interval.",
        "win_rate": f"The chance that {fit.a} beats {fit.b} on one data set; a tie counts half. "
        "Monte Carlo error only.",
    }
    yield from ((target, meaning[target]) for target in fit.targets)
    margin = fit.request.margin
    within = f" p_equiv: that it is within the margin of {margin:g}." if margin else ""
    yield (
        "p_better",
        f"The posterior probability that {fit.a} is better; verdicts too speak of {fit.a}.{within}",
    )
    if reasons := list(_absences(fit)):
        yield "absent", " ".join(reasons)


def _absences(fit: Comparison) -> Iterator[str]:
    contrast = fit.contrast
    if len(contrast.scenarios) == 1:
        yield "One scenario says nothing of a population or of a new scenario."
    if not contrast.replicated:
        yield "The other rows need replicates."
    elif contrast.design.statistic != "mean":
        yield "This measure has no value on a single data set, so it has no win rate."
    elif "win_rate" not in fit.targets:
        yield "A win rate needs both methods' scores on the same data sets."


def notes(fit: Comparison, summary: pd.DataFrame) -> Iterator[str]:
    """Whatever changes the question, or could change the answer."""
    contrast, labels = fit.contrast, fit.contrast.scenarios.labels
    if contrast.runs:
        yield from phrases.losses(contrast.runs)
    if not contrast.replicated:
        yield (
            "With one replicate per scenario, Monte Carlo error and heterogeneity cannot "
            "be separated."
        )
    for name, stream in zip([fit.a, fit.b], contrast.streams, strict=False):
        if (borrowed := stream.moments.borrowed).any():
            paired = len(contrast.streams) == 1
            yield (
                f"{'There is' if paired else f'{name} has'} one replicate in "
                f"{counted(int(borrowed.sum()), 'scenario')} ({listing(labels[borrowed], 3)}), so "
                f"the {'pooled variance' if paired else 'variance of the other runs'} stands "
                "in for its own."
            )
    flat = contrast.flat_scenarios
    if flat.any() and not (contrast.binary or contrast.constant):
        treatment = (
            "There is no Monte Carlo error to allow for."
            if flat.all()
            else "The posterior uses a low variance from the other scenarios there."
        )
        yield f"The contrast has zero variance in scenario {listing(labels[flat], 3)}. {treatment}"
    if fit.request.model.likelihood == "student":
        yield (
            "With the Student-t likelihood, the posterior estimates a typical difference, not the "
            "mean: it discounts extreme replicates. The classical rows still estimate the mean."
        )
    yield from disagreements(fit, summary)
    yield from (check.finding for check in fit.findings if check.matters)


def disagreements(fit: Comparison, summary: pd.DataFrame) -> Iterator[str]:
    """Where the estimates differ by a standard error, or the verdicts by more than a hair."""
    cells, model = formatted(summary), fit.request.model
    for target in fit.targets:
        if target == "new_scenario":
            continue
        classical = summary.loc[(target, "classical")]
        posterior = summary.loc[(target, "posterior")]
        se = max(classical["se"], (classical["upper"] - classical["lower"]) / 6)
        gaps = np.abs([classical[x] - posterior[x] for x in ("estimate", "lower", "upper")])
        if gaps[0] > se > 0:
            shown = cells["estimate"].loc[target]
            reason = {
                not model.adaptive: " Normal effects let precise scenarios dominate, so this "
                "average departs from the unbiased classical one. Prefer the adaptive model.",
                bool(model.mean): " The prior on the mean pulls the posterior.",
            }.get(True, "")
            yield (
                f"The {target} rows disagree: the posterior has {shown['posterior']} and the "
                f"classical estimate is {shown['classical']}.{reason}"
            )
        elif classical["verdict"] != posterior["verdict"] and gaps.max() > se / 2:
            lucky = target == "population" and _agree_by_luck(fit)
            yield (
                f"The {target} rows disagree: classically '{classical['verdict']}', but "
                f"'{posterior['verdict']}' by the posterior. Treat the conclusion as unsettled."
                + " The scenario means vary less than Monte Carlo error alone would make them, "
                "so the classical interval is narrow by luck." * lucky
            )


def _agree_by_luck(fit: Comparison) -> bool:
    moments = fit.contrast.moments
    return not fit.contrast.shared and bool(0 < moments.mean.var(ddof=1) < moments.error.mean())


def sampling(fit: Comparison) -> str:
    """The model and what reproduces it."""
    request = fit.request
    if fit.contrast.constant:
        return ""
    engine = (
        f"{ENGINES[fit.fitted.engine]}, {request.chains} x {request.draws:,} draws, seed {fit.seed}"
    )
    model = request.model
    if model.mean or model.tau:
        return f"Model: {model}; {engine}."
    name = (
        "hierarchical counts"
        if fit.contrast.binary and model.adaptive
        else f"{model.effects} effects"
    )
    return f"Model: {name if len(fit.contrast.scenarios) > 1 else 'one scenario'}; {engine}."
