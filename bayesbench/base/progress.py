"""Tell the user about work that takes more than about two seconds."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

_BAR = "{desc}: {percentage:3.0f}% |{bar:20}| {remaining} left"
_MOST_WAITING = 256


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
    return list(progress(task, _results(executor, function, items), total))


def _results(
    executor: Executor, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """Only so many items wait at once, so that they need not all be in memory."""
    waiting: deque[Future[Any]] = deque()
    try:
        for item in items:
            waiting.append(executor.submit(function, item))
            if len(waiting) > _MOST_WAITING:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
