"""The scenario factors of a comparison, and their design matrix."""

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesbench.analysis.contrast import Contrast
from bayesbench.caching import cached_property
from bayesbench.data import checks
from bayesbench.data.arrays import Floats
from bayesbench.data.columns import column, numbers

if TYPE_CHECKING:
    from bayesbench.data.formula import Coding


@dataclass(frozen=True, eq=False)
class Factors:
    """``matrix`` has a row per scenario, and the intercept as its first column."""

    formula: str
    settings: pd.DataFrame

    @classmethod
    def parse(cls, formula: str, contrast: Contrast) -> "Factors":
        """Check ``formula`` and find its columns. Nothing is computed until it is needed."""
        from bayesbench.data.formula import Formula

        names = Formula(formula).columns
        values = {name: factor_values(contrast, name) for name in names}
        return cls(formula, pd.DataFrame(values, index=range(len(contrast.scenarios))))

    @property
    def coding(self) -> "Coding":
        """The formula applied to the scenarios."""
        from bayesbench.data.formula import Formula

        return Formula(self.formula).coded(self.settings)

    @cached_property
    def terms(self) -> list[str]:
        """The name of each column of the matrix."""
        return self.coding.names

    @cached_property
    def matrix(self) -> Floats:
        """The design matrix, if its coefficients can be estimated."""
        matrix, formula = self.coding.matrix, self.formula
        scenarios, terms = matrix.shape
        if not (finite := (np.abs(matrix) < 1e150).all(axis=0)).all():
            raise ValueError(
                f"Term '{self.terms[finite.argmin()]}' is not finite in every scenario."
            )
        if terms < 2:
            raise ValueError(f"'{formula}' names no factor that varies between scenarios.")
        if terms >= scenarios:
            raise ValueError(
                f"'{formula}' has {terms} coefficients, so it needs more than {terms} scenarios; "
                f"there are {scenarios}. Drop an interaction, or treat a factor as a number."
            )
        lengths = np.linalg.norm(matrix, axis=0)
        if (repeated := np.abs(np.diag(np.linalg.qr(matrix)[1])) <= 1e-9 * lengths).any():
            raise ValueError(
                f"In these scenarios, {checks.listing(np.array(self.terms)[repeated])} cannot be "
                f"told from the other terms of '{formula}'. Remove it from the formula."
            )
        return matrix

    def at(self, settings: pd.DataFrame) -> Floats:
        """Build the matrix for settings that may not have been run, read as the fit's were."""
        given = {
            name: _text(column(settings, name))
            if own.dtype == object
            else numbers(column(settings, name))
            for name, own in self.settings.items()
        }
        if not np.isfinite(matrix := self.coding.at(pd.DataFrame(given))).all():
            raise ValueError(
                "A term is not finite at these settings. Check them against the formula."
            )
        return matrix


def factor_values(contrast: Contrast, name: str) -> pd.Series:
    """One value of a column for each scenario of the contrast."""
    known, table = contrast.scenarios.factors, contrast.table
    if name in known:
        return _typed(known[name])
    rows = table.scenarios.labels.get_indexer(contrast.scenarios.labels)
    return _typed(table.attribute(name).iloc[rows].reset_index(drop=True))


def _typed(values: pd.Series) -> pd.Series:
    """Numbers where every value is one, and text otherwise."""
    if values.isna().any():
        raise ValueError(f"Factor '{values.name}' is missing for some scenarios. Fill it in.")
    with contextlib.suppress(ValueError):
        if np.isfinite(parsed := numbers(values)).all():
            return pd.Series(parsed)
    return _text(values)


def _text(values: pd.Series) -> pd.Series:
    return values.astype(str).astype(object).reset_index(drop=True)
