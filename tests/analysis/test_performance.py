import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from tests.support import frailty, shared, words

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
    result = bb.performance(runs, estimate="e", se="s", truth=1, mcse="normal")
    table = result.summary().set_index("measure")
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
        mcse="normal",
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
    assert result.summary("coverage").sort_values(["method", "dgm"])["estimate"].tolist() == approx(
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
        ("rejection", "rejection_rate", "rej_rate"),
    ):
        both = result.summary(measure).merge(
            pd.read_csv(shared(f"published/simhelpers_welch_{file}.csv")), on=[*keys, "method"]
        )
        assert len(both) == 16
        assert both[["estimate", "se"]].to_numpy() == approx(
            both[[name, f"{name}_mcse"]].to_numpy(), abs=1e-5
        )


def test_a_failure_policy_is_needed_and_applies_to_every_column():
    with pytest.raises(ValueError, match="bisquare failed 5"):
        bb.performance(bb.example_path(), **(EXAMPLE | {"failures": None}))
    result = bb.performance(bb.example_path(), **EXAMPLE)
    assert result.summary("bias").groupby("method")["runs"].sum().nunique() == 1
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


def small(**columns):
    """Two methods on 40 data sets, in two scenarios."""
    rng = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([[1, 2], range(40), ["A", "B"]], names=["s", "i", "method"])
    return keys.to_frame(index=False).assign(b=rng.normal(size=160), se=1.0).assign(**columns)


KEYS = {"estimate": "b", "truth": 0, "scenario": "s", "replicate": "i"}


def test_frailty_is_measured_on_each_methods_own_runs():
    result = frailty()
    table = result.summary().set_index(["estimand", "fv_dist", "method", "measure"]).sort_index()
    bias = table.loc["fv", "Gamma", "Cox, Gamma", "bias"]
    assert (round(bias["estimate"], 4), bias["runs"], bias["replicates"]) == (-0.0124, 976, 1000)
    assert table.loc[("fv", "Log-Normal", "Cox, Gamma", "coverage"), "estimate"] == approx(
        0.75, abs=5e-4
    )
    assert result.estimands == ["fv", "trt"]
    assert result.failures().groupby("estimand")["failed"].sum().tolist() == [99, 32]
    with pytest.raises(ValueError, match="choose one with estimand="):
        result.study("bias")


def test_the_further_measures_equal_their_definitions():
    runs = small()
    table = bb.performance(runs, se="se", **KEYS).summary().query("s == 1 and method == 'A'")
    b, z = runs.query("s == 1 and method == 'A'")["b"], stats.norm.ppf(0.975)
    expected = {
        "median_bias": b.median(),
        "mae": b.abs().mean(),
        "interval_score": (2 * z + 40 * (b.abs() - z).clip(lower=0)).mean(),
    }
    assert table.set_index("measure")["estimate"][list(expected)].to_dict() == approx(expected)


def test_default_errors_agree_with_the_jackknife_on_heavy_tails():
    rng = np.random.default_rng(0)
    b, se = rng.standard_t(5, 2000), np.sqrt(rng.chisquare(10, 2000) / 10)
    runs = pd.DataFrame({"b": b, "se": se})
    table = bb.performance(runs, estimate="b", se="se", truth=0, method=None).summary()
    rest = ~np.eye(2000, dtype=bool)
    sd = np.array([b[x].std(ddof=1) for x in rest])
    ratio = 100 * np.sqrt([np.mean(se[x] ** 2) for x in rest]) / sd
    ours = table.set_index("measure")["se"][["empirical_se", "model_se_error"]].tolist()
    assert ours == approx([np.sqrt(1999) * x.std() for x in (sd, ratio)], rel=0.03)


def test_size_adjusted_power_takes_its_cutoff_from_the_matching_null():
    runs = pd.read_csv(shared("simhelpers_welch_res.csv.gz"))
    keys = {"scenario": ["n2", "mean_diff"], "replicate": "rep"}
    result = bb.performance(runs, p_value="p_val", truth="mean_diff", **keys)
    assert result.measures == ["power", "size", "size_adjusted_power"]
    assert 0 not in set(result.summary("power")["mean_diff"])
    own = runs.query("n2 == 70 and method == 't-test'").groupby("mean_diff")["p_val"]
    cutoff = np.sort(own.get_group(0.0))[50]
    ours = result.summary("size_adjusted_power").query("n2 == 70 and method == 't-test'")
    assert ours["estimate"].iloc[0] == approx((own.get_group(0.5) < cutoff).mean())


def test_p_values_without_a_truth_give_a_rejection_rate():
    result = bb.performance(small(p=np.arange(160) / 160), p_value="p", scenario="s", replicate="i")
    assert result.summary()[["measure", "estimate"]].iloc[0].tolist() == ["rejection_rate", 0.1]


def test_methods_can_be_defined_by_several_columns():
    runs = pd.concat([small(variance="model"), small(variance="robust", se=2.0)])
    result = bb.performance(runs, se="se", method=["method", "variance"], **KEYS)
    assert result.summary("bias")["method"].nunique() == 4
    fit = result.compare(("A", "robust"), ("A", "model"), "model_se", seed=1)
    assert fit.summary()["estimate"].iloc[0] == approx(1)


def test_a_method_without_errors_or_without_runs_takes_nothing_from_the_others():
    whole = small()
    lacking = small(se=np.nan).query("method == 'A'").assign(method="no SE")
    failing = whole.query("method == 'A'").assign(method="fails", b=lambda x: x.b.where(x.s == 1))
    result = bb.performance(
        pd.concat([whole, lacking, failing]), se="se", failures="by_method", **KEYS
    )
    table = result.summary().set_index(["method", "s", "measure"]).sort_index()
    alone = bb.performance(whole, se="se", **KEYS).summary().set_index(["method", "s", "measure"])
    pd.testing.assert_frame_equal(table.loc[["A", "B"]], alone.sort_index())
    cells = result.table().summary().set_index(["method", "s"])
    assert (
        cells.loc[("no SE", 1), "Coverage (%)"] == cells.loc[("fails", 2), "Bias"] == "\N{EN DASH}"
    )
    assert cells.loc[("no SE", 1), "Bias"] == cells.loc[("A", 1), "Bias"]


def test_an_infinite_interval_covers_and_is_infinitely_wide():
    runs = small(lo=-1.0, hi=np.where(np.arange(160) == 0, np.inf, 1.0))
    result = bb.performance(runs, lower="lo", upper="hi", **KEYS)
    assert result.failures()["failed"].sum() == 0
    assert result.summary("width")["estimate"].tolist() == [np.inf, 2, 2, 2]
    with pytest.raises(ValueError, match="A has infinite intervals"):
        result.study("width")


def test_a_wild_estimate_is_kept_and_named():
    runs = small(b=lambda x: x.b.mask(x.index == 6, 500.0))
    result = bb.performance(runs, **KEYS)
    assert result.summary("bias")["estimate"].iloc[0] > 12
    for shown in (result, result.compare("A", "B", "mse", seed=1)):
        assert "A has estimate 500 at s=1, i=3" in words(shown)


def test_invalid_coverage_is_named_beside_the_width_that_it_buys():
    result = bb.performance(small(se=[0.3, 1.0] * 80), se="se", **KEYS)
    assert "coverage is below nominal for A" in words(result.compare("A", "B", "width", seed=1))
    marked = result.table("width").summary()["Width"].str.endswith("\N{DAGGER}")
    assert marked.tolist() == [True, False, True, False]


def test_averages_over_factors_use_the_weights():
    result = bb.performance(small(), weights={1: 3, 2: 1}, **KEYS)
    for name in ("bias", "empirical_se"):
        cells = result.summary(name).query("method == 'A'")
        average = result.summary(name, by=[]).iloc[0]
        assert average["estimate"] == approx(cells["estimate"] @ [0.75, 0.25])
        assert average["se"] == approx(np.hypot(*(cells["se"] * [0.75, 0.25])), rel=0.1)


def test_a_plan_for_a_monte_carlo_error_has_the_textbook_size():
    b = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    result = bb.performance(
        pd.DataFrame({"b": b, "se": 1}), estimate="b", se="se", truth=0, method=None
    )
    assert result.plan({"coverage": 0.005}).summary()["replicates"].iloc[0] == 1900
    assert result.plan({"bias": 0.02}).summary()["replicates"].iloc[0] == approx(2500, abs=5)
    with pytest.raises(TypeError, match="name each measure"):
        result.plan(0.005)
