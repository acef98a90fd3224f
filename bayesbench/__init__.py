"""Compare methods in simulation studies: hierarchical posteriors beside classical intervals.

Names are imported on first use, so ``import bayesbench`` costs nothing.
"""

from typing import TYPE_CHECKING, Any

from bayesbench import lazy

__version__ = "0.1.1"

if TYPE_CHECKING:
    from bayesbench import classical
    from bayesbench.analysis.calibration.result import Calibration, calibrate
    from bayesbench.analysis.comparison import Comparison
    from bayesbench.analysis.performance import Performance, performance
    from bayesbench.analysis.planning.plan import Plan
    from bayesbench.analysis.ranking.result import Ranking
    from bayesbench.analysis.result import Table
    from bayesbench.analysis.sensitivity.sweep import Sensitivity
    from bayesbench.analysis.summaries import compare_summaries
    from bayesbench.data.design import Fallback
    from bayesbench.models.priors import Prior
    from bayesbench.models.spec import Model
    from bayesbench.output.storage import load
    from bayesbench.study import Study, example_path, example_study

_HOMES = {
    "Calibration": "analysis.calibration.result",
    "Comparison": "analysis.comparison",
    "Fallback": "data.design",
    "Model": "models.spec",
    "Performance": "analysis.performance",
    "Plan": "analysis.planning.plan",
    "Prior": "models.priors",
    "Ranking": "analysis.ranking.result",
    "Sensitivity": "analysis.sensitivity.sweep",
    "Study": "study",
    "Table": "analysis.result",
    "calibrate": "analysis.calibration.result",
    "compare_summaries": "analysis.summaries",
    "example_path": "study",
    "example_study": "study",
    "load": "output.storage",
    "performance": "analysis.performance",
}

__all__ = [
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
        return lazy.load("bayesbench.classical")
    if name in _HOMES:
        return getattr(lazy.load(f"bayesbench.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'bayesbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
