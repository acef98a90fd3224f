"""Tell the user about work that takes more than about two seconds."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import Any

_BAR = "{desc}: {percentage:3.0f}% |{bar:20}| {remaining} left"


def announce(pause: str) -> None:
    """Say why there will be a pause whose length cannot be measured."""
    print(f"bayesbench: {pause}", file=sys.stderr, flush=True)


def progress(
    task: str, items: Iterable[Any] | None = None, total: int | None = None, layout: str = _BAR
) -> Any:
    """Return a ``tqdm`` bar on standard error, which appears late and clears itself."""
    from tqdm import tqdm

    pause = 0.5 if sys.stderr and sys.stderr.isatty() else 3  # spare logs and notebooks
    return tqdm(items, task, total, leave=False, mininterval=pause, delay=2, bar_format=layout)


def map_tasks(
    task: str,
    function: Callable[[Any], Any],
    items: Iterable[Any],
    total: int,
    executor: Executor | None,
) -> list[Any]:
    """Apply ``function`` to each item in order, here or on an executor, showing progress."""
    if executor is None:
        return [function(item) for item in progress(task, items, total)]
    if not isinstance(executor, Executor):
        raise TypeError(
            "executor must be a concurrent.futures executor (for Dask, client.get_executor()), "
            f"not {type(executor).__name__}."
        )
    futures = [executor.submit(function, item) for item in items]
    try:
        return [future.result() for future in progress(task, futures)]
    finally:
        for future in futures:
            future.cancel()
