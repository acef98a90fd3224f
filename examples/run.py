"""Run a comparison on the example study, in an environment that this script makes.

    python examples/run.py

It needs only Python 3.11 or later. The environment is kept in the checkout, as ``.venv-3.x``.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMPARISON = (
    "compare bayesbench/data/example.csv.gz huber ols --score sqerr --better lower "
    "--scenario n,errors --replicate seed --failures fallback:ols --seed 1"
)


def environment(extra=""):
    """Return the Python of an environment that has this checkout installed, with ``extra``."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before the install that would say so)
        sys.exit("bayesbench needs Python 3.11 or later.")
    folder = ROOT / f".venv-{sys.version_info.major}.{sys.version_info.minor}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed, wanted = folder / f"installed-{extra}.toml", (ROOT / "pyproject.toml").read_bytes()
    if not (installed.exists() and installed.read_bytes() == wanted):
        print(f"Installing into {folder.name}; this takes a minute or two.", file=sys.stderr)
        if not python.exists():
            venv.create(folder, with_pip=True)
        target = f".[{extra}]" if extra else "."
        if status := subprocess.call(
            [python, "-m", "pip", "install", "-q", "-e", target], cwd=ROOT
        ):
            sys.exit(status)
        installed.write_bytes(wanted)
    return python


if __name__ == "__main__":
    sys.exit(subprocess.call([environment(), "-m", "bayesbench", *COMPARISON.split()], cwd=ROOT))
