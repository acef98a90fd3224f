"""Hide a library's notices that users can do nothing about, and leave every other filter alone."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def ignoring(**pattern: Any) -> Iterator[None]:
    """Ignore the warnings that match the keywords of `warnings.filterwarnings`, for a while.

    `warnings.catch_warnings` would also discard the filters that an import or another thread
    adds meanwhile. This takes back only its own.
    """
    before = list(warnings.filters)
    warnings.filterwarnings("ignore", **pattern)
    own = warnings.filters[0]
    try:
        yield
    finally:
        if own not in before and own in warnings.filters:
            warnings.filters.remove(own)  # type: ignore[attr-defined]
