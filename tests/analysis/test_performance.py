import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench.analysis.performance.measures import MEASURES
from tests.support import row, shared

EXAMPLE = {
    "estimate": "estimate",
    "truth": 1,
    "se": "se",
    "scenario": ["n", "errors"],
    "replicate": "seed",
    "failures": "drop",
}


def test_worked_example():
    runs = pd.DataFrame(
        {"e": [0.8, 1.1, 1.3, 0.9, 1.4], "s": [0.2, 0.2, 0.3, 0.1, 0.2], "method": "A"}
    )
    table = bb.performance(runs, estimate="e", se="s", truth=1).summary().set_index("measure")
    expected = {
        "bias": (0.1, 0.11402),
        "empirical_se": (0.25495, 0.09014),
        "mse": (0.062, 0.02853),
        "model_se": (0.20976, 0.03071),
        "model_se_error": (-17.725, 31.484),
        "coverage": (0.8, 0.17889),
    }
    for measure, values in expected.items():
        assert table.loc[measure, ["estimate", "se"]].tolist() == approx(values, rel=2e-4)


def test_limits_without_a_standard_error():
    runs = pd.DataFrame({"e": [0, 0.6, -1, -0.5], "lo": [-1, 0.2, -2, -1], "hi": [1, 1, 0.1, 0]})
    result = bb.performance(runs, estimate="e", truth=0, lower="lo", upper="hi", method=None)
    assert result.summary("coverage")["estimate"].item() == 0.75
    assert "model_se" not in result.measures
    with pytest.raises(ValueError, match="pass se="):
        result.summary("model_se")


def test_statas_table():
    result = bb.performance(
        shared("rsimsum_MIsim.csv"),
        estimate="b",
        se="se",
        truth=0.5,
        replicate="dataset",
        reference="CC",
    )
    table = result.summary().set_index(["measure", "method"])
    names = {
        "bias": "bias",
        "empse": "empirical_se",
        "relprec": "precision_gain",
        "mse": "mse",
        "modelse": "model_se",
        "relerror": "model_se_error",
        "cover": "coverage",
        "power": "power",
    }
    published = pd.read_csv(shared("published/rsimsum_MIsim_stata.csv")).query("stat in @names")
    assert len(published) >= 21
    for stat, estimate, se, method in published.to_numpy():
        ours = table.loc[(names[stat], method), ["estimate", "se"]].to_numpy(float)
        unit = 100 if stat in {"cover", "power"} and estimate > 1 else 1
        assert ours * unit == approx([estimate, se], rel=1e-3, abs=1e-7), stat
    tidy = pd.read_csv(shared("published/rsimsum_MIsim_tidy.csv")).query("stat == 'becover'")
    assert table.loc["bias_eliminated_coverage"].loc[tidy["method"], "estimate"].tolist() == approx(
        tidy["est"].tolist()
    )


@pytest.mark.parametrize(
    "intervals", [{"lower": "conf.low", "upper": "conf.high"}, {"se": "se", "df": "df"}]
)
def test_t_test_coverages(intervals):
    result = bb.performance(
        shared("rsimsum_tt.csv"),
        estimate="diff",
        truth=-1,
        scenario="dgm",
        replicate="repno",
        **intervals,
    )
    assert result._record.estimates("coverage")[0].T.ravel() == approx(
        [0.940, 0.878, 0.938, 0.902, 0.940, 0.942, 0.950, 0.942]
    )
    assert "identical" in str(result.study("mse").compare(1, 2))


def test_welch_tables():
    keys, limits = ["n2", "mean_diff"], {"lower": "lower_bound", "upper": "upper_bound"}
    result = bb.performance(
        shared("simhelpers_welch_res.csv.gz"),
        estimate="est",
        truth="mean_diff",
        p_value="p_val",
        scenario=keys,
        replicate="rep",
        **limits,
    )
    for file, measure, name in (
        ("coverage", "coverage", "coverage"),
        ("coverage", "width", "width"),
        ("rejection", "power", "rej_rate"),
    ):
        both = result.summary(measure).merge(
            pd.read_csv(shared(f"published/simhelpers_welch_{file}.csv")), on=[*keys, "method"]
        )
        assert len(both) == 16
        assert both[["estimate", "se"]].to_numpy() == approx(
            both[[name, f"{name}_mcse"]].to_numpy(), abs=1e-5
        )


@pytest.mark.parametrize("measure", MEASURES)
def test_every_measure_can_be_compared_and_ranked(measure):
    options = EXAMPLE | {"failures": bb.Fallback("ols"), "null": float(measure == "size")}
    result = bb.performance(bb.example_path(), **options)
    estimate, se = result._record.estimates(measure)
    definition, study = MEASURES[measure], result.study(measure)
    fit = study.compare("huber", "lad", draws=100, seed=1)
    if definition.aim:
        variance = se**2 * (100 / 99 if definition.is_share else 1)
        estimate = (estimate - definition.aim(result._record.raw)) ** 2 - variance
    tolerance = 0.5 * row(fit)["se"] if measure == "model_se_error" else None
    assert row(fit)["estimate"] == approx((estimate[:, 1] - estimate[:, 2]).mean(), abs=tolerance)
    assert ("win_rate" in fit.targets) == (measure in {"mse", "power", "width"})
    assert len(study.rank(seed=1).summary()) == 10


@pytest.mark.parametrize(
    ("measure", "scenarios"), [("bias", 1), ("bias", 6), ("coverage", 1), ("empirical_se", 1)]
)
def test_intervals_cover_when_both_methods_are_on_target(measure, scenarios):
    rng, covered = np.random.default_rng(1), []
    keys = pd.MultiIndex.from_product(
        [["A", "B"], range(scenarios), range(60)], names=["method", "s", "r"]
    ).to_frame(index=False)
    sd = np.repeat([1, 3], 60 * scenarios)
    for _ in range(300):
        noise = 0.6 * np.tile(rng.normal(size=60 * scenarios), 2) + 0.8 * rng.normal(size=len(sd))
        result = bb.performance(
            keys.assign(e=sd * noise, se=sd),
            estimate="e",
            se="se",
            truth=0,
            scenario="s",
            replicate="r",
        )
        table = result.study(measure).compare("A", "B", draws=100, seed=1).summary().loc["fixed"]
        covered.append(table.eval(f"lower <= {-2 * (measure == 'empirical_se')} <= upper"))
    assert np.mean(covered, axis=0).min() >= 0.90


def test_a_failure_policy_is_needed_and_applies_to_every_column():
    with pytest.raises(ValueError, match="bisquare failed 5"):
        bb.performance(bb.example_path(), **(EXAMPLE | {"failures": None}))
    result = bb.performance(bb.example_path(), **EXAMPLE)
    assert result.summary("bias").groupby("method")["replicates"].sum().nunique() == 1
    assert result.study("mse").failures().loc["bisquare", "failed"] == 5


def test_size_is_measured_only_under_the_null():
    keys = {"scenario": ["n2", "mean_diff"], "replicate": "rep"}
    result = bb.performance(
        shared("simhelpers_welch_res.csv.gz"),
        estimate="est",
        truth="mean_diff",
        p_value="p_val",
        **keys,
    )
    assert set(result.summary("size").dropna()["mean_diff"]) == {0}
    assert len(result.study("size").compare("Welch t-test", "t-test").scenarios()) == 4
