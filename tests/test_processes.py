"""Fits from threads and processes, with no cache or no right to write, and under limits."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from tests.support import fit_differences, study_from

SCRIPT = (
    "import bayesbench as bb; print(bb.example_study().compare('huber', 'ols', "
    "seed=1).posterior['tau'].to_numpy().mean())"
)


def tau(seed):
    return bb.example_study().compare("huber", "ols", seed=seed).posterior["tau"].to_numpy().mean()


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("kind", ["thread", *multiprocessing.get_all_start_methods()[:2]])
def test_threads_and_processes_agree(kind):
    expected = [tau(seed) for seed in range(3)]
    context = {} if kind == "thread" else {"mp_context": multiprocessing.get_context(kind)}
    with (ProcessPoolExecutor if context else ThreadPoolExecutor)(2, **context) as pool:
        assert list(pool.map(tau, range(3))) == expected
        fit = bb.example_study().compare("huber", "ols", seed=1)
        assert (
            fit.sensitivity(effects=True, executor=pool)
            .summary()
            .equals(fit.sensitivity(effects=True).summary())
        )


def start(script, cwd=None, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=cwd,
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


@pytest.mark.long
def test_many_processes_can_start_on_an_empty_cache(tmp_path):
    first = [
        x.communicate() for x in [start(SCRIPT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(3)]
    ]
    later = start(SCRIPT, NUMBA_CACHE_DIR=str(tmp_path)).communicate()
    assert {out for out, _ in first} == {later[0]} == {f"{tau(1)}\n"}
    assert any("compiling the sampler" in error for _, error in first)
    assert later[1] == ""


@pytest.mark.long
def test_an_install_with_nowhere_to_cache(tmp_path):
    """A file in place of each cache folder stops even root from writing there."""
    shutil.copytree(
        Path(bb.__file__).parent,
        tmp_path / "bayesbench",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    blocked = tmp_path / "bayesbench" / "models" / "__pycache__"
    blocked.touch()
    process = start(
        SCRIPT, tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR=""
    )
    assert process.communicate()[0] == f"{tau(1)}\n"


def test_the_library_leaves_the_interpreter_alone():
    """It steers no collector, replaces no import, and keeps the filters that its imports add."""
    script = """
import gc, sys, warnings

class Meddler:
    def find_spec(self, name, *_):
        if name in {"numba", "pymc"}:
            assert gc.isenabled(), name
            warnings.filterwarnings("ignore", f"added while importing {name}")

sys.meta_path.insert(0, Meddler())
before = gc.get_threshold(), gc.get_freeze_count()
import bayesbench as bb

fit = bb.example_study().compare("huber", "ols", seed=1)
str(fit)
assert not [name for name in sys.modules if name.startswith(("arviz", "xarray"))]
fit.to_pymc()
assert (gc.get_threshold(), gc.get_freeze_count()) == before
patterns = [x[1].pattern for x in warnings.filters if hasattr(x[1], "pattern")]
assert not [x for x in patterns if "ArviZ" in x]
print(sorted(x.split()[-1] for x in patterns if x.startswith("added")))
"""
    printed, errors = start(script).communicate()
    assert printed == "['numba', 'pymc']\n", errors
    assert "ArviZ" not in errors


def test_a_cache_left_by_another_release_is_not_read(tmp_path):
    """numba would unpickle its index, and fail on the argument's type, which has a new name."""
    for release, kind in ((1, "Before"), (2, "Afterwards")):
        (tmp_path / "kernels.py").write_text(f"""
import typing
from bayesbench.models import compiling
compiling._SOURCES = {release}
{kind} = typing.NamedTuple("{kind}", [("x", float)])
@compiling.kernel
def double(given):
    return 2 * given.x
print(double({kind}(2.0)))
""")
        printed, errors = start("import kernels", tmp_path).communicate()
        assert printed == "4.0\n", errors


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_stops_the_chains():
    tau(1)  # fills the compile cache
    script = (
        "import signal, bayesbench as bb; from bayesbench.models import chains\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "chains.WARMUP = 10**12; bb.example_study().compare('huber', 'ols')"
    )
    with start(script) as process:
        assert "sampling" in process.stderr.read(12)  # the progress bar has appeared
        process.send_signal(signal.SIGINT)
        try:
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_requests_past_a_limit_are_refused():
    rows = np.arange(250_000)
    table = pd.DataFrame(
        {"method": rows % 2, "scenario": 1, "replicate": rows // 2, "id": rows, "score": 0.5}
    )
    with pytest.raises(ValueError, match=r"limit of 1,000\. Is it a row id"):
        study_from(table, method="id")
    with pytest.raises(ValueError, match=r"limit of 100,000\. Is it a row id"):
        study_from(table, scenario="id")
    with pytest.raises(ValueError, match="can be at most 300"):
        study_from(table.assign(method=rows % 500, replicate=rows // 500)).rank()
    with pytest.raises(ValueError, match="draws can be at most"):
        fit_differences([[1, 2]], draws=10**9)
    with pytest.raises(ValueError, match=r"GB of memory.*fewer draws"):
        fit_differences(np.ones((200, 2)) * [1, 2], draws=10**6)
