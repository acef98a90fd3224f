"""What a result says, as blocks of plain text that each format escapes in its own way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

_NUMERIC = re.compile(r"|[<>]?-?[\d.,]+(e[+-]\d+)?%?( \(.*\))?[*\N{DAGGER}]?|-?inf|\N{EN DASH}")


@dataclass(frozen=True)
class Heading:
    """The title of a result, or of a part of one."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running text. A ``note`` is something that the reader must not miss."""

    text: str
    note: bool = False


@dataclass(frozen=True)
class Terms:
    """Names, each with its meaning."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Formatted cells; ``numeric`` marks the columns that are aligned right.

    Figures that end in ``bold_mark`` are bold, and a rule sets off the last ``summary_rows``.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]
    bold_mark: str | None = None
    summary_rows: int = 0

    @classmethod
    def of(cls, cells: pd.DataFrame, most: int | None = None) -> "Table":
        """Lay out at most ``most`` rows of text, showing a repeated outer label once."""
        depth = cells.index.nlevels if any(name is not None for name in cells.index.names) else 0
        header = [*map(str, cells.index.names[:depth]), *map(str, cells.columns)]
        shown, rows = cells.iloc[:most], []
        keys = [list(key) if depth > 1 else [key][:depth] for key in shown.index]
        for i, (key, values) in enumerate(zip(keys, shown.to_numpy().tolist(), strict=True)):
            repeats = [
                i > 0 and k < depth - 1 and key[: k + 1] == keys[i - 1][: k + 1]
                for k in range(depth)
            ]
            rows.append(
                [*("" if same else str(x) for x, same in zip(key, repeats, strict=True)), *values]
            )
        numeric = [
            k >= depth and all(_NUMERIC.fullmatch(row[k]) for row in rows)
            for k in range(len(header))
        ]
        if len(shown) < len(cells):
            rows.append([f"({len(cells) - len(shown):,} more rows)"] + [""] * (len(header) - 1))
        return cls(header, rows, numeric)


Block = Heading | Paragraph | Terms | Table
Page = list[Block]
