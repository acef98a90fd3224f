"""The same models in PyMC: the check on the fast samplers, and a base for extending them.

NUTS sees standard normal-looking variables only. The effects are integrated out and then
rebuilt from noise, and the coefficients and variances are expressed relative to their
conditional posteriors. That removes the funnels that few scenarios or replicates would cause.
"""

from typing import Any

import numpy as np

from bayesbench.data.arrays import Floats, Ints
from bayesbench.lazy import load
from bayesbench.models import counts as count_priors
from bayesbench.models.counts import Counts
from bayesbench.models.evidence import Evidence
from bayesbench.models.priors import Prior
from bayesbench.models.problem import CONSTANTS, Problem, standardise, unit_of
from bayesbench.models.spec import Model

pm = load("pymc")
pt = load("pytensor.tensor")
betaln = load("pymc.distributions.dist_math").betaln

# Under a Student-t, tied differences would pull a scenario's scale to zero without this floor.
_LEAST_RELATIVE_SCALE = 0.05
# Multiplying this many densities before taking a logarithm is safe, and three times as fast.
_BLOCK = 8


def data_for_means(evidence: Evidence, model: Model) -> dict[str, Any]:
    """Every number that `build_for_means` needs. Their shapes fix what must be compiled."""
    moments = evidence.independent_part
    problem = standardise(moments, evidence.weights, evidence.factors, model)
    unit = unit_of(moments)
    data: dict[str, Any] = {
        "unit": np.float64(unit),
        "floor": np.float64(problem.floor),
        "weights": evidence.weights,
        "means": problem.mean,
        "variances": problem.variance,
        "replicates": problem.replicates,
    }
    if model.adaptive:
        data |= {"log_sd": problem.log_sd, "effect_df": problem.effect_df}
    if len(problem.covariates):
        data |= {"covariates": problem.covariates, "covariate_sd": problem.covariate_sd}
    if model.likelihood == "student":
        assert evidence.replicates
        return data | _replicate_data(
            problem, evidence.replicates[0], evidence.replicates[1] / unit
        )
    if np.isfinite(problem.df).all():
        data |= {"df": problem.df, "pooled": problem.pooled}
    return data


def _replicate_data(problem: Problem, scenario: Ints, values: Floats) -> dict[str, Any]:
    """Replace the means and SDs, which outliers move, by medians and median deviations.

    Each scenario's differences are padded to whole blocks, one block to a column.
    """
    counts = np.bincount(scenario)
    groups = np.split(values[np.argsort(scenario, kind="stable")], np.cumsum(counts)[:-1])
    medians = np.array([np.median(group) for group in groups])
    scale = 1.4826 * np.array([np.median(np.abs(g - np.median(g))) for g in groups])
    scale = np.where(scale > 0, scale, np.sqrt(problem.variance))
    error = scale**2 / problem.replicates
    worth = np.minimum(problem.replicates, counts)
    padded = [np.append(group, np.full(-len(group) % _BLOCK, np.nan)) for group in groups]
    blocks = np.concatenate(padded).reshape(-1, _BLOCK).T.copy()
    scenario_of = np.arange(len(counts)).repeat(-(-counts // _BLOCK))
    growth = {"log_sd": np.log(scale) - np.log(scale).mean()} if problem.adaptive else {}
    return growth | {
        "scenario_of": scenario_of.astype(np.int32),
        "differences": np.nan_to_num(blocks),
        "present": 1.0 * ~np.isnan(blocks),
        "overlap": (worth / counts)[scenario_of],
        "worth": worth,
        "means": medians,
        "variances": scale**2,
        # Not `noise_floor`, whose correction holds for sample variances only.
        "floor": np.exp(np.log(error).mean() / 2),
    }


def build_for_means(values: dict[str, Any], model: Model, labels: list[Any] | None = None) -> Any:
    """Build the model for scenario means. ``effect`` and ``fixed`` are in the score's units."""
    with pm.Model(coords={"scenario": labels or range(len(values["means"]))}) as built:
        data = {name: pm.Data(name, value, shape=np.shape(value)) for name, value in values.items()}
        if model.likelihood == "student":
            effect, error = _student_effects(data, model)
        else:
            error = _error_variances(data)
            effect = _shrunken(data, model, error, observed=True)[0]
        pm.Deterministic("error", error * data["unit"] ** 2, dims="scenario")
        effect = pm.Deterministic("effect", effect * data["unit"], dims="scenario")
        pm.Deterministic("fixed", pt.dot(effect, data["weights"]))
    return built


def _error_variances(data: dict[str, Any]) -> Any:
    """Each variance is drawn from its posterior given the sum of squares alone."""
    if "df" not in data:
        return data["variances"] / data["replicates"]
    nu = pt.exp(pm.Normal("log_nu", CONSTANTS.log_nu_mean, CONSTANTS.log_nu_sd))
    # The data pin s0 down to a width that depends on nu, so it is sampled in units of that width.
    width = pt.sqrt((2 / nu + 2 / data["df"].mean()) / pt.maximum(data["pooled"].sum(), 1))
    log_s0_squared = pm.Deterministic("log_s0_squared", width * pm.Flat("s0_offset"))
    prior = pm.logp(pm.Normal.dist(0, CONSTANTS.log_s0_squared_sd), log_s0_squared)
    pm.Potential("s0_prior", prior + pt.log(width))

    prior_squares = nu * pt.exp(log_s0_squared)
    shape = (nu * data["pooled"] + data["df"]) / 2
    squares = prior_squares * data["pooled"] + data["df"] * data["variances"]
    marginal = pt.gammaln(shape) - pt.gammaln(nu / 2) + nu / 2 * pt.log(prior_squares)
    pm.Potential("sums_of_squares", pt.dot(data["pooled"], marginal - shape * pt.log(squares)))
    return squares / (2 * _gamma("variance_offset", shape) * data["replicates"])


def _gamma(name: str, shape: Any) -> Any:
    """A Gamma(shape, 1) variable for each scenario, written so that both tails are gentle."""
    offset = pm.Flat(name, dims="scenario") / (2 * pt.sqrt(shape))
    # 2 asinh is linear near zero; on the right the variable then grows as a square, not as exp.
    log_gamma = pt.log(shape) + offset + pt.arcsinh(offset) - (pt.sqrt(1 + offset**2) - 1)
    slope = (1 + (1 - offset) / pt.sqrt(1 + offset**2)) / pt.sqrt(shape)
    density = shape * log_gamma - pt.exp(log_gamma) - pt.gammaln(shape) + pt.log(slope)
    pm.Potential(f"{name}_prior", density.sum())
    return pt.exp(log_gamma)


def _shrunken(data: dict[str, Any], model: Model, error: Any, observed: bool) -> tuple[Any, Any]:
    """The effects' prior times a normal likelihood for the means; also that log likelihood."""
    spread = _spread(data, None if model.adaptive else model.tau)
    column, precision = pt.ones_like(data["means"]), 1.0
    if model.adaptive:
        column = pt.exp(pm.Uniform("growth", 0, 1) * data["log_sd"])
        precision = _gamma("precision_offset", data["effect_df"] / 2) * 2 / data["effect_df"]
    between = (data["floor"] * pt.sinh(spread) * column) ** 2 / precision
    location = _location(data, column, between + error, None if model.adaptive else model.mean)
    total_sd = pt.sqrt(between + error)
    if observed:
        pm.Normal("observed_mean", location, total_sd, observed=data["means"], dims="scenario")
    else:
        pm.Potential("rough_fit", pm.logp(pm.Normal.dist(location, total_sd), data["means"]).sum())
    trust = between / (between + error)
    noise = pt.sqrt(trust * error) * pm.Normal("effect_noise", dims="scenario")
    effect = location + trust * (data["means"] - location) + noise
    return effect, pm.logp(pm.Normal.dist(effect, pt.sqrt(error)), data["means"]).sum()


def _spread(data: dict[str, Any], tau: Prior | None) -> Any:
    if tau is None:
        spread = pm.HalfNormal("spread", CONSTANTS.spread_sd)
        pm.Potential("spread_lift", pt.log(pt.tanh(spread)))
        return spread
    variable = _user_variable("tau", tau)
    if tau.table().knots[0] < 0:
        raise ValueError(f"With sampler='nuts', tau needs a prior on positive values, not {tau!r}.")
    return pm.Deterministic("spread", pt.arcsinh(variable / (data["unit"] * data["floor"])))


def _user_variable(name: str, prior: Prior) -> Any:
    return getattr(pm, prior.name)(name, **dict(prior.parameters))


def _location(data: dict[str, Any], column: Any, variance: Any, mean: Prior | None) -> Any:
    """Write the coefficients as their generalised least-squares values plus whitened offsets."""
    terms = data["covariates"].type.shape[0] if "covariates" in data else 0
    known = 0.0
    rows, prior_precision = (
        ([data["covariates"]], [data["covariate_sd"] ** -2]) if terms else ([], [])
    )
    if mean:
        known = pm.Deterministic("mu", _user_variable("population", mean) / data["unit"]) * column
    else:
        rows = [*rows, column[None, :]]
        prior_precision = [*prior_precision, pt.zeros(1)]
    if not rows:
        return known
    design, precision = pt.concatenate(rows), pt.concatenate(prior_precision)
    factor = pt.linalg.cholesky((design / variance) @ design.T + pt.diag(precision))
    projection = design @ ((data["means"] - known) / variance)
    whitened = pt.linalg.solve_triangular(factor, projection, lower=True)
    whitened += pm.Flat("coefficient_offset", shape=terms + (mean is None))
    coefficients = pt.linalg.solve_triangular(factor.T, whitened, lower=False)
    prior = -pt.dot(precision, coefficients**2) / 2
    pm.Potential("coefficient_prior", prior - pt.log(pt.diag(factor)).sum())
    if terms:
        pm.Deterministic("slopes", coefficients[:terms])
    if mean is None:
        pm.Deterministic("mu", coefficients[-1])
    return known + coefficients @ design


def _student_effects(data: dict[str, Any], model: Model) -> tuple[Any, Any]:
    """Student-t replicates. A normal stand-in for their likelihood shapes the sampler's
    coordinates, and is divided out again."""
    tail_df = pm.Deterministic("tail_df", 1 + pm.Gamma("tail_df_excess", 2, 0.1))
    typical = pm.Normal("log_scale_mean", 0, 1)
    offsets = pm.Normal("log_scale_offset", 0, 0.5, dims="scenario")
    relative = pt.sqrt(pt.exp(2 * (typical + offsets)) + _LEAST_RELATIVE_SCALE**2)
    scale = relative * pt.sqrt(data["variances"])
    error = scale**2 * (tail_df + 3) / (tail_df + 1) / data["replicates"]
    effect, stand_in = _shrunken(data, model, error, observed=False)
    pm.Potential("replicates_fit", student_density(data, effect, scale, tail_df) - stand_in)
    return effect, error


def student_density(data: dict[str, Any], centre: Any, scale: Any, df: Any) -> Any:
    """The replicates' log density, up to a constant, with one logarithm for each block of them."""
    row, width = data["scenario_of"], scale * pt.sqrt(df)
    z = (data["differences"] - centre[row]) * (1 / width)[row]
    products = pt.prod(1 + data["present"] * z**2, axis=0, no_zeros_in_input=True)
    peak = pt.gammaln((df + 1) / 2) - pt.gammaln(df / 2) - pt.log(width)
    tails = pt.dot(data["overlap"], pt.log(products))
    return pt.dot(data["worth"], peak) - (df + 1) / 2 * tails


def data_for_counts(counts: Counts) -> dict[str, Any]:
    """Every number that `build_for_counts` needs."""
    return {
        f"{name}_{part}": values
        for name, layer in counts.layers.items()
        for part, values in (("successes", layer.successes), ("failures", layer.failures))
    }


def build_for_counts(values: dict[str, Any], labels: list[Any] | None = None) -> Any:
    """Build the beta-binomial layers, with the scenarios' rates integrated out."""
    scenarios = len(next(iter(values.values())))
    with pm.Model(coords={"scenario": labels or range(scenarios)}) as built:
        data = {name: pm.Data(name, value, shape=np.shape(value)) for name, value in values.items()}
        for layer in [
            name.removesuffix("_failures") for name in data if name.endswith("_failures")
        ]:
            mean = pm.math.sigmoid(pm.Logistic(f"{layer}_logit_mean", 0, 1))
            log_concentration = pm.TruncatedNormal(
                f"{layer}_log_concentration",
                mu=count_priors.LOG_CONCENTRATION_MEAN,
                sigma=count_priors.LOG_CONCENTRATION_SD,
                lower=count_priors.LEAST_LOG_CONCENTRATION,
                upper=count_priors.MOST_LOG_CONCENTRATION,
            )
            a = pt.exp(log_concentration) * mean
            b = pt.exp(log_concentration) * (1 - mean)
            after_a = a + data[f"{layer}_successes"]
            after_b = b + data[f"{layer}_failures"]
            pm.Potential(f"{layer}_fit", (betaln(after_a, after_b) - betaln(a, b)).sum())
            pm.Deterministic(f"{layer}_rate", after_a / (after_a + after_b), dims="scenario")
    return built
