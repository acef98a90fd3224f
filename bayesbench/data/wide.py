"""Reshape wide layouts into the long table that a study reads."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.base.checks import listing
from bayesbench.data.columns import column, fold, numbers
from bayesbench.data.design import Design
from bayesbench.data.files import find_files
from bayesbench.data.labels import locate
from bayesbench.data.read import read_table

# R and pandas save row numbers under no heading, which pandas reads back as "Unnamed: 0".
_NO_HEADING = re.compile(r"|Unnamed: \d+")
# Headings that mark ids, and those that only number the rows.
_ID = re.compile(
    r"(?i)(^|[_ .])(id|index)$|^(scenario|data.?set|task|seed|rep|replicate|run|fold)$"
)
_ROW_NUMBERS = {"index", "level_0", "X", "...1"}
# scikit-learn returns these side by side.
_OTHER_MEASURES = {"fit_time", "score_time", "test_score", "train_score"}


def per_method_sources(data: object) -> Mapping[Any, object] | None:
    """Name the table of each method, if ``data`` is a mapping or several files."""
    if isinstance(data, Mapping):
        return data
    if isinstance(data, str | os.PathLike) and not Path(data).is_dir():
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


def stack_tables(sources: Mapping[Any, object], design: Design) -> tuple[pd.DataFrame, Design]:
    """Stack one table per method, and name the keys that its layout implies."""
    frames = {
        method: _from_array(x, design)
        if isinstance(x, np.ndarray | list | tuple)
        else read_table(x, design.scenario or ["scenario"])
        for method, x in sources.items()
    }
    if any(_has(frame, design.score) for frame in frames.values()):
        return _by_named_score(frames, design)
    if len(design.replicate) > 1 or design.within:
        raise ValueError(
            "In one table per method, each column is one replicate: give replicate= a single "
            "name, and no within=."
        )
    scenario, replicate = design.scenario or ("scenario",), design.replicate or ("replicate",)
    tables, shared = [], _shared_columns(list(frames.values()))
    for method, frame in frames.items():
        try:
            _require_replicates(frame, design.score)
            if len(scenario) == 1 and not _has(frame, scenario[0]):
                frame = _with_scenarios(scenario[0], frame, sources[method], shared)
            scores = [x for x in _other_columns(frame, scenario) if x not in _ROW_NUMBERS]
            long = _melt(frame, scenario, scores, replicate[0], design.score)
        except ValueError as error:
            raise ValueError(f"In the table of '{method}': {error}") from error
        tables.append(long.assign(**{design.method: method}))
    design = replace(design, scenario=scenario, replicate=replicate)
    return pd.concat(tables, ignore_index=True), design


def _from_array(scores: Any, design: Design) -> pd.DataFrame:
    """Scenarios by replicates; or one dimension, of replicates unless only scenarios are named."""
    array = np.asarray(scores, dtype=float)
    if array.ndim == 2:
        frame = pd.DataFrame(array, columns=range(1, array.shape[1] + 1))
        frame.insert(0, (*design.scenario, "scenario")[0], range(1, len(array) + 1))
        return frame
    if array.ndim != 1:
        raise ValueError(f"An array needs one or two dimensions, not the shape {array.shape}.")
    keys = dict.fromkeys((*design.replicate, *design.scenario)[:1], range(1, len(array) + 1))
    return pd.DataFrame({**keys, design.score: array})


def _has(frame: pd.DataFrame, name: str) -> bool:
    return fold(name) in map(fold, frame.columns)


def _by_named_score(
    frames: Mapping[Any, pd.DataFrame], design: Design
) -> tuple[pd.DataFrame, Design]:
    """Tables whose rows are runs. They are matched by position only if nothing labels them."""
    long = pd.concat([x.assign(**{design.method: m}) for m, x in frames.items()], ignore_index=True)
    if not (design.scenario or design.replicate or design.within):
        first, shared = next(iter(frames.values())), _shared_columns(list(frames.values()))
        others = _other_columns(first, [design.score, design.method])
        labels = [x for x in others if x in shared or _holds_labels(first[[x, *others]])]
        if len(labels) > 1:
            raise ValueError(f"Say which of {listing(labels)} are scenario= and replicate=.")
        design = replace(design, scenario=tuple(labels))
    return _numbered(long, design)


def _require_replicates(frame: pd.DataFrame, score: str) -> None:
    """Refuse columns that are different scores, or the first row of a file with no header."""
    names = [fold(x) for x in frame.columns]
    resembles = score != "score" and any(
        fold(score) in x and not re.search(r"\d", x) for x in names
    )
    if resembles or _OTHER_MEASURES.intersection(names):
        raise ValueError(f"Name the score among {listing(frame.columns)} with score=.")
    if (pd.to_numeric(pd.Series(names), errors="coerce") % 1 > 0).all():
        raise ValueError("Its first line holds scores. Put a line of column names above it.")


def _shared_columns(frames: Sequence[pd.DataFrame]) -> set[object]:
    """Those with the same distinct values for every method, as labels have and scores have not."""
    first, *others = frames
    alike = {
        x
        for x in first
        if all(x in y and set(y[x].astype(str)) == set(first[x].astype(str)) for y in others)
    }
    distinct = {x for x in alike if len(first) > 2 and first[x].astype(str).is_unique}
    return distinct if len(alike) < first.shape[1] else set()


def _with_scenarios(
    name: str, frame: pd.DataFrame, source: object, shared: set[object]
) -> pd.DataFrame:
    """Find the scenarios' labels: in the first column or, if that holds scores, in the index."""

    def is_labelled(table: pd.DataFrame) -> bool:
        return table.shape[1] > 1 and (table.columns[0] in shared or _holds_labels(table))

    if _NO_HEADING.fullmatch(str(frame.columns[0])) and is_labelled(frame.iloc[:, 1:]):
        frame = frame.iloc[:, 1:]
    if not (_NO_HEADING.fullmatch(str(frame.columns[0])) or is_labelled(frame)):
        if isinstance(source, pd.DataFrame) and source.index.names == [None]:
            return frame.assign(**{name: source.index})
        if (numbers(frame.iloc[:, 0]) % 1 > 0).any():
            return frame.assign(**{name: frame.index})
    if frame.shape[1] < 2:
        raise ValueError("It needs a scenario column and score columns.")
    return frame.set_axis([name, *frame.columns[1:]], axis=1)


def _holds_labels(frame: pd.DataFrame) -> bool:
    """Whether the first column is text, or whole numbers that look like ids."""
    try:
        first = numbers(frame.iloc[:, 0])
    except ValueError:
        return True
    heading, *others = (re.sub(r"\d", "", str(x)) for x in frame.columns)
    if (first % 1).any():
        return False
    # Whole numbers that never repeat are ids if the scores beside them, and its heading, differ.
    fractions = (frame.iloc[:, 1:].apply(pd.to_numeric, errors="coerce") % 1 > 0).any(axis=None)
    distinct = len(set(first)) == len(first) and heading != others[-1]
    return bool(_ID.search(heading) or (fractions and distinct))


def stack_columns(
    data: object, design: Design, methods: Sequence[str] | None, others: Sequence[str]
) -> tuple[pd.DataFrame, Design]:
    """Stack a table with one column per method, carrying the ``others`` columns along."""
    keys = [*design.scenario, *design.replicate, *design.within]
    frame = read_table(data, keys, [*others, *(methods or ())])
    if methods is None:
        methods = _other_columns(frame, [*keys, *others])
        rest = frame[methods]
        suspect = len(methods) > 2 and (not keys or _ID.search(str(methods[0])))
        if suspect and len(rest) > 2 and _holds_labels(rest):
            raise ValueError(
                f"Column '{methods[0]}' looks like labels, not a method's scores. Name it in "
                "scenario= or replicate=, or list the methods in methods=."
            )
    long = _melt(frame, [*keys, *others], methods, design.method, design.score)
    return (long, design) if keys else _numbered(long, design)


def _numbered(long: pd.DataFrame, design: Design) -> tuple[pd.DataFrame, Design]:
    """Unless there are keys, make each of a method's rows a replicate."""
    if design.scenario or design.replicate or design.within:
        return long, design
    rows = long.groupby(design.method).cumcount() + 1
    return long.assign(row=rows), replace(design, replicate=("row",))


def _other_columns(frame: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    taken = set(map(fold, keys))
    return [x for x in frame.columns if fold(x) not in taken and not _NO_HEADING.fullmatch(str(x))]


def _melt(
    frame: pd.DataFrame, keys: Sequence[str], wanted: Sequence[str], into: str, score: str
) -> pd.DataFrame:
    if not wanted:
        raise ValueError("The table has no columns of scores besides its key columns.")
    ids = pd.DataFrame({name: column(frame, name) for name in keys}, index=frame.index)
    scores = np.concatenate([numbers(column(frame, name)) for name in wanted])
    long = ids.iloc[np.tile(np.arange(len(ids)), len(wanted))].reset_index(drop=True)
    return long.assign(
        **{into: pd.Index(wanted, tupleize_cols=False).repeat(len(ids)), score: scores}
    )


def chosen(sources: Mapping[Any, object], methods: Sequence[str] | None) -> Mapping[Any, object]:
    """Keep the tables of some methods."""
    items = list(sources.items())
    return (
        sources if methods is None else dict(items[i] for i in locate(methods, sources, "method"))
    )
