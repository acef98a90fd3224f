"""A progress bar that appears only once work has taken two seconds."""

from collections.abc import Iterable
from typing import Any


def progress(task: str, items: Iterable[Any] | None = None, total: int | None = None) -> Any:
    """Return a ``tqdm`` bar on standard error, which clears itself when done."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}% |{bar:20}| {remaining} left"
    return tqdm(items, desc=task, total=total, delay=2, leave=False, bar_format=layout)
