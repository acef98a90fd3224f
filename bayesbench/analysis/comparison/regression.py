"""Explain a contrast by scenario factors: the posterior beside classical meta-regression."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import t_limits
from bayesbench.classical.meta import MetaRegression, meta_regression
from bayesbench.data.columns import column
from bayesbench.data.labels import describe
from bayesbench.data.read import read_table
from bayesbench.estimation import tables
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.dependence import saved_before_0_4
from bayesbench.estimation.estimand import NEW_SCENARIO, POPULATION, Estimand
from bayesbench.estimation.factors import Factors
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.judges import Judge
from bayesbench.estimation.record import recorded
from bayesbench.estimation.tables import Row
from bayesbench.models.averages import even_normal
from bayesbench.models.posterior import Posterior
from bayesbench.models.regression import residual_sd_at


@recorded("coefficients")
def coefficients(fit: Fit, level: float) -> pd.DataFrame:
    """The table of `Comparison.coefficients`."""
    return _Regression.of(fit).coefficients(level)


@recorded("explained")
def explained(fit: Fit, level: float) -> pd.DataFrame:
    """The table of `Comparison.explained`."""
    return _Regression.of(fit).explained(level)


@recorded("predict")
def predict(fit: Fit, settings: object, level: float) -> pd.DataFrame:
    """The table of `Comparison.predict`."""
    return _Regression.of(fit).predict(settings, level)


@dataclass(frozen=True, eq=False)
class _Regression:
    """The tables that a comparison with ``factors`` adds."""

    contrast: Contrast
    factors: Factors
    posterior: Posterior
    judge: Judge

    @classmethod
    def of(cls, fit: Fit) -> "_Regression":
        if fit.factors is None:
            raise ValueError("This comparison has no factors. Refit it with factors='n + errors'.")
        if not fit.regressed:
            raise ValueError(
                "These scores leave no spread between scenarios for factors to explain."
            )
        return cls(fit.contrast, fit.factors, fit.posterior, fit.judge)

    def _classical(self, columns: Flags | slice) -> MetaRegression:
        mean, error = self.contrast.moments.mean, self._error
        return meta_regression(mean, error, self.factors.design.matrix[:, columns])

    @cached_property
    def _error(self) -> Floats:
        error = self.contrast.own_errors
        runs = self.contrast.runs
        if (
            self.contrast.outcome.binary
            and self.contrast.replicated
            and not (runs and saved_before_0_4(runs.table))
        ):
            # A rate's own variance follows its luck, so weights take what the factors predict.
            count, matrix = self.contrast.moments.count, self.factors.design.matrix
            predicted = matrix @ np.linalg.lstsq(matrix, error * count)[0]
            error = np.maximum(predicted, predicted.mean() / 10) / count
        # With no Monte Carlo error, equal and negligible variances give ordinary least squares.
        negligible = 1e-12 * (self.contrast.moments.mean.var() or 1e-18)
        return error if error.any() else np.full(len(error), negligible)

    @cached_property
    def _full(self) -> MetaRegression:
        return self._classical(slice(None))

    def _blocks(self, rows: Floats, level: float, estimand: Estimand) -> dict[str, Row]:
        """Both approaches' intervals for linear combinations of the coefficients."""
        fit, quantities = self._full, self.posterior.quantities
        draws = quantities["coefficient"] @ rows.T
        # Error that all scenarios share moves the intercept alone.
        variance = np.vecdot(rows @ fit.covariance, rows) + self.contrast.covariance * rows[:, 0]
        if estimand.predicts:
            noise = even_normal(len(draws), np.random.default_rng([self.judge.seed, 1]))
            draws = draws + self._residual_sd(rows) * noise[:, None]
            # As in the summary, the classical row predicts the mean that the scenario would show.
            variance = variance + fit.tau2 + self._error.mean()
        estimate, se = rows @ fit.coefficients, np.sqrt(variance)
        lower, upper = t_limits(estimate, se, fit.df, level)
        classical = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        p_better = self.judge.p_better(draws)
        return {
            "classical": classical | {"p_better": np.nan, "interval": "Knapp-Hartung"},
            "posterior": tables.from_draws(draws, level)
            | {"p_better": p_better, "interval": "equal-tailed"},
        }

    def _residual_sd(self, rows: Floats) -> Floats:
        """By draw and setting. A posterior may have one SD for all scenarios."""
        quantities = self.posterior.quantities
        if "residual_sd" not in quantities:
            return quantities["residual_tau"][:, None]
        return residual_sd_at(rows, self.factors.design.matrix, quantities["residual_sd"])

    def coefficients(self, level: float) -> pd.DataFrame:
        blocks = self._blocks(np.eye(len(self.factors.design.names)), level, POPULATION)
        return tables.side_by_side({"term": self.factors.design.names}, blocks)

    def predict(self, settings: object, level: float) -> pd.DataFrame:
        if isinstance(settings, Mapping):
            settings = pd.DataFrame(
                settings, index=[0] if all(map(np.isscalar, settings.values())) else None
            )
        frame = read_table(settings, list(self.factors.settings))
        labels = describe(
            pd.DataFrame({name: column(frame, name) for name in self.factors.settings})
        )
        rows, parts = self.factors.at(frame), []
        for estimand in (POPULATION, NEW_SCENARIO):
            blocks = self._blocks(rows, level, estimand)
            blocks = {name: self.contrast.scale.shown(block) for name, block in blocks.items()}
            keys = {"setting": labels, "target": [estimand.name] * len(rows)}
            parts.append(tables.side_by_side(keys, blocks))
        table = pd.concat(parts).iloc[
            np.argsort(np.tile(np.arange(len(rows)).repeat(2), 2), kind="stable")
        ]
        return table.set_axis(
            tables.ordered_index(list(zip(*table.index, strict=True)), table.index.names)
        )

    def explained(self, level: float) -> pd.DataFrame:
        """Credit a term with the fall in residual variance when it joins all terms that do not
        contain it, as a share of the variance with no factors.
        """
        terms = self.factors.design.terms
        everything = np.ones(len(self.factors.design.names), dtype=bool)
        nested = {}
        for term, (factors, span) in terms.items():
            including = everything.copy()
            for other_factors, other_span in terms.values():
                including[other_span] = not other_factors > factors
            without = including.copy()
            without[span] = False
            nested[term] = without, including
        intercept = np.arange(len(everything)) == 0
        nested["all"] = intercept, everything
        total = self._classical(intercept).tau2
        total_draws = self._residual_variance(intercept)
        classical, posterior = [], []
        for without, including in nested.values():
            fall = self._classical(without).tau2 - self._classical(including).tau2
            classical.append(np.clip(fall / total, 0, 1) if total else 0.0)
            falls = self._residual_variance(without) - self._residual_variance(including)
            posterior.append(np.clip(falls / np.where(total_draws > 0, total_draws, 1), 0, 1))
        blocks = {
            "classical": {"estimate": np.array(classical)},
            "posterior": tables.from_draws(np.column_stack(posterior), level),
        }
        return tables.side_by_side({"term": nested}, blocks)

    def _residual_variance(self, columns: Flags) -> Floats:
        effect = self.posterior.quantities["effect"]
        basis = np.linalg.qr(self.factors.design.matrix[:, columns])[0]
        residual = effect - (effect @ basis) @ basis.T
        return np.asarray(np.vecdot(residual, residual) / (len(basis) - columns.sum()))
