"""Files of every released format open whole. `tests.output.saved` writes the fixtures."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bayesbench as bb
from bayesbench.models.posterior import resolve
from tests.output.saved import answers
from tests.support import words

HERE = Path(__file__).parent


def expected(folder, name):
    return json.loads((HERE / folder / name).read_text("utf-8"))


def stems(folder):
    return sorted(path.stem for path in (HERE / folder).glob("*.nc"))


@pytest.mark.parametrize("name", stems("format_2"))
def test_version_2_shows_exactly_what_it_showed(name):
    assert (
        answers(bb.load(HERE / "format_2" / f"{name}.nc"))
        == expected("format_2", "answers.json")[name]
    )


@pytest.mark.parametrize("name", expected("format_1", "summaries.json"))
def test_version_1_from_release_0_1_0(name):
    found = pd.DataFrame(json.loads(bb.load(HERE / "format_1" / f"{name}.nc").to_json()))
    saved = pd.DataFrame(expected("format_1", "summaries.json")[name])
    assert_frame_equal(found[saved.columns], saved, rtol=1e-6)


@pytest.mark.parametrize("name", expected("format_1", "answers.json"))
def test_version_1_from_release_0_1_1(name):
    found = answers(bb.load(HERE / "format_1" / f"{name}.nc"))
    saved = expected("format_1", "answers.json")[name]
    assert found.keys() == saved.keys()
    for table in saved.keys() - {"text"}:
        now, then = (pd.read_csv(io.StringIO(x[table])) for x in (found, saved))
        if table == "heterogeneity":  # version 1 did not save its REML estimates
            recomputed = then["interval"].str.contains("Q-profile")
            now.loc[recomputed, ["estimate", "interval"]] = then[["estimate", "interval"]]
        elif table == "contrasts":  # nor a pair's own posterior
            now, then = (x.query("approach == 'classical'") for x in (now, then))
        elif table == "summary" and name == "outcomes_py312":  # nor a win rate's limits by seed
            by_seed, limits = (
                now.eval("target == 'win_rate' and approach == 'classical'"),
                ["lower", "upper"],
            )
            assert (now.loc[by_seed, limits] - then.loc[by_seed, limits]).mul([-1, 1]).min(
                axis=None
            ) > 0
            now.loc[by_seed, limits] = then.loc[by_seed, limits]
        assert_frame_equal(now, then, rtol=1e-6)


@pytest.mark.parametrize("name", stems("format_1"))
def test_version_1_says_who_recomputed_its_figures_also_once_saved_again(name, tmp_path):
    old = bb.load(HERE / "format_1" / f"{name}.nc")
    old.save(tmp_path / "new.nc")
    recomputed = not isinstance(old, bb.Plan | bb.Sensitivity | bb.Table)
    release = f"bayesbench {bb.__version__}"
    for result in (old, bb.load(tmp_path / "new.nc")):
        assert result.versions.startswith("bayesbench 0.1.")
        assert (f"recomputed by {release}" in words(result)) == recomputed
        assert result.summary().attrs == ({"computed_by": release} if recomputed else {})
        assert result.summary().equals(old.summary())


def test_version_1_keeps_its_own_convergence_figures():
    table = bb.load(HERE / "format_1" / "comparison_py312.nc").convergence()
    assert table.loc["win_rate"].tolist() == [1.0189311769204803, 209.24553049972735]
    assert table.attrs == {}


def test_the_migration_finds_the_model_that_ran():
    results = [bb.load(HERE / "format_1" / f"{name}.nc") for name in stems("format_1")]
    fits = [result._record for result in results if isinstance(result, bb.Comparison)]
    migrated = [(fit.posterior.structure, fit.posterior.likelihood) for fit in fits]
    assert migrated == [resolve(x.model_data, x.options.model) for x in fits]
    assert len(set(migrated)) >= 5
