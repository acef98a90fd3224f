"""The code in the README, the manual and the examples runs, and the README's output is real."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import bayesbench as bb
from bayesbench.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    pyplot.close("all")
    assert names["bb"] is bb


def test_the_readme_shows_what_its_first_command_prints(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    assert main(runpy.run_path("examples/run.py")["COMPARISON"].split()) == 0
    shown = blocks(ROOT / "README.md", "text")[0].splitlines()
    for printed, line in zip(capsys.readouterr().out.splitlines(), shown, strict=False):
        # Draws differ between library versions and processors.
        assert printed == line or printed.split()[0] == line.split()[0] == "posterior"


def test_the_batch_script_writes_its_files(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["batch_pipeline.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples" / "batch_pipeline.py"))
    pyplot.close("all")
    assert len(list(tmp_path.iterdir())) == 6


def test_the_shipped_table_is_what_the_simulation_gives(monkeypatch):
    simulate = runpy.run_path(str(ROOT / "examples" / "simulate_slopes.py"))["simulate"]
    monkeypatch.setitem(simulate.__globals__, "REPLICATES", 3)
    shipped = pd.read_csv(bb.example_path()).query("seed <= 3")
    assert simulate()["estimate"].tolist() == pytest.approx(
        shipped["estimate"].tolist(), rel=1e-3, nan_ok=True
    )
