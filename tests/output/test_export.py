import csv
import html
import io
import json
import re
import shutil
import subprocess

import pytest

import bayesbench as bb
from bayesbench.output.digits import Precision
from tests.support import AWKWARD


@pytest.mark.parametrize(
    ("se", "value", "text"),
    [
        (0.000374, 0.00742219, "0.007422"),
        (1234.0, 98765.4, "98770"),
        (1.5e-12, 3.14159e-10, "3.1416e-10"),
        (0.5, -1e-9, "0.000"),
    ],
)
def test_digits_follow_the_standard_error(se, value, text):
    assert Precision.of([se])(value) == text


def test_every_result_exports_its_summary(results, tmp_path):
    for result in results.values():
        rows = len(result.summary())
        assert len(json.loads(result.to_json(rounded=True), parse_constant=pytest.fail)) == rows
        assert len(list(csv.reader(io.StringIO(result.to_csv())))) == rows + 1
        assert result.to_markdown(tmp_path / "out.md") == (tmp_path / "out.md").read_text("utf-8")
        assert "<table>" in result._repr_html_()


def test_labels_stay_text(results):
    ranking = results["ranking"]
    assert {x["method"] for x in json.loads(ranking.to_json())} == set(AWKWARD)
    assert {x["method"] for x in csv.DictReader(io.StringIO(ranking.to_csv()))} == {
        "'=1+1 é",
        *AWKWARD[1:],
    }
    for label in AWKWARD:
        assert label in str(ranking)
        assert html.escape(label) in ranking._repr_html_()
    assert not any("<script>" in result._repr_html_() for result in results.values())


def test_markdown_renders_labels_as_typed(results):
    parser = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    cells = re.findall(r"<td[^>]*>(.*?)</td>", parser.render(results["ranking"].to_markdown()))
    assert set(AWKWARD) <= set(map(html.unescape, cells))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(results, tmp_path):
    body = "\n".join(result.to_latex() for result in results.values())
    source = (
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"],
        cwd=tmp_path,
        capture_output=True,
        stdin=subprocess.DEVNULL,
        check=False,
    )
    assert run.returncode == 0, run.stdout[-800:]


def test_the_methods_paragraph_is_complete_and_quotes_the_table():
    fit = bb.example_study(units="slope squared", notes="Each replicate is a new data set").compare(
        "huber", "ols", seed=7
    )
    text = fit.methods_paragraph()
    required = [
        "slope squared; lower is better",
        "paired on n, errors, seed",
        "100 paired replicates",
        "equal weights",
        "Monte Carlo error only",
        "ties counting half",
        "huber failed 1",
        "prior on tau",
        "seed 7",
        f"bayesbench {bb.__version__}",
        "new data set",
    ]
    assert [phrase for phrase in required if phrase not in text] == []
    quoted = re.findall(r"(?:was|interval|median|to) (-?0\.\d+)", text)
    assert len(quoted) >= 16
    assert set(quoted) <= set(str(fit).split())


def test_every_analysis_has_a_methods_paragraph(results):
    assert all(
        "Software: bayesbench" in x.methods_paragraph()
        for name, x in results.items()
        if name != "table"
    )
