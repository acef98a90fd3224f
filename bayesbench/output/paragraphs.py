"""Methods paragraphs: all that a reader needs to interpret and repeat an analysis."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

from bayesbench.analysis.calibration.result import Calibration
from bayesbench.analysis.comparison import Comparison
from bayesbench.analysis.performance import Performance
from bayesbench.analysis.planning.plan import Plan
from bayesbench.analysis.ranking.result import Ranking
from bayesbench.analysis.result import Result
from bayesbench.analysis.sensitivity.sweep import Sensitivity
from bayesbench.data.checks import counted
from bayesbench.data.runs import Runs
from bayesbench.output.words import calibration, comparison, plan, ranking, sensitivity
from bayesbench.output.words import design as phrases

_TIES = {
    "fractional": "share the credit equally",
    "separate": "form an outcome of their own",
    "among_best": "each get full credit",
}


def paragraph(result: Result, **options: Any) -> str:
    """Join the sentences for ``result``."""
    sentences = [*_sentences(result, **options), f"Software: {result.versions}."]
    return " ".join(sentence for sentence in sentences if sentence)


@singledispatch
def _sentences(result: Result, **options: Any) -> Iterator[str]:
    raise ValueError("A bare table has no methods to describe. Use the result that it came from.")


def _units_and_failures(runs: Runs) -> Iterator[str]:
    design, scenarios = runs.design, runs.scenarios
    if design.scenario:
        yield f"Scenarios were defined by {' and '.join(design.scenario)}."
    if design.paired:
        yield f"Scores were paired on {', '.join((*design.scenario, *design.replicate))}."
    else:
        yield "The methods ran on unrelated replicates, so scores were not paired."
    if not scenarios.equally_weighted and len(scenarios) <= 12:
        weights = zip(scenarios.labels, scenarios.weights, strict=True)
        yield (
            f"The weights were {'; '.join(f'{label}: {weight:.3g}' for label, weight in weights)}."
        )
    yield from list(phrases.losses(runs)) or ["No run failed."]
    yield f"{design.notes.rstrip('.')}." if design.notes else ""


@_sentences.register
def _(fit: Comparison, level: float = 0.95) -> Iterator[str]:
    contrast, request, summary = fit.contrast, fit.request, fit.summary(level)
    cells = comparison.formatted(summary)
    yield (
        f"We compared {fit.a} with {fit.b} on {phrases.score(contrast.design)}, in "
        f"{comparison.design(contrast)}"
    )
    yield from (
        _units_and_failures(contrast.runs)
        if contrast.runs
        else ["The data were per-scenario summaries."]
    )
    yield comparison.sign(fit)
    subjects = {
        "fixed": "The weighted average over exactly these scenarios, with Monte Carlo error only,",
        "population": "The mean over a population of which the scenarios are assumed to be a "
        "random sample, which adds the variation between scenarios,",
        "new_scenario": "The prediction for one more such scenario",
        "win_rate": f"The chance that {fit.a} wins on one data set, ties counting half,",
    }
    for target in fit.targets:
        classical, posterior = (cells.loc[(target, x)] for x in ("classical", "posterior"))
        yield (
            f"{subjects[target]} was {classical['estimate']} ({classical['interval']}: "
            f"{phrases.percent(level)} interval {classical['lower']} to {classical['upper']}; "
            f"posterior median {posterior['estimate']}, {posterior['lower']} to "
            f"{posterior['upper']})."
        )
    if request.margin:
        yield f"Equivalence within {request.margin:g} was judged by two one-sided tests."
    yield comparison.answer(fit, summary, level) if contrast.constant else ""
    model = request.model
    yield f"The posterior came from a hierarchical model with {model}."
    yield f"It was regressed on {request.factors}." if request.factors else ""
    yield (
        f"We kept {request.chains} x {request.draws:,} draws "
        f"({comparison.ENGINES[fit.fitted.engine]}, seed {fit.seed})."
    )
    yield fit.findings[0].finding
    yield phrases.SCOPE


@_sentences.register
def _(result: Ranking, level: float = 0.95) -> Iterator[str]:
    field, request = result.field, result.request
    mean = "geometric mean" if field.ratio else "mean"
    yield (
        f"We ranked {len(result.methods)} methods on {phrases.score(field.runs.design)}, in "
        f"{ranking.design(result)}"
    )
    yield from _units_and_failures(field.runs)
    if field.target == "fixed":
        yield (
            f"The target was each method's weighted {mean} over exactly these scenarios, so "
            "intervals reflect Monte Carlo error only."
        )
    else:
        yield (
            f"The target was each method's {mean} over a population of which the scenarios are "
            "assumed to be a random sample, so intervals include the variation between scenarios."
        )
    yield (
        f"Rank sets and the best set came from {phrases.percent(level)} simultaneous (max-t) "
        "intervals for all pairwise contrasts, and the winner's mean was corrected for "
        f"selection. Probabilities came from {request.draws:,} draws of a multivariate t "
        f"posterior under flat priors (seed {result.seed})."
    )
    within = f"within {request.tolerance:g} of the best" if request.tolerance else "tied for best"
    yield f"In counting wins, methods {within} {_TIES[request.ties]}."
    yield f"Cost was measured as {request.cost}." if request.cost else ""
    yield ranking.answer(result, result.summary(level), level)
    yield phrases.SCOPE


@_sentences.register
def _(result: Performance) -> Iterator[str]:
    runs, roles = result.raw.runs, result.roles
    layout = phrases.layout(runs.design, runs.scenarios, runs.counts)
    yield (
        f"We evaluated {counted(len(runs.methods), 'method')} against the truth "
        f"{roles.columns['truth']}, in {layout}."
    )
    yield from _units_and_failures(runs)
    yield (
        f"The measures were {', '.join(result.measures)}, each with its Monte Carlo standard "
        "error (Morris, White and Crowther 2019). Intervals had nominal level "
        f"{phrases.percent(roles.level)}, and tests of the value {roles.null:g} had nominal size "
        f"{roles.alpha:g}."
    )
    yield phrases.SCOPE


@_sentences.register
def _(result: Calibration) -> Iterator[str]:
    selection = result.selection
    runs = phrases.span([null.runs for null in selection.nulls])
    among = (
        "the order statistics"
        if selection.candidates is None
        else f"{len(selection.candidates)} candidates"
    )
    yield (
        f"We chose a cutoff from {among} for a false-positive rate of at most "
        f"{selection.alpha:g}, using {runs} runs in "
        f"{'each of ' * (len(result.labels) > 1)}{counted(len(result.labels), 'null scenario')} "
        "and exact binomial bounds."
    )
    yield calibration.answer(result)
    yield from calibration.notes(result)
    yield (
        "The statement concerns Monte Carlo error under the simulated scenarios only (seed "
        f"{result.seed})."
    )


@_sentences.register
def _(result: Sensitivity) -> Iterator[str]:
    axes = ", ".join(result.rows.index.unique("axis")[1:])
    tried, flipped = sensitivity.choices(result.rows), sensitivity.choices(result.flips())
    changed = "; ".join(f"{axis}: {choice}" for axis, choice in flipped)
    yield (
        f"We repeated the analysis of {result.subject} under "
        f"{counted(len(tried) - 1, 'other choice')} ({axes}; seed {result.seed})."
    )
    yield f"A conclusion changed under {changed}." if changed else "No conclusion changed."


@_sentences.register
def _(result: Plan) -> Iterator[str]:
    yield (
        f"We planned a fresh study for {result.goal}, allowing for the pilot's uncertainty (seed "
        f"{result.seed})."
    )
    yield plan.advice(result)
