"""Turn values into JSON plus flat arrays, and back. Only the listed classes can be rebuilt."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.tables import ordered_index
from bayesbench.models.priors import Prior


@dataclass
class Records:
    """``classes`` are dataclasses and named tuples, by name; ``arrays`` collects the numbers."""

    classes: Mapping[str, type]
    arrays: dict[str, Any] = field(default_factory=dict)

    def pack(self, value: Any) -> Any:
        """Describe ``value``. All but JSON scalars become lists that start with their kind."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, np.ndarray):
            name = f"array_{len(self.arrays)}"
            # netCDF has no booleans, and a dimension of length zero means "unlimited".
            flat = value.ravel().astype("int8" if value.dtype == bool else value.dtype)
            self.arrays[name] = flat if flat.size else np.zeros(1)
            return ["array", name, value.dtype.name, value.shape]
        if isinstance(value, pd.DataFrame):
            return self._pack_frame(value)
        if self.classes.get(type(value).__name__) is type(value):
            names = getattr(value, "_fields", None) or vars(type(value))["__dataclass_fields__"]
            values = {name: self.pack(getattr(value, name)) for name in names}
            return ["object", type(value).__name__, values]
        if isinstance(value, Mapping):
            return ["mapping", *([self.pack(k), self.pack(x)] for k, x in value.items())]
        if isinstance(value, list | tuple):
            return ["list" if type(value) is list else "tuple", *map(self.pack, value)]
        if isinstance(value, Prior):
            return ["prior", value.name, dict(value.parameters)]
        if isinstance(value, pd.Timestamp):
            return ["time", value.isoformat()]
        return str(value)

    def _pack_column(self, column: Any) -> Any:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return self.pack(np.asarray(column))
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        plain = [None if x is pd.NA else x for x in levels.tolist()]
        return ["coded", self.pack(codes.astype("int32")), self.pack(plain)]

    def _pack_frame(self, frame: pd.DataFrame) -> Any:
        named = any(name is not None for name in frame.index.names)
        index = [frame.index.get_level_values(i) for i in range(frame.index.nlevels * named)]
        return [
            "frame",
            len(frame),
            self.pack(list(frame.index.names)),
            [self._pack_column(level) for level in index],
            self.pack(list(frame.columns.names)),
            self.pack(frame.columns.tolist()),
            [self._pack_column(column) for _, column in frame.items()],
        ]

    def unpack(self, record: Any) -> Any:
        """Rebuild what `pack` described."""
        match record:
            case ["array", name, dtype, shape]:
                return (
                    self.arrays[name][: int(np.prod(shape))].astype(np.dtype(dtype)).reshape(shape)
                )
            case ["coded", codes, levels]:
                return pd.Index(self.unpack(levels), tupleize_cols=False).take(self.unpack(codes))
            case ["frame", rows, index_names, index, column_names, labels, columns]:
                frame = pd.DataFrame(
                    {i: self.unpack(x) for i, x in enumerate(columns)}, index=range(rows)
                )
                frame.columns = pd.Index(self.unpack(labels)).set_names(self.unpack(column_names))
                if index:
                    frame.index = ordered_index(
                        [self.unpack(x).tolist() for x in index], self.unpack(index_names)
                    )
                return frame
            case ["mapping", *items]:
                return {self.unpack(key): self.unpack(value) for key, value in items}
            case ["list" | "tuple" as kind, *items]:
                return (list if kind == "list" else tuple)(map(self.unpack, items))
            case ["prior", name, parameters]:
                return Prior(name, **parameters)
            case ["time", text]:
                return pd.Timestamp(text)
            case ["object", name, values]:
                return self.classes[name](**{key: self.unpack(x) for key, x in values.items()})
            case _:
                return record
