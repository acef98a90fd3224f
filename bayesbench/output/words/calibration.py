"""A calibration in words."""

from collections.abc import Iterator

from bayesbench.analysis.calibration.record import CalibrationRecord
from bayesbench.base.checks import counted
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table
from bayesbench.output.words.design import percent, span

_RULES = {
    "fixed_sequence": "the fixed-sequence rule",
    "bonferroni": "Bonferroni bounds",
    "band": "a simultaneous band",
    "point": "the point estimate",
}


def page(result: CalibrationRecord, level: float = 0.95) -> Iterator[Block]:
    """The cutoff, its rate, its own uncertainty, and any checks that were asked for."""
    yield Heading(f"Cutoff for a false-positive rate of at most {result.selection.alpha:g}")
    yield Paragraph(answer(result))
    summary = (
        result.summary(level)
        .droplevel("cutoff")
        .drop(columns="chosen")
        .rename(columns={"estimate": "mean"})
    )
    for name in ("positives", "runs"):
        summary[name] = summary[name].astype("Int64")
    yield Paragraph(
        f"The rate at {'this' if result.cutoff() is not None else 'the strictest'} cutoff:"
    )
    yield Table.of(digits.as_text(summary).rename(columns={"mean": "rate"}), most=40)
    yield Paragraph(
        f"The cutoff at which the true rate equals the target ({percent(level)} limits):"
    )
    uncertainty = result.uncertainty(level)
    yield Table.of(digits.as_text(uncertainty, [0] * len(uncertainty)))
    if result.cutoff() is not None and result.validation:
        yield Paragraph("On the independent validation runs:")
        yield Table.of(digits.as_text(result.validate()))
    if result.cutoff() is not None and result.alternative:
        yield Paragraph("Under the alternative:")
        yield Table.of(digits.as_text(result.power(None, level)))
    yield from (Paragraph(text, note=True) for text in notes(result))
    yield Paragraph(
        "These statements hold for the simulated null scenarios only, and only if the number of "
        "runs was fixed in advance. The guarantee never rests on the pooled posterior."
    )


def methods(result: CalibrationRecord) -> Iterator[str]:
    """The candidates, the target, the simulation and the choice."""
    selection, scenarios = result.selection, counted(len(result.labels), "null scenario")
    candidates = selection.candidates
    among = "the order statistics" if candidates is None else f"{len(candidates)} candidates"
    yield (
        f"We chose a cutoff from {among} for a false-positive rate of at most "
        f"{selection.alpha:g}, using {span([null.runs for null in selection.nulls])} runs in "
        f"{'each of ' if len(result.labels) > 1 else ''}{scenarios} and exact binomial bounds."
    )
    yield answer(result)
    yield from notes(result)
    yield (
        "The statement concerns Monte Carlo error under the simulated scenarios only (seed "
        f"{result.seed})."
    )


def answer(result: CalibrationRecord) -> str:
    """What to do, and what that promises."""
    selection, confidence = result.selection, percent(result.selection.confidence)
    if result.cutoff() is None:
        needed = result.runs_needed()
        remedy = (
            f"A fresh simulation would need about {needed:,} runs per scenario."
            if needed
            else "No candidate's estimated rate is below the target, so add stricter candidates."
        )
        return f"No cutoff passes by {_RULES[selection.rule]}. {remedy}"
    # Rounding a cutoff could loosen it, so it is shown in full.
    rule = (
        f"Call a run positive when its statistic is {'above' if result.sign > 0 else 'below'} "
        f"{result.cutoff()!r}."
    )
    if not result.guaranteed():
        return f"{rule} It was chosen by the point estimate, so it has no guarantee."
    scope = " in every null scenario" if len(result.labels) > 1 else ""
    return (
        f"{rule} By {_RULES[selection.rule]}, its rate is within the target{scope} with "
        f"{confidence} confidence (posterior probability {digits.probability(result.p_within())})."
    )


def notes(result: CalibrationRecord) -> Iterator[str]:
    """What the simulation could not settle, and signs of a rule that is not nested."""
    if result.selection.candidates is not None and (undecided := result.undecided()):
        cutoffs = span(undecided, "{:g}".format)
        yield f"The simulation cannot tell whether the candidates at {cutoffs} meet the target."
    checks = result.monotonicity()
    if checks["rises"].any() or checks["unnested_decisions"].fillna(0).any():
        yield (
            "The rules are not nested: the rate rises at "
            f"{counted(int(checks['rises'].sum()), 'stricter step')}. Check the decision code. "
            f"Isotonic smoothing moves a rate by at most {checks['largest_smoothing'].max():.2g}; "
            "only the delta method and the plot use it."
        )
