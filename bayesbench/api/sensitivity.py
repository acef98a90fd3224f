"""An analysis repeated under other choices."""

from typing import TYPE_CHECKING

import pandas as pd

from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.api.result import Plottable

if TYPE_CHECKING:
    import xarray as xr


class Sensitivity(Plottable[SweepRecord]):
    """An analysis repeated under other choices, with both approaches side by side.

    `Comparison.sensitivity` and `Ranking.sensitivity` make one.

    Plots: sweep, curve, map.
    """

    @property
    def skipped(self) -> dict[str, str]:
        """The reason for each axis or choice that did not apply."""
        return dict(self._record.skipped)

    @property
    def null(self) -> float | None:
        """The estimate that means no difference; a ranking has none."""
        return self._record.null

    def summary(self) -> pd.DataFrame:
        """The answer under every choice, starting with the one that was reported.

        Returns
        -------
        pandas.DataFrame
            Indexed by (``axis``, ``choice``, ``target``, ``approach``), with ``estimate``, ``se``,
            ``lower``, ``upper``, ``verdict``, ``flipped`` and ``changes_question``. A comparison
            adds rows for ``tau``, and ``p_better``, ``draws`` (reused or refitted) and, with a
            margin, ``p_equivalent`` and ``p_superior``. A ranking adds ``winner`` and ``p_best``.
            ``changes_question`` marks choices that ask something else, such as other weights.
        """
        return self._record.rows.copy()

    def flips(self) -> pd.DataFrame:
        """The rows whose verdict or winner differs from the reported one, beyond sampler noise.

        Returns
        -------
        pandas.DataFrame
            Those rows of `summary`, with ``reported_verdict`` and, for a ranking,
            ``reported_winner`` in place of ``flipped``.

        Examples
        --------
        >>> import bayesbench as bb
        >>> fit = bb.example_study().compare("huber", "ols", margin=0.005, seed=1)
        >>> fit.sensitivity(margin=[0.05]).flips()["verdict"].iloc[0]
        'equivalent'
        """
        return self._record.flips()

    def moves(self) -> pd.DataFrame:
        """The rows that differ materially from the reported one, whatever their verdict.

        Either the estimate changed by a quarter of its size, with one of the two outside the
        other's interval, or the interval's width halved or doubled.

        Returns
        -------
        pandas.DataFrame
            Indexed as `summary`, with ``estimate``, ``lower``, ``upper``, the same with the prefix
            ``reported_``, and ``changes_question``. Choices in other units are never among them.
        """
        return self._record.moves()

    def to_xarray(self) -> "xr.Dataset":
        """The summary as a labelled array.

        Returns
        -------
        xarray.Dataset
            By ``variant``, ``target`` and ``approach``. Crossed axes instead get a dimension each,
            named ``<axis>_choice``, with no baseline.
        """
        return self._record.to_xarray()
