"""Every source gives the clean table's result, or an error that names the cause."""

import gzip
import os
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench import cli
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
    "R's default write.table": TABLE.set_axis(TABLE.index + 1).to_csv(
        index_label=False, sep=" ", quoting=2
    ),
    "mixed line ends": TEXT.replace("\n", "\r\n", 3).replace("\n2", "\r2", 2),
    "joined files": TEXT.replace("\n2,1,A", f"\n\ufeff{HEADER}\n2,1,A"),
    "a separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "a long log": TABLE.assign(log=["x" * 200_000, *["Traceback:\n a b\n c d\n e"] * 11]).to_csv(),
    "colour codes": TABLE.assign(log="\x1b[31mred\x1b[0m").to_csv(index=False),
    "many comments": "# rate 0.1\n" * 25 + TEXT,
    "a space after a quote": TEXT.replace("A", '"A" '),
    "joined R tables": "".join(
        x.set_axis(range(1, 7)).to_csv(index_label=False, sep=" ", quoting=2)
        for x in (TABLE[:6], TABLE[6:])
    ),
    "10 and 10.0": TEXT.replace("\n2,1,A", "\n2.0,1.0,A"),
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


@pytest.mark.parametrize("cell", ["NA", "", "NaN", "-Inf", ".", "N/A", "#N/A", "#DIV/0!", "NULL"])
def test_missing_scores_are_failures(cell, save):
    study = study_from(save(TEXT.replace(str(SCORES[0, 0, 1]), cell)))
    assert study.failures().loc["A", "failed"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace(str(SCORES[0, 0, 1]), "timeout"), "'timeout' in data row 2"),
        (TEXT.replace(str(SCORES[0, 0, 1]), '"1,234"'), "decimal mark or a thousands separator"),
        (TEXT.replace(str(SCORES[0, 0, 1]), "1,5"), "fields"),
        (TEXT.replace(str(SCORES[0, 0, 1]), "TRUE"), "'TRUE' in data row 2"),
        (TEXT.replace("B", '"B', 1), "damaged or cut short"),
        (TEXT[: TEXT.rindex(",")], "row 12 has 3 fields"),
        (bytes(range(256)) * 9, "scores.csv"),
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


def relabelled(labels):
    return TABLE.assign(method=TABLE["method"].map(dict(zip("AB", labels, strict=True))))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        *(
            ("cp1252", x)
            for x in [("é", "B"), ("Müller", "Naïve"), ("5 µs", "±€"), ("ÄÖÜ", "l\u2019été")]
        ),
        *((x, ("λ≤5", "模型")) for x in ("utf-8", "utf-8-sig", "utf-16")),
        ("utf-8", ("√n", "Ã")),
    ],
)
@pytest.mark.parametrize("separator", ",\t;")
def test_labels_come_out_as_they_were_saved(encoding, labels, separator, save):
    text = relabelled(labels).to_csv(index=False, sep=separator, lineterminator="\r\n")
    assert_clean(study_from(save(text.encode(encoding))), labels)


@pytest.mark.parametrize("separator", "\t;")
def test_commas_in_labels_do_not_split_them(separator, save):
    labels = "rf(1,2,3,4,5)", "rf(2,3,4,5,6)"
    assert_clean(study_from(save(relabelled(labels).to_csv(index=False, sep=separator))), labels)


PACKED = gzip.compress(TEXT.encode())


@pytest.mark.parametrize(
    "content",
    [PACKED[:-6] + b"xx" + PACKED[-4:], PACKED[:-20], PACKED[:-4]],
    ids=["checksum", "cut", "end"],
)
def test_a_damaged_archive_is_refused(content, save):
    with pytest.raises(ValueError, match=r"scores.csv.gz.*damaged"):
        study_from(save(content, "scores.csv.gz"))


def test_an_empty_score_is_a_failure_in_any_layout(save, capsys):
    values = np.random.default_rng(1).normal(size=1000).astype(str)
    values[9::10] = ""
    path = save("\n".join(["statistic", *values]) + "\n")
    with pytest.raises(ValueError, match="failed 100 of 1,000"):
        bb.performance(path, estimate="statistic", truth=0, method=None)
    sheet = save(b"", "scores.xlsx")
    pd.DataFrame({"x": [1, 2, 3, None, None, None]}).to_excel(sheet, index=False)
    with pytest.raises(ValueError, match="failed 3 of 6"):
        bb.performance(sheet, estimate="x", truth=0, method=None)
    assert cli.main(["calibrate", str(path)]) == 2
    assert "100" in capsys.readouterr().err
    wide = bb.Study.from_wide(save("A,B\n1.5,2.5\n,\n\n3.5,1.5\n"), better="higher")
    assert wide.failures()[["failed", "attempted"]].to_numpy().tolist() == [[1, 3], [1, 3]]


def test_one_column_with_decimal_commas_or_a_last_blank_line(save):
    for text in (
        "my estimate\n1,5\n2,25\n3,75\n",
        "my estimate\n1.5\n2.25\n3.75\n\n",
        "my estimate\r\r\n1.5\r\r\n3.5\r\r\n",
        '"my estimate"\n"1" 1.5\n"2" 3.5\n',
    ):
        result = bb.performance(save(text), estimate="my estimate", truth=0, method=None)
        assert result.summary("bias")["estimate"].item() == 2.5


def test_jobs_that_spell_a_label_differently(save, tmp_path):
    first, second = TABLE[:4], TABLE[4:]
    save(first.to_csv(index=False), "job1.csv")
    save(second.astype({"scenario": float}).to_csv(index=False), "job2.csv")
    save("locked", "~$job1.csv")
    assert_clean(study_from(tmp_path / "*job*.csv"))
    first.to_parquet(tmp_path / "job1.parquet")
    second.astype({"scenario": str}).to_parquet(tmp_path / "job2.parquet")
    assert_clean(study_from(tmp_path / "job*.parquet"))
    save(first.assign(scenario="0.1").to_csv(index=False), "job1.csv")
    save(second.assign(scenario="0.10").to_csv(index=False), "job2.csv")
    with pytest.raises(ValueError, match=r"'0.1' in .*job1.csv.* and '0.10' in .*job2.csv"):
        study_from(tmp_path / "job*.csv")


def test_a_bad_cell_in_a_glob_is_named_by_its_file(save, tmp_path):
    save(TABLE[:4].to_csv(index=False), "job1.csv")
    save(TABLE[4:].to_csv(index=False).replace(str(SCORES[0, 1, 2]), "oops"), "job2.csv")
    with pytest.raises(ValueError, match=r"'oops' in data row 2 of '.*job2.csv'"):
        study_from(tmp_path / "job*.csv")


def test_excels_errors_are_failures_or_ignored_and_a_broken_workbook_is_named(save, tmp_path):
    path = tmp_path / "scores.xlsx"
    TABLE.assign(unused="#DIV/0!").to_excel(path, index=False)
    assert_clean(study_from(path))
    book = openpyxl.load_workbook(path)
    book.active["D2"] = "#N/A"
    book.save(path)
    assert study_from(path).failures().loc["A", "failed"] == 1
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
        for name in whole.namelist():
            bad.writestr(name, whole.read(name)[: -30 if "sheet1" in name else None])
    for broken in (tmp_path / "bad.xlsx", save(path.read_bytes()[:900], "cut.xlsx")):
        with pytest.raises(ValueError, match="not a whole xlsx"):
            study_from(broken)


@pytest.mark.parametrize("at_once", [10**6, 1])
def test_a_partitioned_folder_keeps_its_labels(at_once, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesbench.base.limits.VALUES_AT_ONCE", at_once)
    relabelled(["007", "a/b c"]).to_parquet(
        tmp_path / "runs", partition_cols=["method", "scenario"]
    )
    (tmp_path / "runs" / "_SUCCESS").touch()
    TABLE.to_parquet(tmp_path / "runs" / "_temporary", partition_cols=["method", "scenario"])
    assert_clean(study_from(tmp_path / "runs"), ["007", "a/b c"])


def test_json(save):
    lines = TABLE.to_json(orient="records", lines=True)
    assert_clean(study_from(save(lines, "scores.jsonl")))
    assert_clean(study_from(save(TABLE.to_json(orient="records"), "scores.json")))
    for text in (lines, *(TABLE.to_json(orient=x) for x in ("columns", "split", "table"))):
        assert_clean(study_from(save(text, "scores.json")))
    with pytest.raises(ValueError, match="line 12"):
        study_from(save(lines[:-9], "scores.jsonl"))


@pytest.mark.parametrize("form", ["frame", "file", "file with index", "frame with index"])
def test_a_numeric_id_is_the_scenario_and_an_index_is_nothing(form, save):
    def table(name, scores):
        frame = pd.DataFrame(scores, columns=["r1", "r2", "r3"])
        frame.insert(0, "openml", [31, 44])
        path = save(frame.to_csv(index="index" in form), f"{name}.csv")
        return path if "file" in form else pd.read_csv(path)

    study = bb.Study.from_wide(
        {x: table(x, y) for x, y in zip("AB", SCORES, strict=True)}, better="higher"
    )
    assert list(study.scenarios.index) == [31, 44]
    assert_clean(study)


def test_ids_in_one_wide_table_are_no_method(save):
    wide = pd.DataFrame({"A": SCORES[0].ravel(), "B": SCORES[1].ravel()})
    assert bb.Study.from_wide(pd.read_csv(save(wide.to_csv())), better="higher").methods == [
        "A",
        "B",
    ]
    with pytest.raises(ValueError, match="'index' looks like labels"):
        bb.Study.from_wide(wide.reset_index(), better="higher")


def test_cross_validation_frames_give_the_named_column():
    folds = {
        x: pd.DataFrame({"fit_time": 0.1, "score_time": 0.01, "test_accuracy": y.ravel()})
        for x, y in zip("AB", SCORES, strict=True)
    }
    study = bb.Study.from_wide(folds, better="higher", score="test_accuracy")
    assert study.rank().summary().loc[("A", "classical"), "mean"] == approx(SCORES[0].mean())
    with pytest.raises(ValueError, match=r"'test_accuracy' with score="):
        bb.Study.from_wide(folds, better="higher")


def test_the_shell_writes_utf_8_in_any_locale(save):
    options = [
        "--score",
        "score",
        "--better",
        "higher",
        "--scenario",
        "scenario",
        "--replicate",
        "replicate",
    ]
    command = [
        sys.executable,
        "-m",
        "bayesbench",
        "rank",
        save(relabelled("λB").to_csv()),
        *options,
    ]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "λ" in done.stdout.decode(), done.stderr


@pytest.mark.parametrize("label", ["dataset", "seed", "n"])
@pytest.mark.parametrize("score", ["accuracy", "score"])
def test_tables_by_method_are_joined_on_their_labels(label, score):
    first = pd.DataFrame({label: [31, 37, 44, 50], "accuracy": [50, 60, 70, 80]})
    second = first.assign(accuracy=first["accuracy"] - [1, 2, 1, 3])[::-1]
    fit = bb.Study.from_wide({"A": first, "B": second}, better="higher", score=score).compare(
        "A", "B"
    )
    assert row(fit, "population")["se"] == approx(bb.classical.paired_t([1, 2, 1, 3]).se)


def test_many_like_files_name_the_one_with_a_fault(tmp_path):
    keys = {"score": "score", "better": "higher", "scenario": "task", "replicate": "seed"}
    for method, task in [(m, t) for m in "AB" for t in "xyz"]:
        rows = "".join(f"{seed},{seed * ord(method) + ord(task)}\n" for seed in range(3))
        (tmp_path / f"{method}_{task}.csv").write_text(f"seed,score\n{rows}\n")
    study = bb.Study(tmp_path / "{method}_{task}.csv", **keys)
    assert study.compare("B", "A").summary()["estimate"].iloc[0] == pytest.approx(1)
    for last, message in [
        ("2,oops", r"'oops' in data row 3 of .*B_y"),
        ("2", r"B_y.csv.*row 3 has 1 fields"),
        ('2,"3', r"B_y.csv.*quote is never closed"),
    ]:
        (tmp_path / "B_y.csv").write_text(f"seed,score\n0,1\n1,2\n{last}\n")
        with pytest.raises(ValueError, match=message):
            bb.Study(tmp_path / "{method}_{task}.csv", **keys)
