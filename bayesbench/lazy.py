"""Import heavy modules at the moment that they are needed, and no more of them than is needed."""

import builtins
import gc
import importlib
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

# More frozen objects than this means that the program froze some, and they must stay so.
_FROZEN_BY_PYTHON = 1000


def load(name: str) -> Any:
    """Import a module, quickly and quietly.

    ArviZ 0.x announces its successor on import, which is no concern of users.
    """
    if name in sys.modules:
        return importlib.import_module(name)
    with _collection_paused(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        return importlib.import_module(name)


@cache
def load_alone(name: str) -> Any:
    """Run a private copy of a submodule and of the siblings that it uses, but not their packages.

    ArviZ's array functions need only SciPy, yet their package also imports its whole xarray
    interface, which is an eighth of a short script. ``sys.modules`` never sees the copies.
    """
    top, *folders, _ = name.split(".")
    package, root = ".".join([top, *folders]), find_spec(top)
    homes = (root and root.submodule_search_locations) or []
    spec = PathFinder.find_spec(name, [str(Path(home, *folders)) for home in homes])
    if not (spec and spec.loader):
        raise ModuleNotFoundError(f"No module named '{name}'. Reinstall bayesbench.", name=name)

    def import_(wanted: str, scope: Any, local: Any, names: Any, level: int) -> Any:
        if names and wanted.rpartition(".")[0] == package:
            return load_alone(wanted)
        return __import__(wanted, scope, local, names, level)

    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}
    with _collection_paused():
        spec.loader.exec_module(module)
    return module


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Garbage collection finds nothing among fresh modules, yet takes a fifth of their import.

    It resumes in full. With the collector off or frozen at exit, open files are not flushed.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_freeze_count() < _FROZEN_BY_PYTHON:
            # This files the new objects as old ones, without the three passes that would age them.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
