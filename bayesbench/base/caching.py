"""``cached_property`` without the lock that Python 3.11 shares among all instances of a class.

On a Dask worker, one fit would hold that lock while it waits for its chunks, and another would
fill the worker's only slot while it waits for the lock, so that neither ends.
"""

# ruff: noqa: TID251
import functools
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    def cached_property(method: Callable[[Any], Any]) -> Any:
        """Compute an attribute when it is first read; racing threads may each compute it."""
        attribute = functools.cached_property(method)
        attribute.lock = nullcontext()
        return attribute
