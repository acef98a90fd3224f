"""Restore a saved result."""

import os
from typing import Any

from bayesbench.analysis.calibration.record import CalibrationRecord
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.analysis.table import TableRecord
from bayesbench.api.calibration import Calibration
from bayesbench.api.comparison import Comparison
from bayesbench.api.performance import Performance
from bayesbench.api.plan import Plan
from bayesbench.api.ranking import Ranking
from bayesbench.api.result import Result, Table
from bayesbench.api.sensitivity import Sensitivity
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.record import Record
from bayesbench.output.storage import netcdf

_RESULTS: dict[type[Record], type[Result[Any]]] = {
    Fit: Comparison,
    RankingFit: Ranking,
    PerformanceRecord: Performance,
    CalibrationRecord: Calibration,
    SweepRecord: Sensitivity,
    PlanRecord: Plan,
    TableRecord: Table,
}


def load(path: str | os.PathLike[str]) -> Any:
    """Restore a result from the file that its ``save`` wrote, in this or an earlier release.

    Nothing is sampled again, and nothing in the file is run. Figures that the file holds are shown
    as they were saved. Any other is computed from the saved scores and draws; if another release
    made the result, its text then says so, and a table names this release in
    ``attrs["computed_by"]``.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    Comparison, Ranking, Performance, Calibration, Sensitivity, Plan or Table
        The kind that was saved.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import bayesbench as bb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bb.calibrate(range(1, 1001)).save(pathlib.Path(folder, "cutoff.nc"))
    ...     load(pathlib.Path(folder, "cutoff.nc")).cutoff
    962.0
    """
    record = netcdf.load(path)
    result = object.__new__(_RESULTS[type(record)])
    Result.__init__(result, record)  # a Table's own constructor takes a frame
    return result
