"""The comparison of two methods."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesbench.analysis.comparison import (
    diagnostics,
    regression,
    sensitivity,
    summary,
    variants,
    workflow,
)
from bayesbench.analysis.comparison.axes import AXES
from bayesbench.analysis.comparison.heterogeneity import heterogeneity
from bayesbench.analysis.comparison.tipping import tipping_points
from bayesbench.analysis.planning.designs import plan
from bayesbench.analysis.planning.options import PlanOptions
from bayesbench.analysis.sensitivity.power_scaling import power_scaling
from bayesbench.analysis.sensitivity.tipping import Groups
from bayesbench.api.plan import Plan
from bayesbench.api.result import Plottable, Sampled, at_usual_levels
from bayesbench.api.sensitivity import Sensitivity
from bayesbench.base import checks
from bayesbench.base.arrays import Label
from bayesbench.base.options import Adjustment, PlanTarget
from bayesbench.estimation.fit import Fit
from bayesbench.output.notebook.explorer import Explorer

if TYPE_CHECKING:
    import xarray as xr


class Comparison(Plottable[Fit], Sampled):
    """Two methods compared: the hierarchical posterior beside the classical intervals.

    `Study.compare` and `compare_summaries` make one. Estimates are ``a - b``, or ``a / b`` for
    ratios, whichever direction is better.

    Plots: forest, differences, drift, shrinkage, variance, tau, factor, prior, curve, map.
    """

    @property
    def a(self) -> Label:
        """The method that verdicts speak of."""
        return self._record.contrast.a

    @property
    def b(self) -> Label:
        """The method that it is compared with."""
        return self._record.contrast.b

    @property
    def seed(self) -> int:
        """The seed that reproduces this fit."""
        return self._record.options.seed

    @property
    def targets(self) -> list[str]:
        """The questions that the design can answer, in the order of `summary`."""
        return [estimand.name for estimand in self._record.contrast.estimands]

    @property
    def posterior(self) -> "xr.Dataset":
        """Draws by ``chain`` and ``draw``, read-only.

        The variables are the targets, ``tau``, ``mc_error``, ``effect`` by ``scenario`` and, with
        factors, ``coefficient`` by ``term`` and ``residual_tau``.
        """
        return summary.draws(self._record)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each target's estimate, by the classical interval and by the posterior.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``target``, ``approach``), with ``estimate``, ``se``, ``lower``, ``upper``,
            ``p_better``, ``interval`` (its name), ``verdict`` and, with a margin, ``p_equivalent``
            and ``p_superior`` (better by more than it). Posterior rows give the median, the SD and
            equal-tailed limits. Probabilities and verdicts speak of ``a``.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> row = fit.summary().loc[("fixed", "classical")]
        >>> f"{row['lower']:.4f} to {row['upper']:.4f}: {row['verdict']}"
        '-0.0275 to -0.0112: better'
        """
        return summary.summary(self._record, level)

    def scenarios(self, level: float = 0.95, *, adjust: Adjustment | None = None) -> pd.DataFrame:
        """Each scenario's own interval beside its shrunken posterior.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.
        adjust
            With ``"max_t"`` or ``"bonferroni"`` the intervals hold for all scenarios at once. By
            default each holds alone.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``scenario``, ``approach``), with ``estimate``, ``se``, ``lower``,
            ``upper``, ``p_better``, ``interval``, ``weight`` and, from a study, ``replicates``.
            Without replicates there are no limits and no posterior rows.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> fit.scenarios().loc[("n=20, errors=heavy", "classical"), "interval"]
        'paired t'
        """
        return summary.scenarios(self._record, level, adjust)

    def heterogeneity(self, level: float = 0.95) -> pd.DataFrame:
        """How much of the spread between scenarios is real, and how much is Monte Carlo error.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``quantity``, ``approach``), with ``estimate``, ``se``, ``lower``, ``upper``
            and ``interval``. ``tau`` is the SD of the true contrasts (log ratios, for ratios),
            ``mc_error`` the typical standard error of a scenario's mean, ``heterogeneity_share``
            the share of ``tau**2`` in the sum of their squares, and ``i_squared`` the same with
            meta-analysis's typical error. Without replicates there is only ``total_sd``.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> list(fit.heterogeneity().index.unique("quantity"))
        ['tau', 'mc_error', 'heterogeneity_share', 'i_squared']
        """
        return heterogeneity(self._record, level)

    def convergence(self, *, effects: bool = False) -> pd.DataFrame:
        """ArviZ's rank-normalised split R-hat and bulk effective sample size.

        Parameters
        ----------
        effects
            Add a row for every scenario's effect.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``quantity``, with ``r_hat`` and ``ess``. Quantities that do not vary are
            absent.
        """
        return diagnostics.convergence(self._record, effects)

    def diagnostics(self) -> pd.DataFrame:
        """Run every check that applies.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``check``, with ``statistic`` (what ``value`` is), ``value``, ``flagged``,
            ``matters`` and ``finding``. ``flagged`` marks an unusual finding. ``matters`` marks one
            that could also change the conclusion; only those are printed with the fit.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> bool(fit.diagnostics().loc["convergence", "flagged"])
        False
        """
        return diagnostics.diagnostics(self._record)

    def bootstrap(
        self, resamples: int = 2000, *, level: float = 0.95, seed: int | None = None
    ) -> pd.DataFrame:
        """Studentised bootstrap intervals, which allow for skew.

        Whole rows are resampled within scenarios (whole seeds, if they are shared), and for
        ``population`` the scenarios too.

        Parameters
        ----------
        resamples
            How many resamples to draw.
        level
            The level of the intervals.
        seed
            By default the fit's.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``target``, ``approach``), with ``estimate``, ``se``, ``lower``, ``upper``,
            ``interval`` and ``verdict``.
        """
        return summary.bootstrap(self._record, resamples, level, seed)

    def coefficients(self, level: float = 0.95) -> pd.DataFrame:
        """The regression on ``factors``, beside classical meta-regression.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``term``, ``approach``), with ``estimate``, ``se``, ``lower``, ``upper``,
            ``p_better`` and ``interval``. For ratios they are on the log scale.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", factors="log(n)", seed=1)
        >>> list(fit.coefficients().index.unique("term"))
        ['Intercept', 'log(n)']
        """
        return regression.coefficients(self._record, level)

    def explained(self, level: float = 0.95) -> pd.DataFrame:
        """The share of ``tau**2`` that each term explains beyond the others.

        Parameters
        ----------
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``term``, ``approach``), with ``estimate``, ``se``, ``lower``, ``upper``;
            the last term is ``all``. Classical rows have only an estimate.
        """
        return regression.explained(self._record, level)

    def predict(self, settings: object, level: float = 0.95) -> pd.DataFrame:
        """The contrast at factor values that need not have been run.

        Parameters
        ----------
        settings
            A table, or a mapping from factor to values.
        level
            The level of the intervals, between 0 and 1. Changing it never refits.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``setting``, ``target``, ``approach``), with ``estimate``, ``se``,
            ``lower``, ``upper``, ``p_better`` and ``interval``. ``population`` rows give the
            regression's mean there, and ``new_scenario`` rows one scenario there.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", factors="log(n)", seed=1)
        >>> list(fit.predict({"n": [100, 400]}).index.unique("setting"))
        ['n=100', 'n=400']
        """
        return regression.predict(self._record, settings, level)

    def sensitivity(
        self,
        *,
        cross: bool = False,
        level: float = 0.95,
        executor: Executor | None = None,
        refit: bool = False,
        **axes: Any,
    ) -> Sensitivity:
        """Answer under other choices. With no axes named, every usual one that applies is swept.

        Parameters
        ----------
        cross
            Fit every combination of the named axes, rather than one change at a time.
        level
            The level of the intervals and verdicts.
        executor
            A ``concurrent.futures`` executor for the refits.
        refit
            Run a new chain for every variant. By default, draws are reused or reweighted wherever
            a diagnostic says that the result is the same within sampler noise.
        **axes
            Any of the choices of `refit`, and ``replicates`` (how many of the most influential to
            drop). Each takes a list of values, a mapping from label to value, True for the usual
            values, or False to leave it out of the full sweep.

        Returns
        -------
        Sensitivity
            The summary under each choice.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> list(fit.sensitivity(failures=["drop", "worst"]).summary().index.unique("choice"))
        ['as reported', 'drop', 'worst']
        """
        swept = sensitivity.sensitivity(self._record, axes, cross, level, executor, refit)
        return Sensitivity(swept)

    def refit(self, **choices: Any) -> "Comparison":
        """The same comparison, with the same seed, under other choices.

        Parameters
        ----------
        **choices
            One value for each. ``margin``, ``scale``, ``effects`` and ``likelihood`` are as in
            `Study.compare` and `Model`; ``weights``, ``failures``, ``normalize``, ``shared_seeds``
            and ``test_share`` as in `Study`. ``priors`` is a `Model` or a mapping from ``"mean"``
            and ``"tau"`` to priors; ``mean_scale`` and ``tau_scale`` are the SDs of a normal and a
            half-normal one at no difference. ``level_weights`` multiplies weights, as in
            ``{"n=20": 3}``, and ``leave_out`` lists scenarios.

        Returns
        -------
        Comparison
            A whole new fit.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> len(fit.refit(leave_out=["n=20, errors=heavy"], tau_scale=0.05).scenarios())
        22
        """
        if unknown := choices.keys() - (known := AXES.keys() - {"replicates"}):
            raise checks.unknown("choice", min(unknown), sorted(known))
        return Comparison(variants.refit(self._record, choices))

    def explore(self, level: float = 0.95) -> Explorer:
        """A notebook widget that redraws the forest plot and the table as choices change.

        It needs the ``notebook`` extra. Without a live kernel it shows the static result.

        Parameters
        ----------
        level
            The level of the intervals and verdicts.

        Returns
        -------
        Explorer
            Display it as the last line of a cell. Its ``code`` reproduces the current view.
        """
        return Explorer(self._record, checks.share("level", level))

    def tipping_points(self, groups: Groups | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """The least change that alters a verdict, or which method is ahead.

        Parameters
        ----------
        groups
            Names for lists of scenarios that weight may move toward. The default is each level of
            each factor.
        level
            The level of the verdict.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``conclusion``, ``change``), with ``amount``, ``before``, ``after`` and
            ``detail``. For weights, ``amount`` is the share of all weight that moves. For failed
            runs, it is how much worse than the method's mean in that scenario they would have to
            score. Both concern the classical ``fixed`` row. For the sceptical prior, it is the
            least SD of a normal prior at no difference under which the posterior's verdict on the
            population (with one scenario, on ``fixed``) holds. It is infinite if nothing tips.
        """
        return tipping_points(self._record, groups, level)

    def power_scaling(self) -> pd.DataFrame:
        """How much each quantity moves when the prior, or the likelihood, is raised to a power.

        Returns
        -------
        pandas.DataFrame
            Indexed by ``quantity``, with the sensitivities ``prior`` and ``likelihood``, and a
            ``diagnosis``. From 0.05 up, a quantity counts as sensitive.
        """
        return power_scaling(self._record)

    def plan(
        self,
        *,
        half_width: float | None = None,
        power: float | None = None,
        equivalence: bool = False,
        budget: float | None = None,
        target: PlanTarget | None = None,
        effect: float | None = None,
        margin: float | None = None,
        chance: float | None = None,
        level: float = 0.95,
        replicate_cost: float | str | Mapping[Any, float] = 1.0,
        scenario_cost: float = 0.0,
        part_cost: float | None = None,
        extend: bool = False,
    ) -> Plan:
        """Design a fresh study with this one as its pilot, or say how to extend this one.

        Parameters
        ----------
        half_width, power, equivalence
            The goal: an interval this narrow, this power for a verdict, or an equivalence claim.
            With no goal or budget, half today's width.
        budget
            The most that the study may cost. Alone, it asks for the narrowest interval.
        target
            The row to plan for; by default the fit's.
        effect
            The true value to assume for power and equivalence; by default the pilot's posterior.
        margin
            For the verdict of a plan for power or equivalence; by default the fit's.
        chance
            The wanted probability of reaching a half-width; 0.8 by default.
        level
            The level of the future study's interval.
        replicate_cost, scenario_cost
            The cost of one replicate (a number, a mapping by scenario, or a column of run costs),
            and of setting up one scenario.
        part_cost
            The further cost of each part in ``within``, such as one sample from both models. The
            plan then weighs more replicates against more parts of each.
        extend
            Keep the replicates already run. Costs and the budget are then those of the additional
            ones, and the chance of a verdict allows for what the kept ones show.

        Returns
        -------
        Plan
            Several designs, each sized for the goal.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", seed=1)
        >>> fit.plan(half_width=0.004).best().name
        'allocated replicates'
        """
        if margin is not None and power is None and not equivalence:
            raise ValueError("margin= is for the verdict of power= or equivalence=True.")
        if power is not None and chance is not None:
            raise ValueError("power= is already the wanted chance. Leave chance= out.")
        options = PlanOptions(
            target=target,
            half_width=half_width,
            power=power,
            equivalence=equivalence,
            margin=self._record.options.margin if margin is None else margin,
            effect=effect,
            budget=budget,
            chance=PlanOptions.chance if chance is None else chance,
            level=level,
            replicate_cost=replicate_cost,
            scenario_cost=scenario_cost,
            part_cost=part_cost,
            extend=extend,
        )
        return Plan(plan(self._record, options))

    def to_pymc(self) -> Any:
        """The model behind every posterior row, to sample or extend.

        Returns
        -------
        pymc.Model
            It has the variables of `posterior`, under the same names and in the same units. For
            ratios, ``log_fixed`` and the like stand beside them.
        """
        return self._record.to_pymc()

    def _arviz_groups(self) -> dict[str, "xr.Dataset"]:
        return workflow.groups(self._record)

    def _usual_questions(self) -> Iterator[Callable[[], object]]:
        yield from at_usual_levels(self.summary, self.to_text)
        yield from (self.scenarios, self.heterogeneity, self.convergence, self.diagnostics)
        yield from (self.coefficients, self.explained)
