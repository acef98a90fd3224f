"""The plain record under each result, and the figures that it has given.

A figure is the answer to one question, such as ``summary(level=0.95)``. Saving a result saves its
figures, and a loaded result gives those back instead of computing them again. So it shows what
it showed, whatever this release would compute.
"""

import copy
import functools
import inspect
import json
import sys
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from bayesbench.base.version import __version__

Question = TypeVar("Question", bound=Callable[..., Any])

THIS_RELEASE = f"bayesbench {__version__}"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "pymc", "nutpie")
# A loop over levels must not fill the memory, or the file.
_MOST_REMEMBERED = 100
# A question that lists more values than this, such as a whole new simulation, is not remembered.
_LONGEST_ARGUMENT = 1_000


class Figure(NamedTuple):
    """An answer, and the release that computed it."""

    value: Any
    release: str


def software() -> str:
    """This release, and the versions of the libraries whose numbers a result may depend on."""
    loaded = (f"{x} {sys.modules[x].__version__}" for x in _LIBRARIES if x in sys.modules)
    return ", ".join([THIS_RELEASE, *loaded])


@dataclass(eq=False)
class Figures:
    """By question: the figures that a file holds, and the latest ones given since."""

    software: str = field(default_factory=software)
    saved: dict[str, Figure] = field(default_factory=dict)
    given: dict[str, Figure] = field(default_factory=dict)

    @property
    def made_by(self) -> str:
        """The release that made the result."""
        return self.software.partition(",")[0]

    def restore(self, software: str, saved: Mapping[str, Figure]) -> None:
        """Take on what a file holds."""
        self.software, self.saved, self.given = software, dict(saved), {}

    def keep(self) -> None:
        """Treat the figures given so far as saved, so that later ones cannot displace them."""
        self.saved, self.given = self.given | self.saved, {}

    def answer(self, question: str | None, compute: Callable[[], Any]) -> Any:
        """Give the saved figure if there is one, and otherwise compute it and remember it."""
        figure = self.saved.get(question or "")
        if figure is None:
            figure = Figure(compute(), THIS_RELEASE)
            if question:
                latest = [item for item in list(self.given.items()) if item[0] != question]
                self.given = dict([*latest[1 - _MOST_REMEMBERED :], (question, figure)])
        value = copy.copy(figure.value)
        if isinstance(value, pd.DataFrame) and figure.release != self.made_by:
            value.attrs["computed_by"] = figure.release
        return value


@dataclass(frozen=True, eq=False)
class Record:
    """All that a result is computed from. A changed copy starts with no figures."""

    figures: Figures = field(default_factory=Figures, init=False, repr=False)


def question(name: str, /, **arguments: Any) -> str | None:
    """Spell a question as saved files do, or give None if an argument cannot be spelt briefly.

    Arguments that are None are left out, so an option added later with that default leaves the
    spelling of earlier questions alone.
    """
    try:
        spelt = [
            f"{key}={json.dumps(_plain(value))}"
            for key, value in sorted(arguments.items())
            if value is not None
        ]
    except TypeError:
        return None
    return f"{name}({', '.join(spelt)})"


def _plain(value: Any) -> object:
    match value:
        case np.number() | np.bool_():
            return value.item()
        case None | str() | int() | float():
            return value
        case Sized() if len(value) > _LONGEST_ARGUMENT:
            pass
        case list() | tuple() | range() | np.ndarray():
            return [_plain(item) for item in value]
        case Mapping() | pd.Series() | pd.DataFrame():
            return {"items": _plain(list(value.items()))}
    raise TypeError


def recorded(name: str) -> Callable[[Question], Question]:
    """Make a function of a `Record` a question whose answers are saved with it.

    ``name`` and the names of the other arguments are those of the public call, and are part of
    the file format.
    """

    def decorate(function: Question) -> Question:
        signature = inspect.signature(function)

        @functools.wraps(function)
        def ask(record: Record, *arguments: Any, **keywords: Any) -> Any:
            bound = signature.bind(record, *arguments, **keywords)
            bound.apply_defaults()
            _, *given = bound.arguments.items()
            compute = functools.partial(function, record, *arguments, **keywords)
            return record.figures.answer(question(name, **dict(given)), compute)

        return cast(Question, ask)

    return decorate
