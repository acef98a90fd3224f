"""Normalised, ragged and clustered scores, and input as other tools write it."""

import json
import re
from math import comb
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from tests.support import long_table, row, shared, study_from

RNG = np.random.default_rng(0)
SCORES = RNG.normal([[[5.0]], [[4.0]], [[0.0]]], 0.5, (3, 4, 40)) + RNG.normal(size=(4, 40))
MEANS = SCORES.mean(axis=2)
TABLE = long_table(A=SCORES[0], B=SCORES[1], C=SCORES[2])
RAGGED = TABLE.query("~(method == 'A' and replicate > 10) and ~(method == 'B' and replicate <= 4)")
NORMALIZATIONS = [
    "rank",
    "minmax",
    bb.Between("C", "A"),
    bb.Between(-1, dict.fromkeys(range(9), 7)),
]


def means(study):
    return study.means().xs("fixed", level="target")


def test_normalised_means_equal_their_definitions():
    between = (MEANS - MEANS[2]) / (MEANS[0] - MEANS[2])
    expected = [stats.rankdata(-SCORES, axis=0).mean(axis=2), between, between, (MEANS + 1) / 8]
    for normalize, values in zip(NORMALIZATIONS, expected, strict=True):
        assert means(study_from(TABLE, normalize=normalize))["estimate"].tolist() == approx(
            values.mean(axis=1)
        )


@pytest.mark.parametrize("normalize", NORMALIZATIONS[:3], ids=str)
def test_units_and_directions_may_differ_by_scenario(normalize):
    flipped = TABLE["scenario"] % 2 == 0
    table = TABLE.assign(
        score=TABLE["score"] * np.where(flipped, -1000, 0.01),
        way=np.where(flipped, "lower", "Higher"),
    )
    table.loc[[3, 50], "score"] = np.nan
    plain = TABLE.assign(score=TABLE["score"].where(table["score"].notna()))
    ours = study_from(table, better="way", normalize=normalize, failures="worst").rank(seed=1)
    theirs = study_from(plain, normalize=normalize, failures="worst").rank(seed=1)
    assert ours.summary()[["mean", "se"]].to_numpy() == approx(
        theirs.summary()[["mean", "se"]].to_numpy(), abs=1e-3
    )


def test_estimated_anchors_carry_their_error():
    a, b, c = SCORES[:, :1]
    fit = study_from(long_table(A=a, B=b, C=c), normalize=bb.Between("C", "A")).compare(
        "B", "C", seed=1
    )
    left_out = [(np.delete(b - c, r).mean() / np.delete(a - c, r).mean()) for r in range(40)]
    assert row(fit)["se"] == approx(np.sqrt(39) * np.std(left_out), rel=0.02)


@pytest.mark.parametrize("absent", ["failed", "not_run"])
@pytest.mark.parametrize("normalize", NORMALIZATIONS, ids=str)
def test_every_analysis_takes_normalised_scores_and_saves_them(normalize, absent, tmp_path):
    table = (TABLE if absent == "failed" else RAGGED).assign(seconds=lambda x: 1 + x.index % 3)
    study = study_from(table, normalize=normalize, absent=absent)
    fit, ranking = study.compare("B", "C", draws=100, seed=1), study.rank(cost="seconds", seed=1)
    assert ranking.methods == ranking.trade_off(0.001).methods == ["A", "B", "C"]
    assert ranking.aggregates("mean")["estimate"].tolist() == approx(
        ranking.summary()["mean"][::2].tolist()
    )
    assert ranking.wins("run")["estimate"].iloc[0] > 0.8
    assert set(ranking.sensitivity(normalize=True).summary()["winner"]) == {"A"}
    assert fit.sensitivity(normalize=True).flips().empty
    for result in (fit, ranking):
        result.save(tmp_path / "saved.nc")
        pd.testing.assert_frame_equal(
            bb.load(tmp_path / "saved.nc").summary(0.85), result.summary(0.85)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"better": "way"}, "add normalize="),
        ({"better": "method", "normalize": "rank"}, "varies within scenario"),
        ({"normalize": "z"}, "normalize must be"),
        ({"normalize": "rank", "paired": False}, "Use normalize='minmax'"),
        ({"normalize": bb.Between("A", "C")}, "Give the worse anchor first"),
        ({"normalize": bb.Between("C", {1: 9})}, "no number for scenario"),
        ({"reduce": "best"}, "Name them in within="),
        ({"reduce": "pass@0"}, "reduce must be"),
        ({"absent": "skip"}, "absent must be"),
        ({"cluster": "replicate"}, "another column"),
    ],
)
def test_bad_options_name_their_fix(options, message):
    with pytest.raises(ValueError, match=message):
        study_from(TABLE, **options).rank(seed=1)


def test_a_ragged_contrast_uses_every_run_and_allows_for_those_shared():
    a, b = SCORES[0, 0, :10], SCORES[1, 0, 4:]
    study = study_from(RAGGED.query("scenario == 1"), absent="not_run")
    found = row(study.compare("A", "B", seed=1))
    shared_runs = (a[4:] - a.mean()) @ (b[:6] - b.mean()) / np.sqrt(10 * 9 * 36 * 35)
    se = np.sqrt(stats.sem(a) ** 2 + stats.sem(b) ** 2 - 2 * shared_runs)
    assert [found["estimate"], found["se"]] == approx([a.mean() - b.mean(), se])
    assert found["upper"] - found["estimate"] == approx(stats.t.ppf(0.975, 9) * se)
    assert study.failures()["failed"].sum() == 0
    with pytest.raises(ValueError, match="absent='not_run'"):
        study_from(RAGGED).compare("A", "B")


def test_clusters_keep_the_item_weighted_mean_and_get_a_robust_error():
    passage = np.repeat(np.arange(12), RNG.integers(1, 15, 12))
    score = RNG.normal(size=12)[passage] + RNG.normal(size=len(passage))
    table = pd.DataFrame({"method": "m", "passage": passage, "q": range(len(passage)), "x": score})
    found = means(
        bb.Study(table, score="x", better="higher", replicate="q", cluster="passage")
    ).iloc[0]
    totals, sizes = np.bincount(passage, score - score.mean()), np.bincount(passage)
    bell_mccaffrey = np.sqrt(np.sum(totals**2 / (1 - sizes / len(score)))) / len(score)
    assert [found["estimate"], found["se"]] == approx([score.mean(), bell_mccaffrey])


def test_a_methods_own_mean():
    two = means(study_from(long_table(A=[[71.3, 74.9]]))).iloc[0]
    assert two["upper"] == approx(73.1 + stats.t.ppf(0.975, 1) * 1.8)
    ranked = study_from(TABLE, normalize="rank")
    assert ranked.means(["C"]).equals(ranked.means().loc[["C"]])


def test_steps_that_sort_as_text_are_not_taken_for_the_last():
    steps = pd.concat(TABLE.assign(step=x) for x in ("step9", "step10"))
    with pytest.raises(ValueError, match="would take 'step9'"):
        study_from(steps, within="step", reduce="last")


def samples(outcomes, **options):
    keys = pd.MultiIndex.from_product(
        [range(x) for x in outcomes.shape], names=["method", "q", "k"]
    )
    table = pd.DataFrame({"x": outcomes.ravel()}, keys).sample(frac=1, random_state=0)
    return bb.Study(table, score="x", replicate="q", within="k", **({"better": "higher"} | options))


def test_parts_are_reduced_as_asked():
    outcomes = 1.0 * (RNG.random((2, 30, 6)) < RNG.random((30, 1)))
    pass_at_3 = [
        np.mean([1 - comb(6 - int(c), 3) / comb(6, 3) for c in x]) for x in outcomes.sum(2)
    ]
    expected = {
        "pass@3": pass_at_3,
        "pass@1": outcomes.mean(axis=(1, 2)),
        "best": outcomes.max(axis=2).mean(axis=1),
        "last": outcomes[..., -1].mean(axis=1),
    }
    for reduce, values in expected.items():
        assert means(samples(outcomes, reduce=reduce))["estimate"].tolist() == approx(values)
    least = means(samples(outcomes, reduce="best", better="lower"))["estimate"]
    assert least.tolist() == approx(outcomes.min(axis=2).mean(axis=1))
    with pytest.raises(ValueError, match="needs 7 samples"):
        samples(outcomes, reduce="pass@7").means()


@pytest.mark.parametrize("parts", [4, 5])
def test_a_plan_finds_the_cheapest_number_of_samples(parts):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 3000, 1)) + rng.normal(0, 3, (2, 3000, parts))
    plan = (
        samples(scores).compare(0, 1, seed=1).plan(half_width=0.1, replicate_cost=16, part_cost=1)
    )
    best = plan.best("plug_in")
    assert best["parts"] == approx(3 * np.sqrt(16), abs=1.5)
    assert best["replicates"] == approx(1.96**2 * (2 + 18 / best["parts"]) / 0.1**2, rel=0.1)


def test_named_parts_of_a_path_become_columns(tmp_path):
    for (method, scenario), rows in TABLE.groupby(["method", "scenario"]):
        (tmp_path / method).mkdir(exist_ok=True)
        rows = rows[["replicate", "score"]].assign(**{f"field {scenario}": "text"})
        rows.to_json(tmp_path / method / f"run_{scenario}.jsonl", orient="records", lines=True)
    study = study_from(str(tmp_path / "{method}" / "run_{scenario}.jsonl"))
    assert means(study)["estimate"].tolist() == approx(MEANS.mean(axis=1))


def test_paths_that_look_like_one_number_are_two_labels(tmp_path):
    for version, rows in zip(["3.1", "3.10", "3.2"], TABLE.groupby("method"), strict=True):
        rows[1].drop(columns="method").to_csv(tmp_path / f"{version}.csv", index=False)
    assert study_from(str(tmp_path / "{method}.csv")).methods == ["3.1", "3.10", "3.2"]


def test_several_columns_may_define_a_method():
    table = pd.concat(
        [TABLE.assign(size="small"), TABLE.assign(size="large", score=TABLE["score"] + 1)]
    )
    fit = study_from(table, method=["method", "size"]).compare(
        ("A", "large"), ("B", "small"), seed=1
    )
    assert row(fit)["estimate"] == approx(1 + (MEANS[0] - MEANS[1]).mean())


def test_mappings_of_arrays():
    both = bb.Study.from_wide(dict(zip("ABC", SCORES, strict=True)), better="higher")
    assert means(both).to_numpy().tolist() == means(study_from(TABLE)).to_numpy().tolist()
    one = bb.Study.from_wide({"A": [1.0, 2.5, 3], "B": (2.0, 2.2)}, better="lower", paired=False)
    assert means(one)["replicates"].tolist() == [3, 2]


def test_the_recipes_read_what_the_tools_write(tmp_path, monkeypatch):
    harness = shared("raw/lm_eval_samples.jsonl").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    for model in "ab":
        Path("out", model).mkdir(parents=True)
        Path("out", model, "samples_math_hard_2025-01-02T10-00.jsonl").write_text(harness, "utf-8")
        answers = [
            {"id": q, "epoch": e, "scores": {"match": {"value": "CI"[q % 2]}}}
            for q in range(4)
            for e in (1, 2)
        ]
        Path("logs", f"{model}.json").write_text(
            json.dumps({"eval": {"model": model}, "samples": answers})
        )
    Path("times.json").write_text(
        json.dumps({"results": [{"command": x, "times": [0.1, 0.3]} for x in "ab"]})
    )

    class Mlflow:
        def search_runs(self):
            columns = {
                "params.model": list("aabb"),
                "params.lr": "0.1",
                "params.seed": list("1212"),
            }
            return pd.DataFrame(columns | {"metrics.accuracy": [0.6, 0.8, 0.5, 0.6]})

    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")
    code = re.sub(
        r"^bb\.",
        "studies += [None]; studies[-1] = bb.",
        re.search(r"```py\n(.*?)```", page, re.S)[1],
        flags=re.M,
    )
    names = {"bb": bb, "pd": pd, "json": json, "Path": Path, "mlflow": Mlflow(), "studies": []}
    exec(code, names)
    exact = np.mean([json.loads(line)["exact_match"] for line in harness.splitlines()])
    assert [x.means()["estimate"].iloc[0] for x in names["studies"]] == approx(
        [exact, 0.5, 0.7, 0.2]
    )
    assert names["studies"][0].scenarios.index.tolist() == ["math_hard"]


def test_methods_that_lack_whole_scenarios_are_named():
    scores = dict(zip("ABCD", np.random.default_rng(1).normal(size=(4, 3, 6)), strict=True))
    table = long_table(**scores).query("method != 'C' or scenario == 1")
    study = study_from(table.query("method != 'D' or scenario != 1"), absent="not_run")
    with pytest.raises(ValueError, match=r"for C \(2\), D \(1\). The other 2 .* absent='failed'"):
        study.rank()
    assert "missing for D (1)." in " ".join(str(study.rank(["A", "B", "D"])).split())


def test_zero_one_tasks_beside_partial_credit_are_not_copies():
    rng = np.random.default_rng(1)
    a, b = ([*(rng.random((3, 60)) < 0.5), rng.random(60)] for _ in "ab")
    checks = study_from(long_table(A=a, B=b)).compare("A", "B", seed=1).diagnostics()
    assert not checks.loc["copied_replicates", "flagged"]
