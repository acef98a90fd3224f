"""Random awkward studies give finite answers or a clear error, and never a warning."""

import contextlib
import traceback
from pathlib import Path

import numpy as np
import pytest

import bayesbench as bb
from tests.support import long_table, study_from

PACKAGE = str(Path(bb.__file__).parent)


def random_study(rng):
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
    return (
        lambda: study_from(table, **design),
        options,
        pick("fixed", "population"),
        pick("adaptive", "adaptive", "normal"),
    )


@contextlib.contextmanager
def finite_or_refused():
    """A refusal is a ValueError from a ``raise`` statement of this package."""
    try:
        yield
    except ValueError as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if not (last.filename.startswith(PACKAGE) and last.line.startswith("raise")):
            raise


def assert_finite(table, centre="estimate"):
    assert np.isfinite(table[centre]).all()
    assert (table["lower"] <= table["upper"]).all()


@pytest.mark.parametrize("seed", range(80))
def test_random_studies(seed, tmp_path):
    make, options, target, effects = random_study(np.random.default_rng(seed))
    with finite_or_refused():
        study = make()
        assert "Study of score" in str(study)
        with finite_or_refused():
            fit = study.compare("A", "B", draws=100, model=bb.Model(effects), **options)
            assert_finite(fit.summary())
            assert "nan" not in str(fit) + str(fit.diagnostics()["finding"].tolist())
            assert np.isfinite(fit.heterogeneity()["estimate"]).all()
            assert_finite(fit.bootstrap(200))
            assert_finite(fit.sensitivity().summary())
            for question in (fit.tipping_points, fit.plan, fit.power_scaling):
                with finite_or_refused():
                    assert "Traceback" not in str(question())
        ranking = study.rank(target=target, draws=100, **options)
        assert_finite(ranking.summary(), "mean")
        for table in (ranking.contrasts(), ranking.winner(), ranking.wins("scenario")):
            assert_finite(table)
        assert_finite(ranking.bootstrap(100), "mean")
        assert np.isfinite(ranking.aggregates(resamples=100)["estimate"]).all()
        assert_finite(ranking.sensitivity().summary())
        if seed % 8 == 0:
            assert study.report(tmp_path / "report.html", target=target, **options).stat().st_size
