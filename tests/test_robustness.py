"""Random awkward studies get the estimates that plain pandas gives, and never a warning.

A call may be refused only where the naive analysis here shows that there is no answer.
"""

import contextlib
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from tests.support import long_table, study_from, words

SEEDS = range(80)


@dataclass
class Case:
    table: pd.DataFrame
    design: dict
    options: dict
    target: str
    effects: str


def random_case(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    counts = [pick(1, 2, 3, 9) for _ in range(pick(1, 2, 3, 6))]
    counts = pick(counts, [counts[0]] * len(counts))
    kind = pick("smooth", "tied", "binary", "constant", "wild", "offset")
    unit = pick(1, 1, 1e-12, 1e15, 1e-100)
    draw = {
        "smooth": lambda n: rng.normal(3, 1, n) * unit,
        "tied": lambda n: rng.integers(1, 4, n) * unit,
        "binary": lambda n: rng.random(n) < pick(0, 0.5, 0.97),
        "constant": lambda n: np.full(n, pick(0.1, 0.3)) * unit,
        "wild": lambda n: rng.lognormal(pick(-12, 0, 12), 3, n) * unit,
        "offset": lambda n: 1e9 + rng.normal(size=n),
    }[kind]
    scores = {method: [draw(n) for n in counts] for method in "ABCD"[: pick(2, 3, 4)]}
    table = long_table(**(scores | pick({}, {}, {}, {"B": scores["A"]})))
    table.loc[rng.random(len(table)) < pick(0, 0, 0.15), "score"] = pick(np.nan, np.inf)
    table = table[rng.random(len(table)) >= pick(0, 0, 0.1)]
    design = {
        "better": pick("higher", "lower"),
        "failures": pick("drop", "worst", 0.0, bb.Fallback("A")),
        "paired": pick(True, True, False),
        "shared_seeds": pick(None, None, True),
        "test_share": pick(None, None, None, 0.2),
        "weights": pick(None, {s: pick(0, 1, 5) for s in set(table["scenario"])}),
    }
    options = {
        "scale": pick("difference", "difference", "ratio"),
        "margin": pick(None, 0.5),
        "seed": 1,
    }
    target, effects = pick("fixed", "population"), pick("adaptive", "adaptive", "normal")
    return Case(table, design, options, target, effects)


def design_fault(case):
    """The words of the error that the design deserves, if any."""
    if isinstance(case.design["failures"], bb.Fallback) and not case.design["paired"]:
        return "unpaired study does not have"
    weights = case.design["weights"]
    return "Every weight is 0" if weights and not any(weights.values()) else None


@dataclass
class Naive:
    """The mean scores by scenario and method, or the words of the error that is due."""

    refusal: str | None
    means: pd.DataFrame = None
    weights: pd.Series = None
    replicated: bool = False
    failures: bool = False


def naive(case, methods, target="fixed"):
    design, policy = case.design, case.design["failures"]
    wide = case.table.assign(run=1.0).pivot(index=["scenario", "replicate"], columns="method")
    wide = wide[wide["run"][methods].notna().any(axis=1)]
    scores = wide["score"][methods].replace(np.inf, np.nan)
    failed = scores.isna() & (wide["run"][methods].notna() | design["paired"])
    if policy == "drop":
        scores = scores[~failed.any(axis=1)] if design["paired"] else scores
    elif policy == "worst":
        end = "min" if design["better"] == "higher" else "max"
        scores = scores.mask(
            failed, scores.agg(end, axis=1).groupby("scenario").transform(end), axis=0
        )
    elif policy == 0:
        scores = scores.mask(failed, 0.0)
    elif failed["A"].any():
        return Naive("has no score itself")
    else:
        scores = scores.mask(failed, scores["A"], axis=0)
    means = scores.groupby("scenario").mean().dropna()
    if means.empty:
        return Naive("No scenario is left")
    weights = pd.Series(design["weights"] or 1.0, means.index)
    if not weights.any():
        return Naive("No scenario with a positive weight")
    replicated = scores.groupby("scenario").count().loc[means.index].max(axis=None) > 1
    if len(means) == 1 and (target == "population" or not replicated):
        return Naive("(?i)one scenario|needs positive mean")
    if not replicated and weights.nunique() > 1:
        return Naive("Leave weights= out|needs positive mean")
    if case.options["scale"] == "ratio":
        if (means <= 0).any(axis=None):
            return Naive("needs positive mean")
        means = np.log(means)
    weights = weights if replicated and target == "fixed" else pd.Series(1.0, means.index)
    return Naive(None, means, weights / weights.sum(), replicated, failed.any(axis=None))


def refused(message):
    """Expect that error or, with None, no error."""
    return pytest.raises(ValueError, match=message) if message else contextlib.nullcontext()


def close_to(expected, case, found):
    if case.options["scale"] == "ratio":
        return approx(np.exp(expected), rel=1e-9)
    return approx(expected, rel=0, abs=1e-12 * found.means.abs().max(axis=None))


def assert_ordered(table, centre="estimate"):
    assert len(table)
    assert np.isfinite(table[centre]).all()
    assert (table["lower"] <= table["upper"]).all()


def check_comparison(fit, case, found):
    summary, text = fit.summary(), words(fit)
    gap = found.weights @ (found.means["A"] - found.means["B"])
    assert summary.index[0][0] == ("fixed" if found.replicated else "population")
    assert summary["estimate"].iloc[0] == close_to(gap, case, found)
    for table in (summary, fit.bootstrap(200), fit.sensitivity().summary()):
        assert_ordered(table)
    assert not re.search(r"\bnan\b", text + " ".join(fit.diagnostics()["finding"]))
    assert np.isfinite(fit.heterogeneity()["estimate"]).all()

    tippable = found.replicated and (len(found.means) > 1 or found.failures)
    tippable = tippable or np.ptp(fit.posterior[fit.targets[0]].to_numpy()) > 0
    with refused(None if tippable else "nothing to tip"):
        tips = fit.tipping_points()
        assert (tips["amount"] >= 0).all()
        assert ((tips["before"] != tips["after"]) == np.isfinite(tips["amount"])).all()
    with refused("is constant" if "nothing was sampled" in text else None):
        plan = fit.plan().summary()
        assert (plan["cost"] > 0).all()
        assert (np.isfinite(plan["cost"]) == plan["reached"]).all() or plan["chance"].isna().all()
    noisy = (fit.scenarios().xs("classical", level="approach")["se"] > 0).any()
    with refused(
        None if noisy or (found.replicated and re.search(r"\d/\S+ scores", text)) else "that vary"
    ):
        assert (fit.power_scaling()[["prior", "likelihood"]] >= 0).all(axis=None)


def check_ranking(ranking, case, found):
    summary = ranking.summary()
    means = summary.xs("classical", level="approach")["mean"]
    expected = (found.weights @ found.means)[means.index].to_numpy()
    assert means.to_numpy() == close_to(expected, case, found)
    gains = means.to_numpy() * (1 if case.design["better"] == "higher" else -1)
    assert (np.diff(gains) <= 1e-12 * np.abs(gains[1:])).all()
    assert summary["p_best"].sum() == approx(1)
    for table in (summary, ranking.bootstrap(100)):
        assert_ordered(table, "mean")
    for table in (ranking.contrasts(), ranking.winner(), ranking.wins("scenario")):
        assert_ordered(table)
    assert_ordered(ranking.sensitivity().summary())
    assert np.isfinite(ranking.aggregates(resamples=100)["estimate"]).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_random_studies(seed, tmp_path):
    case = random_case(seed)
    with refused(design_fault(case)):
        study = study_from(case.table, **case.design)
    if design_fault(case):
        return
    assert "Study of score" in str(study)
    pair, field = naive(case, ["A", "B"]), naive(case, study.methods, case.target)
    with refused(pair.refusal):
        fit = study.compare("A", "B", draws=100, model=bb.Model(case.effects), **case.options)
    with refused(field.refusal):
        ranking = study.rank(target=case.target, draws=100, **case.options)
    if not pair.refusal:
        check_comparison(fit, case, pair)
    if not field.refusal:
        check_ranking(ranking, case, field)
        if seed % 8 == 0:
            report = study.report(tmp_path / "report.html", target=case.target, **case.options)
            assert "What to run next" in report.read_text("utf-8")


def test_most_random_studies_must_be_answered():
    cases = [case for case in map(random_case, SEEDS) if not design_fault(case)]
    answered = [case for case in cases if not naive(case, ["A", "B"]).refusal]
    assert len(answered) > len(SEEDS) / 2
