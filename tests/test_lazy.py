import subprocess
import sys

import pytest

from bayesbench.lazy import load_alone


def test_a_fit_spares_the_rest_of_arviz_and_leaves_it_importable():
    script = """
import sys
import bayesbench as bb

fit = bb.example_study().compare("huber", "ols", seed=1)
assert not [name for name in sys.modules if name.startswith(("arviz", "xarray"))]

import arviz_stats.base

tau = fit.draws_of("tau").reshape(4, -1)
print(arviz_stats.base.array_stats.ess(tau) / fit.convergence().loc["tau", "ess"])
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert float(run.stdout) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("name", ["no_such_package.part", "json.no_such_part"])
def test_a_missing_module_is_named(name):
    with pytest.raises(ModuleNotFoundError, match=name):
        load_alone(name)
