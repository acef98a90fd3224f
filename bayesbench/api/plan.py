"""The design of the next study."""

import pandas as pd

from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.api.result import Plottable
from bayesbench.base.options import PlanApproach


class Plan(Plottable[PlanRecord]):
    """Designs for a fresh study, or for extending the pilot, each sized two ways.

    `Comparison.plan` makes one. ``plug_in`` takes the pilot's estimates as exact, and
    ``posterior`` allows for their uncertainty.

    Plots: budget.
    """

    def summary(self) -> pd.DataFrame:
        """Every design that was weighed.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``design``, ``approach``), with ``scenarios``, ``replicates`` (per scenario,
            on average), ``total_replicates``, ``cost``, ``half_width``, ``chance`` and ``reached``.
            ``chance`` always allows for the pilot's uncertainty. Sizes are infinite where none
            would do. A plan for performance measures has ``mcse`` in place of ``half_width``: the
            largest Monte Carlo SE, relative to its goal, in the units of the first measure.
        """
        return self._record.rows.copy()

    def best(self, approach: PlanApproach = "posterior") -> pd.Series:
        """The cheapest design that reaches the goal or, if none does, the nearest one.

        Parameters
        ----------
        approach
            Which of the two sizings to choose from.

        Returns
        -------
        pandas.Series
            Its row of `summary`, named after the design.
        """
        return self._record.best(approach)

    def allocation(
        self, design: str | None = None, approach: PlanApproach | None = None
    ) -> pd.DataFrame:
        """The replicates to run in each scenario.

        Parameters
        ----------
        design, approach
            One row of `summary`; whichever is left out is that of `best`.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``scenario``. For one row, and always with ``extend=True``, the columns are
            ``kept``, ``additional`` and ``total``; any new scenarios share a last row. Otherwise
            there is a column for each (``design``, ``approach``), and none for the population.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", anytime=True, seed=1)
        >>> list(fit.plan(half_width=0.01, extend=True).allocation())
        ['kept', 'additional', 'total']
        """
        return self._record.allocation(design, approach)
