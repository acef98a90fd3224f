"""Export any result in any format."""

import importlib
import json
import os
import re
from typing import Any

import pandas as pd

from bayesbench.data.table import Scores
from bayesbench.output import digits, markup
from bayesbench.output.files import write_text
from bayesbench.output.page import Page

_RENDERERS = {
    "text": markup.to_text,
    "markdown": markup.to_markdown,
    "latex": markup.to_latex,
    "html": markup.to_html,
}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def page_of(result: Any, **options: Any) -> Page:
    """What ``result`` says when printed; the module named after its class has the words."""
    name = "study" if isinstance(result, Scores) else type(result).__name__.lower()
    words = importlib.import_module(f"bayesbench.output.words.{name}")
    return list(words.page(result, **options))


def export(
    result: Any,
    form: str,
    path: str | os.PathLike[str] | None = None,
    rounded: bool = False,
    **options: Any,
) -> str:
    """Render the page or, as CSV or JSON, the summary table."""
    if form in _RENDERERS:
        text = _RENDERERS[form](page_of(result, **options))
    else:
        table = result.summary(**options)
        table = digits.rounded(table) if rounded else table
        named = any(name is not None for name in table.index.names)
        table = table.reset_index(drop=not named, allow_duplicates=True)
        text = _to_csv(table) if form == "csv" else _to_json(table)
    if path is not None:
        write_text(path, text)
    return text


def _to_csv(table: pd.DataFrame) -> str:
    """A leading apostrophe stops a spreadsheet from running a label as a formula."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if risky else cell

    safe = table.astype(object).map(inert).rename(columns=inert)
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _to_json(table: pd.DataFrame) -> str:
    # DataFrame.to_json keeps 15 decimals at most, which would lose very small scores.
    valid = table.notna() & ~table.isin([float("inf"), float("-inf")])
    rows = table.astype(object).where(valid, None).to_dict("records")
    return json.dumps(rows, indent=1, ensure_ascii=False, default=str) + "\n"
