"""Turn a file, a glob or any library's table into one pandas frame."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from bayesbench.base.checks import listing
from bayesbench.data.columns import SOURCE, fold
from bayesbench.data.files import find_files, has_free_fields, partition_labels, read_file
from bayesbench.data.grid import Wanted
from bayesbench.data.labels import lookalikes


def read_table(
    data: object, keys: Collection[str] = (), values: Collection[str] = ()
) -> pd.DataFrame:
    """Read ``data``, whose rows are labelled by the columns ``keys`` and hold ``values``.

    The names tell a file's header from a title above it.
    """
    if isinstance(data, str | os.PathLike):
        wanted = Wanted(keys, values)
        in_path = {path: partition_labels(path, data) for path in find_files(data)}
        frames = {
            path: _from_memory(read_file(path, wanted)).assign(**labels)
            for path, labels in in_path.items()
        }
        # Folders named 3.1 and 3.10 are two things, whereas two programs may print one number so.
        printed = set(keys).difference(*in_path.values())
        frame = _stack(frames, printed, values)
    else:
        frame = _from_memory(data)
    if frame.empty:
        raise ValueError("The table has no rows of data.")
    return frame


def _stack(
    frames: dict[Path, pd.DataFrame], keys: Collection[str], values: Collection[str]
) -> pd.DataFrame:
    """Join files that have the same columns, in any order and letter case."""
    (first_path, first), *others = frames.items()
    if not others:
        return first
    spelling = {fold(name): name for name in first.columns}
    aligned = {str(first_path): first}
    for path, frame in others:
        if empty := [x for x, own in ((first_path, first), (path, frame)) if own.columns.empty]:
            raise ValueError(f"'{empty[0]}' is empty. Run that job again, or remove the file.")
        odd = set(map(fold, frame.columns)) ^ set(map(fold, first.columns))
        if has_free_fields(path):
            odd &= set(map(fold, [*keys, *values]))
        if odd:
            raise ValueError(
                f"'{path}' and '{first_path}' have different columns: {listing(sorted(odd))}. "
                "Narrow the glob, or give every file the same header."
            )
        aligned[str(path)] = frame.rename(columns=lambda name: spelling.get(fold(name), name))
    labels = [spelling[name] for name in spelling.keys() & map(fold, keys)]
    # Labels of different types are compared as they print: a 32-bit 0.1 is then a 64-bit one.
    mixed = {x: "str" for x in labels if len({str(own[x].dtype) for own in aligned.values()}) > 1}
    stacked = pd.concat(
        {path: x.astype(mixed) if mixed else x for path, x in aligned.items()}, names=[SOURCE, None]
    )
    for name in labels:
        _require_one_spelling(stacked[name])
    return stacked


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
