"""Install from a wheel and from a git URL, outside the checkout, then run every command.

Run by the interpreter of a test environment, whose dependencies the fresh installs reuse.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KEYS = "--scenario n,errors --replicate seed --failures drop"
STUDY = f"--score sqerr --better lower {KEYS} --seed 1"
# Each command, the options that follow the example's file, and what it must print.
COMMANDS = {
    "compare": (f"huber ols {STUDY}", "huber is better than ols"),
    "rank": (STUDY, "Ranking of 5 methods"),
    "report": (f"{STUDY} --methods huber,ols", "Wrote report.html"),
    "performance": (f"--estimate estimate --se se --truth 1 {KEYS}", "overage"),
    "calibrate": ("--statistic seconds", "utoff"),
}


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
        where = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
        script = "import bayesbench; print(bayesbench.example_path())"
        example = subprocess.check_output([sys.executable, "-c", script], **where).strip()
        assert example.startswith(str(site)), example
        for command, (options, expected) in COMMANDS.items():
            call = [site / "bin" / "bayesbench", command, example, *options.split()]
            printed = subprocess.check_output(call, **where)
            assert expected in printed, printed
        assert "The answer" in (folder / "report.html").read_text("utf-8")
        (folder / "report.html").unlink()
        print(f"Python {sys.version.split()[0]}: every command runs from the {name} install.")
