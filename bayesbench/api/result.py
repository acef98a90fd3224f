"""What every result can do: print, export and save itself."""

import contextlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import FrozenInstanceError
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from bayesbench.analysis.table import TableRecord
from bayesbench.estimation.record import Record
from bayesbench.models.stack import arviz_container
from bayesbench.output import markup, views
from bayesbench.output.export import as_data
from bayesbench.output.files import written
from bayesbench.output.page import Page

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes

Path = str | os.PathLike[str]
Kind = TypeVar("Kind", bound=Record)
# The levels at which a summary and its text are saved, whether or not they were asked for.
_USUAL_LEVELS = (0.8, 0.9, 0.95, 0.99)


class Result(ABC, Generic[Kind]):
    """A finished analysis."""

    _record: Kind

    def __init__(self, record: Kind) -> None:
        object.__setattr__(self, "_record", record)

    # A frozen dataclass would protect its own fields only, and let subclasses take new ones.
    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"A result cannot be changed, so '{name}' cannot be set.")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"A result cannot be changed, so '{name}' cannot be deleted.")

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The main table."""

    @property
    def versions(self) -> str:
        """The release that made the result, and the libraries that its numbers may depend on."""
        return self._record.figures.software

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return markup.to_html(views.page(self._record))

    def to_text(self, path: Path | None = None, **options: Any) -> str:
        """The printed result, with options that ``print`` cannot take.

        Parameters
        ----------
        path
            A file to write as well. It is replaced only once the new one is whole.
        **options
            Passed to ``summary``, such as ``level``.

        Returns
        -------
        str
            The text.
        """
        return written(markup.to_text(views.page(self._record, **options)), path)

    def to_markdown(self, path: Path | None = None, **options: Any) -> str:
        """The printed result as GitHub-flavoured Markdown.

        Parameters
        ----------
        path
            A file to write as well. It is replaced only once the new one is whole.
        **options
            Passed to ``summary``, such as ``level``.

        Returns
        -------
        str
            The text.
        """
        return written(markup.to_markdown(views.page(self._record, **options)), path)

    def to_html(self, path: Path | None = None, **options: Any) -> str:
        """The printed result as an HTML fragment.

        Parameters
        ----------
        path
            A file to write as well. It is replaced only once the new one is whole.
        **options
            Passed to ``summary``, such as ``level``.

        Returns
        -------
        str
            The text.
        """
        return written(markup.to_html(views.page(self._record, **options)), path)

    def to_latex(
        self,
        path: Path | None = None,
        *,
        caption: str | None = None,
        label: str | None = None,
        digits: int | None = None,
        **options: Any,
    ) -> str:
        """The printed result as LaTeX that needs only the booktabs package.

        Parameters
        ----------
        path
            A file to write as well. It is replaced only once the new one is whole.
        caption, label
            With either, or with ``digits``, only the main table is written, as a ``table`` float.
            The caption is text, and is escaped.
        digits
            The number of decimals; by default, what the standard errors support.
        **options
            Passed to ``summary``, such as ``level``.

        Returns
        -------
        str
            The text.
        """
        if caption is None and label is None and digits is None:
            return written(markup.to_latex(views.page(self._record, **options)), path)
        table, notes = views.main_table(self._with_digits(digits, options))
        return written(markup.to_latex_float(table, notes, caption, label), path)

    def _with_digits(self, digits: int | None, options: dict[str, Any]) -> Page:
        """A page that has the main table, to so many decimals."""
        if digits is None:
            return views.page(self._record, **options)
        return views.page(TableRecord(self.summary(**options)), digits=digits)

    def to_csv(self, path: Path | None = None, *, rounded: bool = False, **options: Any) -> str:
        """The summary as CSV, with its index as the first columns.

        Parameters
        ----------
        path
            A file to write as well. It is replaced only once the new one is whole.
        rounded
            Keep only the digits that the standard errors support. By default every digit is kept.
        **options
            Passed to ``summary``, such as ``level``.

        Returns
        -------
        str
            The text.
        """
        return written(as_data(self.summary(**options), "csv", rounded), path)

    def to_json(self, path: Path | None = None, *, rounded: bool = False, **options: Any) -> str:
        """The summary as a JSON list of rows. Missing and infinite values are null.

        Parameters
        ----------
        path
            A file to write as well. It is replaced only once the new one is whole.
        rounded
            Keep only the digits that the standard errors support. By default every digit is kept.
        **options
            Passed to ``summary``, such as ``level``.

        Returns
        -------
        str
            The text.
        """
        return written(as_data(self.summary(**options), "json", rounded), path)

    def methods_paragraph(self, **options: Any) -> str:
        """A paragraph for a paper: the design, the estimand, the analysis, and how to repeat it.

        Parameters
        ----------
        **options
            ``level``, for a comparison or a ranking.

        Returns
        -------
        str
            Plain text, on one line.
        """
        return views.methods_paragraph(self._record, **options)

    def save(self, path: Path) -> None:
        """Write a netCDF file that `load` restores and ArviZ opens.

        The file keeps the printed result, the main tables, and the answers that the result has
        given so far. The loaded result shows those as they were, in any later release.

        Parameters
        ----------
        path
            The file to write. If that fails, an older file there stays whole.
        """
        from bayesbench.output.storage import netcdf  # xarray is slow to import

        figures = self._record.figures
        figures.keep()
        for ask in (self.to_text, self.methods_paragraph, *self._usual_questions()):
            # Whatever keeps a question from being answered must not cost the user the file.
            with contextlib.suppress(ValueError):
                ask()
            figures.keep()
        netcdf.save(self._record, self.posterior if isinstance(self, Sampled) else None, path)

    def _usual_questions(self) -> Iterator[Callable[[], object]]:
        """The figures that every saved file holds: those that need no long computation."""
        yield self.summary


def at_usual_levels(*questions: Callable[..., object]) -> Iterator[Callable[[], object]]:
    """Each question at each level that is saved unasked."""
    return (partial(ask, level=level) for ask in questions for level in _USUAL_LEVELS)


class Plottable(Result[Kind]):
    """A result with plots, which its own docstring lists."""

    def plot(self, kind: str | None = None, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw one of the result's plots. No Matplotlib setting is changed.

        Parameters
        ----------
        kind
            One of the kinds that the result's class lists; by default the first.
        ax
            Axes to draw on; by default those of a new figure.
        **options
            Those of the kind, such as ``level``.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from bayesbench.output import drawing  # Matplotlib is slow to import

        return drawing.draw(self._record, kind, ax, **options)


class Sampled(ABC):
    """A result with posterior draws."""

    @property
    @abstractmethod
    def posterior(self) -> "xr.Dataset":
        """The draws, by chain and draw."""

    def to_arviz(self) -> Any:
        """The draws, as the installed ArviZ takes them.

        Returns
        -------
        xarray.DataTree or arviz.InferenceData
            The latter before ArviZ 1.0. Its group ``posterior`` is `posterior`. A comparison of
            several scenarios adds ``observed_data``, ``log_likelihood``, ``posterior_predictive``,
            ``prior``, ``prior_predictive``, ``log_prior`` and, after NUTS, ``sample_stats``. The
            observation is ``observed_mean`` by ``scenario``, with its own effect integrated out.
        """
        import xarray as xr

        return arviz_container(xr.DataTree.from_dict(self._arviz_groups()))

    def _arviz_groups(self) -> dict[str, "xr.Dataset"]:
        return {"posterior": self.posterior}


class Table(Result[TableRecord]):
    """Any tidy table from a result, wrapped so that it prints, exports and saves as results do.

    Parameters
    ----------
    frame
        The table. Its ``se`` column, if it has one, decides how many digits are shown.

    Examples
    --------
    >>> print(Table(pd.DataFrame({"estimate": [0.123456], "se": [0.0456789]})))
    estimate      se
      0.1235  0.0457
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"Table takes a pandas DataFrame, not {type(frame).__name__}.")
        super().__init__(TableRecord(frame.copy()))

    @classmethod
    def _of(cls, record: TableRecord) -> "Table":
        table = cls.__new__(cls)
        Result.__init__(table, record)
        return table

    def _with_digits(self, digits: int | None, options: dict[str, Any]) -> Page:
        return views.page(self._record, digits=digits, **options)

    def summary(self) -> pd.DataFrame:
        """The table itself.

        Returns
        -------
        pandas.DataFrame
            A copy of the frame that was given.
        """
        return self._record.frame.copy()
