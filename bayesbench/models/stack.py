"""Everything that differs between PyMC 5 with ArviZ 0.23, and PyMC 6 with ArviZ 1."""

import importlib
import warnings
from importlib.metadata import version
from typing import Any


def import_quietly(name: str) -> Any:
    """Import a module that may import ArviZ, whose 0.x versions announce their successor."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        return importlib.import_module(name)


def arviz_container(tree: Any) -> Any:
    """Convert an ``xarray.DataTree`` to what the installed ArviZ takes."""
    # ArviZ 1 still has an InferenceData alias, so only the version tells the two apart.
    if version("arviz").startswith("0."):
        return import_quietly("arviz").InferenceData.from_datatree(tree)
    return tree
