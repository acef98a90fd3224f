"""What users can reach is what the manual shows, and help() explains all of it."""

import inspect
import re
import typing
from pathlib import Path

import pytest

import bayesbench as bb
from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.base import options
from bayesbench.data.ties import TIE_RULES
from bayesbench.estimation.scale import SCALES
from bayesbench.models.likelihoods import LIKELIHOODS

EXPORTS = (
    "methods_paragraph save summary to_csv to_html to_json to_latex to_markdown to_text versions"
)
SURFACE = {
    bb.Table: "",
    bb.Plan: "plot allocation best",
    bb.Sensitivity: "moves plot flips null skipped to_xarray",
    bb.Performance: "plot assess compare estimands failures measures plan report study table",
    bb.Calibration: "plot cutoff guaranteed monotonicity p_within power rates runs_needed seed "
    "uncertainty undecided validate",
    bb.Comparison: "plot a b bootstrap coefficients convergence diagnostics explained "
    "explore refit heterogeneity plan posterior power_scaling predict scenarios seed sensitivity "
    "targets tipping_points to_arviz to_pymc",
    bb.Ranking: "plot aggregates bootstrap contrasts costs methods p_best pareto posterior profile "
    "diagnostics average_ranks improvement rank_tests table "
    "rank_frequencies rank_probabilities scenarios seed sensitivity tipping_points to_arviz "
    "trade_off win_differences winner wins",
}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def calls():
    for module in (bb, bb.classical):
        for name in module.__all__:
            if callable(thing := getattr(module, name)) and thing not in SURFACE:
                yield name, thing
    for kind in (bb.Study, *SURFACE):
        for name in sorted(public(kind)):
            if callable(method := getattr(kind, name)):
                yield f"{kind.__name__}.{name}", method


def section(call, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n---|\Z)", inspect.getdoc(call), re.M | re.S)
    return found[1] if found else ""


def test_results_show_no_internals(results):
    assert {type(result) for result in results.values()} == set(SURFACE)
    for result in results.values():
        assert public(result) == {*EXPORTS.split(), *SURFACE[type(result)].split()}


@pytest.mark.parametrize("call", dict(calls()).values(), ids=dict(calls()))
def test_every_call_documents_its_parameters_and_what_it_returns(call):
    signature = inspect.signature(call)
    listed = section(call, "Parameters") or section(call, "Attributes")
    named = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", listed, re.M)))
    assert sorted(named) == sorted(set(signature.parameters) - {"self"})
    assert section(call, "Returns") or signature.return_annotation is None


TABLES = {
    "comparison": "summary scenarios heterogeneity convergence diagnostics bootstrap coefficients "
    "explained tipping_points power_scaling",
    "ranking": "summary contrasts winner scenarios wins rank_frequencies win_differences bootstrap "
    "aggregates profile costs tipping_points",
    "calibration": "rates uncertainty monotonicity power",
    "plan": "summary",
    "sensitivity": "summary",
}


@pytest.mark.parametrize("name", TABLES)
def test_every_index_and_column_is_in_its_docstring(name, results):
    result = results[name]
    if name == "ranking":  # the shared one has a gap, so wins by replicate are not defined
        result = bb.example_study().rank(["huber", "lad", "ols"], cost="seconds", margin=0.1)
    for question in TABLES[name].split():
        call = getattr(result, question)
        table, documented = call(), re.findall(r"``(\w+)``", section(call, "Returns"))
        assert {*table.index.names, *table.columns} <= set(documented), question


def test_options_are_literals_that_match_their_tables():
    assert set(typing.get_args(options.ScaleName)) == set(SCALES)
    assert set(typing.get_args(options.TiesName)) == set(TIE_RULES)
    assert set(typing.get_args(options.MeasureName)) == set(MEASURES)
    assert set(typing.get_args(options.LikelihoodName)) - {"auto"} <= set(LIKELIHOODS)
    free_text = {"method", "score", "a", "b", "path", "reduce"}  # "pass@k" takes any k
    for name, call in calls():
        for parameter in inspect.signature(call).parameters.values():
            if isinstance(parameter.default, str) and parameter.name not in free_text:
                assert "Literal" in str(parameter.annotation), (name, parameter)


def test_the_reference_lists_every_public_name():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    assert set(bb.__all__) <= set(re.findall(r":: (?:bayesbench\.)?(\w+)", page))
