"""The comparison of two methods."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesbench.analysis import bootstrap, classical_rows, regression, tables
from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.convergence import Mixing, converged_posterior
from bayesbench.analysis.diagnostics import Check, run_checks
from bayesbench.analysis.draws import as_dataset
from bayesbench.analysis.factors import Factors
from bayesbench.analysis.heterogeneity import heterogeneity
from bayesbench.analysis.planning import of_comparison as planning
from bayesbench.analysis.planning.plan import Plan
from bayesbench.analysis.request import Request, resolve_seed
from bayesbench.analysis.result import Plottable, Sampled
from bayesbench.analysis.sensitivity import of_comparison
from bayesbench.analysis.sensitivity.power_scaling import power_scaling
from bayesbench.analysis.sensitivity.sweep import Sensitivity, sweep
from bayesbench.analysis.sensitivity.tipping import Groups, Tipping
from bayesbench.analysis.tables import Row
from bayesbench.caching import cached_property
from bayesbench.classical.interval import Recipe
from bayesbench.data import checks
from bayesbench.data.arrays import Floats, Label
from bayesbench.data.matching import match
from bayesbench.data.table import Scores
from bayesbench.models.evidence import Evidence
from bayesbench.models.posterior import Posterior, uses_counts

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = ["estimate", "se", "lower", "upper", "p_better", "interval", "verdict"]


def compare(table: Scores, a: Label, b: Label, request: Request) -> "Comparison":
    """Compare two methods of a study."""
    if len(set(table.locate([a, b]))) == 1:
        raise ValueError(f"a and b are both '{a}'. Name two different methods.")
    return Comparison.fit(request.contrast(match(table, [a, b])), request)


def evidence_for(contrast: Contrast, request: Request, factors: Factors | None) -> Evidence:
    """Reduce a contrast to what the requested model needs."""
    student = request.model.likelihood == "student"
    return contrast.evidence(factors.matrix[:, 1:] if factors else None, replicates=student)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Plottable, Sampled):
    """Two methods compared: the hierarchical posterior beside the classical intervals.

    Estimates are ``a - b``, or ``a / b`` for ratios, whichever direction is better.
    Plots: forest, differences, drift, shrinkage, variance, tau, factor.
    """

    contrast: Contrast
    request: Request
    fitted: Posterior
    mixing: Mixing
    factors: Factors | None = None

    @classmethod
    def fit(cls, contrast: Contrast, request: Request) -> "Comparison":
        """Sample the posterior of ``contrast``."""
        request.require_support(contrast)
        factors = Factors.parse(request.factors, contrast) if request.factors else None
        evidence = evidence_for(contrast, request, factors)
        fitted, mixing = converged_posterior(evidence, request.model, request.sampling)
        return cls(contrast, request, fitted, mixing, factors)

    @property
    def a(self) -> Label:
        """The method that verdicts speak of."""
        return self.contrast.a

    @property
    def b(self) -> Label:
        """The method that it is compared with."""
        return self.contrast.b

    @property
    def seed(self) -> int:
        """The seed that reproduces this fit."""
        return self.request.seed

    @property
    def targets(self) -> list[str]:
        """The questions that the design can answer."""
        return classical_rows.supported_targets(self.contrast)

    def draws_of(self, target: str) -> Floats:
        """One quantity's draws, chain after chain; on the log scale for ratios."""
        if target == "win_rate":
            return (1 + self.contrast.design.sign * self.fitted.quantities["net_wins"]) / 2
        return self.fitted.quantities[target]

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row for each target and approach.

        Posterior rows give the median, the SD and an equal-tailed interval. ``p_better`` and
        ``verdict`` speak of ``a``.
        """
        checks.share("level", level)
        rows = {}
        for target in self.targets:
            rows[target, "classical"] = self.classical_row(target, level)
            rows[target, "posterior"] = self.posterior_row(target, level)
        columns = _COLUMNS + ["p_equivalent"] * (self.request.margin is not None)
        ordered = {
            key: {name: row.get(name, np.nan) for name in columns} for key, row in rows.items()
        }
        return tables.from_rows(ordered, ["target", "approach"])

    def classical_row(self, target: str, level: float = 0.95) -> Row:
        """One classical row of the summary, as a dictionary."""
        return self._judged(target, classical_rows.recipe(self.contrast, target), level)

    def posterior_row(self, target: str, level: float = 0.95) -> Row:
        """One posterior row of the summary, as a dictionary."""
        rule, draws = self.request.rule(self.contrast, target), self.draws_of(target)
        return self._judged(target, partial(tables.equal_tailed, draws), level) | {
            "p_better": float(rule.p_better(draws)),
            "p_equivalent": rule.p_equivalent(draws),
        }

    def _judged(self, target: str, recipe: Recipe, level: float) -> Row:
        interval, verdict = self.request.rule(self.contrast, target).judge(recipe, level)
        row = tables.from_interval(interval) | {"interval": interval.name, "verdict": verdict}
        return row if target == "win_rate" else self.on_scale(row)

    def on_scale(self, row: Row) -> Row:
        """Move a row to the scale that was asked for."""
        return tables.exponentiated(row) if self.contrast.ratio else row

    def scenarios(self, level: float = 0.95) -> pd.DataFrame:
        """Each scenario's own interval beside its shrunken posterior."""
        contrast, effect = self.contrast, self.draws_of("effect")
        se, lower, upper, name = classical_rows.by_scenario(contrast, level)
        raw = {"estimate": contrast.moments.mean, "se": se, "lower": lower, "upper": upper}
        blocks = {"classical": self.on_scale(raw) | {"p_better": np.nan, "interval": name}}
        if contrast.replicated:
            blocks["posterior"] = self.on_scale(tables.from_draws(effect, level)) | {
                "p_better": self.request.rule(contrast).p_better(effect),
                "interval": "equal-tailed",
            }
        about: Row = {"weight": contrast.weights}
        if contrast.runs:
            about["replicates"] = contrast.runs.counts.min(axis=1)
        keys = {"scenario": contrast.scenarios.labels}
        return tables.side_by_side(keys, {name: block | about for name, block in blocks.items()})

    def heterogeneity(self, level: float = 0.95) -> pd.DataFrame:
        """How much of the spread between scenarios is real, and how much is Monte Carlo error.

        ``tau`` is the SD of the true contrasts (log ratios, for ratios), ``mc_error`` the typical
        standard error of a scenario's mean, and ``heterogeneity_share`` is
        ``tau**2 / (tau**2 + mc_error**2)``. Rows that the design cannot support are absent.
        """
        return heterogeneity(self.contrast, self.fitted, checks.share("level", level))

    @property
    def posterior(self) -> "xr.Dataset":
        """Draws of the targets, ``tau``, ``mc_error`` and each scenario's ``effect``."""
        names = list(self.targets)
        if self.contrast.replicated:
            names += [x for x in ("tau", "mc_error", "effect") if x in self.fitted.quantities]
        draws = {name: self.draws_of(name) for name in names}
        if self.contrast.ratio:
            with np.errstate(over="ignore"):
                logs = draws.keys() - {"win_rate", "tau", "mc_error"}
                draws |= {name: np.exp(draws[name]) for name in logs}
        coords: dict[str, Any] = {"scenario": self.contrast.scenarios.labels}
        if self.factors and "coefficient" in self.fitted.quantities:
            draws |= {name: self.draws_of(name) for name in ("coefficient", "residual_tau")}
            coords["term"] = self.factors.terms
        dims = {"effect": ["scenario"], "coefficient": ["term"]}
        return as_dataset(draws, self.request.chains, dims, coords)

    def convergence(self, *, effects: bool = False) -> pd.DataFrame:
        """R-hat and bulk effective sample size; with ``effects``, for every scenario too."""
        mixings = [self.mixing]
        if effects:
            names = [f"effect[{label}]" for label in self.contrast.scenarios.labels]
            by_scenario = dict(zip(names, self.draws_of("effect").T, strict=True))
            mixings.append(Mixing.of(by_scenario, self.request.chains))
        rows = {
            ("win_rate" if name == "net_wins" else name,): {
                "r_hat": m.r_hat[name],
                "ess": m.ess[name],
            }
            for m in mixings
            for name in m.ess
        }
        return (
            tables.from_rows(rows, ["quantity"]) if rows else pd.DataFrame(columns=["r_hat", "ess"])
        )

    @cached_property
    def findings(self) -> list[Check]:
        """The rows of `diagnostics`."""
        return run_checks(self.contrast, self.request, self.fitted, self.mixing)

    def diagnostics(self) -> pd.DataFrame:
        """One row for each check that applies.

        ``flagged`` marks an unusual finding. ``matters`` marks one that could also change the
        conclusion; only those are printed with the fit.
        """
        rows = {(check.name,): dict(list(vars(check).items())[1:]) for check in self.findings}
        return tables.from_rows(rows, ["check"])

    def bootstrap(
        self, resamples: int = 2000, *, level: float = 0.95, seed: int | None = None
    ) -> pd.DataFrame:
        """Studentised bootstrap intervals, indexed like `summary`.

        Whole rows are resampled within scenarios (whole seeds, if they are shared), and for
        ``population`` the scenarios too. ``seed`` defaults to the fit's.
        """
        rng = np.random.default_rng(resolve_seed(self.seed if seed is None else seed))
        rows = {
            (target, "bootstrap"): self._judged(target, recipe, level)
            for target, recipe in bootstrap.studentised(self.contrast, resamples, rng).items()
        }
        return tables.from_rows(rows, ["target", "approach"])

    def _regression(self) -> regression.Regression:
        if self.factors is None:
            raise ValueError("This comparison has no factors. Refit it with factors='n + errors'.")
        if "coefficient" not in self.fitted.quantities:
            raise ValueError(
                "These scores leave no spread between scenarios for factors to explain."
            )
        return regression.Regression(self.contrast, self.factors, self.fitted, self.seed)

    def coefficients(self, level: float = 0.95) -> pd.DataFrame:
        """The terms of ``factors``, beside classical meta-regression; log scale for ratios."""
        return self._regression().coefficients(level)

    def explained(self, level: float = 0.95) -> pd.DataFrame:
        """The share of ``tau**2`` that each term explains beyond the others, and all together."""
        return self._regression().explained(level)

    def predict(self, settings: object, level: float = 0.95) -> pd.DataFrame:
        """The contrast at factor values that need not have been run.

        ``settings`` is a table, or a mapping from factor to values. ``population`` rows give the
        regression's mean there, and ``new_scenario`` rows one scenario there.
        """
        return self._regression().predict(settings, level)

    def sensitivity(
        self,
        *,
        cross: bool = False,
        level: float = 0.95,
        executor: Executor | None = None,
        **axes: Any,
    ) -> Sensitivity:
        """Refit under other choices. With no axes named, every one that applies is swept.

        Parameters
        ----------
        axes
            Any of ``priors``, ``effects``, ``weights``, ``leave_out`` (scenarios), ``replicates``
            (how many of the most influential to drop), ``failures``, ``scale`` and ``margin``.
            Each takes a list of values, a mapping from label to value, True for the usual values,
            or False to leave it out of the full sweep.
        cross
            Fit every combination of the named axes, rather than one change at a time.
        executor
            A ``concurrent.futures`` executor for the refits.
        """
        answer = of_comparison.Refit(self, checks.share("level", level))
        rows, skipped = sweep(self, of_comparison.AXES, axes, answer, cross, executor)
        return Sensitivity(
            f"{self.a} vs {self.b}", rows, skipped, level, self.seed, float(self.contrast.ratio)
        )

    def tipping_points(self, groups: Groups | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """The least change that alters the ``fixed`` verdict, or which method is ahead.

        For weights, ``amount`` is the share of all weight that moves. ``groups`` maps names to
        lists of scenarios; the default is each level of each factor. For failed runs, ``amount``
        is how much worse than the method's mean in that scenario they would have to score.
        """
        return Tipping(self.contrast, self.request.rule(self.contrast), level).table(groups)

    def power_scaling(self) -> pd.DataFrame:
        """How much each quantity moves when the prior, or the likelihood, is raised to a power."""
        return power_scaling(self)

    def plan(
        self,
        *,
        half_width: float | None = None,
        power: float | None = None,
        equivalence: bool = False,
        budget: float | None = None,
        target: str | None = None,
        effect: float | None = None,
        margin: float | None = None,
        chance: float = 0.8,
        level: float = 0.95,
        replicate_cost: float | str | Mapping[Any, float] = 1.0,
        scenario_cost: float = 0.0,
    ) -> Plan:
        """Design a fresh study, with this one as its pilot.

        Parameters
        ----------
        half_width, power, equivalence
            The goal: an interval this narrow, this power for a verdict, or an equivalence claim
            within ``margin`` (by default the fit's). With no goal or budget, half today's width.
        budget
            The most that the study may cost. Alone, it asks for the narrowest interval.
        target
            "fixed", "population" or "win_rate"; by default the first row of the summary.
        effect
            The true value to assume for power and equivalence; by default the pilot's posterior.
        chance
            The wanted probability of reaching a half-width.
        replicate_cost, scenario_cost
            The cost of one replicate (a number, a mapping by scenario, or a column of run
            costs), and of setting up one scenario.
        """
        target = target or self.targets[0]
        if (half_width, power, budget, equivalence) == (None, None, None, False):
            now = classical_rows.classical_row(self.contrast, target, level)
            halved = (now.upper - now.lower) / 4
            relative = self.contrast.ratio and target != "win_rate"
            half_width = float(f"{np.expm1(halved) if relative else halved:.2g}") or None
        request = planning.PlanRequest(
            target=target,
            half_width=half_width,
            power=power,
            equivalence=equivalence,
            margin=margin or self.request.margin,
            effect=effect,
            budget=budget,
            chance=chance,
            level=level,
            replicate_cost=replicate_cost,
            scenario_cost=scenario_cost,
        )
        return planning.plan(self, request)

    @cached_property
    def evidence(self) -> Evidence:
        """What the model was told."""
        return evidence_for(self.contrast, self.request, self.factors)

    def to_pymc(self) -> Any:
        """The model for the scenario effects, as a ``pymc.Model`` to sample or extend.

        The population rows are a second stage on its draws; the manual gives the equations.
        """
        from bayesbench.models import pymc_models

        evidence, model = self.evidence, self.request.model
        labels = self.contrast.scenarios.labels.tolist()
        if evidence.counts and uses_counts(evidence, model):
            return pymc_models.build_for_counts(
                pymc_models.data_for_counts(evidence.counts), labels
            )
        if not evidence.independent_part.variance.any():
            raise ValueError("No scenario's replicates vary, so there is no model to build.")
        return pymc_models.build_for_means(
            pymc_models.data_for_means(evidence, model), model, labels
        )
