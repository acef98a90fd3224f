"""Tables too large for memory: Parquet files read in batches, and Dask DataFrames."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from bayesbench.base import limits
from bayesbench.base.progress import progress
from bayesbench.data.chunks import Chunks, OnCluster, OnDisk, Scratch
from bayesbench.data.columns import column
from bayesbench.data.files import find_files, is_parquet, partition_labels

# An encoded row.
ROW = np.dtype([("method", "i2"), ("cell", "i8"), ("score", "f8")])
# Encodes a batch, and gives each row a number that is the same for all of a replicate's rows.
Encoder = Callable[[pd.DataFrame], tuple[Any, Any]]


class Source(Protocol):
    """A table that is read a batch at a time."""

    @property
    def header(self) -> pd.DataFrame:
        """A frame with the table's columns and no rows."""

    def map(
        self, function: Callable[[pd.DataFrame], Any], columns: Sequence[str] | None
    ) -> Iterator[Any]:
        """Apply ``function`` to each batch of these columns, or of all."""

    def regroup(self, encode: Encoder, columns: Sequence[str]) -> Chunks[Any]:
        """Encode the rows, and deal them into chunks that hold whole replicates."""


def large_source(data: object) -> Source | None:
    """Recognise a Dask DataFrame, or Parquet files with too many values to read at once."""
    if type(data).__module__.startswith("dask"):
        return DaskSource(data)
    if not isinstance(data, str | os.PathLike) or not all(
        map(is_parquet, paths := find_files(data))
    ):
        return None
    from pyarrow import parquet

    try:
        sizes = [parquet.read_metadata(path) for path in paths]
    except (OSError, ValueError):
        return None  # the ordinary reader names the file and the fault
    if sum(x.num_rows * x.num_columns for x in sizes) <= limits.VALUES_AT_ONCE:
        return None
    return ParquetSource(
        {x: partition_labels(x, data) for x in paths}, sum(x.num_rows for x in sizes)
    )


def _own_names(header: pd.DataFrame, columns: Sequence[str] | None) -> list[str]:
    return list(
        header if columns is None else dict.fromkeys(column(header, x).name for x in columns)
    )


@dataclass(frozen=True, eq=False)
class ParquetSource:
    """Arrow delivers the batches; the encoded rows go to a temporary folder.

    ``files`` gives each file the labels that its path adds to its rows.
    """

    files: Mapping[Path, Mapping[str, str]]
    rows: int

    @property
    def header(self) -> pd.DataFrame:
        return _header(*next(iter(self.files.items())))

    def _batches(self, columns: Sequence[str] | None) -> Iterator[pd.DataFrame]:
        from pyarrow import parquet

        for path, labels in self.files.items():
            names = [x for x in _own_names(_header(path, labels), columns) if x not in labels]
            with parquet.ParquetFile(path, read_dictionary=names, pre_buffer=False) as file:
                for batch in file.iter_batches(limits.BATCH_ROWS, columns=names):
                    yield batch.to_pandas(ignore_metadata=True).assign(**labels)

    def map(
        self, function: Callable[[pd.DataFrame], Any], columns: Sequence[str] | None
    ) -> Iterator[Any]:
        with progress("reading", total=self.rows) as bar:
            for batch in self._batches(columns):
                yield function(batch)
                bar.update(len(batch))

    def regroup(self, encode: Encoder, columns: Sequence[str]) -> Chunks[Any]:
        scratch, count = Scratch(), -(-self.rows // (2 * limits.BATCH_ROWS))
        paths = [scratch.path / str(i) for i in range(count)]
        for rows, replicate in self.map(encode, columns):
            bucket = (replicate % count).astype(np.int16 if count < 2**15 else int)
            ends = np.bincount(bucket, minlength=count).cumsum()
            for path, part in zip(
                paths, np.split(rows[bucket.argsort(kind="stable")], ends[:-1]), strict=True
            ):
                with path.open("ab") as file:
                    file.write(part)
        return OnDisk([partial(np.fromfile, path, ROW) for path in paths], scratch)


def _header(path: Path, labels: Mapping[str, str]) -> pd.DataFrame:
    from pyarrow import parquet

    return pd.DataFrame(columns=list(dict.fromkeys([*parquet.read_schema(path).names, *labels])))


@dataclass(frozen=True, eq=False)
class DaskSource:
    """Every step runs where the data are, on the scheduler that Dask is set to use."""

    frame: Any

    @property
    def header(self) -> pd.DataFrame:
        return pd.DataFrame(columns=self.frame.columns)

    def map(
        self, function: Callable[[pd.DataFrame], Any], columns: Sequence[str] | None
    ) -> Iterator[Any]:
        partitions = self.frame[_own_names(self.header, columns)].to_delayed()
        return iter(OnCluster(partitions).then(function))

    def regroup(self, encode: Encoder, columns: Sequence[str]) -> Chunks[Any]:
        def encoded(batch: pd.DataFrame) -> pd.DataFrame:
            rows, replicate = encode(batch)
            return pd.DataFrame(rows).assign(replicate=replicate.astype("i8"))

        layout = pd.DataFrame(np.empty(0, ROW)).assign(replicate=np.empty(0, "i8"))
        rows = self.frame[_own_names(self.header, columns)].map_partitions(encoded, meta=layout)
        # Unlike the default shuffle, one made of plain tasks survives the loss of a worker.
        shuffled = rows.shuffle("replicate", shuffle_method="tasks")
        return OnCluster(shuffled.to_delayed()).then(
            lambda part: part[list(ROW.names or ())].to_records(index=False)
        )
