"""A simulation's results section, in the order of Morris, White and Crowther (2019)."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base.checks import NotApplicableError
from bayesbench.output import views
from bayesbench.output.page import Paragraph
from bayesbench.output.report import html
from bayesbench.output.words import performance as words
from bayesbench.output.words import results
from bayesbench.output.words import table as bare_table
from bayesbench.output.words.paper_table import paper_table

# With more scenarios, the full table starts folded and the figures show them all at once.
_FEW_SCENARIOS = 12
_USUAL_GOALS = {"coverage": 0.005, "size": 0.005, "power": 0.01, "rejection_rate": 0.01}


@dataclass(frozen=True, eq=False)
class _Report:
    """Each method yields the HTML of one section."""

    record: PerformanceRecord
    measures: Sequence[str]
    mcse: Mapping[str, float] | None
    level: float

    def _paragraphs(
        self, sentences: Callable[[Simulation, str], Iterator[str]], measures: Sequence[str]
    ) -> Iterator[str]:
        for part in self.record.parts:
            for name in filter(part.supports, measures):
                if text := " ".join(sentences(part, name)):
                    yield html.blocks(Paragraph(text))

    @property
    def _aimed(self) -> Sequence[str]:
        """The measures that figures and factors are shown for."""
        return [
            x for x in self.measures if MEASURES[x].aim or MEASURES[x].is_rate
        ] or self.measures[:2]

    def convergence(self) -> Iterator[str]:
        parts = self.record.parts
        yield html.blocks(*(Paragraph(results.converged(part)) for part in parts))
        notes = [text for part in parts for text in words.misleading(part, self.measures)]
        yield html.blocks(*(Paragraph(text, note=True) for text in notes))

    def table(self) -> Iterator[str]:
        first = self.record.parts[0]
        lead = Paragraph(
            " ".join([f"{words.layout(first)}.", *words.nominal(first, self.measures)])
        )
        whole = bare_table.page(paper_table(self.record, self.measures, level=self.level))
        if len(first.raw.runs.scenarios) <= _FEW_SCENARIOS:
            yield html.blocks(lead, *whole)
        else:
            overall = paper_table(self.record, self.measures, by=(), level=self.level)
            yield html.blocks(
                lead, Paragraph("Averaged over scenarios:"), *bare_table.page(overall)
            )
            yield f"<details><summary>Every scenario</summary>{html.blocks(*whole)}</details>"
        yield from self._paragraphs(
            lambda part, x: results.on_target(part, x, self.level), self.measures
        )

    def figures(self) -> Iterator[str]:
        for part in self.record.parts:
            few = len(part.raw.runs.scenarios) <= _FEW_SCENARIOS
            for name in filter(part.supports, self._aimed):
                options = {"measure": name, "estimand": part.estimand, "level": self.level}
                for kind in ["lollipop"] if few else ["lollipop", "heat_map"]:
                    yield html.figure(
                        f"{MEASURES[name].title} by scenario", self.record, kind, **options
                    )
            if "coverage" in self.measures and part.supports("coverage"):
                yield html.figure(
                    "Zip plots of the intervals", self.record, "zip", estimand=part.estimand
                )

    def better_where(self) -> Iterator[str]:
        if len(self.record.parts[0].table.methods) == 1:
            yield html.blocks(Paragraph("There is only one method."))
            return
        yield from self._paragraphs(
            lambda part, x: results.better_where(part, x, self.level), self.measures
        )
        paired = "paired " if self.record.parts[0].table.design.paired else ""
        yield html.blocks(
            Paragraph(f"These {paired}tests allow for all the pairs of methods in a scenario.")
        )

    def drivers(self) -> Iterator[str]:
        if len(self.record.parts[0].raw.runs.scenarios) == 1:
            yield html.blocks(Paragraph("There is only one scenario."))
            return
        yield from self._paragraphs(
            lambda part, x: results.driven_by(part, x, self.level), self._aimed
        )
        yield html.blocks(Paragraph("Each figure is averaged over the other factors."))

    def replicates(self) -> Iterator[str]:
        goals = self.mcse or {x: _USUAL_GOALS[x] for x in self.measures if x in _USUAL_GOALS}
        if not goals:  # half of what it is now
            name = self.measures[0]
            errors = [
                np.nanmax(x.cells(name).se, initial=0)
                for x in self.record.parts
                if x.supports(name)
            ]
            goals = {name: float(f"{max(errors) / 2:.1g}") or 1.0}
        try:
            yield html.blocks(*map(Paragraph, results.still_needed(self.record.parts, goals)))
        except NotApplicableError as reason:
            yield html.blocks(Paragraph(str(reason)))

    def methods(self) -> Iterator[str]:
        yield html.blocks(Paragraph(views.methods_paragraph(self.record, measures=self.measures)))


def write(
    record: PerformanceRecord,
    path: str | os.PathLike[str],
    measures: Sequence[str],
    mcse: Mapping[str, float] | None,
    level: float,
    title: str | None,
) -> None:
    """Write the report."""
    report = _Report(record, measures, mcse, level)
    sections = {
        "Convergence": report.convergence,
        "Performance": report.table,
        "Figures": report.figures,
        "Who is better where": report.better_where,
        "What drives it": report.drivers,
        "Replicates still needed": report.replicates,
        "Methods": report.methods,
    }
    html.write(path, title or words.title(record), sections)
