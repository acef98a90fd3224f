"""What every PyMC form is built from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model
from bayesbench.models.stack import load

pm = load("pymc")
pt = load("pytensor.tensor")


@dataclass(frozen=True)
class Parts:
    """A form's inputs as tensors, and the way that it names what it reports.

    A contrast of ``ratios`` is modelled as a logarithm, and named so, beside the ratio itself.
    """

    numbers: Mapping[str, Any]
    model: Model
    ratios: bool = False

    def __getitem__(self, name: str) -> Any:
        return self.numbers[name]

    def __contains__(self, name: str) -> bool:
        return name in self.numbers

    def contrast(self, name: str, value: Any, dims: str | None = None) -> Any:
        """Report a contrast, and return it on the working scale."""
        variable = pm.Deterministic(self._working(name), self.bounded(value), dims=dims)
        self._show(name, variable, dims)
        return value if "bound" in self else variable

    def bounded(self, value: Any) -> Any:
        """Keep a quantity within what 0/1 scores allow."""
        return pt.clip(value, -self["bound"], self["bound"]) if "bound" in self else value

    def free_contrast(self, name: str, prior: Prior) -> Any:
        """A contrast that has the user's prior."""
        variable = user_variable(self._working(name), prior)
        self._show(name, variable, None)
        return variable

    def _working(self, name: str) -> str:
        return f"log_{name}" if self.ratios else name

    def _show(self, name: str, variable: Any, dims: str | None) -> None:
        if self.ratios:
            pm.Deterministic(name, pt.exp(variable), dims=dims)


def user_variable(name: str, prior: Prior, positive: bool = False) -> Any:
    """A variable with a user's prior, cut at zero if it must be ``positive``."""
    if positive and prior.log_density().knots[0] < 0:
        return pm.Truncated(name, prior.to_pymc(), lower=0)
    return getattr(pm, prior.name)(name, **dict(prior.parameters))


def flat(name: str, **size: Any) -> Any:
    """A normal whose density is cancelled. PyMC 5 cannot draw the graph of a ``pm.Flat``."""
    variable = pm.Normal(name, **size)
    pm.Potential(f"{name}_flattening", (variable**2 / 2).sum())
    return variable


def log_gamma(name: str, shape: Any, /, **size: Any) -> Any:
    """The logarithm of a Gamma(shape, 1) variable, written so that both tails are gentle."""
    noise = pm.Normal(f"{name}_offset", **size)
    offset = noise / (2 * pt.sqrt(shape))
    # 2 asinh is linear near zero; on the right the variable then grows as a square, not as exp.
    value = pt.log(shape) + offset + pt.arcsinh(offset) - (pt.sqrt(1 + offset**2) - 1)
    slope = (1 + (1 - offset) / pt.sqrt(1 + offset**2)) / pt.sqrt(shape)
    density = shape * value - pt.exp(value) - pt.gammaln(shape) + pt.log(slope)
    pm.Potential(f"{name}_prior", (density + noise**2 / 2).sum())
    return value


def log_small_gamma(name: str, shape: Any, /, **size: Any) -> Any:
    """The same for a shape that may be as small as 0, by Gamma(a) = Gamma(a + 1) U^(1 / a)."""
    boost = pm.Exponential(f"{name}_boost", 1, **size)
    return log_gamma(name, shape + 1, **size) - boost / pt.maximum(shape, 1e-100)
