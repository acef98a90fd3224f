"""Compare methods in simulation studies: hierarchical posteriors beside classical intervals.

Names are imported on first use, so ``import bayesbench`` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from bayesbench.base.version import __version__ as __version__

if TYPE_CHECKING:
    from bayesbench import classical
    from bayesbench.api.calibration import Calibration, calibrate
    from bayesbench.api.comparison import Comparison
    from bayesbench.api.loading import load
    from bayesbench.api.performance import Performance, performance
    from bayesbench.api.plan import Plan
    from bayesbench.api.ranking import Ranking
    from bayesbench.api.result import Table
    from bayesbench.api.sensitivity import Sensitivity
    from bayesbench.api.study import Study, example_path, example_study
    from bayesbench.api.summaries import compare_summaries
    from bayesbench.data.failures import Fallback
    from bayesbench.data.normalization import Between
    from bayesbench.models.priors import Prior
    from bayesbench.models.spec import Model

_HOMES = {
    "Between": "data.normalization",
    "Calibration": "api.calibration",
    "Comparison": "api.comparison",
    "Fallback": "data.failures",
    "Model": "models.spec",
    "Performance": "api.performance",
    "Plan": "api.plan",
    "Prior": "models.priors",
    "Ranking": "api.ranking",
    "Sensitivity": "api.sensitivity",
    "Study": "api.study",
    "Table": "api.result",
    "calibrate": "api.calibration",
    "compare_summaries": "api.summaries",
    "example_path": "api.study",
    "example_study": "api.study",
    "load": "api.loading",
    "performance": "api.performance",
}

__all__ = [
    "Between",
    "Calibration",
    "Comparison",
    "Fallback",
    "Model",
    "Performance",
    "Plan",
    "Prior",
    "Ranking",
    "Sensitivity",
    "Study",
    "Table",
    "calibrate",
    "classical",
    "compare_summaries",
    "example_path",
    "example_study",
    "load",
    "performance",
]


def __getattr__(name: str) -> Any:
    if name == "classical":
        return importlib.import_module("bayesbench.classical")
    if name in _HOMES:
        return getattr(importlib.import_module(f"bayesbench.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'bayesbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
