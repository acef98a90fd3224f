"""User priors, named as in PyMC and tabulated for the fast sampler."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.models.stack import load

# Common families in SciPy's terms, which spares a fit the seconds that importing PyMC takes.
_SCIPY: dict[tuple[str, ...], Callable[..., Any]] = {
    ("Normal", "mu", "sigma"): lambda s, mu, sigma: s.norm(mu, sigma),
    ("Normal", "sigma"): lambda s, sigma: s.norm(0, sigma),
    ("StudentT", "mu", "nu", "sigma"): lambda s, mu, nu, sigma: s.t(nu, mu, sigma),
    ("Cauchy", "alpha", "beta"): lambda s, alpha, beta: s.cauchy(alpha, beta),
    ("HalfNormal", "sigma"): lambda s, sigma: s.halfnorm(0, sigma),
    ("HalfCauchy", "beta"): lambda s, beta: s.halfcauchy(0, beta),
    ("Exponential", "lam"): lambda s, lam: s.expon(0, np.reciprocal(lam)),
    ("LogNormal", "mu", "sigma"): lambda s, mu, sigma: s.lognorm(sigma, 0, np.exp(mu)),
    ("InverseGamma", "alpha", "beta"): lambda s, alpha, beta: s.invgamma(alpha, 0, beta),
    ("Uniform", "lower", "upper"): lambda s, lower, upper: s.uniform(lower, upper - lower),
}
# A table has a knot at every half percent of the prior.
_LEVELS = np.linspace(0, 1, 201)
_QUARTILES = [50, 100, 150]  # positions in _LEVELS
# It has more at these offsets from the median and from zero, in interquartile ranges.
# Knots 2% apart keep the interpolated log density within .002 out to five SDs.
_OFFSETS = np.geomspace(1e-9, 1e12, 2500)
# A start is kept where the log density is within this of its value at the heaviest part.
_LIKELY_RANGE = 20
# A table cannot hold a prior whose quartiles lie this far out, or this far apart.
_WIDEST, _WIDEST_RATIO = 1e70, 1e20


class LogDensity(NamedTuple):
    """A log density, linear between ``knots`` and zero-density outside. No knots: flat."""

    knots: Floats
    values: Floats

    def at(self, x: Floats) -> Floats:
        """Interpolate the log density."""
        if not len(self.knots):
            return np.zeros_like(x)
        return np.interp(x, self.knots, self.values, left=-np.inf, right=-np.inf)

    def scaled(self, factor: float) -> "LogDensity":
        """The table of ``factor`` times the variable, up to a constant."""
        if factor > 0:
            return LogDensity(self.knots * factor, self.values.copy())
        return LogDensity(np.flip(self.knots) * factor, np.flip(self.values).copy())

    def positive(self) -> "LogDensity":
        """Restrict the variable to positive values."""
        return LogDensity(self.knots[self.knots > 0], self.values[self.knots > 0])

    def of_log(self) -> "LogDensity":
        """The table of the logarithm of the variable's positive part."""
        knots, values = self.positive()
        return LogDensity(np.log(knots), values + np.log(knots))

    def nearest(self, value: float) -> float:
        """Move a starting value to where the density has some weight."""
        if not len(self.knots):
            return value
        peak = self.values[np.argmax(self.values[:-1] + np.log(np.diff(self.knots) + 1e-300))]
        likely = self.knots[self.values > peak - _LIKELY_RANGE]
        return float(np.clip(value, likely[0], likely[-1]))

    def quantile(self, levels: Floats | float) -> Floats:
        """Invert the distribution function."""
        height = np.exp(self.values - self.values.max())
        mass = np.append(0, np.cumsum(np.diff(self.knots) * (height[1:] + height[:-1])))
        return np.asarray(np.interp(levels, mass / mass[-1], self.knots))


FLAT = LogDensity(np.empty(0), np.empty(0))


@dataclass(frozen=True, init=False, repr=False)
class Prior:
    """A proper, continuous PyMC distribution, by name and parameters, in the score's units.

    With ``scale="ratio"`` it is a prior on the log ratio.

    Parameters
    ----------
    name
        A continuous distribution of PyMC, such as ``"Normal"`` or ``"HalfCauchy"``.
    **parameters
        Its parameters, as numbers, under PyMC's names.

    Examples
    --------
    >>> Prior("HalfCauchy", beta=25)
    Prior('HalfCauchy', beta=25)
    """

    name: str
    parameters: tuple[tuple[str, float], ...]
    allows_positive: bool = field(default=True, compare=False)

    def __init__(self, name: str, **parameters: float) -> None:
        self._describe(name, parameters)
        object.__setattr__(self, "allows_positive", len(self.log_density().positive().knots) > 1)

    @classmethod
    def as_saved(cls, name: str, parameters: Mapping[str, float]) -> "Prior":
        """A prior from a file. No distribution is built from it until a refit needs one."""
        prior = cls.__new__(cls)
        prior._describe(name, parameters)
        return prior

    def _describe(self, name: str, parameters: Mapping[str, float]) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A prior is named by a string, such as 'Normal', not {name!r}.")
        checked = sorted((key, checks.number(key, value)) for key, value in parameters.items())
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "parameters", tuple(checked))

    def __repr__(self) -> str:
        arguments = "".join(f", {key}={value:.6g}" for key, value in self.parameters)
        return f"Prior({self.name!r}{arguments})"

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v:.3g}' for k, v in self.parameters)})"

    def log_density(self) -> LogDensity:
        """Tabulate the log density."""
        return _tabulate(self)

    def to_pymc(self) -> Any:
        """Return the unnamed PyMC distribution."""
        pm = load("pymc")
        families: dict[str, Any] = {
            name: family
            for name, family in vars(pm).items()
            if isinstance(family, type) and issubclass(family, pm.Continuous)
        }
        if self.name not in families:
            close = difflib.get_close_matches(self.name, families, n=3, cutoff=0.4)
            raise ValueError(
                f"PyMC has no continuous distribution '{self.name}'. The closest are "
                f"{checks.listing(close or ['Normal', 'HalfNormal'])}."
            )
        # PyMC 6 would drop a parameter that it does not know.
        known = inspect.signature(families[self.name].dist).parameters.values()
        names = [x.name for x in known if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)]
        if unknown := sorted(dict(self.parameters).keys() - set(names)):
            raise ValueError(
                f"{self.name} has no parameter '{unknown[0]}'. It takes {checks.listing(names)}."
            )
        return families[self.name].dist(**dict(self.parameters))


@lru_cache(maxsize=64)
def _tabulate(prior: Prior) -> LogDensity:
    with np.errstate(all="ignore"):
        quantiles, log_density = _distribution(prior)
        lower, median, upper = quantiles[_QUARTILES]
        if upper > _WIDEST or (lower > 0 and upper > _WIDEST_RATIO * lower) or upper == lower == 0:
            raise ValueError(
                f"{prior!r} has its quartiles at {lower:.3g} and {upper:.3g}, so it is not vague "
                "but extreme. Leave the prior out for the default, which needs no scale."
            )
        offsets = (upper - lower) * _OFFSETS
        knots = np.unique(np.concatenate([quantiles, offsets, median + offsets, median - offsets]))
        knots = knots[np.isfinite(knots)]
        density = np.asarray(log_density(knots), dtype=float)
    if not (inside := np.isfinite(density)).any():
        raise ValueError(f"{prior!r} is not a distribution. Check that its scale is above 0.")
    return LogDensity(knots[inside], density[inside])


def _distribution(prior: Prior) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Return the quantiles at ``_LEVELS``, and the log density."""
    parameters = dict(prior.parameters)
    if build := _SCIPY.get((prior.name, *parameters)):
        from scipy import stats

        frozen = build(stats, **parameters)
        return frozen.ppf(_LEVELS), frozen.logpdf
    pm = load("pymc")
    try:
        variable = prior.to_pymc()
        # The draws only place the knots. The density at each is exact.
        draws = pm.draw(variable, 4000, random_seed=0, mode="FAST_COMPILE")
        pm.logp(variable, draws[:1]).eval(mode="FAST_COMPILE")
    except (ArithmeticError, TypeError, ValueError, NotImplementedError, AssertionError) as error:
        raise ValueError(
            f"{prior!r} is not a proper PyMC distribution with valid parameters (leave a prior "
            f"out for the default): {str(error).splitlines()[0]}"
        ) from error
    return np.quantile(draws, _LEVELS), lambda x: pm.logp(variable, x).eval(mode="FAST_COMPILE")
