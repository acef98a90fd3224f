import json
from pathlib import Path

import h5py
import pandas as pd
import pytest
import xarray as xr

import bayesbench as bb
from bayesbench.lazy import load
from bayesbench.output import storage
from tests.support import AWKWARD, long_table, study_from

# Written by release 0.1, some on each stack, beside their summaries. Never regenerate these.
SAVED = sorted((Path(__file__).parent / "format_1").glob("*.nc"))


def reloaded(result, folder):
    result.save(folder / "result.nc")
    return bb.load(folder / "result.nc")


def test_every_result_comes_back_whole(results, tmp_path):
    for result in results.values():
        back = reloaded(result, tmp_path)
        pd.testing.assert_frame_equal(back.summary(), result.summary())
        assert (type(back), str(back), back.versions) == (
            type(result),
            str(result),
            result.versions,
        )


def test_restored_results_answer_further_questions(results, tmp_path):
    questions = {
        "comparison": [
            "scenarios",
            "heterogeneity",
            "diagnostics",
            "bootstrap",
            "coefficients",
            "tipping_points",
        ],
        "ranking": ["contrasts", "wins", "costs"],
        "plan": ["allocation"],
    }
    for name, methods in questions.items():
        back = reloaded(results[name], tmp_path)
        for method in methods:
            arguments = ["run"] * (method == "wins")
            pd.testing.assert_frame_equal(
                getattr(back, method)(*arguments), getattr(results[name], method)(*arguments)
            )


@pytest.mark.parametrize(
    "labels", [[1, 2], [0.5, 1.5], [False, True], list(pd.to_datetime(["2020", "2021"]))], ids=str
)
def test_labels_keep_their_types(labels, tmp_path):
    table = long_table(A=[[1, 2, 4], [2, 5, 3]], B=[[0, 3, 1], [1, 1, 4]])
    table = table.assign(
        scenario=table["scenario"].map(dict(enumerate(labels, 1))),
        method=(table["method"] == "A") + 7,
    )
    back = reloaded(study_from(table).compare(7, 8, draws=50), tmp_path)
    assert (back.a, list(back.scenarios().index.unique("scenario"))) == (7, labels)


def test_arviz_opens_the_file(results, tmp_path):
    results["comparison"].save(tmp_path / "fit.nc")
    draws = load("arviz").from_netcdf(tmp_path / "fit.nc")["posterior"]
    assert (
        draws["effect"].to_numpy() == results["comparison"].posterior["effect"].to_numpy()
    ).all()


def test_unused_columns_and_methods_are_not_saved(results, tmp_path):
    results["comparison"].save(tmp_path / "fit.nc")
    saved = (tmp_path / "fit.nc").read_bytes()
    assert b"not for sharing" not in saved
    assert AWKWARD[2].encode() not in saved


def test_a_failed_save_leaves_the_old_file_whole(results, tmp_path, monkeypatch):
    results["plan"].save(tmp_path / "result.nc")

    def fill_the_disk(_, path, **options):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(xr.DataTree, "to_netcdf", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        results["comparison"].save(tmp_path / "result.nc")
    assert isinstance(bb.load(tmp_path / "result.nc"), bb.Plan)
    assert [x.name for x in tmp_path.iterdir()] == ["result.nc"]


def test_damaged_and_newer_files_get_clear_errors(results, tmp_path):
    path = tmp_path / "fit.nc"
    results["comparison"].save(path)
    whole = path.read_bytes()
    draw = results["comparison"].draws_of("fixed")[:1].tobytes()
    for content in (whole[: len(whole) // 2], b"", b"a,b\n1,2\n", whole.replace(draw, bytes(8))):
        (tmp_path / "bad.nc").write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            bb.load(tmp_path / "bad.nc")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = storage.FORMAT_VERSION + 1
    with pytest.raises(ValueError, match="Upgrade bayesbench"):
        bb.load(path)


def test_loading_evaluates_no_formula(results, tmp_path, monkeypatch):
    results["comparison"].save(tmp_path / "fit.nc")
    monkeypatch.delattr("bayesbench.data.formula.Formula.coded")
    assert bb.load(tmp_path / "fit.nc").summary().equals(results["comparison"].summary())


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_version_1_files_still_open(path):
    expected = json.loads(path.with_name("summaries.json").read_text("utf-8"))[path.stem]
    found, saved = pd.DataFrame(json.loads(bb.load(path).to_json())), pd.DataFrame(expected)
    pd.testing.assert_frame_equal(found[saved.columns], saved, rtol=1e-6)
