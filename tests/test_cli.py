import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench.cli import main

STUDY = [
    "--score",
    "sqerr",
    "--better",
    "lower",
    "--scenario",
    "n,errors",
    "--replicate",
    "seed",
    "--no-shared-seeds",
]
COMPARE = ["compare", str(bb.example_path()), "huber", "ols", *STUDY, "--seed", "1"]


def test_formats_carry_the_python_result(capsys):
    fit = bb.example_study(failures=bb.Fallback("lad")).compare("huber", "ols", margin=0.01, seed=1)
    printed = {}
    for form in ("text", "csv", "json", "markdown", "latex"):
        assert (
            main([*COMPARE, "--failures", "fallback:lad", "--margin", "0.01", "--format", form])
            == 0
        )
        printed[form] = capsys.readouterr().out
    assert printed["text"] == f"{fit}\n"
    assert (printed["markdown"], printed["latex"]) == (fit.to_markdown(), fit.to_latex())
    for table in (
        pd.read_csv(io.StringIO(printed["csv"])),
        pd.DataFrame(json.loads(printed["json"])),
    ):
        assert table["upper"].tolist() == approx(fit.summary()["upper"].tolist(), rel=1e-12)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ([], "--failures drop (leave out"),
        (["--failures", "skip"], "'drop', 'worst'"),
        (["--method", "metod"], "Did you mean 'method'"),
    ],
)
def test_bad_input_exits_2_with_no_traceback(extra, message, capsys):
    assert main([*COMPARE, *extra]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == ""


def imported_by(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip().split(".")[0] for line in run.stderr.splitlines()}


def test_heavy_imports_wait_until_needed():
    assert not imported_by("-m", "bayesbench", "--help") & {"numpy", "pandas", "scipy", "numba"}
    used = imported_by("-m", "bayesbench", *COMPARE, "--failures", "drop")
    assert "numba" in used
    assert not used & {"pymc", "arviz", "matplotlib", "nutpie", "formulaic"}


def test_rank_and_report(capsys, tmp_path):
    study = [str(bb.example_path()), *STUDY, "--failures", "fallback:ols", "--seed", "1"]
    ranking = bb.example_study().rank(seed=1)
    assert main(["rank", *study]) == 0
    assert capsys.readouterr().out == f"{ranking}\n"
    assert main(["rank", *study, "--table", "wins-by-run", "--format", "csv"]) == 0
    assert capsys.readouterr().out == bb.Table(ranking.wins("run")).to_csv()
    assert (
        main(["report", *study, "--cost", "seconds", "--output", str(tmp_path / "out.html")]) == 0
    )
    assert "Mean score against mean cost" in (tmp_path / "out.html").read_text("utf-8")


def test_calibrate_reads_statistics_decisions_and_counts(capsys, tmp_path):
    runs = pd.DataFrame({"replicate": range(1000), "t": range(1000)})
    decisions = runs.merge(pd.DataFrame({"cutoff": [940, 970, 990]}), how="cross").eval(
        "positive = t > cutoff"
    )
    counts = decisions.groupby("cutoff", as_index=False)["positive"].sum().assign(runs=1000)
    inputs = [
        (runs[["t"]], ["--candidates", "940,970,990"]),
        (decisions, ["--decision", "positive"]),
        (counts, ["--positives", "positive"]),
    ]
    for table, options in inputs:
        table.to_csv(tmp_path / "null.csv", index=False)
        assert main(["calibrate", str(tmp_path / "null.csv"), *options]) == 0
        assert "is above 970.0" in capsys.readouterr().out


def test_wide_tables(capsys, tmp_path):
    (tmp_path / "wide.csv").write_text("seed,new,old\n1,1.1,1.5\n2,1.3,1.6\n3,0.9,1.4\n4,1.2,1.8\n")
    command = [
        "compare",
        str(tmp_path / "wide.csv"),
        "new",
        "old",
        "--score",
        "loss",
        "--better",
        "lower",
        "--replicate",
        "seed",
    ]
    assert main(command) == 2
    assert main([*command, "--wide"]) == 0
    assert "new is better than old on average: -0.4500" in capsys.readouterr().out


def test_a_sweep_and_anytime_limits(capsys):
    study = "--score sqerr --better lower --scenario n,errors --replicate seed --failures drop"
    compare = ["compare", str(bb.example_path()), "huber", "ols", *study.split(), "--anytime"]
    assert main(compare) == 0
    assert "anytime weighted t" in capsys.readouterr().out
    assert main([*compare, "--sensitivity", "--format", "csv"]) == 0
    assert "leave_out" in capsys.readouterr().out
    assert main(["rank", str(bb.example_path()), *study.split(), "--anytime"]) == 0
    assert "at every look" in capsys.readouterr().out
