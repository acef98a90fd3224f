"""A calibrated cutoff."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from bayesbench.analysis.calibration import nulls as inputs
from bayesbench.analysis.calibration.record import CalibrationRecord
from bayesbench.analysis.calibration.selection import Selection
from bayesbench.api.result import Plottable, at_usual_levels
from bayesbench.base import checks, limits
from bayesbench.base.options import CutoffRule, RejectSide


class Calibration(Plottable[CalibrationRecord]):
    """A cutoff, the evidence for it, and its own uncertainty.

    `calibrate` makes one.

    Plots: rates.
    """

    @property
    def cutoff(self) -> float | None:
        """The chosen cutoff, or None if nothing passes."""
        return self._record.cutoff()

    @property
    def guaranteed(self) -> bool:
        """Whether there is a cutoff, chosen by a rule that carries the stated confidence."""
        return self._record.guaranteed()

    @property
    def p_within(self) -> float:
        """The posterior probability that the cutoff's rate is within alpha in every scenario."""
        return self._record.p_within()

    @property
    def seed(self) -> int:
        """The seed that reproduces the posterior rows."""
        return self._record.seed

    def rates(self, level: float = 0.95) -> pd.DataFrame:
        """The false-positive rate of each candidate, from lenient to strict.

        Parameters
        ----------
        level
            The level of the two-sided limits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``scenario``, ``cutoff``, ``approach``), with ``estimate``, ``se``,
            ``lower``, ``upper`` (Wilson's, or the posterior's), ``bound``, ``positives``, ``runs``,
            ``smoothed`` and ``p_within``. ``bound`` is one-sided, and in classical rows is the one
            that the rule uses. ``smoothed`` is the isotonic fit, and ``p_within`` the posterior
            probability of a rate within alpha.
        """
        return self._record.rates(level)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The rate at the chosen cutoff, or at the strictest if nothing passes.

        Parameters
        ----------
        level
            The level of the two-sided limits.

        Returns
        -------
        pandas.DataFrame
            Those rows of `rates`, with ``chosen`` in place of ``smoothed``.

        Examples
        --------
        >>> float(calibrate(range(1, 1001)).summary()["estimate"].iloc[0])
        0.038
        """
        return self._record.summary(level)

    def uncertainty(self, level: float = 0.95) -> pd.DataFrame:
        """Intervals for the cutoff at which the highest true rate equals alpha.

        Parameters
        ----------
        level
            The level of the intervals.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``approach`` (``delta``, ``order_statistic`` if statistics were given, and
            ``posterior``), with ``estimate``, ``se``, ``lower``, ``upper`` and ``interval``.
        """
        return self._record.uncertainty(level)

    def undecided(self) -> list[float]:
        """The candidates that the simulation shows neither to meet the target nor to miss it.

        Returns
        -------
        list of float
            From lenient to strict.
        """
        return self._record.undecided()

    def monotonicity(self) -> pd.DataFrame:
        """How far each scenario's rates depart from those of nested rules.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``scenario``, with ``rises`` (stricter steps at which the rate goes up),
            ``largest_rise``, ``unnested_decisions`` and ``largest_smoothing``. All are 0 for nested
            rules.
        """
        return self._record.monotonicity()

    def runs_needed(self, rate: float | None = None, *, chance: float = 0.8) -> int | None:
        """The runs per scenario for a fresh simulation to pass a cutoff.

        Adding runs until one passes voids the guarantee.

        Parameters
        ----------
        rate
            The cutoff's true rate. The default is the observed rate of the most lenient candidate
            below alpha that did not pass.
        chance
            The wanted probability of passing.

        Returns
        -------
        int or None
            None if no number would do.

        Examples
        --------
        >>> calibrate(range(1, 1001)).runs_needed(0)
        59
        """
        return self._record.runs_needed(rate, chance=chance)

    def validate(
        self, statistics: Any = None, *, positives: int | None = None, runs: int | None = None
    ) -> pd.DataFrame:
        """Check the cutoff on an independent null simulation.

        Parameters
        ----------
        statistics
            An array, or a mapping by scenario; by default those given to `calibrate` as
            ``validation``.
        positives, runs
            Instead of statistics, the count of positives at the cutoff among so many runs.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``scenario``, with the rate's ``estimate``, ``se``, ``lower``, ``upper``
            (Wilson's, at 95%), its one-sided ``bound``, ``runs`` and ``passes``.
        """
        return self._record.validate(statistics, positives=positives, runs=runs)

    def power(self, statistics: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Power at the cutoff, at the point estimate's cutoff, and the power given up between.

        Parameters
        ----------
        statistics
            Simulated under an alternative: an array, or a mapping by scenario. By default those
            given to `calibrate` as ``alternative``.
        level
            The level of Wilson's limits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``scenario``, ``quantity``), with ``estimate``, ``se``, ``lower``,
            ``upper``.
        """
        return self._record.power(statistics, level)

    def _usual_questions(self) -> Iterator[Callable[[], object]]:
        yield from at_usual_levels(self.summary, self.to_text)
        yield from (self.rates, self.uncertainty, self.undecided, self.monotonicity)
        yield from (self.runs_needed, self.validate, self.power, self._record.p_within)


def calibrate(
    statistics: Any = None,
    *,
    alpha: float = 0.05,
    confidence: float = 0.95,
    candidates: Any = None,
    rule: CutoffRule = "fixed_sequence",
    reject: RejectSide = "above",
    decisions: Any = None,
    counts: Any = None,
    runs: int | Mapping[Any, int] | None = None,
    validation: Any = None,
    alternative: Any = None,
    seed: int | None = None,
) -> Calibration:
    """Choose the most lenient cutoff whose false-positive rate is shown to be within ``alpha``.

    Parameters
    ----------
    statistics
        Simulated under the null: an array, or a mapping from null scenario to array.
    alpha
        The highest false-positive rate that is acceptable.
    confidence
        The probability that the chosen cutoff's true rate is within ``alpha`` in every scenario.
    candidates
        The cutoffs to choose among, fixed in advance. By default, the statistics themselves.
    rule
        ``"fixed_sequence"`` walks from the strictest candidate and stops at the first that fails.
        ``"bonferroni"`` and ``"band"`` bound all candidates at once, the band using their
        correlation. ``"point"`` trusts the estimates, and has no guarantee.
    reject
        ``"above"`` if a run is positive when its statistic is greater than the cutoff, or
        ``"below"`` if when it is less.
    decisions, counts, runs
        Instead of statistics: 0/1 decisions with a row per run and a column per candidate, or
        each candidate's count of positives among ``runs``. Each may be a mapping by scenario.
    validation, alternative
        Statistics from an independent null simulation, and from one under an alternative.
    seed
        For the posterior rows; the cutoff does not depend on it.

    Returns
    -------
    Calibration
        The cutoff, the evidence for it, and its own uncertainty.

    Examples
    --------
    >>> calibrate(range(1, 1001)).cutoff
    962.0
    """
    checks.one_of("rule", rule, CutoffRule)
    checks.one_of("reject", reject, RejectSide)
    sign = 1 if reject == "above" else -1
    if sum(x is not None for x in (statistics, decisions, counts)) != 1:
        raise ValueError("Give exactly one of statistics, decisions= and counts=.")
    if candidates is None and isinstance(decisions, pd.DataFrame):
        candidates = decisions.columns
    if candidates is None and statistics is None:
        raise ValueError("decisions= and counts= need candidates=, the cutoff of each column.")
    grid, order = (
        (None, None) if candidates is None else inputs.oriented_candidates(candidates, sign)
    )
    if grid is None or order is None or statistics is not None:
        nulls = inputs.from_statistics(statistics, sign)
    elif decisions is not None:
        nulls = inputs.from_decisions(decisions, grid, order)
    else:
        nulls = inputs.from_counts(counts, runs, grid, order)
    checks.whole("The number of candidates", 1 if grid is None else len(grid), 1, limits.CANDIDATES)
    target = checks.share("alpha", alpha), checks.share("confidence", confidence)
    selection = Selection(list(nulls.values()), grid, *target, rule)
    others = {"validation": validation, "alternative": alternative}
    extra: dict[str, Any] = {
        name: inputs.from_statistics(x, sign, name) for name, x in others.items() if x is not None
    }
    return Calibration(CalibrationRecord(tuple(nulls), selection, sign, checks.seed(seed), **extra))
