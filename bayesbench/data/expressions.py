"""The expressions inside a formula, such as ``log(n)``, computed without Python's ``eval``.

A formula may come from someone else's file. So its syntax tree is translated, node by node, into
calls from the tables below, and whatever has no entry there is refused. Arithmetic is in floating
point and sizes are capped, which bounds the cost.
"""

import ast
import contextlib
import inspect
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms

from bayesbench.base import checks, limits

# What poly, bs, center and scale learned from the scenarios, so that new settings reuse it.
Learned = dict[int, dict[str, Any]]
_Step = Callable[[pd.DataFrame, Learned], Any]

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
}
_LOGIC: dict[type, Callable[..., Any]] = {
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.BitXor: np.logical_xor,
    ast.Invert: np.logical_not,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_ELEMENTWISE: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "log10", "log2")},
    **{
        f"np.{name}": getattr(np, name)
        for name in ("abs", "exp", "log", "log10", "log1p", "log2", "sqrt")
    },
}
_LEARNING = {
    "bs": transforms.basis_spline,
    "center": transforms.center,
    "poly": transforms.poly,
    "scale": transforms.scale,
}
_CODINGS = {
    f"contr.{name}": getattr(transforms.ContrastsRegistry, name)
    for name in ("helmert", "poly", "sum", "treatment")
}
FUNCTIONS = sorted(["C", "I", *_ELEMENTWISE, *_LEARNING, *_CODINGS])
# Strings are matched first, so that a backtick inside one stays text.
_STRING_OR_NAME = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`([^`]*)`""")


class QuotedNames:
    """A ``text`` in which each name in backticks has become a plain one that no parser trips on."""

    def __init__(self, text: str) -> None:
        self._stem, self._names = "column_", dict[str, str]()
        while self._stem in text:
            self._stem += "x"
        self.text = _STRING_OR_NAME.sub(self._placeholder, text)

    def _placeholder(self, found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return f" {self._names.setdefault(found[1], f'{self._stem}{len(self._names)}_')} "

    def column(self, name: str) -> str:
        """The column that a name of `text` stands for."""
        return next((own for own, plain in self._names.items() if plain == name), name)

    def restored(self, part: str) -> str:
        """A part of `text`, with its backticks again."""
        return re.sub(rf"{self._stem}\d+_", lambda found: f"`{self.column(found[0])}`", part)


class Expression:
    """One factor of a formula. Making it checks the text and computes nothing.

    Attributes
    ----------
    columns
        The names of the columns that it reads.
    longest_list
        The length of the longest list among its arguments, such as ``levels``.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: set[str] = set()
        self.longest_list = 0
        self._quoted = QuotedNames(text)
        self._transforms = 0
        tree = ast.parse(self._quoted.text.strip(), mode="eval").body
        if _depth(tree) > limits.EXPRESSION_DEPTH:
            raise ValueError(
                f"A factor is nested too deeply: the limit is {limits.EXPRESSION_DEPTH} levels. "
                "Compute it as a column of the data."
            )
        self._step = self._translate(tree)

    def __call__(self, settings: pd.DataFrame, learned: Learned) -> Any:
        """Compute its value in each row of ``settings``."""
        if not self.columns:
            raise ValueError(f"The factor '{self.text}' names no column.")
        try:
            with np.errstate(all="ignore"):
                return self._step(settings, learned)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot compute the factor '{self.text}': {error}") from error

    def _refusal(self) -> ValueError:
        return ValueError(
            f"The factor '{self.text}' may use only columns, arithmetic and these functions: "
            f"{', '.join(FUNCTIONS)}. Compute anything else as a column of the data."
        )

    def _translate(self, node: ast.expr) -> _Step:
        match node:
            case ast.Name() | ast.Attribute() if (name := _dotted(node)) and ".__" not in name:
                column = self._quoted.column(name)
                self.columns.add(column)
                return lambda settings, _: settings[column]
            case ast.Constant(int() | float() | str() as value):
                return lambda *_: value
            case ast.UnaryOp(sign, operand):
                return self._operation(type(sign), operand)
            case ast.BinOp(left, sign, right):
                return self._operation(type(sign), left, right)
            case ast.Compare(left, [sign], [right]) if type(sign) in _COMPARISONS:
                return self._applied(_COMPARISONS[type(sign)], _column, left, right)
            case ast.Call(function, [subject, *arguments], keywords):
                return self._call(_dotted(function), subject, arguments, keywords)
        raise self._refusal()

    def _operation(self, sign: type, *operands: ast.expr) -> _Step:
        if sign is ast.Add:
            return self._applied(_add, _column, *operands)
        if sign in _ARITHMETIC:
            return self._applied(_ARITHMETIC[sign], _numbers, *operands)
        if sign in _LOGIC:
            return self._applied(_LOGIC[sign], _conditions, *operands)
        raise self._refusal()

    def _applied(
        self, function: Callable[..., Any], read: Callable[[Any], Any], *operands: ast.expr
    ) -> _Step:
        steps = [self._translate(operand) for operand in operands]
        return lambda *given: function(*(read(step(*given)) for step in steps))

    def _call(
        self, name: str, subject: ast.expr, arguments: list[ast.expr], keywords: list[ast.keyword]
    ) -> _Step:
        if not (arguments or keywords):
            if name == "I":
                return self._translate(subject)
            if name in _ELEMENTWISE:
                return self._applied(_ELEMENTWISE[name], _numbers, subject)
        if name != "C" and name not in _LEARNING:
            raise self._refusal()
        function = _LEARNING.get(name, transforms.C)
        options = self._options(function, [ast.Constant(None), *arguments], keywords)
        del options[next(iter(options))]
        step, slot = self._translate(subject), self._transforms
        self._transforms += 1
        if name == "C":
            return lambda *given: function(_column(step(*given)), **options)
        return lambda settings, learned: function(
            _numbers(step(settings, learned)), **options, _state=learned.setdefault(slot, {})
        )

    def _options(
        self, function: Callable[..., Any], arguments: list[ast.expr], keywords: list[ast.keyword]
    ) -> dict[str, Any]:
        """A function's arguments by name. They must be written out, so their size is known."""
        if any(keyword.arg is None or keyword.arg.startswith("_") for keyword in keywords):
            raise self._refusal()
        values = [self._literal(argument) for argument in arguments]
        named = {str(keyword.arg): self._literal(keyword.value) for keyword in keywords}
        try:
            options = dict(inspect.signature(function).bind(*values, **named).arguments)
        except TypeError as error:
            raise ValueError(f"The factor '{self.text}' has a wrong argument: {error}.") from error
        for name in ("degree", "df"):
            if options.get(name) is not None:
                checks.whole(f"In '{self.text}', {name}", options[name], 0, limits.SPLINE_DEGREE)
        return options

    def _literal(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() | str() | None as value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return -value
            case ast.List(items) | ast.Tuple(items):
                self.longest_list = max(self.longest_list, len(items))
                return [self._literal(item) for item in items]
            case ast.Attribute() if _dotted(node) in _CODINGS:
                return _CODINGS[_dotted(node)]
            case ast.Call(function, arguments, keywords) if _dotted(function) in _CODINGS:
                coding = _CODINGS[_dotted(function)]
                return coding(**self._options(coding, arguments, keywords))
        raise self._refusal()


def _depth(tree: ast.AST) -> int:
    level, depth = [tree], 0
    while level:
        level, depth = [child for node in level for child in ast.iter_child_nodes(node)], depth + 1
    return depth


def _dotted(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(value, name) if owner := _dotted(value):
            return f"{owner}.{name}"
    return ""


def _column(values: Any) -> Any:
    if isinstance(values, Mapping) or np.ndim(values) > 1:
        raise ValueError("poly and bs give several columns, so they must come last.")
    return values


def _numbers(values: Any) -> Any:
    if isinstance(values, pd.Series):  # labels such as 1.1 and 1.10 are text, yet have a size
        with contextlib.suppress(ValueError):
            return np.asarray(values, dtype=float)
    array = np.asarray(_column(values))
    if array.dtype.kind not in "biuf" and not isinstance(values, int):
        raise ValueError("arithmetic needs numbers, but this is text.")
    return array.astype(float)


def _conditions(values: Any) -> Any:
    if not np.isin(numbers := _numbers(values), (0, 1)).all():
        raise ValueError("&, |, ^ and ~ join conditions, such as (n > 30). Write a power as **.")
    return numbers


def _add(left: Any, right: Any) -> Any:
    """Add numbers, or join texts."""
    if all(np.asarray(x).dtype.kind in "OUT" and not isinstance(x, int) for x in (left, right)):
        return _texts(left) + _texts(right)
    return _numbers(left) + _numbers(right)


def _texts(values: Any) -> Any:
    return values.astype(object) if isinstance(values, pd.Series) else values
