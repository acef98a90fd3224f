"""What a model is told about one contrast."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.data.arrays import Floats, Ints
from bayesbench.data.moments import Moments
from bayesbench.models.counts import Counts, PairedCounts
from bayesbench.models.targets import Target


@dataclass(frozen=True, eq=False)
class Evidence:
    """A contrast reduced to what its posterior depends on.

    Attributes
    ----------
    moments
        Of the contrast, by scenario.
    fixed, equal
        The average under the study's weights and under equal ones: a target for each
        independent stream of replicates, so two in an unpaired study.
    correlation
        Between scenarios' Monte Carlo errors; 0 unless seeds are shared.
    counts
        The outcomes, if scores are 0/1.
    wins, win_target
        The signs of the paired differences, if there are any, and their weighted average.
    factors
        One column for each regression term other than the intercept.
    replicates
        The scenario and the difference of each replicate, which only the Student likelihood needs.
    """

    moments: Moments
    fixed: tuple[Target, ...]
    equal: tuple[Target, ...]
    correlation: float
    counts: Counts | None
    wins: PairedCounts | None
    win_target: Target | None
    factors: Floats
    replicates: tuple[Ints, Floats] | None = None

    @property
    def weights(self) -> Floats:
        """The study's target weights."""
        return self.fixed[0].weights

    def canonical(self, may_flip: bool) -> tuple["Evidence", Ints, int]:
        """Order the scenarios by their data and make the contrast positive.

        The same seed then gives the same draws whatever the labels, and mirrored draws when the
        methods are swapped. Returns the order and the sign that were applied.
        """
        moments = self.moments
        scale = np.abs(moments.mean).max() + np.sqrt(moments.variance.max()) or 1.0
        mean = (moments.mean / scale).round(10)
        sd = (np.sqrt(moments.variance) / scale).round(10)
        clues = np.append(np.round([mean.sum(), (mean**3).sum()], 8), mean)
        sign = -1 if may_flip and clues[(clues != 0).argmax()] < 0 else 1
        order = np.lexsort((sign * mean, sd, moments.df.round(6)))
        replicates = self.replicates
        oriented = Evidence(
            moments=replace(moments, mean=sign * moments.mean).take(order),
            fixed=tuple(target.take(order) for target in self.fixed[::sign]),
            equal=self.equal[::sign],
            correlation=self.correlation,
            counts=self.counts and self.counts.oriented(order, sign),
            wins=self.wins and self.wins.oriented(order, sign),
            win_target=self.win_target and self.win_target.take(order),
            factors=self.factors[order],
            replicates=replicates and (np.argsort(order)[replicates[0]], sign * replicates[1]),
        )
        return oriented, order, sign

    @property
    def independent_part(self) -> Moments:
        """The moments less the error that all scenarios share, with no zero variance."""
        moments = self.moments
        if self.counts:
            # Rare events leave many variances at 0; half an event keeps them honest.
            moments = replace(moments, variance=moments.variance + 0.5 / (moments.count + 1))
        return replace(moments.floored(), count=moments.count / (1 - self.correlation))
