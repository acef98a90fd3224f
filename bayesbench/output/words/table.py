"""A bare table, rounded by its standard errors."""

from collections.abc import Iterator

from bayesbench.analysis.table import TableRecord
from bayesbench.output import digits
from bayesbench.output.page import Block, Table


def page(table: TableRecord) -> Iterator[Block]:
    """The table alone."""
    yield Table.of(digits.as_text(table.frame))


def methods(table: TableRecord) -> Iterator[str]:
    """Refuse: only the result that the table came from knows its methods."""
    raise ValueError("A bare table has no methods to describe. Use the result that it came from.")
