"""Spell values as JSON, with their arrays kept aside, and read them back.

Text, numbers, lists and objects with fixed keys are JSON's own. Anything else is an object whose
``"$"`` names its kind. Reading builds only the kinds listed here, and runs nothing.
"""

import datetime
import math
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd


class Writer:
    """Collects the arrays of everything that it has written, in one pool for each type."""

    def __init__(self) -> None:
        self._pools: dict[str, list[Any]] = defaultdict(list)
        self._sizes: dict[str, int] = defaultdict(int)

    def pools(self) -> dict[str, Any]:
        """The arrays end to end. netCDF takes a length of zero to mean "unlimited"."""
        return {name: np.concatenate(x) for name, x in self._pools.items() if self._sizes[name]}

    def write(self, value: Any) -> Any:
        """Spell ``value``. A label of a kind that is not listed is saved as its text."""
        match value:
            case np.datetime64() | np.timedelta64():
                return self.write(pd.Index([value])[0])
            case np.inexact():  # item() would leave extended precision as it is
                return self.write(float(value) if np.isrealobj(value) else complex(value))
            case np.generic():
                return self.write(value.item())
            case float() if not math.isfinite(value):
                return {"$": "float", "text": str(value)}
            case None | str() | int() | float():
                return value
            case list():
                return [self.write(item) for item in value]
            case dict():
                return {key: self.write(item) for key, item in value.items()}
            case tuple():
                return {"$": "tuple", "items": self.write(list(value))}
            case np.ndarray():
                return self._array(value)
            case pd.DataFrame():
                return self._table(value)
        return self._label(value)

    def _label(self, value: Any) -> Any:
        match value:
            case _ if value is pd.NA or value is pd.NaT:
                return None
            case datetime.datetime():
                # pandas 2 uses pytz, which has its own word for the name.
                zone = getattr(value.tzinfo, "key", getattr(value.tzinfo, "zone", None))
                return {"$": "timestamp", "text": value.isoformat(), "zone": zone}
            case datetime.date():
                return {"$": "date", "text": value.isoformat()}
            case datetime.time():
                return {"$": "time", "text": value.isoformat()}
            case datetime.timedelta():
                return {"$": "duration", "text": pd.Timedelta(value).isoformat()}
            case pd.Period():
                return {"$": "period", "ordinal": value.ordinal, "frequency": value.freqstr}
            case pd.Interval():
                ends = self.write([value.left, value.right])
                return {"$": "interval", "ends": ends, "closed": value.closed}
            case Decimal():
                return {"$": "decimal", "text": str(value)}
            case bytes():
                return {"$": "bytes", "text": value.hex()}
        return str(value)

    def _array(self, array: Any) -> Any:
        flat = array.ravel().astype(_POOLS.get(array.dtype.name, array.dtype), copy=False)
        pool, start = flat.dtype.name, self._sizes[flat.dtype.name]
        self._pools[pool].append(flat)
        self._sizes[pool] += flat.size
        kind = array.dtype.name
        return {
            "$": "array",
            "type": kind,
            "pool": pool,
            "start": start,
            "shape": list(array.shape),
        }

    def _table(self, frame: pd.DataFrame) -> Any:
        return {
            "$": "table",
            "index": self._index(frame.index),
            "columns": self._index(frame.columns),
            "values": [self._column(column) for _, column in frame.items()],
        }

    def _index(self, index: pd.Index) -> Any:
        if isinstance(index, pd.RangeIndex) and index.identical(pd.RangeIndex(len(index))):
            return len(index)
        levels = (index.get_level_values(i) for i in range(index.nlevels))
        return [{"name": self.write(x.name), "values": self._column(x)} for x in levels]

    def _column(self, column: Any) -> Any:
        dtype = column.dtype
        if isinstance(dtype, np.dtype) and dtype.name in _ARRAY_TYPES:
            return self._array(column.to_numpy())
        if dtype == np.longdouble:  # its width depends on the machine
            return self._array(column.to_numpy(float))
        if isinstance(dtype, pd.CategoricalDtype):
            codes, categories = self._array(column.array.codes), self._column(dtype.categories)
            return {"$": "categorical", "codes": codes, "of": categories, "ordered": dtype.ordered}
        cells = column.array
        if pd.api.types.is_object_dtype(dtype):
            hashable = (x if pd.api.types.is_hashable(x) else str(x) for x in cells)
            cells = np.fromiter(hashable, object, len(cells))
        codes, levels = pd.factorize(cells, use_na_sentinel=False)
        return {
            "$": "coded",
            "codes": self._array(codes.astype("int32")),
            "of": self.write(list(levels)),
            # Arrow's parametric types cannot be rebuilt from their names.
            "type": "object" if isinstance(dtype, pd.ArrowDtype) else str(dtype),
        }


_ARRAY_TYPES = {
    "bool",
    *(f"float{bits}" for bits in (16, 32, 64)),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}
# netCDF lacks these types.
_POOLS = {"bool": "int8", "float16": "float32"}
_FROM_TEXT: dict[str, Any] = {
    "float": float,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "duration": pd.Timedelta,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
}


def read(spelt: Any, pools: Mapping[str, Any]) -> Any:
    """Rebuild what `Writer.write` spelt."""
    if isinstance(spelt, list):
        return [read(item, pools) for item in spelt]
    if not isinstance(spelt, dict):
        return spelt
    match {key: read(item, pools) for key, item in spelt.items()}:
        case {"$": "tuple", "items": items}:
            return tuple(items)
        case {"$": "array", "type": kind, "pool": pool, "start": start, "shape": shape}:
            size = math.prod(shape)
            return array(pools[pool][start : start + size] if size else [], kind, shape)
        case {"$": "table", "index": index, "columns": columns, "values": values}:
            return table(_index(index), _index(columns), values)
        case {"$": "categorical", "codes": codes, "of": categories, "ordered": ordered}:
            return pd.Categorical.from_codes(codes, _flat(categories), ordered)
        case {"$": "coded", "codes": codes, "of": levels, "type": kind}:
            objects = pd.Index(np.fromiter(levels, object, len(levels)), dtype=object)
            return objects.astype(kind).take(codes)
        case {"$": "timestamp", "text": text, "zone": zone}:
            return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)
        case {"$": "period", "ordinal": ordinal, "frequency": frequency}:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case {"$": "interval", "ends": [left, right], "closed": closed}:
            return pd.Interval(left, right, closed)
        case {"$": kind} as other:
            return _FROM_TEXT[kind](other["text"])
        case plain:
            return plain


def array(flat: Any, kind: str, shape: list[int]) -> Any:
    """An array of one of the numeric types."""
    if kind not in _ARRAY_TYPES:
        raise TypeError(kind)
    return np.asarray(flat).astype(kind, copy=False).reshape(shape)


def table(index: pd.Index, columns: pd.Index, values: list[Any]) -> pd.DataFrame:
    """A frame whose columns keep their own types, and may share a name."""
    series = {i: pd.Series(column, dtype=column.dtype) for i, column in enumerate(values)}
    frame = pd.DataFrame(series, index=pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(columns, axis=1)


def _flat(values: Any) -> pd.Index:
    return pd.Index(values, dtype=values.dtype)


def _index(levels: int | list[dict[str, Any]]) -> pd.Index:
    if isinstance(levels, int):
        return pd.RangeIndex(levels)
    if len(levels) == 1:
        return _flat(levels[0]["values"]).rename(levels[0]["name"])
    # Levels in order of appearance, as every result builds them.
    codes, labels = zip(*(_flat(level["values"]).factorize() for level in levels), strict=True)
    return pd.MultiIndex(labels, codes, names=[level["name"] for level in levels])
