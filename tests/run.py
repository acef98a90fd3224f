"""Run the tests, in an environment that this script makes. Arguments go to pytest.

python tests/run.py
"""

import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    python = runpy.run_path(str(ROOT / "examples" / "run.py"))["environment"]("test")
    command = [python, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4", *sys.argv[1:]]
    sys.exit(subprocess.call(command, cwd=ROOT))
