"""The pieces of a report, and the page around them."""

import base64
import html
import io
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bayesbench.estimation.record import Record
from bayesbench.output import digits, drawing, markup
from bayesbench.output.files import replacing
from bayesbench.output.page import Block, Paragraph, Table

_MOST_ROWS = 12


def blocks(*parts: Block) -> str:
    """Some blocks of a page."""
    return markup.to_html(list(parts))


def table(caption: str, frame: pd.DataFrame) -> str:
    """A long table starts folded."""
    shown = Table.of(digits.as_text(frame), most=1000)
    if len(frame) <= 2 * _MOST_ROWS:
        return blocks(Paragraph(caption), shown)
    return f"<details><summary>{html.escape(caption)}</summary>{blocks(shown)}</details>"


def figure(description: str, result: Record, kind: str | None = None, **options: Any) -> str:
    """A plot, embedded."""
    image = io.BytesIO()
    drawing.figure(result, kind, **options).savefig(
        image, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    source = f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<figure><img alt="{html.escape(description)}" src="{source}"></figure>'


def write(
    path: str | os.PathLike[str],
    title: str,
    sections: Mapping[str, Callable[[], Iterable[str]]],
    nouns: Callable[[str], str] = str,
) -> None:
    """Write each section's HTML under its heading."""
    if Path(path).suffix.lower() not in {".html", ".htm", ""}:
        raise ValueError(
            f"The report is HTML, so '{path}' should end in .html. Print it for a PDF."
        )
    loader = jinja2.PackageLoader("bayesbench.output.report", ".")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("page.html.jinja")
    with replacing(path) as draft:
        contents = {
            heading: "\n".join(map(nouns, section())) for heading, section in sections.items()
        }
        draft.write_text(template.render(title=title, sections=contents), encoding="utf-8")
