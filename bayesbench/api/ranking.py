"""The ranking of many methods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

import pandas as pd
from numpy.typing import ArrayLike

from bayesbench.analysis.ranking import average_ranks, diagnostics, questions, sensitivity, summary
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.sensitivity.tipping import Groups
from bayesbench.api.result import Plottable, Sampled, Table, at_usual_levels
from bayesbench.api.sensitivity import Sensitivity
from bayesbench.base import checks
from bayesbench.base.arrays import Floats, Label
from bayesbench.base.options import (
    Adjustment,
    AggregateName,
    Better,
    ContestUnit,
    TableAcross,
    TiesName,
    WinUnit,
)
from bayesbench.data.columns import names
from bayesbench.output.words.leaderboard import leaderboard

if TYPE_CHECKING:
    import xarray as xr

# With more, fitting every pair would make saving slow.
_FEW_METHODS = 20


class Ranking(Plottable[RankingFit], Sampled):
    """Many methods ranked by their weighted mean scores. Tables list the best first.

    `Study.rank` makes one.

    Plots: ranks, probabilities, contrasts, cost, profile, critical_difference, aggregates.
    """

    @property
    def methods(self) -> list[Label]:
        """The methods, best estimate first."""
        return self._record.methods

    @property
    def seed(self) -> int:
        """The seed that reproduces this ranking."""
        return self._record.options.seed

    @property
    def p_best(self) -> Floats:
        """For each of `methods`, the posterior probability of the best mean. Ties share it."""
        return summary.p_best(self._record)

    @property
    def posterior(self) -> "xr.Dataset":
        """Draws by ``chain``, ``draw`` and ``candidate``, read-only.

        ``mean`` is unbiased. ``pooled_mean`` allows for a close field, and ``rank`` is its rank.
        """
        return summary.draws(self._record)

    def summary(self, level: float = 0.95, *, margin: float | None = None) -> pd.DataFrame:
        """Each method's mean, rank set, and chance of having the best mean.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.
        margin
            The largest loss that does not matter; by default the ranking's.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``approach``), with ``mean``, ``se``, ``lower``, ``upper``,
            ``p_best``, ``rank_lower``, ``rank_upper``, ``in_best_set``, ``regret`` and, with a
            margin, ``p_near_best``. The rank limits hold for all methods at once, and so does the
            best set. ``regret`` is the expected loss from choosing that method, and ``p_near_best``
            the probability that the loss is within the margin. For ratios both are relative.

        Examples
        --------
        >>> import bayesbench as bb
        >>> ranking = bb.example_study().rank(seed=1)
        >>> bool(ranking.summary().loc[("ols", "classical"), "in_best_set"])
        False
        """
        return summary.summary(self._record, level, margin)

    def contrasts(
        self,
        adjust: Adjustment | None = "max_t",
        *,
        against: Label | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """``a - b``, or ``a / b``, for pairs of methods.

        The posterior rows are those of `Study.compare`, so each pair is fitted briefly.

        Parameters
        ----------
        adjust
            With ``"max_t"`` or ``"bonferroni"`` the intervals hold simultaneously; with ``"none"``,
            each holds alone.
        against
            One method to compare all others with; by default every pair is given.
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``a``, ``b``, ``approach``), with ``estimate``, ``se``, ``lower``,
            ``upper``.

        Examples
        --------
        >>> import bayesbench as bb
        >>> ranking = bb.example_study().rank(seed=1)
        >>> table = ranking.contrasts("none", against="ols")
        >>> f"{table.loc[('huber', 'ols', 'classical'), 'upper']:.4f}"
        '-0.0112'
        """
        return summary.contrasts(self._record, adjust or "none", against, level)

    def winner(self, level: float = 0.95) -> pd.DataFrame:
        """The top method's mean as observed, and corrected for having been selected.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``approach``), the latter ``naive`` or ``corrected``, with
            ``estimate``, ``se``, ``lower``, ``upper``.
        """
        return summary.winner(self._record, level)

    def rank_probabilities(self) -> pd.DataFrame:
        """The posterior probability that each method's mean takes each rank.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``method``, with a column for each ``rank`` from 1.
        """
        return summary.rank_probabilities(self._record)

    def scenarios(self, level: float = 0.95, *, adjust: Adjustment | None = None) -> pd.DataFrame:
        """Each method in each scenario. The first call fits every pair of methods.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.
        adjust
            With ``"max_t"`` or ``"bonferroni"`` the intervals hold for all methods and scenarios
            at once. By default each holds alone.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``scenario``, ``method``, ``approach``), with ``mean``, ``se``, ``lower``,
            ``upper`` and, for the posterior, ``p_best`` in that scenario.
        """
        return questions.scenarios(self._record, level, adjust)

    def wins(
        self, unit: WinUnit = "replicate", *, ties: TiesName | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """How often each method comes first. None of these is the chance of being best.

        Parameters
        ----------
        unit
            ``"replicate"`` ranks each replicate's weighted score over all scenarios, ``"run"`` each
            data set alone, and ``"scenario"`` each scenario's expected score.
        ties
            The rule for ties, as in `Study.rank`; by default the ranking's.
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``approach``), with ``estimate``, ``se``, ``lower``, ``upper``.
            If ties are a separate outcome, the last method is ``(tie)``.

        Examples
        --------
        >>> import bayesbench as bb
        >>> ranking = bb.example_study().rank(seed=1)
        >>> shares = ranking.wins("run").xs("classical", level="approach")["estimate"]
        >>> round(float(shares.sum()), 6)
        1.0
        """
        return questions.wins(self._record, unit, ties, level)

    def rank_frequencies(
        self, unit: ContestUnit = "replicate", *, ties: TiesName | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """How often each method takes each rank.

        Parameters
        ----------
        unit
            ``"replicate"`` ranks each replicate's weighted score over all scenarios, and ``"run"``
            each data set alone.
        ties
            The rule for ties, as in `Study.rank`; by default the ranking's.
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``rank``, ``approach``), with ``estimate``, ``se``, ``lower``,
            ``upper``.
        """
        return questions.rank_frequencies(self._record, unit, ties, level)

    def win_differences(
        self,
        unit: ContestUnit = "replicate",
        *,
        against: Label | None = None,
        ties: TiesName | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Paired differences between the frequencies of `wins`, unadjusted.

        Parameters
        ----------
        unit
            ``"replicate"`` ranks each replicate's weighted score over all scenarios, and ``"run"``
            each data set alone.
        against
            One method to compare all others with; by default every pair is given.
        ties
            The rule for ties, as in `Study.rank`; by default the ranking's.
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``a``, ``b``, ``approach``), with ``estimate``, ``se``, ``lower``,
            ``upper``.
        """
        return questions.win_differences(self._record, unit, against, ties, level)

    def average_ranks(self, level: float = 0.95) -> pd.DataFrame:
        """The mean over scenarios of each method's rank there, as leaderboards report it.

        Classically a scenario's ranks are those of its means. The posterior allows for Monte Carlo
        error in their order, so its first call fits every pair of methods.

        Parameters
        ----------
        level
            The level of the intervals, which are for the ranking's target.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``approach``), best first, with ``estimate``, ``se``,
            ``lower``, ``upper``.

        Examples
        --------
        >>> import bayesbench as bb
        >>> table = bb.example_study().rank(seed=1).average_ranks()
        >>> float(table.xs("classical", level="approach")["estimate"].sum().round(6))
        15.0
        """
        return average_ranks.average_ranks(self._record, checks.share("level", level))

    def rank_tests(self) -> pd.DataFrame:
        """Wilcoxon's signed-rank test on the scenario means of each pair, with Holm's adjustment.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``a``, ``b``), with the ``wins``, ``ties`` and ``losses`` of ``a`` over
            scenarios, ``p_value`` and ``p_holm``. Friedman's test is in ``attrs["friedman"]``.
            Scenarios count equally.
        """
        return average_ranks.rank_tests(self._record)

    def improvement(self, *, against: Label | None = None, level: float = 0.95) -> pd.DataFrame:
        """The probability that a run of ``a`` beats any one run of ``b`` in a random scenario.

        Parameters
        ----------
        against
            One method to compare all others with; by default every pair is given.
        level
            The level of the intervals, each of which holds alone.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``a``, ``b``), with ``estimate``, ``se``, ``lower``, ``upper``. Ties count
            half.
        """
        return questions.improvement(self._record, against, level)

    def table(
        self, *, digits: int | None = None, across: TableAcross = "method", level: float = 0.95
    ) -> Table:
        """The table of a paper: each scenario's raw mean (SE), with the summary rows beneath.

        Parameters
        ----------
        digits
            Decimals; by default two digits of each scenario's typical SE.
        across
            Whether the methods or the scenarios are the columns.
        level
            The level of the tests that tell a scenario's best from the rest.

        Returns
        -------
        Table
            Of text cells. The best, and those not told apart from it, are marked.
        """
        return Table._of(leaderboard(self._record, digits, across, level))

    def diagnostics(self) -> pd.DataFrame:
        """Check whether one scenario, one run or the design's keys decide the winner.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``check``, with ``statistic``, ``value``, ``flagged``, ``matters`` and
            ``finding``, as in `Comparison.diagnostics`. Findings that matter are printed with the
            ranking.

        Examples
        --------
        >>> import bayesbench as bb
        >>> ranking = bb.example_study().rank(seed=1)
        >>> bool(ranking.diagnostics().loc["copied_replicates", "flagged"])
        False
        """
        return diagnostics.diagnostics(self._record)

    def bootstrap(self, resamples: int = 2000, *, level: float = 0.95) -> pd.DataFrame:
        """How the means, ranks and winner vary when whole rows are resampled.

        These rank limits describe stability. Near ties they are too narrow to be confidence
        limits; those are in `summary`. ``mean_rank`` is the rank of a method's overall mean,
        averaged over resamples. A leaderboard's rank, averaged over scenarios, is `average_ranks`.

        Parameters
        ----------
        resamples
            How many resamples to draw.
        level
            The level of the percentile limits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``approach``), with ``mean``, ``se``, ``lower``, ``upper`` and,
            over the resamples, ``share_first``, ``mean_rank``, ``rank_lower`` and ``rank_upper``.
        """
        return questions.bootstrap(self._record, resamples, level)

    def aggregates(
        self,
        which: AggregateName | Sequence[AggregateName] = ("iqm", "median", "mean"),
        *,
        optimum: float | None = None,
        resamples: int = 2000,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Robust summaries with stratified bootstrap intervals.

        Parameters
        ----------
        which
            ``"iqm"`` is the mean of the middle half of all runs, and ``"median"`` the median of the
            scenario means. All follow the scenario weights, and take the scores as they are,
            whatever the ranking's scale. ``"optimality_gap"`` is the mean amount by which runs fall
            short of ``optimum``.
        optimum
            By default 1; for raw scores that are better when lower, 0.
        resamples
            How many resamples to draw.
        level
            The level of the percentile limits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``aggregate``), with ``estimate``, ``se``, ``lower``, ``upper``.
        """
        return questions.aggregates(self._record, names(which), resamples, level, optimum)

    def profile(
        self, thresholds: ArrayLike | None = None, *, resamples: int = 2000, level: float = 0.95
    ) -> pd.DataFrame:
        """The performance profile: the weighted share of runs better than each threshold.

        Parameters
        ----------
        thresholds
            Scores; by default 34 quantiles of all the runs.
        resamples
            How many resamples to draw.
        level
            The level of the percentile limits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``threshold``), with ``estimate``, ``se``, ``lower``, ``upper``.
        """
        return questions.profile(self._record, thresholds, resamples, level)

    def costs(
        self, *, quantile: float = 0.9, limit: float | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Summarise the ranking's ``cost`` column for each method.

        Parameters
        ----------
        quantile
            The high quantile to report.
        limit
            A cost whose chance of being exceeded is wanted.
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``method``, ``measure``), with ``estimate``, ``se``, ``lower``, ``upper``
            and ``interval``. The measures are ``mean``, ``log_mean`` (the mean log cost, if no cost
            is 0), ``quantile`` and ``exceeds_limit``.
        """
        return questions.costs(self._record, quantile, limit, level)

    def pareto(
        self, scores: Mapping[str, Better] | None = None, *, resamples: int = 2000
    ) -> pd.DataFrame:
        """Which methods no other beats on every score.

        Parameters
        ----------
        scores
            Further columns, each with its better direction; by default the cost.
        resamples
            How many resamples to draw.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``method``, with the mean of each score, ``on_front``, and ``p_front``: the
            share of resamples in which it is on the front.
        """
        return questions.pareto(self._record, scores, resamples)

    def trade_off(self, rate: float | Mapping[str, float]) -> "Ranking":
        """Rank again, charging each run for its cost.

        Parameters
        ----------
        rate
            The units of score to give up for each unit of cost. A mapping gives a rate for each of
            several columns; a negative rate rewards a column.

        Returns
        -------
        Ranking
            Of the charged scores, with the same options.
        """
        return Ranking(questions.trade_off(self._record, rate))

    def sensitivity(
        self,
        *,
        cross: bool = False,
        level: float = 0.95,
        executor: Executor | None = None,
        **axes: Any,
    ) -> Sensitivity:
        """Rank again under other choices, following the best mean and the most frequent winner.

        Parameters
        ----------
        cross
            Fit every combination of the named axes, rather than one change at a time.
        level
            The level of the intervals and verdicts.
        executor
            A ``concurrent.futures`` executor for the refits.
        **axes
            Any of ``score`` (pairs of column and direction), ``normalize``, ``weights``,
            ``leave_out`` (scenarios),
            ``ties``, ``tolerance``, ``candidates`` (lists of methods) and
            ``failures``. Each takes a list of values, a mapping from label to value, True for the
            usual values, or False to leave it out of the full sweep.

        Returns
        -------
        Sensitivity
            The winners under each choice.
        """
        return Sensitivity(sensitivity.sensitivity(self._record, axes, cross, level, executor))

    def tipping_points(self, groups: Groups | None = None) -> pd.DataFrame:
        """The least change that gives another method the best mean.

        Parameters
        ----------
        groups
            Names for lists of scenarios that weight may move toward. The default is each level of
            each factor.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``conclusion``, ``change``), with ``amount``, ``before``, ``after`` and
            ``detail``. For weights, ``amount`` is the share of all weight that moves. For failed
            runs, it is how much worse than the method's mean in that scenario they would have to
            score. It is infinite if no such change would do.
        """
        return sensitivity.tipping_points(self._record, groups)

    def _usual_questions(self) -> Iterator[Callable[[], object]]:
        yield from at_usual_levels(self.summary, self.to_text)
        yield from (partial(self.wins, unit) for unit in get_args(ContestUnit))
        yield from (self.winner, self.rank_probabilities, self.costs, self.pareto, self.diagnostics)
        if len(self.methods) <= _FEW_METHODS:
            yield self.contrasts
