"""A bare table, rounded by its standard errors."""

from collections.abc import Iterator

from bayesbench.analysis.table import TableRecord
from bayesbench.output import digits
from bayesbench.output.page import Block, Paragraph, Table


def page(table: TableRecord) -> Iterator[Block]:
    """The table, and the release that recomputed it if it came from a loaded result."""
    yield Table.of(digits.as_text(table.frame))
    if release := table.frame.attrs.get("computed_by"):
        yield Paragraph(f"Recomputed by {release}, from a saved result.", note=True)


def methods(table: TableRecord) -> Iterator[str]:
    """Refuse: only the result that the table came from knows its methods."""
    raise ValueError("A bare table has no methods to describe. Use the result that it came from.")
