"""Turn a formula of scenario factors into a design matrix."""

import ast
import contextlib
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.contrast import Contrast
from bayesbench.data import checks
from bayesbench.data.arrays import Floats
from bayesbench.data.columns import column, numbers

_FUNCTIONS = {"C", "I", "bs", "center", "exp", "log", "log10", "log2", "poly", "scale"}
_FUNCTIONS |= {f"np.{name}" for name in ("abs", "exp", "log", "log10", "log1p", "log2", "sqrt")}
_FUNCTIONS |= {f"contr.{name}" for name in ("helmert", "poly", "sum", "treatment")}
_SYNTAX = (
    ast.Expression, ast.Name, ast.Load, ast.Constant, ast.List, ast.keyword, ast.BinOp,
    ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Factors:
    """``matrix`` has a row per scenario, and the intercept as its first column."""

    settings: pd.DataFrame
    matrix: Floats
    spec: Any

    @classmethod
    def parse(cls, formula: str, contrast: Contrast) -> "Factors":
        """Build the terms of ``formula`` from columns that are constant within scenarios."""
        import formulaic
        from formulaic.errors import FormulaicError

        try:
            parsed = formulaic.Formula(formula)
            if not isinstance(parsed, formulaic.SimpleFormula) or "1" not in map(str, parsed):
                raise ValueError(
                    f"factors takes the right-hand side of a formula, with its intercept, such "
                    f"as 'n * errors', not '{formula}'."
                )
            for term in parsed:
                for factor in term.factors:
                    if factor.eval_method.value == "python":
                        _require_arithmetic(factor.expr)
            names = sorted(str(name) for name in parsed.required_variables)
            settings = pd.DataFrame({name: factor_values(contrast, name) for name in names})
            with np.errstate(all="ignore"):
                built = parsed.get_model_matrix(settings, output="numpy", na_action="ignore")
        except (FormulaicError, SyntaxError) as error:
            raise ValueError(
                f"Cannot use the formula '{formula}': {str(error).splitlines()[0]} Write it like "
                "'log(n) * errors', with backticks around names that have spaces."
            ) from error
        factors = cls(settings, np.asarray(built, dtype=float), built.model_spec)
        factors._require_estimable(formula)
        return factors

    @property
    def terms(self) -> list[str]:
        """The name of each column of the matrix."""
        return list(self.spec.column_names)

    def _require_estimable(self, formula: str) -> None:
        scenarios, terms = self.matrix.shape
        if not (finite := np.isfinite(self.matrix).all(axis=0)).all():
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
        lengths = np.linalg.norm(self.matrix, axis=0)
        if (repeated := np.abs(np.diag(np.linalg.qr(self.matrix)[1])) <= 1e-9 * lengths).any():
            raise ValueError(
                f"In these scenarios, {checks.listing(np.array(self.terms)[repeated])} cannot be "
                f"told from the other terms of '{formula}'. Remove it from the formula."
            )

    def at(self, settings: pd.DataFrame) -> Floats:
        """Build the matrix for settings that may not have been run."""
        from formulaic.errors import DataMismatchWarning, FormulaicError

        given = pd.DataFrame({name: _typed(column(settings, name)) for name in self.settings})
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)
                matrix = np.asarray(self.spec.get_model_matrix(given), dtype=float)
        except (FormulaicError, DataMismatchWarning) as error:
            raise ValueError(
                "A categorical factor can be predicted only at levels that were run, and a "
                f"numeric one only at numbers: {str(error).splitlines()[0]}"
            ) from error
        if not np.isfinite(matrix).all():
            raise ValueError(
                "A term is not finite at these settings. Check them against the formula."
            )
        return matrix


def _require_arithmetic(expression: str) -> None:
    """Formulas are evaluated as Python, and may come from a saved file: allow no other code."""
    for node in ast.walk(ast.parse(re.sub(r"`[^`]*`", "x", expression), mode="eval")):
        called = node.func if isinstance(node, ast.Call) else node
        if not (isinstance(node, _SYNTAX) or ast.unparse(called) in _FUNCTIONS):
            raise ValueError(
                f"The factor '{expression}' may use only columns, arithmetic and these functions: "
                f"{', '.join(sorted(_FUNCTIONS))}. Compute anything else as a column of the data."
            )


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
    return values.astype(str).astype(object).reset_index(drop=True)
