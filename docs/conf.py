"""Build the manual, running the example notebooks: sphinx-build -W docs docs/_build"""

import argparse
import shutil
from pathlib import Path

import bayesbench
from bayesbench.cli import build_parser

project, release = "bayesbench", bayesbench.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "pydata_sphinx_theme"
html_show_copyright = False
exclude_patterns = ["_build", "jupyter_execute"]
default_role = "py:obj"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_timeout = 300
nb_execution_raise_on_error = True
nb_output_stderr = "remove"
# The manual has no kernel, so a widget appears as its static result.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]
nb_ipywidgets_js = {}

here = Path(__file__).parent
generated = here / "generated"
generated.mkdir(exist_ok=True)
examples = here.parent / "examples"
for source in (*examples.glob("*.ipynb"), examples / "simulate_slopes.py"):
    shutil.copy(source, generated)
(commands,) = (x for x in build_parser()._actions if isinstance(x, argparse._SubParsersAction))
for name, command in commands.choices.items():
    (generated / f"{name}.txt").write_text(command.format_help(), encoding="utf-8")
