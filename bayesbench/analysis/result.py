"""What every result can do: print, export and save itself.

These one-line conveniences are the only calls from this layer into ``output``.
"""

import os
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from bayesbench.lazy import load
from bayesbench.models.stack import arviz_container

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

_LIBRARIES = ("bayesbench", "numpy", "scipy", "pandas", "numba", "pymc", "nutpie")
Path = str | os.PathLike[str]


def output(module: str) -> Any:
    """Import part of the output layer at the moment that a convenience needs it."""
    return load(f"bayesbench.output.{module}")


def software() -> str:
    """The versions of the libraries whose numbers a result may depend on."""
    loaded = [name for name in _LIBRARIES if name in sys.modules]
    return ", ".join(f"{name} {sys.modules[name].__version__}" for name in loaded)


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """A finished analysis. Each export returns its text, and writes it to ``path`` if given."""

    versions: str = field(default_factory=software, kw_only=True)

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The main table."""

    def __repr__(self) -> str:
        return str(output("export").export(self, "text"))

    def _repr_html_(self) -> str:
        return str(output("export").export(self, "html"))

    def to_markdown(self, path: Path | None = None, **options: Any) -> str:
        """The printed result as Markdown. ``options`` go to `summary`."""
        return str(output("export").export(self, "markdown", path, **options))

    def to_latex(self, path: Path | None = None, **options: Any) -> str:
        """The printed result as LaTeX that needs only the booktabs package."""
        return str(output("export").export(self, "latex", path, **options))

    def to_csv(self, path: Path | None = None, *, rounded: bool = False, **options: Any) -> str:
        """The summary as CSV: every digit, or only those that its standard errors support."""
        return str(output("export").export(self, "csv", path, rounded=rounded, **options))

    def to_json(self, path: Path | None = None, *, rounded: bool = False, **options: Any) -> str:
        """The summary as a JSON list of rows."""
        return str(output("export").export(self, "json", path, rounded=rounded, **options))

    def methods_paragraph(self, **options: Any) -> str:
        """A paragraph for a paper: the design, the estimand, the analysis, and how to repeat it."""
        return str(output("paragraphs").paragraph(self, **options))

    def save(self, path: Path) -> None:
        """Write, atomically, a netCDF file that `load` restores and ArviZ opens."""
        output("storage").save(self, path)


class Plottable(Result):
    """A result with plots, which its own docstring lists."""

    def plot(self, kind: str | None = None, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw on ``ax``, or on a new figure, and return the axes. ``kind`` picks the plot."""
        return cast("Axes", output("plots").draw(self, kind, ax, **options))


class Sampled(ABC):
    """A result with posterior draws."""

    @property
    @abstractmethod
    def posterior(self) -> "xr.Dataset":
        """The draws, by chain and draw."""

    def to_arviz(self) -> Any:
        """The draws as the installed ArviZ takes them: a DataTree, or before 1.0 InferenceData."""
        return arviz_container(load("xarray").DataTree.from_dict({"posterior": self.posterior}))


@dataclass(frozen=True, eq=False, repr=False)
class Table(Result):
    """Any tidy table from a result, wrapped so that it prints and exports as results do.

    Examples
    --------
    >>> print(Table(pd.DataFrame({"estimate": [0.123456], "se": [0.0456789]})))
    estimate      se
      0.1235  0.0457
    """

    frame: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """The table itself."""
        return self.frame.copy()
