"""Turn a file, a glob or any library's table into one pandas frame."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from bayesbench.base.checks import listing
from bayesbench.data.columns import SOURCE, TEXT, fold
from bayesbench.data.files import (
    find_files,
    has_free_fields,
    partition_labels,
    read_alike,
    read_file,
)
from bayesbench.data.grid import Wanted
from bayesbench.data.labels import lookalikes


def read_table(
    data: object, keys: Collection[str] = (), values: Collection[str] = ()
) -> pd.DataFrame:
    """Read ``data``, whose rows are labelled by the columns ``keys`` and hold ``values``.

    The names tell a file's header from a title above it.
    """
    if isinstance(data, str | os.PathLike):
        frame = _from_files(data, Wanted(keys, values))
    else:
        frame = _from_memory(data)
    if frame.empty:
        raise ValueError("The table has no rows of data.")
    return frame


def _from_files(pattern: str | os.PathLike[str], wanted: Wanted) -> pd.DataFrame:
    paths = find_files(pattern)
    in_path = [partition_labels(path, pattern) for path in paths]
    if len(paths) == 1:
        return _from_memory(read_file(paths[0], wanted)).assign(**in_path[0])
    frame, sizes = read_alike(paths, wanted) or _stack(paths, wanted)
    source = np.repeat(np.arange(len(paths)), sizes)
    row = np.arange(len(source)) - (np.cumsum(sizes) - sizes)[source]
    levels = list(map(str, paths)), range(max(sizes))
    frame.index = pd.MultiIndex(levels, [source, row], names=[SOURCE, None])
    # Folders named 3.1 and 3.10 are two things, whereas two programs may print one number so.
    printed = set(map(fold, set(wanted.keys).difference(*in_path)))
    for k in np.flatnonzero([fold(name) in printed for name in frame.columns]):
        _require_one_spelling(frame.iloc[:, k])
    return frame.assign(**pd.DataFrame(in_path).iloc[source].set_axis(frame.index))


def _stack(paths: list[Path], wanted: Wanted) -> tuple[pd.DataFrame, list[int]]:
    """Join files that have the same columns, in any order and letter case; and count their rows."""
    (first_path, first), *others = ((x, _from_memory(read_file(x, wanted))) for x in paths)
    spelling = {fold(name): name for name in first.columns}
    aligned = [first]
    for path, frame in others:
        if empty := [x for x, own in ((first_path, first), (path, frame)) if own.columns.empty]:
            raise ValueError(f"'{empty[0]}' is empty. Run that job again, or remove the file.")
        odd = set(map(fold, frame.columns)) ^ set(map(fold, first.columns))
        if has_free_fields(path):
            odd &= wanted.names
        if odd:
            raise ValueError(
                f"'{path}' and '{first_path}' have different columns: {listing(sorted(odd))}. "
                "Narrow the glob, or give every file the same header."
            )
        frame.columns = [spelling.get(fold(name), name) for name in frame.columns]
        aligned.append(frame)
    labels = [spelling[name] for name in spelling.keys() & map(fold, wanted.keys)]
    # Labels of different types are compared as they print: a 32-bit 0.1 is then a 64-bit one.
    kinds = [x.dtypes for x in aligned]
    mixed = {x: TEXT for x in labels if len({str(own[x]) for own in kinds}) > 1}
    stacked = pd.concat([x.astype(mixed) for x in aligned] if mixed else aligned)
    return stacked, [len(x) for x in aligned]


def _require_one_spelling(labels: pd.Series) -> None:
    """``0.1`` and ``0.10`` may be one setting or two versions. A file that has both settles it."""
    for pair in lookalikes(labels.dropna().unique()):
        first, second = (labels.index[labels == x].unique(SOURCE) for x in pair)
        if first.intersection(second).empty:
            raise ValueError(
                f"Column '{labels.name}' has '{pair[0]}' in '{first[0]}' and '{pair[1]}' in "
                f"'{second[0]}'. If they are the same, write them alike. If not, join the files "
                "into one."
            )


def _from_memory(data: object) -> pd.DataFrame:
    if type(data).__module__.startswith("xarray"):
        data = _from_xarray(data)
    elif isinstance(data, pd.Series):
        data = data.to_frame()
    elif isinstance(data, Mapping):
        data = pd.DataFrame(data)
    elif not isinstance(data, pd.DataFrame):
        data = _from_other_frame(data)
    frame: pd.DataFrame = data
    keys = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(keys) if keys else frame).reset_index(drop=True)


def _from_xarray(data: object) -> pd.DataFrame:
    import xarray as xr

    if isinstance(data, xr.DataArray):
        return data.to_dataframe(name=data.name or "score")
    if isinstance(data, xr.Dataset):
        return data.to_dataframe()
    raise TypeError(f"data must be an xarray Dataset or DataArray, not {type(data).__name__}.")


def _from_other_frame(data: object) -> pd.DataFrame:
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        raise TypeError(
            "data must be a pandas, Polars or Arrow table, an xarray object, or a path or glob, "
            f"not {type(data).__name__}. Try pandas.DataFrame(data)."
        )
    return frame.to_pandas()
