import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest

import bayesbench as bb
from bayesbench.output import markup
from tests.support import AWKWARD, row

FIT = 'fit = bb.example_study().compare("huber", "ols", seed=1)'


@pytest.fixture(scope="module")
def fit():
    return bb.example_study().compare("huber", "ols", seed=1)


def parts(explorer):
    """The controls by name, then the picture, the problem, the code and the table."""
    pytest.importorskip("ipywidgets")
    top, *texts = explorer.widget.children
    panel, picture = top.children
    return {x.description: x for x in panel.children}, picture, *texts


def test_without_a_kernel_it_is_the_static_result(fit):
    bundle = fit.explore(level=0.9)._repr_mimebundle_()
    assert set(bundle) == {"text/plain", "text/html"}
    assert f"{row(fit, level=0.9)['lower']:.5f}" in bundle["text/plain"]
    assert "data:image/svg+xml" in bundle["text/html"]


def test_every_control_redraws_and_the_code_gives_what_is_shown(fit):
    explorer = fit.explore()
    controls, picture, _, _, table = parts(explorer)
    moves = {"mean prior SD": 5, "tau prior scale": 4, "margin": 8, "n=20": 5, "leave out": (0, 3)}
    for name, index in (moves | {"failures": 2}).items():
        before = picture.value, table.value
        controls[name].index = index
        assert picture.value != before[0]
        assert table.value != before[1]
    again = eval(explorer.code, {"fit": fit, "bb": bb})
    assert markup.to_html(again.explore()._view.page) == table.value
    assert explorer.code.count("=") >= 6


def test_a_choice_that_cannot_be_fitted_is_explained_and_nothing_is_lost(fit):
    explorer = fit.explore()
    controls, _, problem, _, table = parts(explorer)
    before = table.value
    controls["leave out"].index = tuple(range(12))
    assert "Keep at least one" in problem.value
    assert (table.value, explorer.code) == (before, "fit")
    controls["leave out"].index = (0,)
    assert not problem.value


def test_labels_stay_text(results):
    explorer = results["comparison"].explore()
    controls, _, problem, code, table = parts(explorer)
    controls["leave out"].index = (1,)
    controls["failures"].index = 1
    assert not problem.value
    assert AWKWARD[1] in explorer.code
    assert "& $" not in code.value + table.value
    assert len(eval(explorer.code, {"fit": results["comparison"], "bb": bb}).scenarios()) == 6


@pytest.fixture
def notebook_url(tmp_path):
    """A Jupyter server on loopback, with a notebook that ends in the widget."""
    nbformat = pytest.importorskip("nbformat")
    pytest.importorskip("notebook")
    pytest.importorskip("ipywidgets", minversion="8")  # Notebook 7 shows no older widgets
    cell = nbformat.v4.new_code_cell(f"import bayesbench as bb\n{FIT}\nfit.explore()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "a.ipynb")
    own = {f"JUPYTER_{x}_DIR": str(tmp_path / x) for x in ("CONFIG", "DATA", "RUNTIME")}
    own |= {"IPYTHONDIR": str(tmp_path / "ipython")}
    options = [
        "--no-browser",
        "--ip=127.0.0.1",
        "--port=0",
        "--allow-root",
        f"--notebook-dir={tmp_path}",
    ]
    token = secrets.token_hex()
    server = subprocess.Popen(
        [sys.executable, "-m", "notebook", *options],
        env=os.environ | own | {"JUPYTER_TOKEN": token},
        stderr=subprocess.DEVNULL,
    )
    try:
        while not (
            found := [x for x in tmp_path.glob("RUNTIME/jpserver-*.json") if x.stat().st_size]
        ):
            assert server.poll() is None, "The Jupyter server did not start."
            time.sleep(0.1)
        yield f"{json.loads(found[0].read_text())['url']}notebooks/a.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_it_works_in_a_browser_against_a_jupyter_server(fit, notebook_url):
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1300, "height": 1200})
        page.set_default_timeout(60_000)
        page.goto(notebook_url)
        page.click(".jp-Cell .cm-content")
        for _ in range(240):  # the key does nothing until the kernel is connected
            page.keyboard.press("Control+Enter")
            page.wait_for_timeout(500)
            if page.inner_text(".jp-InputPrompt") != "[ ]:":
                break
        picture = page.locator("img.widget-image")
        before = picture.get_attribute("src")
        page.locator("select[multiple]").select_option(index=0)
        page.wait_for_selector("code:has-text('leave_out')")
        page.locator(".widget-slider", has_text="margin").locator(".noUi-handle").press("End")
        line = page.wait_for_selector("code:has-text('margin')").inner_text()
        expected = row(eval(line, {"fit": fit}))
        first = page.locator(".widget-html tbody tr").first
        api.expect(first).to_contain_text("equivalent")
        assert f"{expected['lower']:.5f}" in first.inner_text()
        assert picture.get_attribute("src") != before
        page.wait_for_function("document.querySelector('img.widget-image').naturalWidth > 0")
        browser.close()
