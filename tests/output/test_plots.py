from itertools import combinations

import matplotlib as mpl
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

import bayesbench as bb
from bayesbench.output import drawing, views
from tests.support import AWKWARD, BAKEOFF, long_table, shared, study_from


def assert_no_overlap(figure):
    drawn = []
    with pytest.MonkeyPatch.context() as patch:
        figure.draw_without_rendering()
        original = Text.draw
        patch.setattr(
            Text, "draw", lambda self, renderer: (drawn.append(self), original(self, renderer))
        )
        figure.draw_without_rendering()
    shown = {id(x): x for x in drawn if x.get_visible() and x.get_text()}.values()
    boxes = [(x.get_text(), Text.get_window_extent(x).padded(-1)) for x in shown]
    assert [
        (a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)
    ] == []
    assert [
        text
        for text, box in boxes
        if box.x0 < 0 or box.y0 < 0 or box.x1 > figure.bbox.x1 or box.y1 > figure.bbox.y1
    ] == []


@pytest.mark.parametrize(
    "name", ["comparison", "ratio", "ranking", "performance", "sensitivity", "plan", "calibration"]
)
def test_every_plot_draws_awkward_labels_without_overlap(name, results):
    settings = dict(mpl.rcParams)
    kinds = views.plots(results[name]._record)
    for kind in ["sweep"] if name == "sensitivity" else kinds:  # a comparison draws the other two
        assert_no_overlap(drawing.figure(results[name]._record, kind))
    assert dict(mpl.rcParams) == settings


def test_the_largest_benchmark_has_no_overlap():
    study = bb.Study(shared("tsc_bakeoff_112.csv.gz"), **BAKEOFF)
    fit, ranking = study.compare("HC2", "MR-Hydra", seed=1), study.rank(cost="accuracy", seed=1)
    for result in (fit, ranking):
        for kind in views.plots(result._record):
            assert_no_overlap(drawing.figure(result._record, kind))


def test_plots_take_and_return_axes(results):
    _, ax = pyplot.subplots()
    assert results["ranking"].plot(ax=ax) is ax
    assert {x.get_text().replace(r"\$", "$") for x in ax.get_yticklabels()} == set(AWKWARD)
    assert results["comparison"].plot(kind="tau").figure is pyplot.gcf()
    pyplot.close("all")
    with pytest.raises(ValueError, match="Did you mean 'forest'"):
        results["comparison"].plot("forrest")


@pytest.mark.parametrize(("order", "estimate"), [("AB", -0.45), ("BA", 0.45)])
def test_the_forest_plot_names_the_better_method(order, estimate):
    study = study_from(
        long_table(A=[[1.1, 1.3, 0.9, 1.2]], B=[[1.5, 1.6, 1.4, 1.8]]), better="lower"
    )
    (ax,) = drawing.figure(study.compare(*order)._record).axes
    assert ax.get_title("left").startswith("A is better than B")
    assert f"negative favours {order[0]}" in ax.get_xlabel()
    assert ax.lines[0].get_xdata() == pytest.approx([estimate])
