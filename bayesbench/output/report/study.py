"""The whole analysis of a study as one self-contained HTML page."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import pandas as pd

from bayesbench.analysis.comparison import sensitivity, summary
from bayesbench.analysis.comparison.diagnostics import diagnostics
from bayesbench.analysis.comparison.heterogeneity import heterogeneity
from bayesbench.analysis.comparison.tipping import tipping_points
from bayesbench.analysis.failure_rates import failure_rates
from bayesbench.analysis.planning.designs import plan
from bayesbench.analysis.planning.options import PlanOptions
from bayesbench.analysis.ranking import questions
from bayesbench.analysis.ranking import sensitivity as ranking_sensitivity
from bayesbench.analysis.ranking import summary as ranking_tables
from bayesbench.analysis.ranking.diagnostics import diagnostics as ranking_diagnostics
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import FailuresBy, Target
from bayesbench.data.matching import with_own_keys
from bayesbench.estimation.estimand import POPULATION
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.options import CompareOptions
from bayesbench.estimation.record import Record
from bayesbench.output import views
from bayesbench.output.page import Paragraph, Table
from bayesbench.output.report import html
from bayesbench.output.words import comparison as comparison_words
from bayesbench.output.words import design as phrases
from bayesbench.output.words import ranking as ranking_words
from bayesbench.output.words import study as study_words
from bayesbench.output.words import table as bare_table
from bayesbench.output.words.leaderboard import leaderboard
from bayesbench.output.words.nouns import Nouns

_PRINTABLE_METHODS = 4


def _sweep(sweep: SweepRecord) -> Iterator[str]:
    yield html.blocks(*views.page(sweep))
    if len(sweep.rows.index.unique("axis")) > 1:
        yield html.figure("The estimate under each choice", sweep)


def _tips(caption: str, points: pd.DataFrame) -> Iterator[str]:
    if len(tips := points.query("amount < inf")):
        yield f'<div class="prose">{html.table(caption, tips)}</div>'


def _checks(subject: str, diagnostics: pd.DataFrame) -> str:
    checks = list(diagnostics.itertuples())
    states = ["matters" if x.matters else "unusual" if x.flagged else "fine" for x in checks]
    lead = f"Checks on {subject}. A finding matters if it could change the conclusion."
    rows = [[x.Index, state, x.finding] for x, state in zip(checks, states, strict=True)]
    table = Table(["check", "result", "finding"], rows, [False] * 3)
    return f'<div class="prose">{html.blocks(Paragraph(lead), table)}</div>'


@dataclass(frozen=True, eq=False)
class _Report:
    """Each method yields the HTML of one section."""

    ranking: RankingFit
    level: float

    @cached_property
    def fit(self) -> Fit:
        """The comparison that matters most: the leader against the runner-up, on the same runs."""
        ranked = self.ranking.options
        options = CompareOptions(
            margin=ranked.margin, scale=ranked.scale, looks=ranked.looks, seed=ranked.seed
        )
        contrast = options.contrast(with_own_keys(self.ranking.runs, [0, 1]))
        if (estimand := self.ranking.means.estimand) in contrast.estimands:
            options = replace(options, target=cast(Target, estimand.name))
        return Fit.of(contrast, options)

    @cached_property
    def standings(self) -> pd.DataFrame:
        return ranking_tables.summary(self.ranking, self.level)

    @property
    def pair(self) -> str:
        return f"{self.fit.contrast.a} against {self.fit.contrast.b}"

    @property
    def has_others(self) -> bool:
        return len(self.ranking.methods) > 2

    def answer(self) -> Iterator[str]:
        ranking, fit, level, contrast = self.ranking, self.fit, self.level, self.fit.contrast
        table = summary.summary(fit, level)
        leads = [f"{comparison_words.answer(fit, table, level)} {comparison_words.sign(fit)}"]
        if self.has_others:
            leads = [
                ranking_words.answer(ranking, self.standings, level),
                f"The top two, with no allowance for there being other pairs: {leads[0]}",
            ]
        if POPULATION in contrast.estimands and fit.target != POPULATION and not contrast.constant:
            verdict = table.loc[(POPULATION.name, "classical"), "verdict"]
            leads.append(
                f"If the scenarios stand for a wider population, the verdict on {self.pair} "
                f"there is: {verdict}."
            )
        notes = [*phrases.losses(ranking.runs), *ranking_words.findings(ranking)]
        lost = [Paragraph(text, note=True) for text in notes]
        yield html.blocks(*map(Paragraph, leads), *lost, Paragraph(phrases.SCOPE))

    def design(self) -> Iterator[str]:
        runs = self.ranking.runs
        yield html.blocks(study_words.facts(runs.table))
        if runs.tally.failed.any():
            groupings: list[FailuresBy] = (
                ["method", "scenario"] if len(runs.kept) > 1 else ["method"]
            )
            for by in groupings:
                rates = failure_rates(runs.table, runs.methods, by, self.level).query("failed > 0")
                yield html.table(f"Failure rates by {by}, with Wilson limits", rates)

    def ranks(self) -> Iterator[str]:
        ranking, unit = self.ranking, ranking_words.win_unit(self.ranking)
        yield html.figure("Each method's mean and rank set", ranking, "ranks", level=self.level)
        yield html.blocks(*ranking_words.details(ranking, self.standings, self.level))
        if self.has_others and len(ranking.runs.scenarios) > 1:
            yield html.figure("Average ranks", ranking, "critical_difference", level=self.level)
            whole = leaderboard(ranking, None, "method", self.level)
            leaders = replace(whole, frame=whole.frame.iloc[:, : 1 + _PRINTABLE_METHODS])
            cells = html.blocks(*bare_table.page(leaders))
            yield f"<details><summary>The leaders in each scenario</summary>{cells}</details>"
        if ranking.options.cost:
            yield html.figure("Mean score against mean cost", ranking, "cost", level=self.level)
        if self.has_others:
            yield html.figure("The probability of each rank", ranking, "probabilities")
        wins = questions.wins(ranking, unit, None, self.level)
        yield html.table(f"The share of {ranking_words.WIN_EVENTS[unit]}", wins)

    def comparisons(self) -> Iterator[str]:
        ranking = self.ranking
        yield html.blocks(*comparison_words.body(self.fit, self.level))
        yield html.figure(f"Forest plot of {self.pair}", self.fit, "forest", level=self.level)
        if self.has_others:
            leader = ranking.methods[0]
            table, words = ranking_tables.leader_contrasts(ranking, self.level), ranking.scale.words
            kind = f"{words.contrast.capitalize()}s a {words.symbol} b"
            yield html.table(
                f"{kind} for {leader}, with limits that hold for all pairs at once", table
            )

    def heterogeneity(self) -> Iterator[str]:
        fit = self.fit
        if len(fit.contrast.scenarios) == 1 or not fit.contrast.replicated:
            yield html.blocks(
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
        yield html.table(caption, heterogeneity(fit, self.level))
        yield html.figure("The split of variance", fit, "variance", level=self.level)
        yield html.table(
            "Each scenario's contrast",
            summary.scenarios(fit, self.level).drop(columns=["interval", "replicates"]),
        )

    def sensitivity(self) -> Iterator[str]:
        ranking, contrast = self.ranking, self.fit.contrast
        several = len(contrast.scenarios) > 1
        if self.has_others:
            yield from _sweep(ranking_sensitivity.sensitivity(ranking, {}, False, self.level, None))
            if several:
                tips = ranking_sensitivity.tipping_points(ranking, None)
                yield from _tips("The least changes that would let any rival win", tips)
            return
        yield from _sweep(sensitivity.sensitivity(self.fit, {}, level=self.level))
        if several and contrast.replicated:
            tips = tipping_points(self.fit, None, self.level)
            yield from _tips("The least changes that would alter the verdict or the winner", tips)

    def diagnostics(self) -> Iterator[str]:
        if self.has_others:
            yield _checks("the ranking", ranking_diagnostics(self.ranking))
        yield _checks(self.pair, diagnostics(self.fit))

    def next_run(self) -> Iterator[str]:
        try:
            planned = plan(self.fit, PlanOptions(level=self.level))
        except NotApplicableError as reason:
            yield html.blocks(Paragraph(str(reason)))
            return
        lead = Paragraph("To halve the width of the interval; cost counts replicates.")
        yield html.blocks(lead, *views.page(planned))
        yield html.figure("Half-width against cost", planned)

    def methods(self) -> Iterator[str]:
        records: list[Record] = [self.ranking, self.fit] if self.has_others else [self.fit]
        yield html.blocks(
            *(Paragraph(views.methods_paragraph(x, level=self.level)) for x in records)
        )


def write(
    ranking: RankingFit, path: str | os.PathLike[str], level: float, title: str | None
) -> None:
    """Write the report of a ranked study."""
    report, design = _Report(ranking, level), ranking.runs.design
    sections = {
        "The answer": report.answer,
        "Ranking": report.ranks,
        "Design and failures": report.design,
        "Comparisons": report.comparisons,
        "Heterogeneity": report.heterogeneity,
        "Sensitivity": report.sensitivity,
        "Diagnostics": report.diagnostics,
        "What to run next": report.next_run,
        "Methods": report.methods,
    }
    title = title or f"{len(ranking.methods)} methods compared on {design.score}"
    html.write(path, title, sections, Nouns.of(ranking.runs))
