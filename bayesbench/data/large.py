"""A table that stays on disk or on a cluster."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesbench.base import limits
from bayesbench.base.arrays import Ints, Label
from bayesbench.data.cells import Cells, Packing, RepeatedKeyError
from bayesbench.data.chunks import Chunks, InMemory
from bayesbench.data.columns import column, numbers
from bayesbench.data.design import Design
from bayesbench.data.labels import encode
from bayesbench.data.scenarios import Scenarios, Weights
from bayesbench.data.sources import ROW, Source
from bayesbench.data.table import (
    Scores,
    ScoreTable,
    encode_methods,
    encode_scenarios,
    repeated,
    require_columns,
)


@dataclass(frozen=True, eq=False)
class Codebook:
    """The code of every spelling of a key that occurs anywhere in the table."""

    spellings: pd.DataFrame
    codes: Ints

    def look_up(self, batch: pd.DataFrame) -> Ints:
        """The code of each row."""
        if self.spellings.columns.empty:
            return np.zeros(len(batch), dtype=np.int32)
        keys = [_index(x, self.spellings.columns) for x in (self.spellings, batch)]
        if ((found := keys[0].get_indexer(keys[1])) < 0).any():
            raise ValueError("The data changed after the study was made. Make the Study again.")
        return np.asarray(self.codes[found])


def _index(frame: pd.DataFrame, columns: Sequence[str]) -> pd.Index:
    arrays = [column(frame, name) for name in columns]
    return pd.Index(arrays[0]) if len(arrays) == 1 else pd.MultiIndex.from_arrays(arrays)


def _distinct(groups: Sequence[Sequence[str]], batch: pd.DataFrame) -> list[pd.DataFrame]:
    found = []
    for group in groups:
        keys = pd.DataFrame({name: column(batch, name) for name in group}).drop_duplicates()
        unordered = [k for k, x in keys.items() if x.dtype == "category" and not x.dtype.ordered]
        found.append(keys.astype({name: keys[name].dtype.categories.dtype for name in unordered}))
    return found


def _all_distinct(source: Source, groups: Sequence[Sequence[str]]) -> list[pd.DataFrame]:
    """Each group's distinct rows. Merging waits for the pending rows to double, to stay linear."""
    columns = [name for group in groups for name in group]
    pending: list[list[pd.DataFrame]] = [[] for _ in groups]
    for found in source.map(partial(_distinct, groups), columns):
        for parts, part, most in zip(
            pending, found, (limits.METHODS, limits.SCENARIOS, np.inf, np.inf), strict=False
        ):
            parts.append(part)
            if sum(map(len, parts[1:])) > len(parts[0]):
                parts[:] = [pd.concat(parts).drop_duplicates()]
            if len(groups) > 1 and len(parts[0]) > 2 * most:
                limits.require_few(len(parts[0]), int(most), list(part), "values")
    return [pd.concat(parts).drop_duplicates(ignore_index=True) for parts in pending]


@dataclass(frozen=True, eq=False)
class Encoding:
    """Turns a batch into encoded rows. The books are for method, scenario, replicate and part."""

    books: Sequence[Codebook]
    packing: Packing
    score: str

    def __call__(self, batch: pd.DataFrame) -> tuple[Any, Ints]:
        method, scenario, replicate, part = (book.look_up(batch) for book in self.books)
        rows = np.empty(len(batch), ROW)
        rows["method"] = method
        rows["cell"] = self.packing.cell(scenario, replicate, part)
        rows["score"] = numbers(column(batch, self.score))
        return rows, replicate


def _indexed(methods: int, rows: Any) -> Cells:
    cell = np.ascontiguousarray(rows["cell"])
    score = np.ascontiguousarray(rows["score"])
    return Cells.sorted(rows["method"], cell, score, methods)


@dataclass(frozen=True, eq=False)
class LargeTable(Scores):
    """Two passes over the source: one for the labels, one to regroup the rows by replicate."""

    source: Source
    books: Sequence[Codebook]
    stored: Chunks[Cells]

    @classmethod
    def build(cls, source: Source, design: Design, weights: Weights = None) -> "LargeTable":
        """Validate and index ``source``."""
        require_columns(source.header, design)
        groups = [[design.method], design.scenario, design.replicate, design.within]
        spellings = [
            x if len(x.columns) else pd.DataFrame(index=[0]) for x in _all_distinct(source, groups)
        ]
        if spellings[0].empty:
            raise ValueError("The table has no rows of data.")
        method, methods = encode_methods(spellings[0], design)
        scenario, factors = encode_scenarios(spellings[1], design)
        replicate, replicates = encode(spellings[2], design.replicate)
        part, parts = encode(spellings[3], design.within)
        books = list(map(Codebook, spellings, (method, scenario, replicate, part)))
        unread: Any = InMemory(None)
        table = cls(
            design, methods, Scenarios.equal(factors), replicates, len(parts), source, books, unread
        )
        if isinstance(weights, str):
            scenarios = table.scenarios.with_weights(numbers(table.attribute(weights)))
        else:
            scenarios = table.scenarios.weighted(weights)
        return replace(table, scenarios=scenarios).rescored(design)

    @property
    def chunks(self) -> Chunks[Cells]:
        return self.stored

    def rescored(self, design: Design) -> Self:
        rows = self.source.regroup(Encoding(self.books, self.packing, design.score), design.columns)
        try:
            stored = rows.then(partial(_indexed, len(self.methods))).stored()
            stored.merged(lambda cells: len(cells.cell))  # a cluster reports errors only now
        except RepeatedKeyError as repeat:
            method, cell = repeat.args
            key = f"{self.name(cell)}, {design.method}={self.methods[method]}"
            raise repeated("Several rows", key.lstrip(", "), "", design) from None
        return replace(self, design=design, stored=stored)

    def attribute(self, name: str) -> pd.Series:
        (found,) = _all_distinct(self.source, [list(dict.fromkeys([*self.design.scenario, name]))])
        return self.scenarios.attribute(found[name], self.books[1].look_up(found))

    def require_column(self, name: str) -> None:
        column(self.source.header, name)

    def in_memory(self, methods: Iterable[Label]) -> ScoreTable:
        labels = self.needed_for(methods)
        wanted, book = np.array(self.locate(labels)), self.books[0]
        sizes = self.stored.merged(lambda cells: np.diff(cells.ends, prepend=0))
        limits.require_room(
            sizes[wanted].sum() * (len(self.source.header.columns) + 3),
            f"This needs the rows of {len(labels)} methods in memory, which",
            "Use a part of the table for it.",
        )
        batches = self.source.map(lambda batch: batch[np.isin(book.look_up(batch), wanted)], None)
        frame = pd.concat(batches, ignore_index=True)
        rows, _ = Encoding(self.books, self.packing, self.design.score)(frame)
        rows["method"] = np.searchsorted(wanted, rows["method"])
        cells = _indexed(len(labels), rows)
        return ScoreTable(
            self.design,
            tuple(labels),
            self.scenarios,
            self.replicates,
            self.parts,
            frame,
            cells,
            study=self,
            dependence=self.dependence,
        )
