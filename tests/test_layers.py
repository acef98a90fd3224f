"""Imports point only toward earlier layers, and each layer keeps to its own libraries."""

import ast
from pathlib import Path

import bayesbench

PACKAGE = Path(bayesbench.__file__).parent
LAYERS = [
    "lazy",
    "caching",
    "data",
    "classical",
    "models",
    "analysis",
    "output",
    "study",
    "cli",
    "__init__",
    "__main__",
]
FIRST_USER = {
    "scipy": "classical",
    "numba": "models",
    "pymc": "models",
    "nutpie": "models",
    "arviz_stats": "analysis",
    "matplotlib": "output",
    "jinja2": "output",
}
# The one-line conveniences on results.
AGAINST_THE_FLOW = {("analysis/result.py", "output"), ("analysis/performance.py", "study")}


def imported(node):
    """The modules that a file imports when it runs, by statement or through ``load``."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            return
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names):
            yield from (f"{module}.{alias.name}" for alias in names)
        case ast.Call(
            ast.Name("load" | "load_alone"),
            [ast.Constant(name) | ast.JoinedStr([ast.Constant(name), *_])],
        ):
            yield name
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_import_direction():
    backward = set()
    for path in PACKAGE.rglob("*.py"):
        file = path.relative_to(PACKAGE)
        own = LAYERS.index(Path(file.parts[0]).stem)
        for name in imported(ast.parse(path.read_text("utf-8"))):
            library, _, rest = name.partition(".")
            layer = rest.split(".")[0] if library == "bayesbench" else FIRST_USER.get(library)
            if layer in LAYERS and LAYERS.index(layer) > own:
                backward.add((file.as_posix(), layer))
    assert backward == AGAINST_THE_FLOW
