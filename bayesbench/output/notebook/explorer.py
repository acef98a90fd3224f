"""Explore a comparison: what can be chosen, the view under those choices, and its line of code."""

import base64
import html
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from bayesbench.analysis.comparison import axes, variants
from bayesbench.analysis.comparison.summary import summary
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.failures import FailurePolicy
from bayesbench.estimation.fit import Fit
from bayesbench.output import markup
from bayesbench.output.page import Page, Paragraph
from bayesbench.output.words import comparison as words
from bayesbench.output.words import design as phrases
from bayesbench.output.words.nouns import Nouns

_INSTALL = "For the controls, install the 'notebook' extra (or ipywidgets), and restart the kernel."


@dataclass(frozen=True, eq=False)
class View:
    """A comparison under some ``choices``, which are arguments of `Comparison.refit`."""

    fit: Fit
    choices: Mapping[str, Any]
    level: float

    @property
    def code(self) -> str:
        """The line that gives this comparison, from one called ``fit``."""
        arguments = ", ".join(f"{name}={_spelt(value)}" for name, value in self.choices.items())
        refitted = f"fit.refit({arguments})" if arguments else "fit"
        return refitted if self.level == 0.95 else f"{refitted}.summary(level={self.level:g})"

    @cached_property
    def page(self) -> Page:
        """The answer and its table, and whatever changed the question."""
        table, runs = summary(self.fit, self.level), self.fit.contrast.runs
        nouns, notes = Nouns.of(runs), phrases.losses(runs) if runs else ()
        return [
            Paragraph(nouns(words.answer(self.fit, table, self.level))),
            words.table(words.formatted(table)),
            *(Paragraph(nouns(text), note=True) for text in notes),
        ]

    @cached_property
    def picture(self) -> bytes:
        """The forest plot, as SVG."""
        from bayesbench.output import drawing  # Matplotlib is slow to import

        return drawing.quick_svg(self.fit, "forest", level=self.level)


def _spelt(value: object) -> str:
    return value.argument if isinstance(value, FailurePolicy) else repr(value)


class Explorer:
    """The widget of `Comparison.explore`. Without a live kernel, it shows a static result."""

    def __init__(self, fit: Fit, level: float) -> None:
        self._fit, self._view = fit, View(fit, {}, level)

    @property
    def code(self) -> str:
        """The line of code that reproduces the current view, from a comparison called ``fit``."""
        return self._view.code

    @cached_property
    def widget(self) -> Any:
        """The ipywidgets box, to place in a layout of your own."""
        if not find_spec("ipywidgets"):
            raise ModuleNotFoundError(_INSTALL)
        from bayesbench.output.notebook import widget

        offers = {name: self._offered(values) for name, values in axes.GRIDS.items()}
        offers["failures"] = self._offered(axes.AXES["failures"].defaults)
        return widget.build(self._fit.contrast, offers, self._show)

    def _offered(self, values: Callable[[Fit], Mapping[str, Any]]) -> Mapping[str, Any]:
        try:
            return values(self._fit)
        except NotApplicableError:
            return {}

    def _show(self, choices: Mapping[str, Any]) -> tuple[str, bytes, str]:
        """Move to these choices, and give the table, the picture and the code."""
        if choices != self._view.choices:
            self._view = View(variants.refit(self._fit, choices), choices, self._view.level)
        return markup.to_html(self._view.page), self._view.picture, self.code

    def __repr__(self) -> str:
        return markup.to_text(self._view.page)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """A front end shows the richest form that it can, so a saved notebook keeps the result."""
        picture = base64.b64encode(self._view.picture).decode()
        static = f'<img alt="Forest plot" src="data:image/svg+xml;base64,{picture}">'
        static += markup.to_html(self._view.page)
        bundle = {"text/plain": repr(self), "text/html": static}
        if not _has_kernel():
            return bundle
        if not find_spec("ipywidgets"):
            return bundle | {"text/html": f"{static}<p>{html.escape(_INSTALL)}</p>"}
        live = {"version_major": 2, "version_minor": 0, "model_id": self.widget.model_id}
        return bundle | {"application/vnd.jupyter.widget-view+json": live}


def _has_kernel() -> bool:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")
