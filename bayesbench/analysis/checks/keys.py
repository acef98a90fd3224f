"""Checks that the rows are what their keys say: distinct runs, on the same data sets or not."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Flags, difference
from bayesbench.data.runs import Runs

# Of this many distinct scores, discrete ones would hardly all occur an even number of times.
_TELLING_VALUES = 8
_UNLIKELY = 1e-5


class Copies(NamedTuple):
    """The rows that repeat another, whether they look copied, and the SE's factor if they are."""

    repeats: int
    suspect: bool
    widen: float


def paired_copies(runs: Runs, flat: Flags) -> Copies:
    """Copied rows repeat both scores together; discrete scores mostly repeat one at a time."""
    table = pd.DataFrame(
        {"scenario": runs.scenario, "a": runs.values[:, 0], "b": runs.values[:, 1]}
    )
    # Of two outcomes, one method's tells the other's wherever they differ.
    outcomes = (table.groupby("scenario")[["a", "b"]].nunique() <= 2).all(axis=1).to_numpy()
    table = table[(difference(*runs.values.T) != 0) & ~(flat | outcomes)[runs.scenario]]
    singly = min(int(table.duplicated(["scenario", x]).sum()) for x in ("a", "b"))
    copies = int(table.duplicated().sum()) if singly else 0
    if not (copies > 0 and copies >= 0.9 * singly and len(table) - copies >= 3):
        return Copies(copies, False, 1.0)
    times, rows = table.value_counts(sort=False).to_numpy(), len(runs.values)
    return Copies(copies, True, float(np.sqrt((times @ times + rows - len(table)) / rows)))


def unpaired_copies(runs: Runs) -> Copies:
    """With nothing to repeat together, only a whole table's copies can be told from ties."""
    found = Copies(0, False, 1.0)
    for own in runs.values.T:
        times = pd.DataFrame({"scenario": runs.scenario, "score": own}).value_counts().to_numpy()
        each = int(np.gcd.reduce(times)) if len(times) >= _TELLING_VALUES else 1
        found = max(
            found, Copies(int(times.sum()) - len(times), each > 1, each**0.5), key=lambda x: x.widen
        )
    return found


def repeated_outcomes(runs: Runs) -> Copies:
    """Outcomes repeat by nature, but not as a whole sequence in every scenario."""
    rows, length = len(runs.values), len(runs.values) // len(runs.scenarios)
    if not np.ptp(np.bincount(runs.scenario)):
        codes = np.nan_to_num(runs.values) @ [1, np.pi]
        by_chance = (pd.Series(codes).groupby(runs.scenario).value_counts() ** 2).sum() / (
            rows * length
        )
        for period in (x for x in range(2, length // 2 + 1) if length % x == 0):
            blocks, copies = (
                codes.reshape(-1, length // period, period),
                rows - rows * period // length,
            )
            if (blocks == blocks[:, :1]).all() and by_chance**copies < _UNLIKELY:
                return Copies(copies, True, (length / period) ** 0.5)
    return Copies(0, False, 1.0)


class Pairing(NamedTuple):
    """The scores' correlation within scenarios, its df, and the unpaired SE over the paired."""

    correlation: float
    df: float
    widen: float


def pairing(runs: Runs) -> Pairing | None:
    """On the keys that both methods have, if there are enough."""
    both = ~np.isnan(runs.values).any(axis=1)
    values, count = np.where(both[:, None], runs.values, np.nan), runs.totals(both)
    centred = values - (runs.totals(values) / np.maximum(count, 1)[:, None])[runs.scenario]
    squares, products = runs.totals(centred**2), runs.totals(centred[:, 0] * centred[:, 1])
    usable = (squares > 1e-24 * runs.totals(values**2)).all(axis=1)
    if (df := count[usable] - 1).sum() < 3:
        return None
    correlation = df @ (products[usable] / np.sqrt(squares[usable]).prod(axis=1)) / df.sum()
    scale = runs.scenarios.weights**2 / np.maximum(count * (count - 1), 1)
    unpaired = scale @ squares.sum(axis=1)
    widen = np.sqrt(unpaired / np.max([unpaired - 2 * scale @ products, 1e-12 * unpaired, 1e-300]))
    return Pairing(float(correlation), float(df.sum()), float(widen))
