"""A bare table, rounded by its standard errors."""

from collections.abc import Iterator
from dataclasses import replace

from bayesbench.analysis.table import TableRecord
from bayesbench.output.digits import as_text
from bayesbench.output.page import Block, Paragraph, Table


def page(table: TableRecord, digits: int | None = None) -> Iterator[Block]:
    """The table, and the release that recomputed it if it came from a loaded result."""
    frame = table.frame.set_index(list(table.frame)[: table.keys]) if table.keys else table.frame
    shown = Table.of(as_text(frame, decimals=digits))
    yield replace(shown, bold_mark=table.bold_mark, summary_rows=table.summary_rows)
    if table.note:
        yield Paragraph(table.note)
    if release := table.frame.attrs.get("computed_by"):
        yield Paragraph(f"Recomputed by {release}, from a saved result.", note=True)


def methods(table: TableRecord) -> Iterator[str]:
    """Refuse: only the result that the table came from knows its methods."""
    raise ValueError("A bare table has no methods to describe. Use the result that it came from.")
