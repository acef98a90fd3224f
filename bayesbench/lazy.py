"""Import heavy modules at the moment that they are needed."""

import gc
import importlib
import sys
import warnings
from typing import Any

# More frozen objects than this means that the program froze some, and they must stay so.
_FROZEN_BY_PYTHON = 1000


def load(name: str) -> Any:
    """Import a module, quickly and quietly.

    Garbage collection finds nothing among fresh modules yet takes a fifth of their import time,
    so it is paused. ArviZ 0.x announces its successor on import, which is no concern of users.
    """
    if name in sys.modules:
        return importlib.import_module(name)
    collecting = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
            return importlib.import_module(name)
    finally:
        if gc.get_freeze_count() < _FROZEN_BY_PYTHON:
            # This files the new objects as old ones, without the three passes that would age them.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
