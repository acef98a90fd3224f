"""Install from a wheel and from a git URL, outside the checkout, then compare and report.

Run by the interpreter of a test environment, whose dependencies the fresh installs reuse.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCRIPT = """
import bayesbench as bb
print(bb.__file__)
print(bb.example_study().compare("huber", "ols", seed=1))
bb.example_study().report("report.html")
"""


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, arguments), "-q", "--no-deps"], check=True
    )


with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    pip("wheel", ROOT, "-w", folder)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0] for name in archive.namelist() if ".dist-info/" not in name}
    assert tops == {"bayesbench"}, tops

    for name, source in (("wheel", wheel), ("git", f"git+{ROOT.as_uri()}")):
        site = folder / name
        pip("install", source, "--target", site)
        environment = os.environ | {"PYTHONPATH": str(site)}
        printed = subprocess.check_output(
            [sys.executable, "-c", SCRIPT], cwd=folder, env=environment, text=True
        )
        assert printed.startswith(str(site)), printed
        assert "huber is better than ols" in printed, printed
        assert "The answer" in (folder / "report.html").read_text("utf-8")
        (folder / "report.html").unlink()
        print(f"Python {sys.version.split()[0]}: the {name} install compares and reports.")
