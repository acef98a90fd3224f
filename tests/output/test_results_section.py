"""A simulation's table, figures and report."""

import html
import io
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from bayesbench.cli import main
from tests.benchmarks import performance as worlds
from tests.support import frailty, shared, words

KINDS = ["lollipop", "heat_map", "nested_loop", "zip", "scatter"]


@pytest.fixture(scope="module")
def result():
    return frailty()


def test_the_table_is_a_papers(result):
    table = result.table(["bias", "coverage"], estimand="fv", digits=3)
    first = ["fv", "Gamma", "Cox, Gamma", "976", "-0.012 (0.005)*", "92.0 (0.9)*"]
    assert table.summary().iloc[0].tolist() == first
    assert pd.read_csv(io.StringIO(table.to_csv()), dtype=str).iloc[0, 2:4].tolist() == first[2:4]
    assert "92.0 (0.9)" in table.to_markdown()
    assert "<table" in table.to_html()
    latex = table.to_latex(caption="Bias & coverage", label="tab:fv")
    assert all(x in latex for x in (r"Bias \& coverage", r"\label{tab:fv}", r"Coverage (\%)"))


def test_methods_can_be_the_columns_and_factors_averaged(result):
    table = result.table("bias", estimand="trt", by=[], across="method").summary()
    assert table["measure"].tolist() == ["Runs", "Bias"]
    assert table["RP(P), Gamma"][0] == "1,968"


def test_the_report_follows_morris_white_and_crowther(result, tmp_path):
    page = result.report(tmp_path / "r.html", mcse={"bias": 0.002}, title="A <b>").read_text(
        "utf-8"
    )
    assert re.findall(r"<h2.*?>(.*?)</h2>", page) == [
        "Convergence",
        "Performance",
        "Figures",
        "Who is better where",
        "What drives it",
        "Replicates still needed",
        "Methods",
    ]
    assert "A <b>" not in page
    for sentence in (
        "Of 8,000 runs for fv, 99 did not converge",
        "at worst 75.0% with fv_dist = Log-Normal",
        "No method was clearly better than another in bias for trt.",
        "With Cox, Gamma, the bias for fv depended on fv_dist",
        "Keeping it within 0.002 takes",
    ):
        assert sentence in html.unescape(page)


@pytest.mark.parametrize("kind", KINDS)
def test_plots_of_150_scenarios_stay_on_one_page(kind):
    keys = {"method": "model", "scenario": ["baseline", "ss", "esigma"], "replicate": "i"}
    nlp = bb.performance(shared("rsimsum_nlp.csv.gz"), estimate="b", se="se", truth=0, **keys)
    ax = nlp.plot(kind)
    ax.figure.canvas.draw()
    assert max(ax.figure.get_size_inches()) < 10
    boxes = [x.get_window_extent() for x in ax.get_yticklabels() if x.get_text()]
    assert not any(a.overlaps(b) for a, b in pairwise(boxes))


def test_several_estimands_survive_saving(result, tmp_path):
    fit = result.assess("Cox, Gamma", "coverage", estimand="fv", margin=0.02, seed=1)
    for original in (result, result.table(), fit, result.plan({"coverage": 0.005})):
        original.save(tmp_path / "saved.nc")
        loaded = bb.load(tmp_path / "saved.nc")
        pd.testing.assert_frame_equal(loaded.summary(), original.summary())
        assert str(loaded) == str(original)


def test_the_shell_gives_the_same_table(result, capsys):
    arguments = "--estimate b --se se --method model --scenario fv_dist --replicate i"
    arguments += " --estimand par --truth trt=-0.5,fv=0.75 --failures by_method"
    assert main(["performance", str(shared("rsimsum_frailty.csv.gz")), *arguments.split()]) == 0
    assert str(result.table().summary()["Bias"][0]) in capsys.readouterr().out


def test_a_long_table_is_split_between_pages(result):
    latex = result.table(result.measures, across="method").to_latex(caption="All")
    assert (latex.count(r"\begin{table}"), latex.count(r"\caption")) == (2, 1)


def test_a_table_names_failures_and_averages_that_cancel(result):
    assert "Cox, Gamma failed 67 of 2,000 runs" in words(result.table())
    both = worlds.two_methods(np.random.default_rng(0), (6, 400), bias=worlds.OPPOSITE * [1, 0])
    assert "the bias of 'A' is clearly above its target in some" in words(both.table(by=[]))


def test_a_level_with_certain_power_can_be_the_highest(tmp_path):
    keys = {"scenario": ["n2", "mean_diff"], "replicate": "rep", "truth": "mean_diff"}
    welch = bb.performance(shared("simhelpers_welch_res.csv.gz"), p_value="p_val", **keys)
    assert "to 100.0% at mean_diff = 2.0" in welch.report(tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("kind", "options", "title"),
    [
        ("lollipop", {"measure": "coverage", "by": [], "level": 0.9}, "Coverage for fv, averaged"),
        ("heat_map", {"measure": "mse", "estimand": "trt"}, "MSE for trt"),
        ("zip", {"method": ["Cox, Gamma"], "scenario": "Gamma"}, "Intervals for fv"),
        ("scatter", {"of": "se", "a": "RP(P), Gamma", "scenario": "Gamma"}, "Each run's standard"),
    ],
)
def test_plots_take_their_options(result, kind, options, title):
    assert result.plot(kind, **options).get_title("left").startswith(title)
