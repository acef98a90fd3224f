"""Every source gives the clean table's result, or an error that names the cause."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import bayesbench as bb
from tests.support import BAKEOFF, long_table, row, shared, study_from

SCORES = np.random.default_rng(1).normal(size=(2, 2, 3)).round(4)
TABLE = long_table(A=SCORES[0], B=SCORES[1])
TEXT = TABLE.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def assert_clean(study, methods="AB"):
    expected = study_from(TABLE).compare("A", "B", seed=1, draws=50).summary()
    pd.testing.assert_frame_equal(study.compare(*methods, seed=1, draws=50).summary(), expected)


@pytest.fixture
def save(tmp_path):
    def write(content, name="scores.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


INDEXED = TABLE.set_index(["scenario", "replicate", "method"])


@pytest.mark.parametrize(
    "data",
    [
        pl.from_pandas(TABLE),
        pl.from_pandas(TABLE).lazy(),
        pa.Table.from_pandas(TABLE),
        INDEXED,
        INDEXED.to_xarray(),
        INDEXED["score"].to_xarray(),
        TABLE.astype({"method": "category", "score": "Float64"}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_frames(data):
    assert_clean(study_from(data))


SAVED = {
    "plain": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "byte-order mark": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "title": "Results of run 7\n\n" + TEXT,
    "padded title": "Results of run 7,,,\n,,,\n" + TEXT,
    "empty rows": TEXT.replace("\n", "\n\n", 3) + ",,,\n\n",
    "spaces": TEXT.replace(",", " , "),
    "header case": HEADER.title() + "\n" + BODY,
    "R row names": TABLE.set_axis(TABLE.index + 1).to_csv(quoting=2),
    "R write.table": TABLE.set_axis(TABLE.index + 1).to_csv(index_label=False, sep="\t"),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form, save):
    assert_clean(study_from(save(SAVED[form])))


def test_other_formats_and_globs(save, tmp_path):
    assert_clean(study_from(save(gzip.compress(TEXT.encode()), "run[1].csv.gz")))
    TABLE.to_parquet(tmp_path / "scores.parquet")
    assert_clean(study_from(tmp_path / "scores.parquet"))
    with pd.ExcelWriter(tmp_path / "scores.xlsx") as book:
        pd.DataFrame({"about": ["run 7"]}).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, startrow=2, startcol=1, index=False)
    assert_clean(study_from(tmp_path / "scores.xlsx"))
    save(TABLE[:5].to_csv(index=False), "part1.csv")
    save(
        TABLE[5:].iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False, sep=";"), "part2.csv"
    )
    assert_clean(study_from(tmp_path / "part*.csv"))


@pytest.mark.parametrize(
    "labels", [["None", "NA"], ["01", "1"], ["1.10", "1.1"], ["#é/<1>", "=a, b"]]
)
def test_labels_stay_as_typed(labels, save):
    table = TABLE.assign(method=TABLE["method"].map(dict(zip("AB", labels, strict=True))))
    study = study_from(save(table.iloc[:, [2, 0, 1, 3]].to_csv(index=False)))
    assert sorted(study.methods) == sorted(labels)
    assert_clean(study, labels)


@pytest.mark.parametrize("cell", ["NA", "", "NaN", "-Inf"])
def test_missing_scores_are_failures(cell, save):
    study = study_from(save(TEXT.replace(str(SCORES[0, 0, 1]), cell)))
    assert study.failures().loc["A", "failed"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace(str(SCORES[0, 0, 1]), "timeout"), "'timeout' in data row 2"),
        (TEXT.replace(str(SCORES[0, 0, 1]), '"1,234"'), "decimal mark or a thousands separator"),
        (TEXT.replace("A", "é").encode("cp1252"), "UTF-8"),
        (TEXT.replace(str(SCORES[0, 0, 1]), "1,5"), "fields"),
        (HEADER, "no rows"),
        ("", "no rows"),
    ],
)
def test_unreadable_files_name_the_cause(content, message, save):
    with pytest.raises(ValueError, match=message):
        study_from(save(content), failures="drop")


def test_wrong_sources_are_named(tmp_path):
    with pytest.raises(ValueError, match="No file matches"):
        study_from(tmp_path / "absent.csv")
    with pytest.raises(TypeError, match="not list"):
        study_from([1, 2])


def test_one_column_per_method(save):
    wide = TABLE.pivot(
        index=["scenario", "replicate"], columns="method", values="score"
    ).reset_index()
    for data in (wide, save(wide.to_csv())):
        assert_clean(
            bb.Study.from_wide(data, better="higher", scenario="scenario", replicate="replicate")
        )
    keyless = bb.Study.from_wide(wide[["A", "B"]], better="higher").compare("A", "B")
    assert row(keyless)["se"] == approx(bb.classical.paired_t(wide["A"], wide["B"]).se)


def test_one_table_per_method():
    tables = {name: pd.DataFrame(x, index=["s", "t"]) for name, x in zip("AB", SCORES, strict=True)}
    assert_clean(bb.Study.from_wide(tables, better="higher"))


def test_the_bakeoffs_own_files():
    pattern = shared("raw/HC2_accuracy.csv").with_name("*_accuracy.csv")
    wide = bb.Study.from_wide(pattern, better="higher", failures="drop").compare("HC2", "ROCKET")
    long = bb.Study(shared("tsc_bakeoff_112.csv.gz"), **BAKEOFF).compare("HC2", "ROCKET")
    assert row(wide).iloc[:4].tolist() == approx(row(long).iloc[:4].tolist(), rel=1e-4)
    assert "removed 30 scenarios" in " ".join(str(wide).split())


def test_a_file_written_by_r():
    options = {
        "score": "value",
        "better": "higher",
        "method": "alg_name",
        "scenario": "task",
        "replicate": "case",
    }
    assert bb.Study(shared("raw/challengeR_data_matrix.csv"), **options).methods == [
        "A1",
        "A2",
        "A3",
        "A4",
        "A5",
    ]
