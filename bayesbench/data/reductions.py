"""How the parts of a replicate, such as the samples of one question, become its score."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Floats, Ints
from bayesbench.data.moments import scenario_totals


@dataclass(frozen=True)
class Reduction:
    """The mean. ``picks_one`` marks those whose result is one of the parts' own scores."""

    picks_one: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """As ``reduce=`` spells it."""
        return "mean"

    def describe(self, parts: str) -> str:
        """What each replicate is."""
        return f"each averaged over {parts}"

    def require_order(self, parts: pd.DataFrame) -> None:
        """Refuse labels of parts whose order it would misread."""

    def __call__(self, values: Floats, unit: Ints, sign: Ints) -> Floats:
        """Reduce the rows of each ``unit``, skipping NaN. ``sign`` turns a row into gains."""
        totals, counts = _totals(values, unit)
        return totals / counts


@dataclass(frozen=True)
class Best(Reduction):
    """The best part."""

    picks_one = True

    @property
    def name(self) -> str:
        return "best"

    def describe(self, parts: str) -> str:
        return f"each the best over {parts}"

    def __call__(self, values: Floats, unit: Ints, sign: Ints) -> Floats:
        starts = np.flatnonzero(np.diff(unit, prepend=-1))
        return np.asarray(sign[starts, None] * np.fmax.reduceat(sign[:, None] * values, starts))


@dataclass(frozen=True)
class Last(Reduction):
    """The part whose label sorts last."""

    picks_one = True

    @property
    def name(self) -> str:
        return "last"

    def describe(self, parts: str) -> str:
        return f"each at its last {parts}"

    def require_order(self, parts: pd.DataFrame) -> None:
        for name, labels in parts.items():
            texts = [x for x in labels if isinstance(x, str)]
            padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), x) for x in texts]
            if texts == sorted(texts) and padded != sorted(padded):
                raise ValueError(
                    f"reduce='last' would take '{texts[-1]}' for the last {name}, since text sorts "
                    "letter by letter. Give that column as numbers."
                )

    def __call__(self, values: Floats, unit: Ints, sign: Ints) -> Floats:
        return np.asarray(pd.DataFrame(values).groupby(unit).last())


@dataclass(frozen=True)
class PassAt(Reduction):
    """The chance that any of ``k`` samples passes, without bias (Chen et al. 2021)."""

    k: int

    @property
    def name(self) -> str:
        return f"pass@{self.k}"

    def describe(self, parts: str) -> str:
        return f"each the {self.name} over {parts}"

    def __call__(self, values: Floats, unit: Ints, sign: Ints) -> Floats:
        if (np.abs(values * (1 - values)) > 0).any() or (sign < 0).any():
            raise ValueError(
                f"{self.name} needs scores of 1 for a pass and 0 otherwise, and better='higher'."
            )
        passes, samples = _totals(values, unit)
        if (samples < self.k).any():
            raise ValueError(
                f"{self.name} needs {self.k} samples of every question, but one has "
                f"{np.nanmin(samples):.0f}. Choose a smaller k, or failures=0 to count a missing "
                "sample as a miss."
            )
        all_miss = np.ones_like(samples)  # a product, since binomial coefficients overflow
        for drawn in range(self.k):
            all_miss *= np.maximum(samples - passes - drawn, 0) / (samples - drawn)
        return 1 - all_miss


def _totals(values: Floats, unit: Ints) -> tuple[Floats, Floats]:
    size = int(unit.max(initial=-1)) + 1
    totals, counts = (scenario_totals(x, unit, size) for x in (values, ~np.isnan(values)))
    return totals, np.where(counts > 0, counts, np.nan)


AVERAGE = Reduction()


def reduction(given: object) -> Reduction:
    """Read the argument ``reduce=``."""
    if found := re.fullmatch(r"pass@([1-9]\d{0,8})", str(given)):
        return PassAt(int(found[1]))
    for choice in (AVERAGE, Best(), Last()):
        if given == choice.name:
            return choice
    raise ValueError(
        f"reduce must be 'mean', 'best', 'last' or 'pass@k' with a number for k, not {given!r}."
    )
