"""Everything that differs between PyMC 5 with ArviZ 0.23, and PyMC 6 with ArviZ 1."""

import importlib
from importlib.metadata import version
from typing import Any

from bayesbench.base.quiet import ignoring


def load(name: str) -> Any:
    """Import ArviZ, or a library that imports it, without ArviZ 0.x's notice of its successor."""
    with ignoring(message=r"\s*ArviZ is undergoing", category=FutureWarning):
        return importlib.import_module(name)


def arviz_container(tree: Any) -> Any:
    """Convert an ``xarray.DataTree`` to what the installed ArviZ takes."""
    # ArviZ 1 still has an InferenceData alias, so only the version tells the two apart.
    if version("arviz").startswith("0."):
        return load("arviz").InferenceData.from_datatree(tree)
    return tree
