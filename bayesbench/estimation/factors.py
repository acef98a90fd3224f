"""The scenario factors of a comparison, and their design matrix."""

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.base.caching import cached_property
from bayesbench.data.columns import column, numbers
from bayesbench.data.labels import encode, locate
from bayesbench.estimation.contrast import Contrast

if TYPE_CHECKING:
    from bayesbench.data.formula import Formula

# Any larger value has no finite square.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """``matrix`` has a row per scenario, and a column for each of ``names``, the intercept first.

    ``terms`` gives every other term's factors and columns.
    """

    matrix: Floats
    names: list[str]
    terms: dict[str, tuple[frozenset[str], slice]]

    def require_estimable(self, formula: str) -> None:
        """Refuse a matrix whose coefficients these scenarios cannot determine."""
        scenarios, columns = self.matrix.shape
        if not (finite := (np.abs(self.matrix) < _LARGEST).all(axis=0)).all():
            raise ValueError(
                f"Term '{self.names[finite.argmin()]}' is not finite in every scenario."
            )
        if columns < 2:
            raise ValueError(f"'{formula}' names no factor that varies between scenarios.")
        if columns >= scenarios:
            raise ValueError(
                f"'{formula}' has {columns} coefficients, so it needs more than {columns} "
                f"scenarios; there are {scenarios}. Drop an interaction, or treat a factor as a "
                "number."
            )
        lengths = np.linalg.norm(self.matrix, axis=0)
        if (repeated := np.abs(np.diag(np.linalg.qr(self.matrix)[1])) <= 1e-9 * lengths).any():
            raise ValueError(
                f"In these scenarios, {checks.listing(np.array(self.names)[repeated])} cannot be "
                f"told from the other terms of '{formula}'. Remove it from the formula."
            )


@dataclass(frozen=True, eq=False)
class Factors:
    """A formula, and the value in each scenario of every column that it reads.

    ``saved`` is the matrix that a loaded result's coefficients belong to.
    """

    formula: str
    settings: pd.DataFrame
    saved: DesignMatrix | None = None

    @classmethod
    def parse(
        cls, formula: str, contrast: Contrast, saved: DesignMatrix | None = None
    ) -> "Factors":
        """Check ``formula`` and find its columns. Nothing is computed until it is needed."""
        values = {name: factor_values(contrast, name) for name in _checked(formula).columns}
        return cls(formula, pd.DataFrame(values, index=range(len(contrast.scenarios))), saved)

    @cached_property
    def design(self) -> DesignMatrix:
        """The formula applied to the scenarios."""
        if self.saved:
            return self.saved
        coding = _checked(self.formula).coded(self.settings)
        design = DesignMatrix(coding.matrix, coding.names, coding.terms)
        design.require_estimable(self.formula)
        return design

    def at(self, settings: pd.DataFrame) -> Floats:
        """Build the matrix for settings that may not have been run, read as the fit's were."""
        coding = _checked(self.formula).coded(self.settings)
        if coding.names != self.design.names or not np.allclose(coding.matrix, self.design.matrix):
            raise ValueError(
                f"This release codes '{self.formula}' otherwise than the one that saved the "
                "result. Fit it again to predict."
            )
        given = {name: _like(own, column(settings, name)) for name, own in self.settings.items()}
        if not np.isfinite(matrix := coding.at(pd.DataFrame(given))).all():
            raise ValueError(
                "A term is not finite at these settings. Check them against the formula."
            )
        return matrix


def _checked(formula: str) -> "Formula":
    from bayesbench.data.formula import Formula  # formulaic is slow to import

    return Formula(formula)


def factor_values(contrast: Contrast, name: str) -> pd.Series:
    """One value of a column for each scenario of the contrast."""
    known, table = contrast.scenarios.factors, contrast.table
    if name in known:
        return _typed(known[name])
    rows = table.scenarios.labels.get_indexer(contrast.scenarios.labels)
    return _typed(table.attribute(name).iloc[rows].reset_index(drop=True))


def _typed(values: pd.Series) -> pd.Series:
    """Ordered categories as they are, numbers where each value is its own, and text otherwise."""
    if values.isna().any():
        raise ValueError(f"Factor '{values.name}' is missing for some scenarios. Fill it in.")
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return values.cat.remove_unused_categories()
    with contextlib.suppress(ValueError):
        parsed = numbers(values)
        if np.isfinite(parsed).all() and len(set(parsed)) == len(
            encode(values.to_frame("x"), ["x"])[1]
        ):
            return pd.Series(parsed)
    return values.astype(str).astype(object).reset_index(drop=True)


def _like(own: pd.Series, given: pd.Series) -> pd.Series:
    """Read new values of a factor as the fit read its ``own``."""
    if pd.api.types.is_numeric_dtype(own):
        return pd.Series(numbers(given))
    levels, read = own.unique().tolist(), []
    for value in given:
        try:
            read.append(levels[locate([value], levels, f"level of {own.name}")[0]])
        except ValueError:
            if isinstance(own.dtype, pd.CategoricalDtype):
                raise
            read.append(str(value))  # a comparison such as kind == 'a' can take any text
    return pd.Series(read, dtype=own.dtype)
