"""A formula gives formulaic's own matrix or a quick refusal, and never runs as Python."""

import os
import sys
from contextlib import contextmanager

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pytest import approx

import bayesbench as bb
from bayesbench.base import limits
from bayesbench.data.formula import Formula

GRID = pd.DataFrame(
    {
        "n": np.tile([10.0, 20, 35, 80, 160, 200], 4),
        "p": np.linspace(0.1, 0.9, 24),
        "kind": pd.Series(list("xyz") * 8, dtype=object).sort_values(ignore_index=True),
    }
).assign(**{"n / p": np.arange(24.0)})
ESCAPE = "I(n + ('`' == open('mark', 'w').close() == '`'))"
fuzzed = settings(max_examples=400, deadline=None, database=None)


LOGS = []


def audit(event, arguments):
    if LOGS and event in {"exec", "open", "os.system", "subprocess.Popen"}:
        # Imports run and open files by absolute path, and a SyntaxError looks for its source.
        subject = str(getattr(arguments[0], "co_filename", arguments[0]))
        if not (os.path.isabs(subject) or subject == "<unknown>"):  # noqa: PTH117
            LOGS[-1].append((event, subject))


sys.addaudithook(audit)


@contextmanager
def witnessed():
    """Collect what Python is asked to run or open."""
    LOGS.append([])
    try:
        yield LOGS[-1]
    finally:
        LOGS.pop()


def matrix_or_none(text):
    try:
        formula = Formula(text)
        return formula.coded(GRID).matrix if set(formula.columns) <= set(GRID) else None
    except ValueError:
        return None


@pytest.fixture(scope="module")
def watched():
    """Build a formula's matrix, or None if it is refused, asserting that no code ran."""

    def watch(text):
        with witnessed() as events:
            matrix = matrix_or_none(text)
        assert events == []
        return matrix

    matrix_or_none("poly(n, 2) + bs(p, 4) + C(kind, contr.poly)")  # their imports run code
    return watch


@pytest.mark.parametrize(
    "text",
    [
        "log(n) * kind",
        "(n + p + kind) ** 2",
        "kind / n",
        "C(n) + I(p ** 2) + {p / n}",
        "poly(n, 2) + bs(p, df=4):kind",
        "center(n) * scale(np.sqrt(p), ddof=0)",
        "C(kind, contr.treatment('y')) + C(n > 30)",
        "C(kind, contr.sum) + C(n, contr.poly) + C(n // 100, contr.helmert)",
        "C(kind, levels=['z', 'x', 'y']) + I((n > 30) & (kind != 'x'))",
        "bs(n, knots=[30, 90], degree=2) + 2:p",
        "I(kind + '!' + kind) + bs(n, knots=(30, 90))",
        "(n + p + log(n) + log(p) + I(n / p)) ** 5",
    ],
)
def test_matrices_and_names_are_formulaics(text):
    expected = formulaic.model_matrix(text, GRID, output="numpy", context={})
    coding = Formula(text).coded(GRID)
    assert coding.names == list(expected.model_spec.column_names)
    assert coding.matrix == approx(np.asarray(expected, dtype=float))
    assert coding.at(GRID.iloc[[3, 20]].reset_index()) == approx(coding.matrix[[3, 20]])


@pytest.mark.parametrize("name", ["scale", "C", "lag", "np", "n.obs", "sample size", "column0"])
def test_any_column_name_can_be_used(name):
    coding = Formula(f"`{name}` + log(`{name}`)").coded(GRID.rename(columns={"n": name}))
    assert coding.matrix[:, 1:] == approx(np.column_stack([GRID["n"], np.log(GRID["n"])]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ESCAPE, "may use only columns"),
        ("I(__import__('os').getcwd())", "may use only columns"),
        ("np.load(n)", "may use only columns"),
        ("I(n.__class__)", "may use only columns"),
        ("np.log(n, n)", "may use only columns"),
        ("poly(n, 2, _state=[])", "may use only columns"),
        ("I(n + (1 << 10 ** 10))", "may use only columns"),
        ("C(n, levels=[0] * 10 ** 10)", "may use only columns"),
        ("I(n + 9**9**9)", "not finite"),
        ("I(errors * 10 ** 10)", "needs numbers"),
        ("I('%9999999999d' % n)", "needs numbers"),
        ("poly(n, 1000000000)", "degree can be at most"),
        ("bs(n, df=1000000000)", "df can be at most"),
        ("poly(poly(n, 2), 2)", "must come last"),
        (" * ".join(f"I(n + {k})" for k in range(16)), "over 2,000 terms"),
        (":".join(f"C(n + {k})" for k in range(16)), "over 8 factors"),
        (":".join(f"C(n + {k})" for k in range(8)), "over 2,000 columns"),
        (":".join(f"C(n + {k}, levels={[*range(40)]})" for k in range(4)), "over 2,000 columns"),
        (
            " + ".join(
                f"C(n < -{k}):C(n < 0):C(n < 1):C(n < 2):C(n < 3):C(n < 4)" for k in range(32)
            ),
            "over 2,000 columns",
        ),
        ("(n + errors) ** 99", "over 50,000 products"),
        ("(a + b + c + d + e + f + g + h) ** 8", "over 50,000 products"),
        ("(n + errors) ** n", "whole number"),
        ("I(n ^ 2)", r"Write a power as \*\*"),
        ("I(n & 1)", "join conditions"),
        ("I(errors + 1)", "needs numbers"),
        (" + ".join(f"I(n + {k})" for k in range(3000)), "over 2,000 characters"),
        (f"I({'-' * 1900}n)", "nested too deeply"),
        (f"I({'n + ' * 60}n)", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_code_and_costly_formulas_are_refused(text, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        bb.example_study().compare("huber", "ols", factors=text)
    assert list(tmp_path.iterdir()) == []


def test_the_witness_would_see_formulaic_run_code():
    with witnessed() as events:
        formulaic.model_matrix("log(n)", GRID, context={})
    assert "exec" in {event for event, _ in events}


def joined(parts, signs):
    return st.tuples(parts, st.sampled_from(signs), parts).map(lambda x: f"({' '.join(x)})")


def called(parts, templates):
    return st.tuples(st.sampled_from(templates), parts).map(lambda x: x[0].replace("@", x[1]))


ARITHMETIC = st.recursive(
    st.sampled_from(["n", "p", "`n / p`", "2.0", "0.5"]),
    lambda parts: joined(parts, "+-*") | called(parts, ["log(1 + np.abs(@))", "-@", "I(@)"]),
    max_leaves=8,
).map(lambda part: f"I({part} + p)")
PAYLOADS = [
    "open('mark', 'w')",
    "__import__('os')",
    "eval('1')",
    "(lambda: 1)()",
    "[x for x in n]",
    "(x := 1)",
    "f'{n}'",
    "n.sum()",
    "n[0]",
    "np.os",
    "log.__class__",
]
HIDING = ["('`' == @ == '`')", '("`" + @ + "`")', "('\\'`' == @ == '`')", "log(@)", "(@ + `n`)"]
HIDING += ["poly(n, @)", "C(n, levels=[@])", "C(n, contr.treatment(@))", "scale(n, ddof=@)"]
PIECES = [*"()[]{}`'\"\\,.:*+-/^~|=<>%&@# \n019", "**", "%in%", "9**9", "1e308", "n", "p", "kind"]
PIECES += ["I(", "C(", "poly(", "bs(", "log(", "np.", "contr.", "sum", "df=", "not ", *PAYLOADS]
TERMS = st.recursive(
    st.sampled_from(["n", "p", "kind", "C(p)", "poly(p, 20)", "I(n ** 9 ** 9)", "1", "0", "9"]),
    lambda parts: joined(parts, ["+", "-", "*", ":", "/", "**", "%in%"]),
    max_leaves=40,
)


@seed(1)
@fuzzed
@given(ARITHMETIC)
def test_any_arithmetic_has_pythons_value(watched, text):
    expected = formulaic.model_matrix(text, GRID, output="numpy", context={})
    assert watched(text) == approx(np.asarray(expected, dtype=float))


@seed(2)
@fuzzed
@given(st.recursive(st.sampled_from(PAYLOADS), lambda x: called(x, HIDING), max_leaves=6))
def test_code_is_refused_however_it_is_hidden(watched, payload):
    assert watched(f"I(n + {payload})") is None


@seed(3)
@settings(fuzzed, max_examples=800)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | TERMS)
def test_any_text_gives_a_small_matrix_or_a_refusal(watched, text):
    for candidate in (text, f"I({text})"):
        matrix = watched(candidate)
        assert matrix is None or (len(matrix), matrix.shape[1] <= limits.FORMULA_TERMS) == (
            24,
            True,
        )
