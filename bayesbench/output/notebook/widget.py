"""The explorer's controls, on ipywidgets."""

import html
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets

from bayesbench.analysis.sensitivity.choices import groups
from bayesbench.estimation.contrast import Contrast

# From the choices to the table's HTML, the picture's SVG and the line of code.
Show = Callable[[Mapping[str, Any]], tuple[str, bytes, str]]

_AS_FITTED = "as fitted"
_NAMES = {"mean_scale": "mean prior SD", "tau_scale": "tau prior scale"}
_TIMES = {f"x {times:g}": times for times in (0, 0.25, 0.5, 1, 2, 3, 5, 10)}
_WIDE_LABEL = {"description_width": "9em"}


def _slider(name: str, options: Mapping[str, Any], value: Any) -> Any:
    return widgets.SelectionSlider(
        options=list(options.items()),
        index=list(options.values()).index(value),
        description=name,
        continuous_update=False,
        style=_WIDE_LABEL,
        layout={"width": "24em"},
    )


def _choosers(contrast: Contrast, offers: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A control for each argument of `Comparison.refit`; None or nothing leaves it as fitted."""
    controls = {}
    for name, values in offers.items():
        if values and name == "failures":
            options = [(_AS_FITTED, None), *values.items()]
            controls[name] = widgets.Dropdown(options=options, description=name, style=_WIDE_LABEL)
        elif values:  # no prior is the widest, and no margin the narrowest
            steps = (
                {_AS_FITTED: None, **values} if name == "margin" else {**values, _AS_FITTED: None}
            )
            controls[name] = _slider(_NAMES.get(name, name), steps, None)
    if len(labels := contrast.scenarios.labels.tolist()) > 1:
        controls["leave_out"] = widgets.SelectMultiple(
            options=[(str(x), x) for x in labels],
            description="leave out",
            style=_WIDE_LABEL,
            rows=6,
        )
    return controls


def build(contrast: Contrast, offers: Mapping[str, Mapping[str, Any]], show: Show) -> Any:
    """Controls beside the view that they redraw."""
    controls = _choosers(contrast, offers)
    levels = groups(contrast.scenarios.factors) if contrast.replicated else {}
    weights = {name: _slider(name, _TIMES, 1) for name in levels}
    table, code, problem = widgets.HTML(), widgets.HTML(), widgets.HTML()
    table.add_class("jp-RenderedHTMLCommon")  # the look of a cell's own tables
    picture = widgets.Image(format="svg+xml", layout={"max_width": "100%", "width": "44em"})

    def redraw(_: object = None) -> None:
        choices = {name: x.value for name, x in controls.items() if x.value not in (None, ())}
        if "leave_out" in choices:
            choices["leave_out"] = list(choices["leave_out"])
        if times := {name: x.value for name, x in weights.items() if x.value != 1}:
            choices["level_weights"] = times
        try:
            table.value, picture.value, line = show(choices)
        except ValueError as error:
            problem.value = f'<b role="alert">Not redrawn: {html.escape(str(error))}</b>'
        else:
            problem.value, code.value = "", f"<pre><code>{html.escape(line)}</code></pre>"

    for control in (*controls.values(), *weights.values()):
        control.observe(redraw, "value")
    redraw()
    heading = [widgets.Label("Weight of each factor level")] if weights else []
    panel = widgets.VBox([*controls.values(), *heading, *weights.values()])
    top = widgets.HBox(
        [panel, picture], layout={"flex_flow": "row wrap", "align_items": "flex-start"}
    )
    return widgets.VBox([top, problem, code, table])
