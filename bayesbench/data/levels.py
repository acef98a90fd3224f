"""Scores that take two values are 0/1 outcomes, on whatever scale they are written."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.base.arrays import ROUNDING, Floats, truly_differ
from bayesbench.data.chunks import Chunks


@dataclass(frozen=True)
class Levels:
    """The two values. Each score may be the average of up to ``parts`` such outcomes."""

    low: float = 0.0
    high: float = 1.0
    parts: int = 1

    @property
    def step(self) -> float:
        """The difference that one outcome makes."""
        return self.high - self.low

    @property
    def averaged(self) -> bool:
        """Whether scores can lie between the two."""
        return self.parts > 1


# A score that is a level up to rounding must also be within this share of the step.
_SLACK = 1e-9
ZERO_ONE = Levels()
USUAL_LEVELS = ZERO_ONE, Levels(0.0, 100.0)


@dataclass(frozen=True)
class Spread:
    """The least and the largest of some scores, and whether any lies between them."""

    low: float = np.inf
    high: float = -np.inf
    between: bool = False

    @classmethod
    def of(cls, scores: Chunks[Floats]) -> "Spread":
        """Skip scores that are not finite."""
        return scores.merged(cls.of_array)

    @classmethod
    def of_array(cls, scores: Floats) -> "Spread":
        """The same for one array."""
        finite = np.isfinite(scores)
        scores = scores if finite.all() else scores[finite]
        low, high = float(scores.min(initial=np.inf)), float(scores.max(initial=-np.inf))
        if not low < high:
            return cls(low, high)
        below, above = (min(ROUNDING * abs(x), _SLACK * (high - low)) for x in (low, high))
        return cls(low, high, bool(((low + below < scores) & (scores < high - above)).any()))

    def __add__(self, other: "Spread") -> "Spread":
        ends = {x for x in (self.low, self.high, other.low, other.high) if np.isfinite(x)}
        between = self.between or other.between or len(ends) > 2
        return Spread(min(self.low, other.low), max(self.high, other.high), between)

    @property
    def levels(self) -> Levels | None:
        """The two values, if there are exactly two."""
        two = self.low < self.high and truly_differ(self.low, self.high) and not self.between
        return Levels(self.low, self.high) if two else None

    def levels_among(self, study: Levels | None, parts: int) -> Levels | None:
        """The same, where unanimous scores take the ``study``'s levels or the usual ones."""
        known = (x for x in (study, *USUAL_LEVELS) if x and self.low in (x.low, x.high))
        levels = next(known, None) if self.low == self.high else self.levels
        return levels and replace(levels, parts=parts)
