"""Show numbers to the precision that their Monte Carlo error supports."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from bayesbench.base import checks

SE_DIGITS = 3
# Columns in the same units as ``se``.
MEASURED = ("estimate", "mean", "se", "lower", "upper", "regret", "bound", "smoothed")


@dataclass(frozen=True)
class Precision:
    """The number of decimals for a group of values; negative for tens, hundreds and so on."""

    decimals: int

    @classmethod
    def of(cls, errors: Iterable[float], values: Iterable[float] = ()) -> "Precision":
        """Give the smallest error three digits or, if there is none, the largest value four."""
        if positive := [x for x in errors if 0 < x < math.inf]:
            return cls(SE_DIGITS - 1 - math.floor(math.log10(min(positive))))
        largest = max((abs(x) for x in values if math.isfinite(x)), default=0.0)
        return cls(3 - math.floor(math.log10(largest)) if largest else 0)

    def __call__(self, value: float) -> str:
        if not math.isfinite(value):
            return "" if math.isnan(value) else str(value)
        rounded = round(float(value), self.decimals) + 0.0
        if rounded == 0 and not 0 <= self.decimals <= 9:
            return "0"
        if self.decimals > 9 or abs(rounded) >= 1e9:
            digits = self.decimals + math.floor(math.log10(abs(rounded)))
            return f"{rounded:.{min(max(digits, 0), 15)}e}"
        return f"{rounded:.{max(self.decimals, 0)}f}"


def probability(value: float) -> str:
    """Three decimals, never claiming certainty that a finite number of draws cannot give."""
    if math.isnan(value):
        return ""
    return ">0.999" if value > 0.999 else "<0.001" if value < 0.001 else f"{value:.3f}"


def _labels(table: pd.DataFrame) -> list[object]:
    """The columns that name a row of performance measures. They are never rounded."""
    names = list(table.columns)
    return names[: names.index("measure")] if "measure" in names and "estimate" in names else []


def precisions(table: pd.DataFrame, groups: Iterable[object] | None = None) -> list[Precision]:
    """Choose each row's precision; rows in one group share it.

    By default a key's approaches share it, and all rows do if their errors are alike.
    """
    if groups is None:
        shares = isinstance(table.index, pd.MultiIndex) and "approach" in table.index.names
        groups = table.index.droplevel("approach") if shares else range(len(table))
        if "se" in table and 0 < table["se"].max() < 10 * table["se"].min():
            groups = [0] * len(table)
    keys = list(groups)
    measured = table[[x for x in MEASURED if x in table and x not in _labels(table)]].to_numpy(
        dtype=float
    )
    errors = table["se"].to_numpy(dtype=float) if "se" in table else measured[:, :0]
    members: dict[object, list[int]] = {}
    for row, key in enumerate(keys):
        members.setdefault(key, []).append(row)
    chosen = {
        k: Precision.of(_typical(errors[rows].ravel()), measured[rows].ravel())
        for k, rows in members.items()
    }
    return [chosen[key] for key in keys]


def _typical(errors: Iterable[float]) -> list[float]:
    """The lower median, if any error is positive. One steady method must not lengthen all."""
    positive = sorted(x for x in errors if 0 < x < math.inf)
    return positive[(len(positive) - 1) // 2 :]


def as_text(
    table: pd.DataFrame, groups: Iterable[object] | None = None, decimals: int | None = None
) -> pd.DataFrame:
    """Format every cell of a tidy table: by its errors, or to so many ``decimals``."""
    by_row, cells = precisions(table, groups), {}
    if decimals is not None:
        if not any(x.dtype.kind == "f" for _, x in table.items()):
            raise ValueError(
                "This table's cells are already text. Give digits= to table() instead."
            )
        by_row = [Precision(checks.whole("digits", decimals, 0, 15))] * len(table)
    for name, column in table.items():
        if name in _labels(table):
            cells[name] = [str(value) for value in column]
        elif name in MEASURED or (decimals is not None and _has_fractions(name, column)):
            cells[name] = [show(value) for show, value in zip(by_row, column, strict=True)]
        elif str(name).startswith("p_") and column.dtype.kind == "f":
            cells[name] = [probability(value) for value in column]
        else:
            cells[name] = [_plain(value) for value in column]
    return pd.DataFrame(cells, index=table.index, dtype=object)


def _has_fractions(name: object, column: pd.Series) -> bool:
    return column.dtype.kind == "f" and not str(name).startswith("p_") and (column % 1 > 0).any()


def _plain(value: object) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e9 else f"{value:.4g}"
    return str(value)


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Round a tidy table's numbers as `as_text` would, leaving them numbers."""
    by_row, result = precisions(table), table.copy()
    for name, column in table.drop(columns=_labels(table)).items():
        if name in MEASURED:
            result[name] = [round(x, p.decimals) for p, x in zip(by_row, column, strict=True)]
        elif str(name).startswith("p_") and column.dtype.kind == "f":
            result[name] = column.round(3)
    return result
