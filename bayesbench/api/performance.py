"""From a simulation's raw estimates to its table of performance measures."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import pandas as pd

from bayesbench.analysis.performance.record import PerformanceRecord, Roles
from bayesbench.api.result import Plottable, at_usual_levels
from bayesbench.api.study import Study
from bayesbench.base.arrays import Label
from bayesbench.base.options import MeasureName
from bayesbench.data.columns import Columns, names
from bayesbench.data.design import Design
from bayesbench.data.failures import Fallback, failure_policy
from bayesbench.data.read import read_table
from bayesbench.data.scenarios import Weights
from bayesbench.data.table import ScoreTable


class Performance(Plottable[PerformanceRecord]):
    """Bias, coverage and the other standard measures, by scenario and method.

    `performance` makes one.

    Plots: nested_loop, zip.
    """

    @property
    def measures(self) -> list[str]:
        """The measures that the given columns support. "size" is "power" under another aim."""
        return self._record.measures()

    def summary(
        self, measures: MeasureName | Sequence[MeasureName] | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Each measure with its Monte Carlo SE and interval.

        Parameters
        ----------
        measures
            One or several; by default all of `measures`.
        level
            The level of the Monte Carlo intervals. Proportions have Wilson limits.

        Returns
        -------
        pandas.DataFrame
            A row for each scenario, method and measure, with the scenario's columns, ``method``,
            ``measure``, ``estimate``, ``se``, ``lower``, ``upper`` and ``replicates``.
            ``model_se_error`` and ``precision_gain`` are in percent.
        """
        return self._record.summary(names(measures) or None, level)

    def study(self, measure: MeasureName) -> Study:
        """Take a measure into the paired comparison and ranking.

        Bias, coverage, size and the error in model SE are best when on target, so they are
        compared by an unbiased estimate of their squared distance from it.

        Parameters
        ----------
        measure
            The measure to use as the score.

        Returns
        -------
        Study
            With the same scenarios, replicates and failure policy.

        Examples
        --------
        >>> import bayesbench as bb
        >>> keys = {"scenario": ["n", "errors"], "replicate": "seed", "failures": "drop"}
        >>> measured = bb.performance(bb.example_path(), estimate="estimate", truth=1, **keys)
        >>> measured.study("rmse").compare("huber", "ols", seed=1).summary()["verdict"].iloc[0]
        'better'
        """
        return Study._of(self._record.scores(measure))

    def _usual_questions(self) -> Iterator[Callable[[], object]]:
        yield from at_usual_levels(self.summary)


def performance(
    data: object,
    *,
    estimate: str,
    truth: str | float,
    se: str | None = None,
    lower: str | None = None,
    upper: str | None = None,
    df: str | float | None = None,
    p_value: str | None = None,
    method: str | None = "method",
    scenario: Columns = None,
    replicate: Columns = None,
    level: float = 0.95,
    alpha: float = 0.05,
    null: float = 0.0,
    reference: Label | None = None,
    weights: Weights = None,
    failures: Literal["drop"] | Fallback | None = None,
    paired: bool = True,
    shared_seeds: bool | None = None,
    notes: str | None = None,
) -> Performance:
    """Estimate bias, coverage and the other standard measures from raw estimates.

    Parameters
    ----------
    data
        A long table with a row for each scenario, replicate and method, from any source that
        `Study` reads.
    estimate, truth
        The column of estimates; the true value, as a number or a column.
    se, lower, upper, df, p_value
        Optional columns. Without limits, intervals are ``estimate`` plus and minus a normal (or,
        with ``df``, a t) multiple of ``se``. Without p-values, the test is by that interval.
    method
        ``None`` if the table holds a single method.
    replicate
        With ``None`` every row is a replicate of its own, and methods are unpaired.
    level, alpha, null
        The intervals' nominal level, the tests' nominal size, and the value that they test.
    reference
        The method that ``precision_gain`` is measured against; the first by default.
    failures
        What to do with a run that lacks any of the given columns.
    scenario, weights, paired, shared_seeds, notes
        As in `Study`.

    Returns
    -------
    Performance
        The measures by scenario and method.

    Examples
    --------
    >>> runs = pd.DataFrame({"b": [0.8, 1.1, 1.3, 0.9, 1.4]})
    >>> result = performance(runs, estimate="b", truth=1, method=None)
    >>> result.summary("mse")[["estimate", "se"]].round(5).to_numpy().tolist()
    [[0.062, 0.02853]]
    """
    given = {
        "estimate": estimate,
        "truth": truth,
        "se": se,
        "lower": lower,
        "upper": upper,
        "df": df,
        "p_value": p_value,
    }
    columns = {role: source for role, source in given.items() if source is not None}
    roles = Roles(columns=columns, level=level, alpha=alpha, null=null, reference=reference)
    frame = read_table(data, [*names(method), *names(scenario), *names(replicate)], [estimate])
    if method is None:
        frame, method = frame.assign(_method=estimate), "_method"
    if replicate is None:
        frame, replicate, paired = frame.assign(_row=range(len(frame))), "_row", False
    design = Design(
        score=estimate,
        better="lower",
        method=method,
        scenario=names(scenario),
        replicate=names(replicate),
        failures=failure_policy(failures),
        paired=paired,
        shared_seeds=shared_seeds,
        notes=notes,
    )
    return Performance(PerformanceRecord(ScoreTable.build(frame, design, weights), roles))
