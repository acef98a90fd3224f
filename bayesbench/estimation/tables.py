"""Build the tidy tables that results return."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import Interval, critical
from bayesbench.data.labels import flat_index

Row = dict[str, Any]
# The fewest draws beyond a limit that can place it.
_TAIL_DRAWS = 10


def from_interval(interval: Interval) -> Row:
    """The common columns of a classical row."""
    return {name: getattr(interval, name) for name in ("estimate", "se", "lower", "upper")}


def from_draws(draws: Floats, level: float) -> Row:
    """The median, SD and equal-tailed interval over the first axis."""
    tail = (1 - checks.share("level", level)) / 2
    lower, median, upper = quantiles(draws, [tail, 0.5, 1 - tail])
    sd = (draws - median).std(axis=0, ddof=1)
    return {"estimate": median, "se": sd, "lower": lower, "upper": upper}


def beyond_draws(draws: Floats, level: float, df: Floats | float) -> Row:
    """The same at a simultaneous level. Past the draws' reach, each arm grows as a t's would."""
    reached = min(level, max(1 - 2 * _TAIL_DRAWS / len(draws), 0.95))
    row, growth = from_draws(draws, reached), critical(level, df) / critical(reached, df)
    arms = {name: row[name] - row["estimate"] for name in ("lower", "upper")}
    return row | {name: row[name] + (growth - 1) * arm for name, arm in arms.items()}


def equal_tailed(draws: Floats, level: float) -> Interval:
    """The same for a single quantity."""
    return Interval(**from_draws(draws, level), level=level, name="equal-tailed")


def quantiles(draws: Floats, levels: Sequence[float]) -> Floats:
    """Quantiles over the first axis, placing draw i at (i + 1/2) / n.

    Sorting along contiguous rows is several times faster than `numpy.quantile`.
    """
    ordered = np.sort(np.ascontiguousarray(draws.T), axis=-1)
    position = np.clip(np.asarray(levels) * len(draws) - 0.5, 0, len(draws) - 1)
    below = ordered[..., np.floor(position).astype(int)]
    above = ordered[..., np.ceil(position).astype(int)]
    return np.asarray((below + (above - below) * (position % 1)).T)


def from_rows(rows: Mapping[tuple[Any, ...], Row], names: Sequence[str]) -> pd.DataFrame:
    """One table row for each key. Columns that a row lacks are NaN there."""
    index = ordered_index(list(zip(*rows, strict=True)), names)
    return pd.DataFrame(by_column(rows.values()), index, copy=False)


def by_column(rows: Collection[Row]) -> dict[str, list[Any]]:
    """The same cells, as lists."""
    columns = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, np.nan) for row in rows] for name in columns}


def side_by_side(keys: Mapping[str, Iterable[Any]], blocks: Mapping[str, Row]) -> pd.DataFrame:
    """Interleave blocks of arrays, so that each key's approaches stand together."""
    levels = [flat_index(labels) for labels in keys.values()]
    size = len(levels[0])
    columns = {
        name: np.column_stack(
            [np.broadcast_to(block.get(name, np.nan), size) for block in blocks.values()]
        ).ravel()
        for name in dict.fromkeys(name for block in blocks.values() for name in block)
    }
    arrays = [*(level.repeat(len(blocks)) for level in levels), list(blocks) * size]
    return pd.DataFrame(columns, index=ordered_index(arrays, [*keys, "approach"]))


def ordered_index(arrays: Sequence[Any], names: Sequence[str]) -> pd.Index:
    """An index whose levels are in order of appearance, so pandas can look rows up quietly."""
    if len(arrays) == 1:
        return flat_index(arrays[0]).rename(names[0])
    positions = [{label: i for i, label in enumerate(dict.fromkeys(array))} for array in arrays]
    codes = [
        [position[x] for x in array] for position, array in zip(positions, arrays, strict=True)
    ]
    levels = [flat_index(position) for position in positions]
    return pd.MultiIndex(levels=levels, codes=codes, names=names, verify_integrity=False)
