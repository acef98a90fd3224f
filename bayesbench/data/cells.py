"""Scores keyed by cell, and the codes that make up a cell."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesbench.base.arrays import Floats, Ints


@dataclass(frozen=True)
class Packing:
    """A cell is one integer for (scenario, replicate, part), and sorts in that order.

    A part is a fold or another unit nested in a replicate.
    """

    scenarios: int
    replicates: int
    parts: int

    def cell(self, scenario: Ints, replicate: Ints, part: Ints) -> Ints:
        """Pack three codes."""
        return np.asarray(
            (scenario.astype(np.int64) * self.replicates + replicate) * self.parts + part
        )

    def scenario(self, cell: Ints) -> Ints:
        """Unpack the scenario."""
        return cell // (self.replicates * self.parts)

    def codes(self, cell: Ints) -> tuple[Ints, Ints, Ints]:
        """Unpack the scenario, the replicate and the part."""
        whole, part = np.divmod(cell, self.parts)
        scenario, replicate = np.divmod(whole, self.replicates)
        return scenario, replicate, part


class Cells(NamedTuple):
    """Rows of a table. ``order`` lists them by method, then cell; ``ends`` splits the methods."""

    cell: Ints
    score: Floats
    order: Ints
    ends: Ints

    @classmethod
    def sorted(cls, method: Ints, cell: Ints, score: Floats, methods: int) -> "Cells":
        """Sort the rows; raise `RepeatedKeyError` if a method has a cell twice."""
        # NumPy sorts 16-bit integers in linear time.
        order = np.argsort(method.astype(np.int16), kind="stable")
        cells = cls(cell, score, order, np.bincount(method, minlength=methods).cumsum())
        for j in range(methods):
            rows = cells.rows(j)
            own = cell[rows]
            if not (own[1:] > own[:-1]).all():
                rows[:] = rows[own.argsort()]
                own = cell[rows]
                if (repeats := own[1:] == own[:-1]).any():
                    raise RepeatedKeyError(j, int(own[repeats.argmax()]))
        return cells

    def rows(self, method: int) -> Ints:
        """One method's rows, by increasing cell."""
        return self.order[self.ends[method - 1] if method else 0 : self.ends[method]]

    def of(self, method: int) -> tuple[Ints, Floats]:
        """One method's cells and scores."""
        rows = self.rows(method)
        return self.cell[rows], self.score[rows]


class RepeatedKeyError(Exception):
    """Carries the method and cell, so that the table can name them in the user's terms."""
