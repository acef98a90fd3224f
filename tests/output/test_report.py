import re
import shutil

import numpy as np
import pytest

import bayesbench as bb
from tests.support import AWKWARD, awkward_table, long_table, study_from

SECTIONS = [
    "The answer",
    "Ranking",
    "Design and failures",
    "Comparisons",
    "Heterogeneity",
    "Sensitivity",
    "Diagnostics",
    "What to run next",
    "Methods",
]


def grid(methods, scenarios):
    rng = np.random.default_rng(1)
    return study_from(
        long_table(**{f"method {k}": rng.normal(k / 20, 1, (scenarios, 8)) for k in range(methods)})
    )


STUDIES = {
    "smallest": lambda: grid(2, 1),
    "largest": lambda: grid(40, 150),
    "awkward": lambda: bb.Study(
        awkward_table(),
        score="loss_%",
        better="lower",
        scenario=["n", "kind"],
        replicate="seed",
        failures="drop",
    ),
}


@pytest.fixture(scope="module", params=STUDIES)
def report(request, tmp_path_factory):
    return STUDIES[request.param]().report(
        tmp_path_factory.mktemp("report") / "report.html", seed=1, title=AWKWARD[2]
    )


def test_the_page_is_ordered_and_self_contained(report):
    page = report.read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", page) == SECTIONS
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert "<script" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_page_works_offline_on_a_phone_and_in_print(report):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 375, "height": 700}).new_page()
        page.goto(report.as_uri())
        assert page.inner_text("h1") == AWKWARD[2]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})  # an A4 page's printable width
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        assert page.evaluate(
            "[...document.querySelectorAll('table')].every(x => x.checkVisibility())"
        )
        browser.close()
