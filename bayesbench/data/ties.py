"""Who takes which place in each row of scores, under one rule for ties."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesbench.base.arrays import ROUNDING, Flags, Floats, Ints

# The label of the outcome that tied contests form, if they are one of their own.
TIE = "(tie)"


@dataclass(frozen=True)
class TieRule:
    """What methods that tie for a place get.

    ``credit`` takes the number that share the place. With ``own_outcome``, the credit that none
    of them gets is counted under `TIE`. ``words`` ends the sentence "Methods tied for best ...".
    """

    name: str
    credit: Callable[[Ints], Floats | Flags]
    words: str
    own_outcome: bool = False


def _alone(sharing: Ints) -> Flags:
    return np.asarray(sharing == 1)


def _split(sharing: Ints) -> Floats:
    return np.asarray(1 / sharing)


FRACTIONAL = TieRule("fractional", _split, "share the credit equally")
TIE_RULES = {
    rule.name: rule
    for rule in (
        FRACTIONAL,
        TieRule("separate", _alone, "form an outcome of their own", own_outcome=True),
        TieRule("among_best", np.ones_like, "each get full credit"),
    )
}


def _tied(leader: Floats, gains: Floats, tolerance: float) -> Flags:
    return leader - gains <= tolerance + ROUNDING * np.maximum(np.abs(leader), np.abs(gains))


def _credit(holds: Flags, sharing: Ints, ties: TieRule) -> Floats:
    return np.where(holds, ties.credit(sharing), 0.0)


def first_place(gains: Floats, ties: TieRule, tolerance: float) -> Floats:
    """Each method's credit for coming first; methods lie along the last axis."""
    best = _tied(gains.max(axis=-1, keepdims=True), gains, tolerance)
    return _credit(best, best.sum(axis=-1, keepdims=True), ties)


@dataclass(frozen=True, eq=False)
class TiedRanks:
    """The first and last rank, from 0, of the group that each score is tied in.

    A group holds the scores within the tolerance of its leader, so ties cannot chain.
    """

    first: Ints
    last: Ints

    @classmethod
    def of(cls, gains: Floats, tolerance: float) -> "TiedRanks":
        """Rank each row."""
        order = np.argsort(-gains, axis=1)
        ordered, (rows, size) = np.take_along_axis(gains, order, axis=1), gains.shape
        first, last = np.zeros((rows, size), dtype=int), np.full((rows, size), size - 1)
        leader = ordered[:, 0]
        for k in range(1, size):
            tied = _tied(leader, ordered[:, k], tolerance)
            first[:, k], leader = (
                np.where(tied, first[:, k - 1], k),
                np.where(tied, leader, ordered[:, k]),
            )
        for k in range(size - 2, -1, -1):
            last[:, k] = np.where(first[:, k + 1] == first[:, k], last[:, k + 1], k)
        back = np.argsort(order, axis=1)
        return cls(np.take_along_axis(first, back, axis=1), np.take_along_axis(last, back, axis=1))

    @property
    def middle(self) -> Floats:
        """Ranks from 1, averaged over ties."""
        return (self.first + self.last) / 2 + 1

    def credit(self, rank: int, ties: TieRule) -> Floats:
        """Each method's credit for taking ``rank``, counted from 1."""
        holds = (self.first < rank) & (rank <= self.last + 1)
        return _credit(holds, self.last - self.first + 1, ties)
