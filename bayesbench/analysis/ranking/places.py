"""Who takes which place in each row of scores, under one rule for ties."""

from dataclasses import dataclass

import numpy as np

from bayesbench.data.arrays import ROUNDING, Flags, Floats, Ints

TIE_RULES = ["fractional", "separate", "among_best"]


def _tied(leader: Floats, gains: Floats, tolerance: float) -> Flags:
    return leader - gains <= tolerance + ROUNDING * np.maximum(np.abs(leader), np.abs(gains))


def _credit(holds: Flags, sharing: Ints, ties: str) -> Floats:
    if ties == "fractional":
        return np.asarray(holds / sharing)
    return np.asarray((holds & ((sharing == 1) | (ties == "among_best"))).astype(float))


def first_place(gains: Floats, ties: str, tolerance: float) -> Floats:
    """Each method's credit for coming first; methods lie along the last axis."""
    best = _tied(gains.max(axis=-1, keepdims=True), gains, tolerance)
    return _credit(best, best.sum(axis=-1, keepdims=True), ties)


@dataclass(frozen=True, eq=False)
class Places:
    """The first and last rank, from 0, of the group that each score is tied in.

    A group holds the scores within the tolerance of its leader, so ties cannot chain.
    """

    first: Ints
    last: Ints

    @classmethod
    def of(cls, gains: Floats, tolerance: float) -> "Places":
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

    def credit(self, rank: int, ties: str) -> Floats:
        """Each method's credit for taking ``rank``, counted from 1."""
        holds = (self.first < rank) & (rank <= self.last + 1)
        return _credit(holds, self.last - self.first + 1, ties)
