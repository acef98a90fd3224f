"""Run the tests, in an environment that this script makes. Arguments go to pytest.

python tests/run.py         # all but the long simulations and compilations
python tests/run.py -m ""   # those too, as CI does
"""

import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    python = runpy.run_path(str(ROOT / "examples" / "run.py"))["environment"]("test")
    # The PyMC tests are slow and stand together, so idle workers take some of them over.
    parallel = ["-n", "auto", "--maxprocesses", "4", "--dist", "worksteal"]
    command = [python, "-m", "pytest", "-q", "-m", "not long", *parallel, *sys.argv[1:]]
    sys.exit(subprocess.call(command, cwd=ROOT))
