"""From a simulation's raw estimates to its table of performance measures."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from bayesbench.analysis.performance import replicates, scores
from bayesbench.analysis.performance.measures import measure_named
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.performance.simulation import Roles, Simulation
from bayesbench.api.comparison import Comparison
from bayesbench.api.plan import Plan
from bayesbench.api.result import Plottable, Table, at_usual_levels
from bayesbench.api.study import Study
from bayesbench.base import checks, limits
from bayesbench.base.arrays import Label
from bayesbench.base.options import Across, McseName, MeasureName
from bayesbench.data.columns import Columns, column, names
from bayesbench.data.design import Design
from bayesbench.data.failures import ByMethod, Fallback, failure_policy
from bayesbench.data.labels import encode, locate, with_one_label
from bayesbench.data.read import read_table
from bayesbench.data.scenarios import Weights
from bayesbench.data.table import ScoreTable
from bayesbench.output import views
from bayesbench.output.page import Page
from bayesbench.output.words.paper_table import paper_table, usual_measures
from bayesbench.output.words.performance import with_footnotes

Measures = MeasureName | Sequence[MeasureName] | None


class Performance(Plottable[PerformanceRecord]):
    """Bias, coverage and the other standard measures, by estimand, scenario and method.

    `performance` makes one. Nothing is ever averaged across estimands.

    Plots: nested_loop, lollipop, heat_map, zip, scatter.
    """

    @property
    def measures(self) -> list[str]:
        """The measures that the given columns and scenarios support."""
        return self._record.measures()

    @property
    def estimands(self) -> list[Label]:
        """The estimands' labels; none, if no column names them."""
        return self._record.estimands

    def summary(
        self, measures: Measures = None, *, by: Columns = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Each measure with its Monte Carlo SE and interval.

        Parameters
        ----------
        measures
            One or several; by default all of `measures`.
        by
            The factors to keep; the others are averaged over, with the scenarios' weights. ``[]``
            averages over all. Averages are signed, so use `assess` to ask whether bias is absent.
        level
            The level of the Monte Carlo intervals. Proportions have Wilson limits.

        Returns
        -------
        pandas.DataFrame
            A row for each scenario, method and measure that is defined there. It has any
            ``estimand``, the scenario's columns, ``method``, ``measure``, ``estimate``, ``se``,
            ``lower``, ``upper``, ``replicates``, and the ``runs`` of those that were used.
            ``model_se_error`` and ``precision_gain`` are in percent.
        """
        return self._record.summary(
            names(measures) or None, level, None if by is None else names(by)
        )

    def failures(self, *, level: float = 0.95) -> pd.DataFrame:
        """How many runs converged.

        Parameters
        ----------
        level
            The level of Wilson's limits.

        Returns
        -------
        pandas.DataFrame
            A row for each estimand, scenario and method, with ``attempted``, ``failed``, the
            ``runs`` that the policy leaves, and the rate of failure's ``estimate``, ``se``,
            ``lower`` and ``upper``.
        """
        return self._record.failures(level)

    def table(
        self,
        measures: Measures = None,
        *,
        estimand: Label | None = None,
        by: Columns = None,
        digits: int | None = None,
        across: Across = "measure",
        level: float = 0.95,
    ) -> Table:
        """The table of a paper: estimate (Monte Carlo SE), with off-target cells marked.

        Parameters
        ----------
        measures
            By default bias, empirical SE, MSE and coverage; with p-values, size and power too.
        estimand
            One to show; by default all.
        by
            The factors to keep, as in `summary`.
        digits
            Decimals; percentages get two fewer, and at least one. By default, two digits of the
            typical Monte Carlo SE.
        across
            Whether the measures or the methods are the columns.
        level
            The level of the intervals that decide what is off target.

        Returns
        -------
        Table
            Of text cells, with a column for each factor and one for the converged runs.

        Examples
        --------
        >>> runs = pd.DataFrame({"b": [0.8, 1.1, 1.3, 0.9, 1.4]})
        >>> performance(runs, estimate="b", truth=1, method=None).table("bias").summary()["Bias"][0]
        '0.10 (0.11)'
        """
        factors = None if by is None else names(by)
        options: dict[str, Any] = {
            "by": factors,
            "digits": digits,
            "across": across,
            "level": level,
        }
        table = paper_table(self._record, names(measures), estimand=estimand, **options)
        return Table._of(with_footnotes(table, self._record.chosen(estimand)))

    def compare(
        self,
        a: Label,
        b: Label,
        measure: MeasureName,
        *,
        estimand: Label | None = None,
        **options: Any,
    ) -> Comparison:
        """The paired difference ``a - b`` in a measure, signed and in its own units.

        Parameters
        ----------
        a, b
            The methods. For a measure with a target, verdicts say whether ``a`` is closer to it.
        measure
            The measure.
        estimand
            Which one, if there are several.
        **options
            Those of `Study.compare`, such as ``margin``, ``factors`` and ``seed``.

        Returns
        -------
        Comparison
            On the runs that both methods have.

        Examples
        --------
        >>> import bayesbench as bb
        >>> keys = {"scenario": ["n", "errors"], "replicate": "seed", "failures": "by_method"}
        >>> measured = bb.performance(bb.example_path(), estimate="estimate", truth=1, **keys)
        >>> measured.compare("huber", "ols", "rmse", seed=1).summary()["verdict"].iloc[0]
        'better'
        """
        measure_named(measure).require_own_units("margin", options.get("margin"), 0.5)
        table = scores.scores(self._record.part(estimand), measure, [a, b])
        return Study._of(table).compare(a, b, **options)

    def assess(
        self, method: Label, measure: MeasureName, *, estimand: Label | None = None, **options: Any
    ) -> Comparison:
        """One method's measure less its target: 0, the nominal level or alpha.

        Parameters
        ----------
        method
            The method. The verdict ``worse`` means off target, and ``equivalent`` on target within
            the margin. Distances of opposite sign in different scenarios do not cancel there.
        measure
            A measure that has a target.
        estimand
            Which one, if there are several.
        **options
            Those of `Study.compare`. With ``factors``, it shows what drives the measure.

        Returns
        -------
        Comparison
            Of the method with its target, on its own runs.
        """
        measure_named(measure).require_own_units("margin", options.get("margin"), 0.5)
        table = scores.against_aim(self._record.part(estimand), measure, method)
        return Study._of(table).compare(method, table.methods[-1], **options)

    def study(self, measure: MeasureName, *, estimand: Label | None = None) -> Study:
        """Take a measure into the comparisons and rankings, in its own units.

        Its comparisons are those of `compare`. A measure with a target is ranked by its typical
        (root mean square) distance from it.

        Parameters
        ----------
        measure
            The measure to use as the score.
        estimand
            Which one, if there are several.

        Returns
        -------
        Study
            Of the methods that have the measure, with the same scenarios and replicates.
        """
        return Study._of(scores.scores(self._record.part(estimand), measure))

    def plan(
        self,
        mcse: Mapping[MeasureName, float],
        *,
        estimand: Label | None = None,
        chance: float = 0.8,
    ) -> Plan:
        """The replicates that give every method and scenario these Monte Carlo SEs.

        Parameters
        ----------
        mcse
            The largest SE wanted for each measure, in its own units: ``{"coverage": 0.005}``.
        estimand
            One to plan for; by default all.
        chance
            The wanted probability that the hardest method and scenario reach it.

        Returns
        -------
        Plan
            Replicates to attempt, allowing for those that will fail.
        """
        parts = self._record.chosen(estimand)
        return Plan(replicates.plan(parts, self._goals(mcse, parts), chance))

    def _goals(self, mcse: object, parts: Sequence[Simulation]) -> dict[str, float]:
        if not (isinstance(mcse, Mapping) and mcse):
            raise TypeError(
                f"mcse must name each measure, as in {{'coverage': 0.005}}, not {mcse!r}."
            )
        self._record.checked(list(mcse), parts)
        for name, goal in mcse.items():
            measure_named(name).require_own_units("mcse", goal, 0.1)
        return dict(mcse)

    def report(
        self,
        path: str | os.PathLike[str] = "results.html",
        *,
        measures: Measures = None,
        mcse: Mapping[MeasureName, float] | None = None,
        level: float = 0.95,
        title: str | None = None,
    ) -> Path:
        """Write a paper's results section as one self-contained HTML page.

        Parameters
        ----------
        path
            The file to write.
        measures
            By default those of `table`.
        mcse
            The goals for the replicates still needed, as in `plan`. By default, half a point for
            coverage and size, and one for power.
        level
            The level of every interval and test.
        title
            The page's heading.

        Returns
        -------
        pathlib.Path
            The path that was written.
        """
        from bayesbench.output.report import performance  # Matplotlib is slow to import

        record = self._record
        chosen = record.checked(names(measures) or usual_measures(record), record.parts)
        goals = None if mcse is None else self._goals(mcse, record.parts)
        performance.write(record, path, chosen, goals, level, title)
        return Path(path)

    def _with_digits(self, digits: int | None, options: dict[str, Any]) -> Page:
        return views.page(self._record, digits=digits, **options)

    def _usual_questions(self) -> Iterator[Callable[[], object]]:
        yield from at_usual_levels(self.summary)
        yield self.failures


def performance(
    data: object,
    *,
    estimate: str | None = None,
    truth: str | float | Mapping[Label, str | float] | None = None,
    se: str | None = None,
    lower: str | None = None,
    upper: str | None = None,
    df: str | float | None = None,
    p_value: str | None = None,
    method: Columns = "method",
    estimand: str | None = None,
    scenario: Columns = None,
    replicate: Columns = None,
    level: float = 0.95,
    alpha: float = 0.05,
    null: float = 0.0,
    reference: Label | None = None,
    weights: Weights = None,
    failures: Literal["by_method", "drop"] | Fallback | None = None,
    mcse: McseName = "robust",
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
        The column of estimates; the true value, as a number, a column, or a mapping from
        estimand to either. A study of tests needs only ``p_value`` and, to tell size from power,
        ``truth``.
    se, lower, upper, df, p_value
        Optional columns. Without limits, intervals are ``estimate`` plus and minus a normal (or,
        with ``df``, a t) multiple of ``se``. Without p-values, the test is by that interval.
    method
        One column or several; ``None`` if the table holds a single method.
    estimand
        The column that names the parameter, if there are several.
    replicate
        With ``None`` every row is a replicate of its own, and methods are unpaired.
    level, alpha, null
        The intervals' nominal level, the tests' nominal size, and the value that they test.
    reference
        The method that ``precision_gain`` is measured against; the first by default.
    failures
        What to do with a run that lacks a value which its method gives elsewhere. ``"by_method"``
        measures each method on its own runs, and a contrast on those that both have.
    mcse
        ``"normal"`` gives Stata's and rsimsum's Monte Carlo SEs, which assume normal estimates.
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
    columns: dict[str, Any] = {role: source for role, source in given.items() if source is not None}
    if (score := estimate or p_value or lower) is None:
        raise ValueError("Name the results: estimate=, p_value=, or lower= and upper=.")
    if isinstance(truth, Mapping) and estimand is None:
        raise ValueError("truth is a mapping by estimand, so name their column with estimand=.")
    roles = Roles(
        columns=columns, level=level, alpha=alpha, null=null, reference=reference, mcse=mcse
    )
    keys = [*names(estimand), *names(method), *names(scenario), *names(replicate)]
    frame = read_table(data, keys, [score])
    column(frame, score)
    if len(names(method)) != 1:
        frame = (
            with_one_label(frame, names(method), "_method")
            if method
            else frame.assign(_method=score)
        )
    if replicate is None:
        frame, replicate, paired = frame.assign(_row=range(len(frame))), "_row", False
    design = Design(
        score=score,
        better="lower",
        method=names(method)[0] if len(names(method)) == 1 else "_method",
        scenario=names(scenario),
        replicate=names(replicate),
        failures=ByMethod() if failures == "by_method" else failure_policy(failures),
        paired=paired,
        shared_seeds=shared_seeds,
        notes=notes,
    )
    if estimand is None:
        return Performance(
            PerformanceRecord((Simulation(ScoreTable.build(frame, design, weights), roles),))
        )
    return Performance(
        PerformanceRecord(tuple(_by_estimand(frame, estimand, design, weights, roles)))
    )


def _by_estimand(
    frame: pd.DataFrame, name: str, design: Design, weights: Weights, roles: Roles
) -> Iterator[Simulation]:
    codes, levels = encode(frame, [name], limits.METHODS, "estimands")
    labels: list[Label] = levels[name].tolist()
    truths: Any = roles.columns.get("truth")
    if isinstance(truths, Mapping):
        truths = dict(zip(locate(truths, labels, "estimand"), truths.values(), strict=True))
        if missing := [label for code, label in enumerate(labels) if code not in truths]:
            raise ValueError(f"truth has no value for estimand {checks.listing(missing)}. Add it.")
    for code, label in enumerate(labels):
        own = (
            replace(roles, columns={**roles.columns, "truth": truths[code]})
            if isinstance(truths, Mapping)
            else roles
        )
        try:
            yield Simulation(ScoreTable.build(frame[codes == code], design, weights), own, label)
        except ValueError as error:
            raise ValueError(f"For estimand '{label}': {error}") from error
