r"""The regression of the effects on scenario factors, whose levels may differ in heterogeneity.

Given one draw of the effects, with least-squares residuals :math:`e` and hat matrix :math:`H`,

.. math::
    \sigma_s^2 = G^2 \frac{\sum_j K_{sj} e_j^2}{\sum_j K_{sj} e_j^{*2}}, \qquad
    \beta = (X^\top X)^{-1} X^\top (\delta + \sigma z), \qquad K_{sj} \approx H_{sj}^2

:math:`z` is standard normal, and :math:`e^*` holds the residuals of another such draw. :math:`G` is
the factor by which unseen scenarios and heavy tails widen tau. Apart from it, this is the
Behrens-Fisher posterior for a single factor, with a variance for each level. With a constant
:math:`K`, as for normal effects, it is the textbook posterior. The general form is our own.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesbench.base.arrays import Floats

# Each variance borrows this many degrees of freedom from all scenarios, so that a level with a
# single scenario has one.
_BORROWED_DF = 0.2


class Regression(NamedTuple):
    """A design, factorised.

    Attributes
    ----------
    basis
        Orthonormal columns that span it.
    solution
        Effects times this are their least-squares coefficients.
    likeness
        Times its own transpose, it is :math:`K`.
    """

    basis: Any
    solution: Any
    likeness: Any

    @classmethod
    def of(cls, factors: Floats, equal_variances: bool) -> "Regression":
        """``factors`` has a column for each term but the intercept."""
        basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(factors)), factors]))
        likeness: Floats = np.ones((len(basis), 1))
        if not equal_variances:
            # The factorisation leaves no more columns than there are scenarios.
            likeness = np.linalg.qr(_features(basis, len(basis)).T, mode="r").T
        return cls(basis, np.linalg.solve(triangle, basis.T).T, likeness)

    def draw(
        self, effect: Any, noise: Any, null: Any, wider: Any, gap: Any
    ) -> tuple[Any, Any, Any]:
        """The coefficients, each scenario's residual SD, and the pooled one.

        ``noise`` and ``null`` are standard normal, and shaped like ``effect``. ``wider`` is
        :math:`G`, with a value for each draw. Under a prior on the mean, ``gap`` is the population
        less the effects' average, and the residuals take their share of it.
        """
        squares = [(x - (x @ self.basis) @ self.basis.T) ** 2 for x in (effect, null)]
        seen, by_chance = ((x @ self.likeness) @ self.likeness.T for x in squares)
        sd = wider[..., None] * abs(seen / by_chance) ** 0.5
        pooled = wider * (squares[0].sum(axis=-1) / squares[1].sum(axis=-1)) ** 0.5
        error = sd * noise
        if gap is not None:
            scenarios, terms = self.basis.shape[0], self.basis.shape[1]
            share = squares[0].sum(axis=-1) / (scenarios - terms) / effect.var(axis=-1, ddof=1)
            share = (share + 1 - abs(share - 1)) / 2  # at most 1
            shift = share * gap + (abs(1 - share) ** 0.5 - 1) * error.mean(axis=-1)
            error = error + sd**2 * (shift / (sd**2).mean(axis=-1))[..., None]
        return (effect + error) @ self.solution, sd, pooled


def _features(rows: Floats, scenarios: int) -> Floats:
    """Rows whose inner products are the squares of those of ``rows``, and the borrowed part."""
    i, j = np.triu_indices(rows.shape[1])
    products = rows[:, i] * rows[:, j] * np.where(i == j, 1, np.sqrt(2))
    return np.column_stack([products, np.vecdot(rows, rows) * np.sqrt(_BORROWED_DF / scenarios)])


def residual_sd_at(settings: Floats, design: Floats, sd: Floats) -> Floats:
    """Draws of the residual SD at new rows of the design, from those of the scenarios."""
    basis, triangle = np.linalg.qr(design)
    rows = np.linalg.solve(triangle.T, settings.T).T
    likeness = _features(basis, len(basis)) @ _features(rows, len(basis)).T
    return np.asarray(np.sqrt(sd**2 @ (likeness / likeness.sum(axis=0))))
