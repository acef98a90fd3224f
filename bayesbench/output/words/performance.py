"""Performance measures in words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bayesbench.analysis.performance import cautions
from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.analysis.table import TableRecord
from bayesbench.base.checks import counted
from bayesbench.data.columns import Columns, names
from bayesbench.output.page import Block, Heading, Paragraph
from bayesbench.output.words import design as phrases
from bayesbench.output.words import table as bare_table
from bayesbench.output.words.paper_table import paper_table, usual_measures


def page(
    result: PerformanceRecord,
    measures: Columns = None,
    level: float | None = None,
    by: Columns = None,
    digits: int | None = None,
) -> Iterator[Block]:
    """The paper's table; with one scenario, every measure fits. A ``level`` shows limits."""
    first = result.parts[0]
    alone = len(result.parts) == 1 == len(first.raw.runs.scenarios)
    chosen = names(measures) or (result.measures() if alone else usual_measures(result))
    yield Heading(title(result))
    yield Paragraph(f"{layout(first)}.")
    yield from bare_table.page(
        paper_table(
            result,
            chosen,
            by=None if by is None else names(by),
            digits=digits,
            across="method" if alone else "measure",
            level=level or 0.95,
            limits=level is not None,
        )
    )
    yield from (Paragraph(text, note=True) for text in notes(result, chosen))
    rest = [name for name in result.measures() if name not in chosen]
    more = [f"summary() also has {', '.join(rest)}."] if rest and measures is None else []
    yield Paragraph(" ".join([*nominal(first, chosen), *more, phrases.SCOPE]))


def title(result: PerformanceRecord) -> str:
    """What was estimated or tested."""
    columns = result.parts[0].roles.columns
    if "estimate" not in columns:
        return f"Performance of the {'tests' if 'p_value' in columns else 'intervals'}"
    return f"Performance of {columns['estimate']} as an estimate of {_truths(result)}"


def _truths(result: PerformanceRecord) -> str:
    truths = [f"{x.estimand} ({x.roles.columns['truth']})" for x in result.parts]
    return " and ".join(truths) if result.estimands else str(result.parts[0].roles.columns["truth"])


def layout(part: Simulation) -> str:
    """The scenarios and the replicates that were tried."""
    runs = part.raw.runs
    return phrases.layout(
        runs.design, runs.scenarios, runs.tally.attempted[runs.tally.attempted > 0]
    )


def nominal(part: Simulation, measures: Sequence[str]) -> Iterator[str]:
    """The constants behind these measures."""
    if any("coverage" in name for name in measures):
        yield f"Nominal coverage is {phrases.percent(part.roles.level)}."
    if any(MEASURES[name].where or name == "rejection_rate" for name in measures):
        yield f"Tests of the value {part.roles.null:g} have nominal size {part.roles.alpha:g}."


def losses(part: Simulation) -> Iterator[str]:
    """One estimand's failures."""
    lead = "" if part.estimand is None else f"For {part.estimand}: "
    yield from (lead + text for text in phrases.losses(part.raw.runs))


def notes(result: PerformanceRecord, measures: Sequence[str]) -> Iterator[str]:
    """Failures, and whatever could mislead a reader of these measures."""
    for part in result.parts:
        yield from losses(part)
        yield from misleading(part, measures)


def with_footnotes(table: TableRecord, parts: Sequence[Simulation]) -> TableRecord:
    """For a table that stands alone: what became of failed runs, and any wild ones."""
    notes = [text for part in parts for text in (*losses(part), *misleading(part, ()))]
    return replace(table, note=" ".join([table.note or "", *notes]))


def misleading(part: Simulation, measures: Sequence[str]) -> Iterator[str]:
    """Wild runs, infinite intervals, and power or width that is not earned."""
    methods, supported = range(len(part.table.methods)), list(filter(part.supports, measures))
    found = [cautions.wild(part, methods)]
    found += [
        check(part, x, methods)
        for x in supported
        for check in (cautions.infinite, cautions.invalid)
    ]
    return filter(None, found)


def methods(result: PerformanceRecord, measures: Columns = None) -> Iterator[str]:
    """The design, and the ``measures`` that a paper shows."""
    first, chosen = (
        result.parts[0],
        result.checked(names(measures) or result.measures(), result.parts),
    )
    runs = first.raw.runs
    yield f"We evaluated {counted(len(runs.methods), 'method')}, in {layout(first)}."
    if "truth" in first.roles.columns:
        yield f"The truth was {_truths(result)}."
    yield from phrases.units(runs)
    yield from [text for part in result.parts for text in losses(part)] or ["No run failed."]
    errors = (
        "Those of the empirical SE and of ratios to it assumed normal estimates."
        if first.roles.mcse == "normal"
        else "These came from each run's influence, so they do not assume normal estimates."
    )
    titles = [MEASURES[x].bare_title for x in chosen]
    yield (
        f"The measures were {', '.join(map(in_prose, titles))}, each with its Monte Carlo standard "
        f"error (Morris, White and Crowther 2019). {errors}"
    )
    yield from nominal(first, chosen)
    if runs.design.notes:
        yield f"{runs.design.notes.rstrip('.')}."
    yield phrases.SCOPE


def in_prose(title: str) -> str:
    """A measure's title inside a sentence."""
    return title if title.isupper() else title[0].lower() + title[1:]
