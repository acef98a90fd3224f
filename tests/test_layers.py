"""Imports point only toward earlier layers, form no circle, and keep each library to its layers.

Every import counts: at the top, inside a function, under TYPE_CHECKING, or by name.
"""

import ast
import graphlib
from pathlib import Path

import pytest

import bayesbench

PACKAGE = Path(bayesbench.__file__).parent
# A module belongs to its longest match here. It may import its own layer, and earlier tiers.
TIERS = [
    ["base"],
    ["data"],
    ["classical"],
    ["models"],
    ["estimation"],
    ["analysis.checks", "analysis.sensitivity", "analysis.planning"],
    [
        "analysis",
        "analysis.comparison",
        "analysis.ranking",
        "analysis.performance",
        "analysis.calibration",
    ],
    ["output"],
    ["output.words", "output.storage"],
    ["output.plots"],
    ["output.views"],
    ["output.drawing"],
    ["output.report", "output.notebook"],
    ["api"],
    [""],
    ["cli"],
    ["__main__"],
]
TIER = {layer: tier for tier, layers in enumerate(TIERS) for layer in layers}
FIRST_USER = {
    "scipy": "classical",
    "numba": "models",
    "pymc": "models",
    "nutpie": "models",
    "arviz_stats": "models",
    "matplotlib": "output.plots",
    "jinja2": "output.report",
    "gc": "cli",
}


def modules(package):
    paths = {
        path: path.relative_to(package).with_suffix("").parts for path in package.rglob("*.py")
    }
    return {".".join(x for x in parts if x != "__init__"): path for path, parts in paths.items()}


def names_imported(path):
    """Full names. One that is completed at run time ends in a dot."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                assert level == 0, f"{path} has a relative import"
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Call(
                ast.Name("load") | ast.Attribute(attr="import_module"),
                [ast.Constant(name) | ast.JoinedStr([ast.Constant(name), *_])],
            ):
                yield name


def import_graph(package):
    """For each module, the package's modules and the libraries that it imports."""
    known, graph = modules(package), {}
    for module, path in known.items():
        graph[module] = set()
        for name in names_imported(path):
            library, _, rest = name.partition(".")
            if library != "bayesbench":
                graph[module] |= {library} & FIRST_USER.keys()
            elif name.endswith("."):  # the package's own names also stand under TYPE_CHECKING
                graph[module] |= {x for x in known if rest and x.startswith(rest)}
            else:
                graph[module].add(rest if rest in known else rest.rpartition(".")[0])
    return graph


def layer_of(module):
    if module in FIRST_USER:
        return FIRST_USER[module]
    return max((x for x in TIER if f"{module}.".startswith(f"{x}.")), key=len)


def against_the_flow(graph):
    return {
        (module, imported)
        for module, imports in graph.items()
        for imported in imports
        if layer_of(imported) != layer_of(module)
        and TIER[layer_of(imported)] >= TIER[layer_of(module)]
    }


def test_imports_point_toward_earlier_layers():
    assert against_the_flow(import_graph(PACKAGE)) == set()


def test_there_is_no_import_circle():
    graph = import_graph(PACKAGE)
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(modules(PACKAGE))


@pytest.mark.parametrize(
    "source",
    [
        "if TYPE_CHECKING:\n    from bayesbench.analysis.comparison.summary import Row",
        "def later():\n    from bayesbench.analysis.comparison import summary",
        "importlib.import_module(f'bayesbench.analysis.comparison.{name}')",
    ],
)
def test_a_hidden_import_would_be_found(source, tmp_path):
    files = {
        "analysis/planning/plan.py": source,
        "analysis/comparison/summary.py": "import bayesbench.analysis.planning.plan",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    graph = import_graph(tmp_path)
    assert against_the_flow(graph) == {("analysis.planning.plan", "analysis.comparison.summary")}
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(graph).prepare()
