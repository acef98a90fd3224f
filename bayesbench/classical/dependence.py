"""How far replicates that are taken to be independent move together, and what that costs.

References
----------
Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression with multi-stage
samples. Survey Methodology 28, 169-181.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.data.moments import scenario_totals


class Inflations(NamedTuple):
    """By series: a variance over its value under independence, and that value; the p-value."""

    ratio: Floats
    variance: Floats
    p_value: Floats


def _totals(values: Floats | Flags, key: Ints) -> Floats:
    """Sum the rows that have each key."""
    order, size = np.argsort(key, kind="stable"), int(key.max(initial=0)) + 1
    return scenario_totals(values[order], key[order], size)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


class Deviations(NamedTuple):
    """Several series, as departures from their scenario's mean; 0 where a value is absent.

    Rows are sorted by scenario. ``unit`` names the replicate, alike in every scenario.
    """

    values: Floats
    present: Flags
    scenario: Ints
    unit: Ints

    @classmethod
    def of(cls, values: Floats, scenario: Ints, unit: Ints) -> "Deviations":
        """Centre ``values``, in which NaN marks an absence."""
        raw = cls(values, ~np.isnan(values), scenario, unit)
        counts = raw.by_scenario(raw.present)
        for _ in range(2):  # the second pass removes the first's rounding error
            values = values - _ratio(raw.by_scenario(values), counts)[scenario]
        return raw._replace(values=np.where(raw.present, values, 0.0))

    def by_scenario(self, values: Floats | Flags) -> Floats:
        """Sum each scenario's rows."""
        return scenario_totals(values, self.scenario, int(self.scenario.max()) + 1)

    def standardised(self) -> "Deviations":
        """Each scenario in its own SDs, so that a few noisy ones cannot hide the rest."""
        squares = self.by_scenario(self.values**2)
        precision = _ratio(np.maximum(self.by_scenario(self.present) - 1, 0), squares)
        return self._replace(
            values=self.values * np.sqrt(precision)[self.scenario],
            present=self.present & (precision > 0)[self.scenario],
        )

    def weighted(self, weights: Floats) -> "Deviations":
        """Each value's part in the error of the weighted mean."""
        counts = self.by_scenario(self.present)
        loading = weights[: len(counts), None] / np.maximum(counts, 1)
        return self._replace(values=self.values * loading[self.scenario])

    def _groups(self, group: Ints) -> tuple[Ints, Ints, Ints]:
        """Each row's (scenario, group), and the scenario and the group of each of those."""
        size = int(group.max()) + 1
        key, pairs = pd.factorize(self.scenario * size + group[self.unit], sort=True)
        return key, *np.divmod(pairs, size)

    def grouped(self, group: Ints) -> "Deviations":
        """One row for each scenario's group of units, holding their total."""
        key, scenario, unit = self._groups(group)
        return Deviations(_totals(self.values, key), _totals(self.present, key) > 0, scenario, unit)

    def seed_counts(self) -> Floats:
        """By series, the number of equally telling seeds that its units are worth; 0 if none."""
        counts = self.by_scenario(self.present)
        return _kish(
            _totals(self.present * _ratio(1.0 * (counts > 1), counts**2)[self.scenario], self.unit)
        )

    def across_scenarios(self) -> Inflations:
        r"""The variance of the total by whole units, against that of independent scenarios.

        Under independence the ratio has mean 1, and variance :math:`2 (1 - 1 / S) / (R - 1)` for
        the effective numbers of scenarios and units. It is referred to a chi-squared with those.
        """
        squares, counts = self.by_scenario(self.values**2), self.by_scenario(self.present)
        independent = squares.sum(axis=0)
        ratio = _ratio((_totals(self.values, self.unit) ** 2).sum(axis=0), independent)
        share = self.present * _ratio(squares, counts * independent)[self.scenario]
        units = _kish(_totals(share, self.unit))
        df = _ratio(np.maximum(units - 1, 0), (1 - _ratio(units, _kish(share))).round(9))
        told = df > 0
        p_value = special.chdtrc(df[told], (df * ratio)[told])
        return Inflations(*_where(told, ratio[told], independent[told], p_value))

    def within_groups(self, group: Ints) -> Inflations:
        """The F test for an effect of ``group`` inside scenarios."""
        z, key = self.standardised(), self._groups(group)[0]
        sizes, scenarios = _totals(z.present, key), (z.by_scenario(z.present) > 0).sum(axis=0)
        between = _ratio(_totals(z.values, key) ** 2, sizes).sum(axis=0)
        groups, rows = (sizes > 0).sum(axis=0), sizes.sum(axis=0)
        between_df, within_df = 1.0 * (groups - scenarios), rows - groups
        told = (between_df > 0) & (within_df > 0)
        # Standardised values have a sum of squares equal to their degrees of freedom.
        within = np.maximum(rows - scenarios - between, 1e-9 * rows)
        f = _ratio(between * within_df, within * between_df)[told]
        p_value = special.fdtrc(between_df[told], within_df[told], f)
        return Inflations(*_where(told, f, np.ones(len(f)), p_value))


def _kish(shares: Floats) -> Floats:
    return _ratio(shares.sum(axis=0) ** 2, (shares**2).sum(axis=0))


def _where(told: Flags, *columns: Floats) -> Floats:
    """Spread values over the series that can tell, leaving NaN for the others."""
    spread = np.full((len(columns), len(told)), np.nan)
    spread[:, told] = columns
    return spread


class GroupErrors(NamedTuple):
    """By scenario: the mean's variance, its degrees of freedom, and Kish's number of groups."""

    error: Floats
    df: Floats
    groups: Floats


def group_errors(totals: Floats, sizes: Floats, scenario: Ints, variance: Floats) -> GroupErrors:
    r"""The cluster-robust error of each scenario's mean, from its groups' residual ``totals``.

    .. math:: \frac{1}{n^2} \sum_g \frac{T_g^2}{1 - n_g / n}

    This is Bell and McCaffrey's, but never below that of independent rows with this ``variance``.
    The degrees of freedom are our own: Kish's count of the groups' expected shares, less one.
    """

    def summed(values: Floats) -> Floats:
        return np.bincount(scenario, values, len(variance))

    rows = summed(sizes)
    robust = summed(_ratio(totals**2, 1 - sizes / rows[scenario])) / rows**2
    error, typical_size = np.maximum(robust, variance / rows), summed(sizes**2) / rows
    correlation = _ratio(_ratio(error * rows, variance) - 1, typical_size - 1).clip(0, 1)
    share = sizes * (1 + (sizes - 1) * correlation[scenario])
    df = np.maximum(summed(share) ** 2 / summed(share**2) - 1, 1)
    return GroupErrors(error, np.where(typical_size < rows, df, 0.0), rows / typical_size)


def eased_df(seed_df: float, inflation: Floats | float) -> Floats:
    r"""The degrees of freedom of a variance by seed, where seeds may or may not be shared.

    .. math:: \nu \, (1 + \nu / 3 \lambda^2)

    An estimated ``inflation`` :math:`\lambda` is never taken below 1, which already widens the
    interval. So near 1 it needs less than Student's allowance. The form and its constant are our
    own, set by simulation for coverage at any correlation and little cost at none.
    """
    return np.asarray(seed_df * (1 + seed_df / (3 * np.maximum(inflation, 1) ** 2)))
