"""Wilkinson formulas over scenario factors, with a bound on what one may cost.

formulaic expands the terms and codes the categories. It is handed finished values, and never an
expression to evaluate; see `bayesbench.data.expressions`.
"""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor, Term

from bayesbench.base import limits
from bayesbench.base.arrays import Floats
from bayesbench.data.expressions import Expression, Learned, QuotedNames


class Formula:
    """The right-hand side of a formula. Making it checks the text and computes nothing.

    Attributes
    ----------
    columns
        The names of the columns that it reads, sorted.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        _require_small("characters", len(text), limits.FORMULA_LENGTH)
        quoted = QuotedNames(text)  # formulaic would garble np.abs(`n`) and log(`lambda`)
        with self._explained():
            terms, products = _expansion(DefaultFormulaParser().get_ast(quoted.text))
        _require_small("terms", terms, limits.FORMULA_TERMS)
        _require_small("products to multiply out", products, limits.FORMULA_PRODUCTS)
        with self._explained():
            parsed = formulaic.Formula(quoted.text)
        if not isinstance(parsed, formulaic.SimpleFormula) or "1" not in map(str, parsed):
            raise ValueError(
                "factors takes the right-hand side of a formula, with its intercept, such "
                f"as 'n * errors', not '{text}'."
            )
        order = max(len(term.factors) for term in parsed)
        _require_small("factors in one interaction", order, limits.INTERACTION_ORDER)
        factors = {
            _name(x, quoted): x.eval_method
            for term in parsed
            for x in term.factors
            if x.eval_method.value != "literal"
        }
        try:
            self._expressions = {
                name: Expression(name) for name, kind in factors.items() if kind.value == "python"
            }
        except (SyntaxError, RecursionError, TypeError) as error:
            raise self._unusable(error) from error
        self._plain = [name for name, kind in factors.items() if kind.value == "lookup"]
        if reserved := {"Intercept", "1", "0"}.intersection(self._plain):
            raise ValueError(
                f"'{min(reserved)}' names the intercept. Write I(`{min(reserved)}`) for the column."
            )
        self._terms = [Term(_looked_up(x, quoted) for x in term.factors) for term in parsed]
        self.columns = sorted(
            set(self._plain).union(*(x.columns for x in self._expressions.values()))
        )

    def _unusable(self, error: Exception) -> ValueError:
        cause = "It is nested too deeply." if isinstance(error, RecursionError) else str(error)
        return ValueError(
            f"Cannot use the formula '{self.text}': {cause.partition(chr(10))[0]} Write it like "
            "'log(n) * errors', with backticks around unusual names, such as `lambda`."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # formulaic reports a bad formula through many exception types
            raise self._unusable(error) from error

    def _values(self, settings: pd.DataFrame, learned: dict[str, Learned]) -> dict[str, Any]:
        return {name: settings[name] for name in self._plain} | {
            name: expression(settings, learned.setdefault(name, {}))
            for name, expression in self._expressions.items()
        }

    def coded(self, settings: pd.DataFrame) -> "Coding":
        """Build the design matrix for ``settings``, which has a row for each scenario."""
        learned: dict[str, Learned] = {}
        values = self._values(settings, learned)
        widths = {name: _width(x) for name, x in values.items()}
        for name, expression in self._expressions.items():  # declared levels become columns too
            widths[name] = max(widths[name], expression.longest_list)
        columns = sum(
            math.prod(widths.get(factor.expr, 1) for factor in term.factors) for term in self._terms
        )
        _require_small("columns, counting every level", columns, limits.FORMULA_TERMS)
        limits.require_room(columns * len(settings), "The formula's matrix", "Use fewer terms.")
        with self._explained(), np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", DataMismatchWarning)  # it is an error below
            built = formulaic.SimpleFormula(self._terms).get_model_matrix(
                settings[[]], context=values, output="numpy", na_action="ignore"
            )
            matrix = np.asarray(built, dtype=float)
        if (stray := _outside_levels(built.model_spec, values)) is not None:
            raise ValueError(f"The levels of '{stray}' leave out one that was run. List them all.")
        return Coding(self, matrix, built.model_spec, learned)


@dataclass(frozen=True, eq=False)
class Coding:
    """A formula's design matrix, and what it takes to code other settings in the same way."""

    formula: Formula
    matrix: Floats
    spec: Any
    learned: dict[str, Learned]

    @property
    def names(self) -> list[str]:
        """The name of each column of the matrix."""
        return list(self.spec.column_names)

    @property
    def terms(self) -> dict[str, tuple[frozenset[str], slice]]:
        """Each term but the intercept, with its factors and its columns."""
        return {
            str(term): (frozenset(factor.expr for factor in term.factors), span)
            for term, span in self.spec.term_slices.items()
            if str(term) != "1"
        }

    def at(self, settings: pd.DataFrame) -> Floats:
        """The matrix for settings that need not have been run."""
        values = self.formula._values(settings, self.learned)
        if (name := _outside_levels(self.spec, values)) is not None:
            raise ValueError(
                f"The categorical factor '{name}' can be predicted only at levels that were run: "
                f"{', '.join(map(str, self.spec.encoder_state[name][1]['categories']))}."
            )
        with self.formula._explained(), np.errstate(all="ignore"):
            return np.asarray(self.spec.get_model_matrix(settings[[]], context=values), dtype=float)


def _outside_levels(spec: Any, values: Mapping[str, Any]) -> str | None:
    """A factor with a value that is none of its levels, and would pass for the first."""
    levels = {name: state.get("categories") for name, (_, state) in spec.encoder_state.items()}
    return next((x for x, own in levels.items() if own and not set(values[x]) <= set(own)), None)


def _name(factor: Any, quoted: QuotedNames) -> str:
    """A factor as the user wrote it."""
    is_column = factor.eval_method.value == "lookup"
    return quoted.column(factor.expr) if is_column else quoted.restored(factor.expr)


def _looked_up(factor: Any, quoted: QuotedNames) -> Any:
    if factor.eval_method.value == "literal":
        return factor
    return Factor(_name(factor, quoted), eval_method="lookup")


def _require_small(what: str, count: float, most: int) -> None:
    if count > most:
        raise ValueError(
            f"The formula has over {most:,} {what}, which is the limit. Use fewer factors or "
            "interactions, or treat a factor with many levels as a number."
        )


def _expansion(node: Any) -> tuple[float, float]:
    """Bound the terms that part of a formula gives, and the products formed on the way to them."""
    if not isinstance(node, ASTNode):
        return 1, 0
    sizes, earlier = zip(*map(_expansion, node.args), strict=True)
    if math.inf in sizes:
        return math.inf, math.inf
    match node.operator.symbol:
        case "*":
            terms = products = sum(sizes) + math.prod(sizes)
        case ":":
            terms = products = math.prod(sizes)
        case "**" | "^":
            if not str(node.args[1]).isdecimal():
                raise ValueError("The power of a sum of terms must be a whole number.")
            power = int(str(node.args[1]))
            terms = sum(math.comb(sizes[0], k + 1) for k in range(min(power, sizes[0])))
            products = sizes[0] ** power if power <= limits.INTERACTION_ORDER else math.inf
        case _:
            terms, products = sum(sizes), 0
    return terms if terms <= limits.FORMULA_TERMS else math.inf, products + sum(earlier)


def _width(values: Any) -> int:
    """The most columns that one factor's values can become."""
    if isinstance(values, Mapping):
        return len(values)
    if np.ndim(values) > 1:
        return int(np.shape(values)[1])
    marked = getattr(values, "__formulaic_metadata__", None)
    if (marked and marked.kind.value == "categorical") or np.asarray(values).dtype.kind in "OUT":
        return max(len(set(values)), 2)  # one level takes as long to code as two
    return 1
