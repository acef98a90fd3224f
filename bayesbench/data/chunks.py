"""Data in pieces: one piece in memory, many on disk, or many on a Dask cluster.

Every reduction is written once, as a function of a piece whose results are then merged. A piece
holds whole replicates: all of a seed's methods, scenarios and folds.
"""

import operator
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from os import getpid
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from bayesbench.base.progress import progress

Piece = TypeVar("Piece")
Out = TypeVar("Out")


class Chunks(ABC, Generic[Piece]):
    """An ordered collection of pieces."""

    @abstractmethod
    def then(self, step: Callable[[Piece], Out]) -> "Chunks[Out]":
        """Transform every piece; out of memory, only when the result is needed."""

    @abstractmethod
    def __iter__(self) -> Iterator[Piece]:
        """Bring the pieces here, one at a time."""

    @abstractmethod
    def stored(self) -> "Chunks[Piece]":
        """Do the pending work now and keep the results, which must be named tuples of arrays."""

    def merged(
        self, measure: Callable[[Piece], Out], merge: Callable[[Out, Out], Out] = operator.add
    ) -> Out:
        """Measure each piece where it is, and merge the results in order."""
        return reduce(merge, self.then(measure))


@dataclass(frozen=True, eq=False)
class InMemory(Chunks[Piece]):
    """A single piece."""

    piece: Piece

    def then(self, step: Callable[[Piece], Out]) -> "InMemory[Out]":
        return InMemory(step(self.piece))

    def __iter__(self) -> Iterator[Piece]:
        yield self.piece

    def stored(self) -> "InMemory[Piece]":
        return self


class Scratch:
    """A private temporary folder, removed once nothing refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="bayesbench-"))
        weakref.finalize(self, _remove, self.path, getpid())


def _remove(path: Path, owner: int) -> None:
    if getpid() == owner:  # a forked child must leave its parent's files alone
        shutil.rmtree(path, ignore_errors=True)


@dataclass(frozen=True, eq=False)
class OnDisk(Chunks[Piece]):
    """Pieces that ``readers`` load on demand; ``scratch`` keeps their files alive."""

    readers: Sequence[Callable[[], Any]]
    scratch: Scratch | None = None
    steps: tuple[Callable[[Any], Any], ...] = ()

    def then(self, step: Callable[[Piece], Out]) -> "OnDisk[Out]":
        return OnDisk(self.readers, self.scratch, (*self.steps, step))

    def __iter__(self) -> Iterator[Piece]:
        for read in progress("reading", self.readers):
            yield reduce(lambda piece, step: step(piece), self.steps, read())

    def stored(self) -> "OnDisk[Piece]":
        scratch = Scratch()
        return OnDisk(
            [Spilled.of(piece, scratch.path / str(i)) for i, piece in enumerate(self)], scratch
        )


@dataclass(frozen=True)
class Spilled:
    """A named tuple of arrays in files. They are mapped, so only the columns used are read."""

    kind: Any
    files: tuple[Path | None, ...]

    @classmethod
    def of(cls, piece: Any, stem: Path) -> "Spilled":
        """Write ``piece``."""
        files = tuple(
            None if x is None else stem.with_suffix(f".{i}.npy") for i, x in enumerate(piece)
        )
        for file, array in zip(files, piece, strict=True):
            if file:
                np.save(file, array)
        return cls(type(piece), files)

    def __call__(self) -> Any:
        return self.kind(
            *(file and np.asarray(np.load(file, mmap_mode="r")) for file in self.files)
        )


@dataclass(frozen=True, eq=False)
class OnCluster(Chunks[Piece]):
    """Delayed pieces. Dask keeps their lineage, and recomputes any that a lost worker held."""

    tasks: Sequence[Any]

    def then(self, step: Callable[[Piece], Out]) -> "OnCluster[Out]":
        import dask

        delayed = dask.delayed(step, pure=False, traverse=False)
        return OnCluster([delayed(task) for task in self.tasks])

    def __iter__(self) -> Iterator[Piece]:
        import dask

        pieces: Iterable[Piece] = dask.compute(*self.tasks)
        return iter(pieces)

    def stored(self) -> "OnCluster[Piece]":
        import dask

        return OnCluster(dask.persist(*self.tasks))
