"""What a model is told about one contrast."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.base.arrays import Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.classical.variances import SamplingVariance
from bayesbench.data.moments import Moments
from bayesbench.models.counts import Counts, PairedCounts
from bayesbench.models.spec import Model


@dataclass(frozen=True, eq=False)
class ModelData:
    """A contrast reduced to what its posterior depends on.

    Attributes
    ----------
    moments
        Of the contrast, by scenario.
    fixed, equal
        The variance of the average under the study's weights and under equal ones: one for
        each independent series of replicates, so two in an unpaired study.
    least_variance
        What to add to each scenario's variance, for outcomes whose spread can be 0 by chance.
    correlation
        Between scenarios' Monte Carlo errors; 0 unless seeds are shared.
    counts
        The outcomes, if scores are 0/1.
    wins, win_variance
        The signs of the paired differences, if there are any, and their average's variance.
    factors
        One column for each regression term other than the intercept.
    replicates
        The scenario and the difference of each replicate, if the likelihood needs them.
    """

    moments: Moments
    fixed: tuple[SamplingVariance, ...]
    equal: tuple[SamplingVariance, ...]
    least_variance: Floats
    correlation: float
    counts: Counts | None
    wins: PairedCounts | None
    win_variance: SamplingVariance | None
    factors: Floats
    replicates: tuple[Ints, Floats] | None = None

    @property
    def weights(self) -> Floats:
        """The study's target weights."""
        return self.fixed[0].weights

    @property
    def clustered(self) -> bool:
        """Whether the averages take their variance from whole seeds."""
        return any(variance.clustered for variance in self.equal)

    @property
    def bound(self) -> float:
        """The largest size that a contrast can have."""
        return self.counts.levels.step if self.counts else np.inf

    def wins_are_the_contrast(self, model: Model) -> bool:
        """Whether the net wins are the unbiased ``fixed`` over `bound`, as for single outcomes."""
        return bool(self.counts and not self.counts.levels.averaged and model.adaptive)

    def canonical(self, may_flip: bool) -> tuple["ModelData", Ints, int]:
        """Order the scenarios by their data and make the contrast positive.

        The same seed then gives the same draws whatever the labels, and mirrored draws when the
        methods are swapped. Returns the order and the sign that were applied.
        """
        moments = self.moments
        scale = np.abs(moments.mean).max() + np.sqrt(moments.variance.max()) or 1.0
        # Rounding keeps floating-point noise from deciding the order or the sign.
        mean = (moments.mean / scale).round(10)
        sd = (np.sqrt(moments.variance) / scale).round(10)
        # Each of these changes sign when the methods are swapped. The first that is not 0 decides.
        odd_statistics = np.append(np.round([mean.sum(), (mean**3).sum()], 8), mean)
        deciding = next((value for value in odd_statistics if value != 0), 0.0)
        sign = -1 if may_flip and deciding < 0 else 1
        order = np.lexsort((sign * mean, sd, moments.df.round(6)))
        fixed, equal, replicates = self.fixed, self.equal, self.replicates
        if sign < 0:  # swapping the methods swaps an unpaired study's two series
            fixed, equal = fixed[::-1], equal[::-1]
        if replicates:
            scenario, differences = replicates
            replicates = np.argsort(order)[scenario], sign * differences
        oriented = ModelData(
            moments=replace(moments, mean=sign * moments.mean).take(order),
            fixed=tuple(variance.take(order) for variance in fixed),
            equal=equal,
            least_variance=self.least_variance[order],
            correlation=self.correlation,
            counts=self.counts.oriented(order, sign) if self.counts else None,
            wins=self.wins.oriented(order, sign) if self.wins else None,
            win_variance=self.win_variance.take(order) if self.win_variance else None,
            factors=self.factors[order],
            replicates=replicates,
        )
        return oriented, order, sign

    @cached_property
    def independent_part(self) -> Moments:
        """The moments less the error that all scenarios share, with no zero variance."""
        moments = replace(self.moments, variance=self.moments.variance + self.least_variance)
        return replace(moments.floored(), count=moments.count / (1 - self.correlation))

    @property
    def loading(self) -> Floats:
        """The SD of the error that each scenario shares with the others."""
        return np.sqrt(self.correlation * self.moments.error)

    def variance_df(self, kurtosis: float) -> Floats:
        r"""What each variance is worth when replicates have this ``kurtosis`` beyond the normal's.

        .. math:: 2 / d = 2 / (R - 1) + \kappa / R
        """
        df = self.moments.df
        return df / (1 + kurtosis / 2 * (1 - 1 / (df + 1)))
