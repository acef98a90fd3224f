"""Performance measures in words."""

from collections.abc import Iterator, Sequence

import pandas as pd

from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.base.checks import counted
from bayesbench.data.columns import names
from bayesbench.output.digits import Precision
from bayesbench.output.page import Block, Heading, Paragraph, Table
from bayesbench.output.words import design as phrases

_HEADLINE = ("bias", "empirical_se", "mse", "coverage")


def page(
    result: PerformanceRecord,
    measures: str | Sequence[str] | None = None,
    level: float | None = None,
) -> Iterator[Block]:
    """A row for each scenario and method; with one scenario, every measure fits.

    Brackets hold the Monte Carlo SE or, given a ``level``, the limits.
    """
    runs, roles = result.raw.runs, result.roles
    several = len(runs.scenarios) > 1
    chosen = names(measures) or [x for x in result.measures() if x in _HEADLINE or not several]
    cells = {}
    for name in chosen:
        rows = result.summary([name], level or 0.95)[["estimate", "se", "lower", "upper"]]
        cells[name] = [_cell(*row, limits=level is not None) for row in rows.to_numpy().tolist()]
    index = pd.MultiIndex.from_product(
        [runs.scenarios.labels, runs.methods], names=["scenario", "method"]
    )
    table = pd.DataFrame(cells, index)
    yield Heading(
        f"Performance of {roles.columns['estimate']} as an estimate of {roles.columns['truth']}"
    )
    layout = phrases.layout(runs.design, runs.scenarios, runs.counts)
    errors = f"{phrases.percent(level)} Monte Carlo limits" if level else "Monte Carlo SEs"
    yield Paragraph(f"{layout}. {errors} are in brackets.")
    yield Table.of(table) if several else Table.of(table.droplevel(0).T.rename_axis("measure"))
    yield from (Paragraph(text, note=True) for text in phrases.losses(runs))
    reference = runs.methods[result.raw.reference]
    facts = {
        "coverage": f"Nominal coverage is {phrases.percent(roles.level)}.",
        "power": f"Tests are at alpha = {roles.alpha:g}.",
        "precision_gain": f"precision_gain is in percent, over {reference}.",
        "model_se_error": "model_se_error is in percent.",
    }
    rest = [name for name in result.measures() if name not in chosen]
    more = [f"summary() also has {', '.join(rest)}."] if rest and measures is None else []
    yield Paragraph(
        " ".join([*(text for name, text in facts.items() if name in chosen), *more, phrases.SCOPE])
    )


def _cell(estimate: float, se: float, lower: float, upper: float, *, limits: bool) -> str:
    show = Precision.of([se], [estimate])
    return f"{show(estimate)} ({f'{show(lower)} to {show(upper)}' if limits else show(se)})"


def methods(result: PerformanceRecord) -> Iterator[str]:
    """The design, and the measures."""
    runs, roles = result.raw.runs, result.roles
    yield (
        f"We evaluated {counted(len(runs.methods), 'method')} against the truth "
        f"{roles.columns['truth']}, in {phrases.layout(runs.design, runs.scenarios, runs.counts)}."
    )
    yield from phrases.units_and_failures(runs)
    yield (
        f"The measures were {', '.join(result.measures())}, each with its Monte Carlo standard "
        "error (Morris, White and Crowther 2019). Intervals had nominal level "
        f"{phrases.percent(roles.level)}, and tests of the value {roles.null:g} had nominal size "
        f"{roles.alpha:g}."
    )
    yield phrases.SCOPE
