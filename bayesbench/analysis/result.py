"""What every result can do: print, export and save itself.

These one-line conveniences are the only calls from this layer into ``output``.
"""

import os
from abc import ABC, abstractmethod
from typing import Any

import pandas as pd

from bayesbench.lazy import load

Path = str | os.PathLike[str]


def output(module: str) -> Any:
    """Import part of the output layer at the moment that a convenience needs it."""
    return load(f"bayesbench.output.{module}")


class Result(ABC):
    """A finished analysis. Each export returns its text, and writes it to ``path`` if given."""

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
