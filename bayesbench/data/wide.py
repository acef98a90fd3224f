"""Reshape wide layouts into the long table that a study reads."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bayesbench.data.columns import column, fold, numbers
from bayesbench.data.design import Design
from bayesbench.data.labels import locate
from bayesbench.data.read import find_files, read_table


def per_method_sources(data: object) -> Mapping[Any, object] | None:
    """Name the table of each method, if ``data`` is a mapping or several files."""
    if isinstance(data, Mapping):
        return data
    if isinstance(data, str | os.PathLike):
        paths = find_files(data)
    elif isinstance(data, list | tuple):
        paths = [Path(path) for path in data]
    else:
        return None
    return dict(zip(_method_names(paths), paths, strict=True)) if len(paths) > 1 else None


def _method_names(paths: Sequence[Path]) -> list[str]:
    """``HC2_accuracy.csv`` and ``ROCKET_accuracy.csv`` name HC2 and ROCKET."""
    words = [Path(path.name.removesuffix(".gz")).stem.split("_") for path in paths]
    while all(len(name) > 1 and name[-1] == words[0][-1] for name in words):
        words = [name[:-1] for name in words]
    names = ["_".join(name) for name in words]
    if len(set(names)) < len(names):
        raise ValueError(
            "The file names do not tell the methods apart. Pass a mapping from method to file."
        )
    return names


def stack_tables(sources: Mapping[Any, object], design: Design) -> pd.DataFrame:
    """Stack one table per method, with a row per scenario and a column per replicate."""
    if len(design.replicate) != 1 or design.within:
        raise ValueError(
            "In one table per method, each column is one replicate: give replicate= a single "
            "name, and no within=."
        )
    tables = []
    for method, source in sources.items():
        frame = read_table(source)
        if len(design.scenario) == 1 and fold(design.scenario[0]) not in map(fold, frame.columns):
            frame = _first_column_as(design.scenario[0], frame, source, method)
        try:
            long = _melt(frame, design.scenario, None, design.replicate[0], design.score)
        except ValueError as error:
            raise ValueError(f"In the table of '{method}': {error}") from error
        tables.append(long.assign(**{design.method: method}))
    return pd.concat(tables, ignore_index=True)


def _first_column_as(
    name: str, frame: pd.DataFrame, source: object, method: object
) -> pd.DataFrame:
    unlabelled = isinstance(source, pd.DataFrame) and source.index.names == [None]
    if unlabelled and pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        # The first column holds scores, so the scenarios can only be the frame's index.
        return frame.assign(**{name: pd.DataFrame(source).index})
    if frame.shape[1] < 2:
        raise ValueError(f"The table of '{method}' needs a scenario column and score columns.")
    return frame.set_axis([name, *frame.columns[1:]], axis=1)


def stack_columns(
    data: object, design: Design, methods: Sequence[str] | None, others: Sequence[str]
) -> pd.DataFrame:
    """Stack a table with one column per method, carrying the ``others`` columns along."""
    keys = [*design.scenario, *design.replicate, *design.within, *others]
    frame = read_table(data, [*keys, *(methods or ())])
    return _melt(frame, keys, methods, design.method, design.score)


def _melt(
    frame: pd.DataFrame, keys: Sequence[str], wanted: Sequence[str] | None, into: str, score: str
) -> pd.DataFrame:
    ids = pd.DataFrame({name: column(frame, name) for name in keys}, index=frame.index)
    if wanted is None:
        taken = {"", *map(fold, keys)}  # R saves its row names under an empty heading
        wanted = [name for name in frame.columns if fold(name) not in taken]
    if not wanted:
        raise ValueError("The table has no columns of scores besides its key columns.")
    return pd.concat(
        [ids.assign(**{into: name, score: numbers(column(frame, name))}) for name in wanted],
        ignore_index=True,
    )


def chosen(sources: Mapping[Any, object], methods: Sequence[str] | None) -> Mapping[Any, object]:
    """Keep the tables of some methods."""
    items = list(sources.items())
    return (
        sources if methods is None else dict(items[i] for i in locate(methods, sources, "method"))
    )
