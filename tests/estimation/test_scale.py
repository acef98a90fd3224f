"""A scale is one type: every analysis, text, plot and file follows it with no other change."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import special

import bayesbench as bb
from bayesbench.estimation.scale import SCALES, Ratio, Scale
from bayesbench.output import drawing, views
from tests.support import long_table, row, study_from, words


class OddsRatio(Ratio):
    name = "odds_ratio"
    words = replace(Ratio.words, contrast="odds ratio", average="geometric mean of the odds ratios")
    bias = Scale.bias

    def link(self, mean):
        return special.logit(mean)

    def influence(self, scores, means):
        return (scores - means) / (means * (1 - means))

    def moved(self, influence, means):
        moved = means + influence * means * (1 - means)
        return self.link(moved) - self.link(means), means * (1 - means) / (moved * (1 - moved))

    def outside(self, scores):
        return (scores <= 0) | (scores >= 1)


@pytest.fixture
def shares(monkeypatch):
    monkeypatch.setitem(SCALES, OddsRatio.name, OddsRatio())
    return np.random.default_rng(1).beta([[[9]], [[6]], [[5]]], 5, (3, 5, 40))


def test_a_new_scale_reaches_every_analysis(shares, tmp_path):
    study = study_from(long_table(**dict(zip("ABC", shares, strict=True))), shared_seeds=False)
    fit = study.compare("A", "B", scale="odds_ratio", draws=100, seed=1)
    means = shares.mean(axis=2, keepdims=True)
    log_odds, influence = special.logit(means), (shares - means) / (means * (1 - means))
    estimate = np.exp((log_odds[0] - log_odds[1]).mean())
    se = np.sqrt((influence[0] - influence[1]).var(axis=1, ddof=1).sum() / 40) / 5
    assert row(fit)[["estimate", "se"]].tolist() == approx([estimate, estimate * se])
    assert fit.bootstrap()["upper"].iloc[0] == approx(row(fit)["upper"], rel=0.02)
    assert "geometric mean of the odds ratios" in words(fit)
    assert {"difference", "ratio"} < set(
        fit.sensitivity(scale=True).summary().index.unique("choice")
    )
    assert fit.plan(half_width=0.05).best()["half_width"] == approx(0.05, rel=0.15)

    ranking = study.rank(scale="odds_ratio", draws=100, seed=1)
    assert ranking.contrasts().loc[("A", "B", "classical"), "estimate"] == approx(estimate)
    for result in (fit, ranking):
        result.save(tmp_path / "saved.nc")
        assert bb.load(tmp_path / "saved.nc").summary(0.7).equals(result.summary(0.7))
        kind = next(iter(views.plots(result._record)))
        assert drawing.figure(result._record, kind).axes[0].get_xscale() == "log"
