"""Number the methods, scenarios and replicates of a table, keeping their labels as typed."""

import contextlib
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Ints, Label
from bayesbench.base.checks import counted, unknown
from bayesbench.base.limits import require_few
from bayesbench.data.columns import column, row_name

# Numbers as programs print them. Digits in 007 or 1.10 are someone's choice, so those are text.
_PRINTED_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?([eE][+-]\d+)?")


def encode(
    frame: pd.DataFrame, columns: Sequence[str], most: int = sys.maxsize, what: str = ""
) -> tuple[Ints, pd.DataFrame]:
    """Give each row the position of its combination of ``columns``, and list the combinations.

    Combinations are sorted, numerically for numbers and by their own order for ordered
    categories, so the codes do not depend on row order.
    More than ``most`` of them, which are ``what``, is an error.
    """
    if not columns:
        return np.zeros(len(frame), dtype=np.int32), pd.DataFrame(index=range(1))
    codes, levels = _encode_column(column(frame, columns[0]), most, what)
    combinations = pd.DataFrame({columns[0]: levels})
    for name in columns[1:]:
        inner, levels = _encode_column(column(frame, name), most, what)
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(levels) + inner, sort=True)
        require_few(len(pairs), most, columns, what)
        combinations = combinations.iloc[pairs // len(levels)].reset_index(drop=True)
        combinations[name] = levels[pairs % len(levels)]
    return codes, combinations


def _encode_column(values: pd.Series, most: int, what: str) -> tuple[Ints, pd.Index]:
    if len(values) > 4 * most:  # a glance refuses a row id before all of it is hashed
        require_few(values.iloc[: 2 * most].nunique(), most, [str(values.name)], what)
    codes, levels = pd.factorize(values)
    require_few(len(levels), most, [str(values.name)], what)
    if isinstance(levels, pd.CategoricalIndex) and not levels.ordered:
        levels = levels.astype(levels.categories.dtype)
    is_text = levels.dtype.kind not in "biufmM"
    if codes.min() < 0 or (is_text and "" in levels):
        blank = np.flatnonzero(values.isna() | (values.astype("str") == ""))
        raise ValueError(
            f"Column '{values.name}' is empty in {counted(len(blank), 'row')}, first in "
            f"{row_name(values, blank[0])}. Every row needs a label there: fill them in, or remove "
            "those rows."
        )
    if is_text and not isinstance(levels, pd.CategoricalIndex):
        merged, levels = _one_spelling_each(levels)
        codes, levels = merged[codes], _as_typed(levels)
        keys = [_sort_key(level) for level in levels.tolist()]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    else:
        order = levels.argsort()
    position = np.empty(len(order), dtype=np.int32)
    position[order] = np.arange(len(order))
    return position[codes], levels[order]


def _meaning(label: Label) -> Label:
    """What is the same however a program wrote it: 10 and 10.0, TRUE and True, or an accent."""
    if not isinstance(label, str | int | float):
        return label
    text = normalize("NFC", str(label))
    if _PRINTED_NUMBER.fullmatch(text):
        return Decimal(text)
    is_word = text.lower() in {"true", "false", "inf", "-inf"}
    return text.lower() if is_word else text.removesuffix(" 00:00:00")


def _one_spelling_each(levels: pd.Index) -> tuple[Ints, pd.Index]:
    """Merge the spellings of each label into its shortest, and give each one's new position."""
    codes, distinct = pd.factorize(flat_index(map(_meaning, levels.tolist())).astype(object))
    if len(distinct) == len(levels):
        return codes, levels
    spellings = sorted(zip(codes, levels, strict=True), key=lambda x: (len(str(x[1])), str(x[1])))
    shortest = dict(reversed(spellings))
    return codes, flat_index(shortest[code] for code in range(len(distinct)))


def lookalikes(labels: Iterable[Label]) -> Iterator[tuple[Label, Label]]:
    """Pairs of labels that are kept apart, though they are equal as numbers."""
    first: dict[float, Label] = {}
    for label in labels:
        if (value := _value(label)) is not None:
            other = first.setdefault(value, label)
            if _meaning(other) != _meaning(label) and abs(value) < 2**53:
                yield other, label


def _as_typed(levels: pd.Index) -> pd.Index:
    """Make numbers of text labels only if every one prints back the same: 10, but not 010."""
    texts = levels.tolist()
    for kind in (int, float):
        with contextlib.suppress(ValueError, TypeError):
            if all(str(kind(text)) == text and _value(text) is not None for text in texts):
                return pd.Index([kind(text) for text in texts])
    return levels


def _value(label: Label) -> float | None:
    try:
        value = float(str(label).replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _sort_key(label: Label) -> tuple[bool, float, str]:
    value = _value(label)
    return value is None, value or 0.0, str(label)


def describe(combinations: pd.DataFrame) -> list[str]:
    """Write each row as ``n=20, errors=normal``."""
    parts = [[f"{name}={level}" for level in combinations[name]] for name in combinations]
    return [", ".join(row) for row in zip(*parts, strict=True)]


def flat_index(labels: Iterable[Label]) -> pd.Index:
    """An index with one entry for each label. pandas would spread tuples over several levels."""
    return pd.Index(list(labels), tupleize_cols=False)


def index_of(combinations: pd.DataFrame, name: str) -> pd.Index:
    """One label for each combination: the value itself when there is a single column."""
    if combinations.shape[1] == 1:
        return pd.Index(combinations.iloc[:, 0], name=name)
    return pd.Index(describe(combinations) or ["all"], name=name)


def with_one_label(frame: pd.DataFrame, columns: Sequence[str], name: str) -> pd.DataFrame:
    """Add a column that labels each row's combination of ``columns``, in their order."""
    codes, combinations = encode(frame, columns)
    return frame.assign(**{name: pd.Categorical.from_codes(codes, describe(combinations), True)})


def _without_names(label: str) -> str:
    """``Cox, Gamma`` for ``model=Cox, frailty=Gamma``. A single ``k=3`` stays as it is."""
    bare, names = re.subn(r"(^|, )[^=,]+=", r"\1", label)
    return bare if names > 1 else label


class Finder:
    """Finds labels by value or by spelling, so that ``1``, ``1.0`` and ``"1"`` name one method."""

    def __init__(self, labels: Iterable[Label], kind: str) -> None:
        self.labels, self.kind = list(labels), kind
        self._by_text = {_without_names(str(label)): i for i, label in enumerate(self.labels)}
        self._by_text |= {str(label): i for i, label in enumerate(self.labels)}
        self._by_value: dict[float | None, list[int]] = {}
        for i, label in enumerate(self.labels):
            self._by_value.setdefault(_value(label), []).append(i)
        self._by_value.pop(None, None)

    def position(self, label: Label) -> int:
        """Where the label stands, or an error that lists the likely ones."""
        if str(label) in self._by_text:
            return self._by_text[str(label)]
        if isinstance(label, tuple) and (joined := ", ".join(map(str, label))) in self._by_text:
            return self._by_text[joined]
        if len(equal := self._by_value.get(_value(label), [])) == 1:
            return equal[0]
        raise unknown(self.kind, label, self.labels)


def locate(wanted: Iterable[Label], labels: Iterable[Label], kind: str) -> list[int]:
    """The positions of several labels."""
    return list(map(Finder(labels, kind).position, wanted))
