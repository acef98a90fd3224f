"""Compare two methods when only each scenario's estimate and error are known."""

from typing import Any

from bayesbench.api.comparison import Comparison
from bayesbench.base import checks
from bayesbench.base.arrays import Label
from bayesbench.base.options import Better
from bayesbench.data.columns import Columns, names
from bayesbench.data.design import Design
from bayesbench.data.read import read_table
from bayesbench.data.scenarios import Weights
from bayesbench.data.summaries import SummaryTable
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.options import CompareOptions
from bayesbench.models.spec import Model


def compare_summaries(
    data: object,
    *,
    estimate: str,
    better: Better,
    se: str | None = None,
    sd: str | None = None,
    count: str | None = None,
    scenario: Columns = None,
    weights: Weights = None,
    a: Label = "a",
    b: Label = "b",
    units: str | None = None,
    model: Model | None = None,
    seed: int | None = None,
    **options: Any,
) -> Comparison:
    """Compare two methods from one estimate of ``a - b`` per scenario.

    Parameters
    ----------
    data
        A table with a row for each scenario, from any source that `Study` reads.
    estimate
        The column of estimated contrasts.
    better
        Whether ``"higher"`` or ``"lower"`` estimates favour ``a``.
    se, sd, count
        Columns that give the error: standard errors, taken as known; or the SD of the paired
        differences together with the replicate count.
    scenario
        Columns that label the rows.
    weights, units
        As in `Study`.
    a, b
        What to call the methods.
    model, seed
        As in `Study.compare`.
    **options
        ``target``, ``margin``, ``factors``, ``sampler``, ``draws`` and ``chains``, as in
        `Study.compare`.

    Returns
    -------
    Comparison
        With no win rate, and no checks on single replicates.

    Examples
    --------
    >>> import pandas as pd
    >>> trials = pd.DataFrame({"gain": [0.4, 0.1, 0.3], "error": [0.1, 0.1, 0.2]})
    >>> compare_summaries(trials, estimate="gain", se="error", better="higher", seed=1).targets
    ['fixed', 'population', 'new_scenario']
    """
    if options.pop("scale", "difference") != "difference":
        raise ValueError("compare_summaries takes differences. For ratios, pass their logarithms.")
    design = Design(score=estimate, better=better, scenario=names(scenario), units=units)
    checked = CompareOptions(
        model=Model() if model is None else model, seed=checks.seed(seed), **options
    )
    frame = read_table(data, design.scenario, [estimate])
    table = SummaryTable.build(frame, design, weights, se, sd, count)
    contrast = Contrast.of_summaries(table, a, b)
    contrast.require_use_for_weights()
    return Comparison(Fit.of(contrast, checked))
