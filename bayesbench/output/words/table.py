"""A bare table, rounded by its standard errors."""

from collections.abc import Iterator

from bayesbench.analysis import result
from bayesbench.output import digits
from bayesbench.output.page import Block, Table


def page(table: result.Table) -> Iterator[Block]:
    """The table alone."""
    yield Table.of(digits.as_text(table.frame))
