"""Tell the user about work that takes more than about two seconds."""

import sys
from collections.abc import Iterable
from typing import Any


def announce(pause: str) -> None:
    """Say why there will be a pause whose length cannot be measured."""
    print(f"bayesbench: {pause}", file=sys.stderr, flush=True)


def progress(task: str, items: Iterable[Any] | None = None, total: int | None = None) -> Any:
    """Return a ``tqdm`` bar on standard error, which appears late and clears itself."""
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}% |{bar:20}| {remaining} left"
    return tqdm(items, desc=task, total=total, delay=2, leave=False, bar_format=layout)
