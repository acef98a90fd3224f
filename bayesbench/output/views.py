"""The one registry from each kind of record to its words and its plots."""

import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bayesbench.analysis.calibration.record import CalibrationRecord
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.analysis.table import TableRecord
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.record import THIS_RELEASE, Record, recorded
from bayesbench.output.page import Block, Page, Paragraph, Table, Terms
from bayesbench.output.words import (
    calibration,
    comparison,
    performance,
    plan,
    ranking,
    sensitivity,
    table,
)
from bayesbench.output.words.nouns import Nouns


@dataclass(frozen=True)
class Views:
    """How one kind of record is shown.

    Attributes
    ----------
    page, methods
        Its printed blocks, and the sentences of its methods paragraph.
    plots
        Its module in ``output.plots``, which is imported with Matplotlib on first use.
    computes
        Whether showing it computes figures, rather than only laying out tables that it holds.
    nouns
        Gives the function that puts its sentences in the user's own nouns.
    """

    page: Callable[..., Iterable[Block]]
    methods: Callable[..., Iterable[str]]
    plots: str | None
    computes: bool
    nouns: Callable[[Any], Callable[[str], str]] = lambda record: str


VIEWS: dict[type[Record], Views] = {
    Fit: Views(
        comparison.page, comparison.methods, "comparison", True, lambda x: Nouns.of(x.contrast.runs)
    ),
    RankingFit: Views(ranking.page, ranking.methods, "ranking", True, lambda x: Nouns.of(x.runs)),
    PerformanceRecord: Views(performance.page, performance.methods, "performance", computes=True),
    CalibrationRecord: Views(calibration.page, calibration.methods, "calibration", computes=True),
    SweepRecord: Views(sensitivity.page, sensitivity.methods, "sensitivity", computes=False),
    PlanRecord: Views(plan.page, plan.methods, "plan", computes=False),
    TableRecord: Views(table.page, table.methods, None, computes=False),
}


def page(record: Record, **options: Any) -> Page:
    """What a result says when printed."""
    views = VIEWS[type(record)]

    @functools.wraps(views.page)
    def blocks(record: Record, **options: Any) -> Page:
        notes = [Paragraph(text, note=True) for text in _provenance(record)]
        return [
            *map(functools.partial(_reworded, views.nouns(record)), views.page(record, **options)),
            *notes,
        ]

    return recorded("page")(blocks)(record, **options)


def _reworded(nouns: Callable[[str], str], block: Block) -> Block:
    match block:
        case Paragraph(text, note):
            return Paragraph(nouns(text), note)
        case Terms(items):
            return Terms([(name, nouns(text)) for name, text in items])
    return block


def main_table(blocks: Page) -> tuple[Table, list[str]]:
    """A page's first table, and its notes: those marked so, and the key that follows it."""
    table = next(block for block in blocks if isinstance(block, Table))
    paragraphs = [block for block in blocks if isinstance(block, Paragraph)]
    after = blocks[blocks.index(table) + 1 :][:1]
    return table, [
        x.text for x in paragraphs if x.note or (x in after and not x.text.endswith(":"))
    ]


def methods_paragraph(record: Record, **options: Any) -> str:
    """All that a reader needs to interpret and repeat an analysis."""
    views = VIEWS[type(record)]

    @functools.wraps(views.methods)
    def text(record: Record, **options: Any) -> str:
        software = f"Software: {record.figures.software}."
        sentences = map(views.nouns(record), views.methods(record, **options))
        return " ".join([*sentences, software, *_provenance(record)])

    return recorded("methods_paragraph")(text)(record, **options)


def recomputes(record: Record) -> bool:
    """Whether showing a record anew may add this release's figures to another's."""
    return record.figures.made_by != THIS_RELEASE and VIEWS[type(record)].computes


def _provenance(record: Record) -> Iterator[str]:
    if recomputes(record):
        yield (
            f"This result was made by {record.figures.made_by}. Figures that its file does not "
            f"hold were recomputed by {THIS_RELEASE}, from the saved scores and draws."
        )


def plot_credit(record: Record) -> str:
    """The same, short enough to stand under a plot."""
    return f"Fitted by {record.figures.made_by}; redrawn by {THIS_RELEASE}."


def plots(record: Record) -> Mapping[str, Callable[..., Any]]:
    """A record's plots by kind, the default first."""
    module = importlib.import_module(f"bayesbench.output.plots.{VIEWS[type(record)].plots}")
    return dict(module.KINDS)
