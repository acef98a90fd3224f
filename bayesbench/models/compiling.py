"""Compile kernels once, keep them on disk, and say why the first run pauses."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from bayesbench.base.progress import announce

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Sums may be reordered, and so vectorised; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_SOURCES = zlib.crc32(b"".join(x.read_bytes() for x in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Kernel) -> Kernel:
    """Compile a function that Python calls, with a cache named after this package's sources.

    numba notices edits to the function's own file only, and not to those of its steps. It also
    unpickles an index before it checks that it is current, which fails on a renamed type.
    """
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        return cast(Kernel, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Kernel, numba.njit(**_OPTIONS)(function))


def step(function: Kernel) -> Kernel:
    """Compile a function that only kernels call, as part of each of them.

    A real call would count references to every array passed, which makes the sampler about a
    quarter slower.
    """
    return register_jitable(forceinline=True, **_OPTIONS)(function)


class _Notice(event.Listener):
    """Numba reports a compilation only when its cache has no answer."""

    given = False

    def on_start(self, event: Any) -> None:
        # Every compilation in the process comes here, and generated code has no module.
        function = getattr(event.data["dispatcher"], "py_func", None)
        if not self.given and str(getattr(function, "__module__", "")).startswith("bayesbench"):
            self.given = True
            announce("compiling the sampler. It takes a few seconds, once per install.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
