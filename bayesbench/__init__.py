"""Compare methods in simulation studies: hierarchical posteriors beside classical intervals.

Names are imported on first use, so ``import bayesbench`` costs nothing.
"""

from typing import TYPE_CHECKING, Any

from bayesbench.lazy import load

__version__ = "0.1.0"

if TYPE_CHECKING:
    from bayesbench import classical
    from bayesbench.analysis.comparison import Comparison
    from bayesbench.analysis.performance import Performance
    from bayesbench.analysis.ranking.result import Ranking
    from bayesbench.analysis.result import Table
    from bayesbench.data.design import Fallback
    from bayesbench.models.priors import Prior
    from bayesbench.models.spec import Model
    from bayesbench.study import Study, compare_summaries, example_path, example_study, performance

_HOMES = {
    "Comparison": "analysis.comparison",
    "Fallback": "data.design",
    "Model": "models.spec",
    "Performance": "analysis.performance",
    "Prior": "models.priors",
    "Ranking": "analysis.ranking.result",
    "Study": "study",
    "Table": "analysis.result",
    "compare_summaries": "study",
    "example_path": "study",
    "example_study": "study",
    "performance": "study",
}

__all__ = ['Comparison', 'Fallback', 'Model', 'Performance', 'Prior', 'Ranking', 'Study', 'Table', 'classical', 'compare_summaries', 'example_path', 'example_study', 'performance']


def __getattr__(name: str) -> Any:
    if name == "classical":
        return load("bayesbench.classical")
    if name in _HOMES:
        return getattr(load(f"bayesbench.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'bayesbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
