"""The whole analysis of a study as one self-contained HTML page."""

import base64
import html
import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bayesbench.analysis.comparison import Comparison
from bayesbench.analysis.failures import failure_rates
from bayesbench.analysis.ranking.result import Ranking
from bayesbench.analysis.request import Request
from bayesbench.caching import cached_property
from bayesbench.output import digits, markup, plots
from bayesbench.output.export import page_of
from bayesbench.output.files import replacing
from bayesbench.output.page import Block, Paragraph, Table
from bayesbench.output.words import comparison as comparison_words
from bayesbench.output.words import design as phrases
from bayesbench.output.words import ranking as ranking_words

_MOST_ROWS = 12


def _blocks(*blocks: Block) -> str:
    return markup.to_html(list(blocks))


def _table(caption: str, frame: pd.DataFrame) -> str:
    """A long table starts folded."""
    table = Table.of(digits.as_text(frame), most=1000)
    if len(frame) <= 2 * _MOST_ROWS:
        return _blocks(Paragraph(caption), table)
    return f"<details><summary>{html.escape(caption)}</summary>{_blocks(table)}</details>"


def _figure(description: str, result: Any, kind: str | None = None, **options: Any) -> str:
    image = io.BytesIO()
    plots.figure(result, kind, **options).savefig(
        image, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<figure><img alt="{html.escape(description)}" src="{source}"></figure>'


@dataclass(frozen=True, eq=False)
class _Report:
    """Each method yields the HTML of one section."""

    ranking: Ranking
    level: float

    @cached_property
    def fit(self) -> Comparison:
        """The comparison that matters most: the leader against the runner-up, on the same runs."""
        ranking, options = self.ranking, self.ranking.request
        request = Request(margin=options.margin, scale=options.scale, seed=ranking.seed)
        return Comparison.fit(request.contrast(ranking.field.runs.select([0, 1])), request)

    @property
    def pair(self) -> str:
        return f"{self.fit.a} against {self.fit.b}"

    def answer(self) -> Iterator[str]:
        ranking, fit, level = self.ranking, self.fit, self.level
        summary, general = fit.summary(level), "population" in fit.targets[1:]
        leads = [ranking_words.answer(ranking, ranking.summary(level), level)] * (
            len(ranking.methods) > 2
        )
        alone = "The top two, with no allowance for there being other pairs: " * bool(leads)
        leads.append(
            f"{alone}{comparison_words.answer(fit, summary, level)} {comparison_words.sign(fit)}"
        )
        if general and not fit.contrast.constant:
            verdict = summary.loc[("population", "classical"), "verdict"]
            leads.append(
                f"If the scenarios stand for a wider population, the verdict on {fit.a} there "
                f"is: {verdict}."
            )
        lost = [Paragraph(text, note=True) for text in phrases.losses(ranking.field.runs)]
        yield _blocks(*map(Paragraph, leads), *lost, Paragraph(phrases.SCOPE))

    def design(self) -> Iterator[str]:
        runs = self.ranking.field.runs
        yield _blocks(*page_of(runs.table)[1:2])
        if runs.tally.failed.any():
            for by in ("method", "scenario")[: 1 + (len(runs.kept) > 1)]:
                rates = failure_rates(runs.table, runs.methods, by, self.level).query("failed > 0")
                yield _table(f"Failure rates by {by}, with Wilson limits", rates)

    def ranks(self) -> Iterator[str]:
        ranking, unit = self.ranking, ranking_words.win_unit(self.ranking)
        yield _figure("Each method's mean and rank set", ranking, "ranks", level=self.level)
        yield _blocks(*page_of(ranking, level=self.level)[2:-1])
        if ranking.request.cost:
            yield _figure("Mean score against mean cost", ranking, "cost", level=self.level)
        if len(ranking.methods) > 2:
            yield _figure("The probability of each rank", ranking, "probabilities")
        wins = ranking.wins(unit, level=self.level)
        yield _table(f"The share of {ranking_words.WIN_EVENTS[unit]}", wins)

    def comparisons(self) -> Iterator[str]:
        ranking = self.ranking
        yield _blocks(*page_of(self.fit, level=self.level)[:-1])
        yield _figure(f"Forest plot of {self.pair}", self.fit, "forest", level=self.level)
        if len(ranking.methods) > 2:
            leader = ranking.methods[0]
            table = (
                ranking.contrasts(level=self.level).xs("classical", level="approach").loc[[leader]]
            )
            kind = "Ratios a / b" if ranking.field.ratio else "Differences a - b"
            yield _table(f"{kind} for {leader}, with limits that hold for all pairs at once", table)

    def heterogeneity(self) -> Iterator[str]:
        fit = self.fit
        if len(fit.contrast.scenarios) == 1 or not fit.contrast.replicated:
            yield _blocks(
                Paragraph(
                    "Telling heterogeneity from Monte Carlo error needs several scenarios, "
                    "with replicates."
                )
            )
            return
        caption = (
            f"For {self.pair}, tau is the SD of the true contrasts across scenarios, and mc_error "
            "the typical standard error of one scenario's mean. More replicates reduce "
            "only the second."
        )
        yield _table(caption, fit.heterogeneity(self.level))
        yield _figure("The split of variance", fit, "variance", level=self.level)
        yield _table(
            "Each scenario's contrast",
            fit.scenarios(self.level).drop(columns=["interval", "replicates"]),
        )

    def sensitivity(self) -> Iterator[str]:
        sweep = self.fit.sensitivity(level=self.level)
        yield _blocks(*page_of(sweep))
        if len(sweep.rows.index.unique("axis")) > 1:
            yield _figure("The estimate under each choice", sweep)
        if len(self.fit.contrast.scenarios) > 1 and self.fit.contrast.replicated:
            tips = self.fit.tipping_points(level=self.level).query("amount < inf")
            if len(tips):
                caption = "The least changes that would alter the verdict or the winner"
                yield f'<div class="prose">{_table(caption, tips)}</div>'

    def diagnostics(self) -> Iterator[str]:
        checks = self.fit.findings
        states = ["matters" if x.matters else "unusual" if x.flagged else "fine" for x in checks]
        lead = f"Checks on {self.pair}. A finding matters if it could change the conclusion."
        rows = [[x.name, state, x.finding] for x, state in zip(checks, states, strict=True)]
        table = Table(["check", "result", "finding"], rows, [False] * 3)
        yield f'<div class="prose">{_blocks(Paragraph(lead), table)}</div>'

    def next_run(self) -> Iterator[str]:
        fit = self.fit
        target = self.ranking.field.target if self.ranking.field.target in fit.targets else None
        try:
            plan = fit.plan(target=target, level=self.level)
        except ValueError as reason:
            yield _blocks(Paragraph(str(reason)))
            return
        yield _blocks(
            Paragraph("To halve the width of the interval; cost counts replicates."), *page_of(plan)
        )
        yield _figure("Half-width against cost", plan)

    def methods(self) -> Iterator[str]:
        results = [self.ranking] * (len(self.ranking.methods) > 2) + [self.fit]
        yield _blocks(*(Paragraph(x.methods_paragraph(level=self.level)) for x in results))


def write(ranking: Ranking, path: str | os.PathLike[str], level: float, title: str | None) -> None:
    """Write the report of a ranked study."""
    if Path(path).suffix.lower() not in {".html", ".htm", ""}:
        raise ValueError(
            f"The report is HTML, so '{path}' should end in .html. Print it for a PDF."
        )
    report, design = _Report(ranking, level), ranking.field.runs.design
    sections = {
        "The answer": report.answer,
        "Design and failures": report.design,
        "Ranking": report.ranks,
        "Comparisons": report.comparisons,
        "Heterogeneity": report.heterogeneity,
        "Sensitivity": report.sensitivity,
        "Diagnostics": report.diagnostics,
        "What to run next": report.next_run,
        "Methods": report.methods,
    }
    template = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesbench.output", "."), autoescape=True
    ).get_template("report.html.jinja")
    with replacing(path) as draft:
        page = template.render(
            title=title or f"{len(ranking.methods)} methods compared on {design.score}",
            sections={heading: "\n".join(section()) for heading, section in sections.items()},
        )
        draft.write_text(page, encoding="utf-8")
