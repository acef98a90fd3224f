"""A comparison of scores that have a target, in words: signed figures, and who is closer."""

from collections.abc import Iterator

import pandas as pd

from bayesbench.base.checks import counted
from bayesbench.data.design import Aim
from bayesbench.estimation.fit import Fit
from bayesbench.output.digits import Precision
from bayesbench.output.words.design import percent


def _target(fit: Fit, aim: Aim) -> str:
    return percent(aim.value) if fit.contrast.outcome.binary else f"{aim.value:g}"


def claim(fit: Fit, aim: Aim, verdict: str) -> str:
    """The verdict."""
    a, b, target, margin = fit.contrast.a, fit.contrast.b, _target(fit, aim), fit.options.margin
    if aim.assessed:
        either = "on or off" if margin else "off"
        return {
            "worse": f"{a} is off its target of {target}",
            "equivalent": f"{a} is on its target of {target}, within the margin of {margin}",
            "inconclusive": f"{a} is not shown to be {either} its target of {target}",
        }[verdict]
    return {
        "better": f"{a} is closer to {target} than {b}",
        "worse": f"{b} is closer to {target} than {a}",
        "equivalent": f"{a} and {b} are equivalent within the margin of {margin}",
        "inconclusive": f"Neither {a} nor {b} is shown to be closer to {target}",
    }[verdict]


def answer(fit: Fit, aim: Aim, row: pd.Series, level: float) -> Iterator[str]:
    """The verdict, the signed figure in its own units, and any scenarios on both sides."""
    contrast, rate = fit.contrast, fit.contrast.outcome.binary
    estimate, se, lower, upper = row[["estimate", "se", "lower", "upper"]] * (100 if rate else 1)
    show = Precision.of([se * 10], [estimate])
    several = len(contrast.scenarios) > 1
    scope = f" {fit.target.sense} {fit.target.scope(contrast.scenarios)}" if several else ""
    rival = "its target" if aim.assessed else f"with {contrast.b}"
    yield f"{claim(fit, aim, row['verdict'])}."
    yield (
        f"With {contrast.a}, {contrast.design.score} is {show(abs(estimate))}"
        f"{' points' if rate else ''} {'lower' if estimate < 0 else 'higher'} than {rival}{scope} "
        f"({percent(level)} interval for the difference {show(lower)} to {show(upper)})."
    )
    if several:
        above, below = (int(x.sum()) for x in contrast.clear_scenarios(level))
        if above and below:
            yield (
                f"That average hides opposite signs: it is clearly higher in "
                f"{counted(above, 'scenario')} and clearly lower in {below:,}."
            )


def sign(fit: Fit, aim: Aim) -> str:
    """What the estimates and the verdicts are of."""
    contrast = fit.contrast
    other = f"{aim.value:g}" if aim.assessed else contrast.b
    if len(contrast.scenarios) == 1:
        return f"Estimates are {contrast.a} - {other}."
    return f"Estimates are {contrast.a} - {other}; in verdicts, opposite signs do not cancel."


def chances(fit: Fit, aim: Aim) -> Iterator[tuple[str, str]]:
    """What the verdicts and probabilities mean."""
    a, margin = fit.contrast.a, fit.options.margin
    if aim.assessed:
        yield (
            "verdict",
            "'worse' is off target in some scenario; 'equivalent' is on it within the margin.",
        )
    else:
        yield "p_better", f"The probability that {a} is closer to the target, as 'better' says."
    if margin:
        more = "" if aim.assessed else " p_super: closer by more."
        yield "p_equiv", f"That the typical difference in a scenario is within {margin:g}.{more}"
