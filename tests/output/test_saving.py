"""A result comes back whole and as it was, and a file can do no harm."""

import datetime
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import bayesbench as bb
from bayesbench.classical import interval
from bayesbench.models.stack import load
from bayesbench.output import drawing
from bayesbench.output.storage import netcdf
from tests.support import AWKWARD, draws, long_table, study_from, words

SCORES = long_table(A=[[1, 2, 4], [2, 5, 3]], B=[[0, 3, 1], [1, 1, 4]])


def reloaded(result, folder):
    result.save(folder / "result.nc")
    return bb.load(folder / "result.nc")


def assert_same(first, second):
    assert_frame_equal(first, second, check_exact=True)


def later_release(monkeypatch):
    """One whose t intervals are twice as wide."""
    critical = interval.critical
    monkeypatch.setattr(interval, "critical", lambda *given: 2 * critical(*given))
    for module in ("estimation.record", "output.views"):
        monkeypatch.setattr(f"bayesbench.{module}.THIS_RELEASE", "bayesbench 9.0")


def test_every_result_comes_back_whole(results, tmp_path):
    for result in results.values():
        back = reloaded(result, tmp_path)
        assert back.summary().equals(result.summary())
        assert_same(back.summary(), result.summary())
        assert (type(back), back.versions) == (type(result), result.versions)
        assert (str(back), back.to_latex()) == (str(result), result.to_latex())


def test_questions_that_were_not_saved_get_the_same_answers(results, tmp_path):
    questions = {
        "comparison": [
            lambda x: x.summary(0.7),
            lambda x: x.scenarios(0.7),
            lambda x: x.explained(0.7),
            lambda x: x.bootstrap(101),
            lambda x: x.tipping_points(level=0.7),
            lambda x: x.predict({"n": [15]}),
            lambda x: x.plan(power=0.7).summary(),
            lambda x: x.sensitivity(weights="n", priors=True).summary(),
        ],
        "summaries": [lambda x: x.heterogeneity(0.7)],
        "ranking": [
            lambda x: x.summary(0.7),
            lambda x: x.contrasts(level=0.7),
            lambda x: x.wins("run", level=0.7),
            lambda x: x.scenarios(0.7),
            lambda x: x.trade_off(1).summary(),
        ],
        "performance": [lambda x: x.study("bias").rank(seed=1).summary()],
        "calibration": [lambda x: x.power(level=0.7)],
        "plan": [lambda x: x.allocation()],
        "sensitivity": [lambda x: x.flips()],
    }
    for name, asks in questions.items():
        back = reloaded(results[name], tmp_path)
        for ask in asks:
            assert_same(ask(back), ask(results[name]))


def test_a_later_release_shows_the_figures_that_were_saved(tmp_path, monkeypatch):
    study = bb.example_study()
    fit = study.compare("huber", "ols", factors="errors", draws=100, seed=1)
    ranking = study.rank(cost="seconds", draws=100, seed=1)
    unasked = [
        (fit, ["summary", "scenarios", "coefficients", "diagnostics", "to_csv"]),
        (ranking, ["summary", "contrasts", "winner", "costs"]),
    ]
    new, cuts = pd.DataFrame({"errors": ["heavy"]}), np.array([0.01, 0.1])
    fit.summary(0.7), fit.bootstrap(100), fit.predict(new), ranking.profile(cuts, resamples=100)
    for i, (result, _) in enumerate(unasked):
        result.save(tmp_path / f"{i}.nc")

    def figures(results):
        texts = [(str(x), x.to_markdown(), x.methods_paragraph()) for x in results]
        first = results[0]
        asked = [first.summary(0.7), first.summary(level=0.9), first.bootstrap(resamples=100)]
        asked += [first.predict(new), results[1].profile(cuts, resamples=100)]
        asked += [first.to_text(level=0.8), results[1].summary(margin=0.01)]
        tables = [
            getattr(x, name)()
            for x, (_, names) in zip(results, unasked, strict=True)
            for name in names
        ]
        limits = drawing.figure(first._record).axes[0].collections[0].get_segments()
        return texts, [x if isinstance(x, str) else x.to_csv() for x in asked + tables], str(limits)

    before = figures([fit, ranking])
    later_release(monkeypatch)
    assert figures([bb.load(tmp_path / f"{i}.nc") for i in range(2)]) == before
    fresh = study.compare("huber", "ols", factors="errors", draws=100, seed=1)
    assert fresh.summary().to_csv() not in before[1]  # the new rule does change a fresh answer


def test_some_measures_of_a_saved_table_are_its_rows(results, tmp_path, monkeypatch):
    back = reloaded(results["performance"], tmp_path)
    expected = back._record._summary(["mse", "bias"], 0.9)
    later_release(monkeypatch)
    assert_same(bb.load(tmp_path / "result.nc").summary(["mse", "bias"], level=0.9), expected)


def test_later_questions_do_not_displace_an_answer_that_was_saved(tmp_path, monkeypatch):
    fit = study_from(SCORES).compare("A", "B", draws=50, seed=1)
    expected = fit.bootstrap(100)
    fit.save(tmp_path / "first.nc")
    for level in np.linspace(0.5, 0.6, 110):
        fit.summary(level)
    fit.save(tmp_path / "second.nc")
    later_release(monkeypatch)
    again = bb.load(tmp_path / "second.nc").bootstrap(100)
    assert_same(again, expected)
    assert again.attrs == {}


def test_a_figure_computed_later_names_its_release_and_is_then_kept(tmp_path, monkeypatch):
    bb.example_study().compare("huber", "ols", draws=100, seed=1).save(tmp_path / "fit.nc")
    with monkeypatch.context() as patch:
        later_release(patch)
        back = bb.load(tmp_path / "fit.nc")
        assert back.summary().attrs == {}
        assert "9.0" not in str(back) + back.methods_paragraph()
        later = back.summary(0.7)
        assert later.attrs == {"computed_by": "bayesbench 9.0"}
        said = (
            f"made by bayesbench {bb.__version__}. Figures that its file does not hold "
            "were recomputed by bayesbench 9.0"
        )
        assert said in words(back.to_text(level=0.7))
        assert said in back.methods_paragraph(level=0.7)
        assert "Recomputed by bayesbench 9.0" in str(reloaded(bb.Table(later), tmp_path))
        (credit,) = drawing.figure(back._record).axes[0].texts
        assert credit.get_text().endswith("redrawn by bayesbench 9.0.")
        back.save(tmp_path / "again.nc")
    again = bb.load(tmp_path / "again.nc").summary(0.7)
    assert_same(again, later)
    assert again.attrs == later.attrs


def test_changing_an_answer_changes_nothing_that_is_saved_or_shown(results, tmp_path):
    for result in (results["ranking"], reloaded(results["ranking"], tmp_path)):
        before = result.summary()
        result.p_best[:] = 0
        result.methods.clear()
        spoilt = result.summary()
        spoilt.iloc[:, 0] = 0.0
        assert_same(reloaded(result, tmp_path).summary(), before)


DAYS = pd.to_datetime(["2020-01-01", "2021-07-01"])
LABELS = {
    "whole": [1, 2],
    "fractional": [0.5, 1.5],
    "boolean": [False, True],
    "mixed": [1, "a"],
    "timestamp": list(DAYS),
    "zoned": list(DAYS.tz_localize("Europe/Oslo")),
    "date": list(DAYS.date),
    "time": [datetime.time(9), datetime.time(17, 30)],
    "duration": list(pd.to_timedelta(["1h", "2 days"])),
    "period": list(DAYS.to_period("M")),
    "interval": list(pd.cut([1, 9], [0, 5, 10])),
    "tuple": [(1, "a"), (2, "b")],
    "ragged tuple": [(1,), (2, (3, 4))],
    "decimal": [Decimal("0.10"), Decimal("0.20")],
}


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_keep_their_types(labels, tmp_path):
    table = SCORES.assign(
        scenario=[labels[s - 1] for s in SCORES["scenario"]],
        method=[labels[m == "B"] for m in SCORES["method"]],
        replicate=[(r, labels[0]) for r in SCORES["replicate"]],
    )
    study = study_from(
        table, failures=bb.Fallback(labels[1]), weights=dict(zip(labels, [1, 2], strict=True))
    )
    fit, ranking = study.compare(*labels, draws=50), study.rank(draws=100)
    back = reloaded(fit, tmp_path)
    assert [back.a, back.b] == list(back.scenarios().index.unique("scenario")) == labels
    assert type(back.a) is type(fit.a)
    assert back.posterior.equals(fit.posterior)
    for level in (0.95, 0.7):
        assert_same(back.scenarios(level), fit.scenarios(level))
        assert_same(reloaded(ranking, tmp_path).summary(level), ranking.summary(level))
    for result in (fit.plan(), fit.sensitivity(leave_out=True), bb.Table(ranking.scenarios())):
        assert_same(reloaded(result, tmp_path).summary(), result.summary())
    assert_same(reloaded(fit.plan(), tmp_path).allocation(), fit.plan().allocation())


def test_any_table_keeps_its_index_and_types(tmp_path):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["small", None], ["small", "large"], ordered=True),
            "count": pd.array([1, None], dtype="Int64"),
            "text": ["a", None],
            "day": [DAYS[0], pd.NaT],
            "big": np.array([2**63, 1], dtype="uint64"),
            "limit": [np.inf, np.nan],
            3: [True, False],
        },
        index=[7, 5],
    )
    for table in (frame, frame.iloc[:0], frame.set_index(["size", "count"]), frame[["limit"] * 2]):
        assert_same(reloaded(bb.Table(table), tmp_path).summary(), table)


@pytest.mark.parametrize("kind", ["float16", "float32", "longdouble", "int8", "Float32"])
def test_columns_of_any_number_type_are_saved(kind, tmp_path):
    table = SCORES.astype({"score": kind, "scenario": kind})
    fit = study_from(table).compare("A", "B", draws=50, seed=1)
    assert_same(reloaded(fit, tmp_path).summary(0.7), fit.summary(0.7))
    back = reloaded(bb.Table(table), tmp_path).summary()
    assert_frame_equal(back, table, check_dtype=kind != "longdouble")


def test_lists_in_a_table_are_saved_as_their_text(tmp_path):
    table = bb.Table(pd.DataFrame({"cell": [[1, 2], {"a": 1}, 3]}))
    assert reloaded(table, tmp_path).summary()["cell"].tolist() == ["[1, 2]", "{'a': 1}", 3]


@pytest.mark.parametrize("kind", ["object", "category"])
def test_replicates_that_only_other_methods_ran_are_not_named(kind, tmp_path):
    table = SCORES.assign(replicate=SCORES["replicate"].map("run {}".format))
    other = table.query("method == 'A'").assign(
        method="C", replicate=table["replicate"] + " secret"
    )
    table = pd.concat([table, other]).astype({"replicate": kind})
    fit = study_from(table, shared_seeds=True).compare("A", "B", draws=50, seed=1)
    back = reloaded(fit, tmp_path)
    assert b"secret" not in (tmp_path / "result.nc").read_bytes()
    assert_same(back.bootstrap(100), fit.bootstrap(100))


def test_results_pickle_and_outlive_their_executor(results):
    with ThreadPoolExecutor(2) as pool:
        ranking = study_from(SCORES).rank(seed=1, executor=pool)
    expected = study_from(SCORES).rank(seed=1).scenarios()
    assert_same(ranking.scenarios(), expected)
    assert_same(pickle.loads(pickle.dumps(ranking)).scenarios(), expected)
    for result in results.values():
        printed = str(result)
        assert str(pickle.loads(pickle.dumps(result))) == printed


def test_arviz_opens_the_file(results, tmp_path):
    results["comparison"].save(tmp_path / "fit.nc")
    opened = load("arviz").from_netcdf(tmp_path / "fit.nc")["posterior"]
    assert (opened["effect"].to_numpy().ravel() == draws(results["comparison"], "effect")).all()


def test_unused_columns_and_methods_are_not_saved(results, tmp_path):
    results["comparison"].save(tmp_path / "fit.nc")
    saved = (tmp_path / "fit.nc").read_bytes()
    assert b"not for sharing" not in saved
    assert AWKWARD[2].encode() not in saved


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_a_failed_save_leaves_the_old_file_whole_and_nothing_else(results, tmp_path):
    results["plan"].save(tmp_path / "result.nc")
    script = """
import resource, sys, bayesbench as bb
result = bb.calibrate(range(100_000))
str(result), bb.load(sys.argv[1])
for limit in (100, 5_000, 400_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        result.save(sys.argv[1])
    except OSError as error:
        print(error.strerror)
"""
    command = [sys.executable, "-B", "-c", script, tmp_path / "result.nc"]
    assert subprocess.check_output(command, text=True) == "File too large\n" * 3
    assert isinstance(bb.load(tmp_path / "result.nc"), bb.Plan)
    assert [x.name for x in tmp_path.iterdir()] == ["result.nc"]


def test_damaged_and_newer_files_get_clear_errors(results, tmp_path):
    path = tmp_path / "fit.nc"
    results["comparison"].save(path)
    whole = path.read_bytes()
    draw = draws(results["comparison"], "fixed")[:1].tobytes()
    for content in (whole[: len(whole) // 2], b"", b"a,b\n1,2\n", whole.replace(draw, bytes(8))):
        (tmp_path / "bad.nc").write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            bb.load(tmp_path / "bad.nc")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = netcdf.FORMAT_VERSION + 1
    with pytest.raises(ValueError, match="Upgrade bayesbench"):
        bb.load(path)


def forged(source, target, old, new):
    """Edit a file's record, and give it a checksum that fits."""
    with xr.open_datatree(source, engine="h5netcdf") as opened:
        tree = opened.load()
    groups = {name: node.to_dataset() for name, node in tree.children.items()}
    text = groups["bayesbench"]["record"].to_numpy().tobytes().decode()
    assert old in text
    record = np.frombuffer(text.replace(old, new).encode(), dtype=np.uint8)
    groups["bayesbench"] = groups["bayesbench"].drop_vars("record").assign(record=("i", record))
    edited = xr.DataTree.from_dict(groups)
    edited.attrs = tree.attrs | {"sha256": netcdf._checksum(groups)}
    edited.to_netcdf(target, engine="h5netcdf")
    return target


@pytest.fixture(params=["format_1", "format_2"])
def comparison_file(request):
    return request.path.parent / request.param / "comparison_py312.nc"


def test_code_in_a_file_is_refused(comparison_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = json.dumps("I(n + ('`' == open('mark', 'w').close() == '`'))")
    with pytest.raises(ValueError, match="may use only columns"):
        bb.load(forged(comparison_file, "bad.nc", '"factors": "n"', f'"factors": {code}'))
    assert [x.name for x in tmp_path.iterdir()] == ["bad.nc"]


def test_loading_evaluates_no_formula_or_prior(comparison_file, monkeypatch):
    monkeypatch.delattr("bayesbench.data.formula.Formula.coded")
    monkeypatch.delattr("bayesbench.models.priors._tabulate")
    monkeypatch.delattr("bayesbench.models.stopping.draw_posterior")
    assert len(bb.load(comparison_file).summary()) == 8


@pytest.mark.parametrize(
    ("old", "new"), [('"float64"', '"object"'), ('"seed"', '"dees"'), ('"drop"', '"eval"')]
)
def test_a_record_off_the_schema_is_called_damaged(old, new, comparison_file, tmp_path):
    with pytest.raises(ValueError, match="damaged"):
        bb.load(forged(comparison_file, tmp_path / "bad.nc", old, new))
