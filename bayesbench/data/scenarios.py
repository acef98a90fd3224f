"""The scenarios of a study: their labels, factor values and target weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Ints, Label
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.columns import column, numbers
from bayesbench.data.labels import Finder, index_of

Weights: TypeAlias = "Mapping[Any, float] | pd.Series | str | None"


@dataclass(frozen=True, eq=False)
class Scenarios:
    """One row of ``factors`` and one weight for each scenario; the weights sum to one."""

    factors: pd.DataFrame
    weights: Floats

    @classmethod
    def equal(cls, factors: pd.DataFrame) -> "Scenarios":
        """Weigh these scenarios equally."""
        return cls(factors, np.full(len(factors), 1 / len(factors)))

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def labels(self) -> pd.Index:
        """The scenarios' labels, in order."""
        return index_of(self.factors, "scenario")

    @cached_property
    def equal_weights(self) -> Floats:
        """The weights under which every scenario counts the same."""
        return np.full(len(self), 1 / len(self))

    @property
    def equally_weighted(self) -> bool:
        """Whether every scenario counts the same."""
        return bool(np.allclose(self.weights, self.weights[0], rtol=1e-12, atol=0))

    def mask(self, wanted: Iterable[Label]) -> Flags:
        """Mark the named scenarios."""
        return np.bincount(np.array(self.locate(wanted), dtype=int), minlength=len(self)) > 0

    def locate(self, wanted: Iterable[Label]) -> list[int]:
        """Find scenarios given as labels, or as tuples of factor values."""
        return [self._finder.position(self._spell(key)) for key in wanted]

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.labels, "scenario")

    def _spell(self, key: Label) -> Label:
        if not isinstance(key, tuple) or len(key) != self.factors.shape[1]:
            return key
        if len(key) == 1 and key in self._tuple_labels:
            return key
        levels = zip(self._levels.items(), key, strict=True)
        parts = [(name, known.labels[known.position(value)]) for (name, known), value in levels]
        return parts[0][1] if len(parts) == 1 else ", ".join(f"{n}={v}" for n, v in parts)

    @cached_property
    def _tuple_labels(self) -> set[Label]:
        return {label for label in self.labels if isinstance(label, tuple)}

    @cached_property
    def _levels(self) -> dict[str, Finder]:
        return {x: Finder(dict.fromkeys(self.factors[x]), f"level of {x}") for x in self.factors}

    def subset(self, keep: Flags) -> "Scenarios":
        """Keep some scenarios, renormalising their weights."""
        if keep.all():
            return self
        if not (total := self.weights[keep].sum()) > 0:
            raise NotApplicableError(
                "No scenario with a positive weight has scores left for these methods. "
                "Choose another failure policy, other weights or other methods."
            )
        factors = self.factors.take(np.flatnonzero(keep))
        factors.index = pd.RangeIndex(len(factors))
        return Scenarios(factors, self.weights[keep] / total)

    def weighted(self, weights: "Mapping[Any, float] | pd.Series | None") -> "Scenarios":
        """Give the scenarios new weights, by label."""
        if weights is None:
            return Scenarios.equal(self.factors)
        if not isinstance(weights, Mapping | pd.Series):
            raise TypeError(
                "weights must be a mapping or Series from scenario to weight, or a column name, "
                f"not {type(weights).__name__}."
            )
        given = list(weights.items())
        positions = self.locate(key for key, _ in given)
        if len(set(positions)) < len(positions):
            raise ValueError("weights names a scenario more than once. Give each one weight.")
        values = np.full(len(self), np.nan)
        values[positions] = numbers(pd.Series([weight for _, weight in given], name="weights"))
        return self.with_weights(values)

    def with_weights(self, values: Floats) -> "Scenarios":
        """Give the scenarios new weights, in order."""
        for bad, problem in ((~np.isfinite(values), "missing"), (values < 0, "negative")):
            if bad.any():
                raise ValueError(
                    f"The weight is {problem} for scenario {checks.listing(self.labels[bad])}. "
                    "Give every scenario a finite weight, 0 or more."
                )
        if not values.any():
            raise ValueError("Every weight is 0. At least one scenario needs a positive weight.")
        return replace(self, weights=values / values.sum())

    def weighted_by(self, weights: Weights, frame: pd.DataFrame, codes: Ints) -> "Scenarios":
        """Apply `Study`'s ``weights`` argument; ``codes`` is the scenario of each row."""
        if isinstance(weights, str):
            return self.with_weights(numbers(self.attribute(column(frame, weights), codes)))
        return self.weighted(weights)

    def attribute(self, values: pd.Series, codes: Ints) -> pd.Series:
        """Reduce a column that is constant within scenarios to one value for each."""
        levels, _ = pd.factorize(values)
        row = np.zeros(len(self), dtype=np.intp)
        row[codes] = np.arange(len(codes))
        if (varies := levels != levels[row][codes]).any():
            raise ValueError(
                f"Column '{values.name}' varies within scenario "
                f"'{self.labels[codes[varies.argmax()]]}'. It must have one value per scenario."
            )
        return values.iloc[row].reset_index(drop=True)
