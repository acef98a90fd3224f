"""Inverse-variance random-effects meta-analysis and meta-regression."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import scipy  # its optimize is slow to import, and this way loads on first use
from numpy.typing import ArrayLike
from scipy import special

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.base.options import TauEstimator
from bayesbench.classical.interval import Interval, StudentT, same_length, scores, vector


@dataclass(frozen=True)
class RandomEffects(Interval):
    """An `Interval` for the pooled mean, and the heterogeneity around it.

    Attributes
    ----------
    tau2, tau
        The variance of the true effects, and its square root.
    tau2_lower, tau2_upper
        Q-profile limits for ``tau2``, at the same level.
    q
        Cochran's statistic.
    i2
        ``tau2 / (tau2 + typical_variance)``, a share between 0 and 1.
    typical_variance
        Higgins and Thompson's typical sampling variance.
    """

    tau2: float = np.nan
    q: float = np.nan
    i2: float = np.nan
    typical_variance: float = np.nan
    _q_profile: Callable[[float], float] = field(kw_only=True, repr=False, compare=False)

    @property
    def tau2_lower(self) -> float:
        """The lower Q-profile limit for tau squared."""
        return self._q_profile((1 - self.level) / 2)

    @property
    def tau2_upper(self) -> float:
        """The upper Q-profile limit for tau squared."""
        return self._q_profile((1 + self.level) / 2)

    @property
    def tau(self) -> float:
        """The standard deviation of the true effects."""
        return float(np.sqrt(self.tau2))


@dataclass(frozen=True, eq=False)
class MetaRegression:
    """A meta-regression fitted by REML.

    Attributes
    ----------
    coefficients
        One for each column of the design.
    covariance
        Their covariance, with Knapp and Hartung's scaling.
    df
        The degrees of freedom of their t: rows less columns.
    tau2
        The residual variance of the true effects.
    """

    coefficients: Floats
    covariance: Floats
    df: int
    tau2: float


@dataclass(frozen=True, eq=False)
class _WeightedFit:
    r"""Weighted least squares at one value of tau squared, with :math:`w_s = 1 / (v_s + \tau^2)`.

    .. math::
        P = W - W X (X^\top W X)^{-1} X^\top W, \qquad Q = y^\top P y, \qquad
        2 \ell_R = \log|W| - \log|X^\top W X| - Q

    ``restricted_score`` is twice the slope of :math:`\ell_R`: :math:`y^\top P^2 y - \mathrm{tr} P`.
    """

    coefficients: Floats
    covariance: Floats
    q: float
    trace_p: float
    restricted_score: float
    restricted_log_likelihood: float


def _fit(y: Floats, v: Floats, design: Floats, tau2: float) -> _WeightedFit:
    w = 1 / (v + tau2)
    basis, triangle = np.linalg.qr(design * np.sqrt(w)[:, None])
    inverse = np.linalg.inv(triangle)
    coefficients = inverse @ (basis.T @ (y * np.sqrt(w)))
    residual = y - design @ coefficients
    q, trace_p = float(w @ residual**2), float(w @ (1 - (basis**2).sum(axis=1)))
    log_likelihood = (np.log(w).sum() - q) / 2 - np.log(np.abs(np.diag(triangle))).sum()
    score = float(((w * residual) ** 2).sum()) - trace_p
    return _WeightedFit(coefficients, inverse @ inverse.T, q, trace_p, score, log_likelihood)


def _root(falling: Callable[[float], float], low: float, high: float) -> float:
    if falling(low) <= 0:
        return low
    while falling(high) > 0:
        high *= 4
    return float(scipy.optimize.brentq(falling, low, high, xtol=high * 1e-14, maxiter=500))


def _reml(y: Floats, v: Floats, design: Floats) -> float:
    # The restricted likelihood can have several modes, so a scan precedes the root search.
    # It runs from well below the least sampling variance to well above the total variation.
    grid = np.append(0, np.geomspace(v.min() / 10, 10 * (y.var() * len(y) + v.max()), 24))
    best = int(np.argmax([_fit(y, v, design, tau2).restricted_log_likelihood for tau2 in grid]))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return _root(lambda tau2: _fit(y, v, design, tau2).restricted_score, low, high)


def _tau2_at(y: Floats, v: Floats, q: float) -> float:
    """The tau squared at which the generalised Q falls to ``q``."""

    def excess(tau2: float) -> float:
        # The reciprocal of Q is nearly linear in tau squared, so the search takes few steps.
        w = 1 / (v + tau2)
        return 1 - q / max(float(w @ (y - w @ y / w.sum()) ** 2), 1e-300)

    return _root(excess, 0.0, float(y.var() * len(y) / q + v.min()))


def _q_profile(y: Floats, v: Floats, tail: float) -> float:
    """The tau squared at which Q has this upper tail area under its chi-squared."""
    return _tau2_at(y, v, special.chdtri(len(y) - 1, tail))


def _checked(estimates: ArrayLike, variances: ArrayLike) -> tuple[Floats, Floats]:
    y, v = scores("estimates", estimates), vector("variances", variances)
    same_length(estimates=y, variances=v)
    if (v <= 0).any():
        raise ValueError(
            f"variances must be above 0, but position {int((v <= 0).argmax())} is not: it would "
            "get infinite weight. compare_summaries handles zero variances."
        )
    return y, v


def random_effects(
    estimates: ArrayLike,
    variances: ArrayLike,
    level: float = 0.95,
    *,
    estimator: TauEstimator = "reml",
    knapp_hartung: bool = True,
) -> RandomEffects:
    r"""Pool estimates with weights :math:`1 / (v_s + \tau^2)`.

    Precise scenarios dominate this mean. Where noisy scenarios also have the large contrasts,
    it is far from their plain average, so it is offered for comparison only.

    Parameters
    ----------
    estimates, variances
        Each scenario's estimate :math:`y_s` and its sampling variance :math:`v_s`, above 0.
    level
        The confidence level, between 0 and 1.
    estimator
        ``"reml"``, ``"paule_mandel"`` or ``"dersimonian_laird"``, for :math:`\tau^2`. Only Paule
        and Mandel's solves the same equation as the Q-profile limits, and so lies between them.
    knapp_hartung
        Whether the limits use Knapp and Hartung's t and standard error, rather than the normal
        and the model-based one.

    Returns
    -------
    RandomEffects
        The pooled mean as ``estimate``, its ``se`` and ``df``, and the limits ``lower`` and
        ``upper``. Heterogeneity is in ``tau``, ``tau2``, ``tau2_lower``, ``tau2_upper``, ``q``,
        ``i2`` and ``typical_variance``.

    References
    ----------
    DerSimonian and Laird (1986). Meta-analysis in clinical trials. Controlled Clinical Trials 7,
    177-188.

    Higgins and Thompson (2002). Quantifying heterogeneity in a meta-analysis. Statistics in
    Medicine 21, 1539-1558.

    Knapp and Hartung (2003). Improved tests for a random effects meta-regression with a single
    covariate. Statistics in Medicine 22, 2693-2710.

    Paule and Mandel (1982). Consensus values and weighting factors. Journal of Research of the
    National Bureau of Standards 87, 377-385.

    Viechtbauer (2007). Confidence intervals for the amount of heterogeneity in meta-analysis.
    Statistics in Medicine 26, 37-52.

    Examples
    --------
    >>> round(random_effects([0.1, 0.3, 0.8], [0.01, 0.01, 0.01]).tau2, 4)
    0.12
    """
    checks.one_of("estimator", estimator, TauEstimator)
    y, v = _checked(estimates, variances)
    design, df = np.ones((len(y), 1)), len(y) - 1
    common = _fit(y, v, design, 0.0)
    tau2 = {
        "reml": lambda: _reml(y, v, design),
        "paule_mandel": lambda: _tau2_at(y, v, df),
        "dersimonian_laird": lambda: float(max((common.q - df) / common.trace_p, 0.0)),
    }[estimator]()
    fit = _fit(y, v, design, tau2)
    mean, se = float(fit.coefficients[0]), float(np.sqrt(fit.covariance[0, 0]))
    if knapp_hartung:
        limits = StudentT(mean, se * np.sqrt(fit.q / df), df, "Knapp-Hartung")(level)
    else:
        limits = StudentT(mean, se, np.inf, "random effects normal")(level)

    typical = float(df / common.trace_p)
    return RandomEffects(
        **vars(limits),
        tau2=tau2,
        _q_profile=partial(_q_profile, y, v),
        q=float(common.q),
        i2=tau2 / (tau2 + typical),
        typical_variance=typical,
    )


def meta_regression(
    estimates: ArrayLike, variances: ArrayLike, design: ArrayLike
) -> MetaRegression:
    r"""Fit :math:`y_s \sim N(x_s^\top \beta, v_s + \tau^2)`.

    :math:`\tau^2` is estimated by REML. Knapp and Hartung's covariance of the coefficients is
    :math:`(X^\top W X)^{-1} Q / (S - p)`, where :math:`Q` is the weighted residual sum of squares.
    The factor :math:`Q / (S - p)` is not raised to 1 when it falls below.

    Parameters
    ----------
    estimates, variances
        Each scenario's estimate :math:`y_s` and its sampling variance :math:`v_s`, above 0.
    design
        The matrix :math:`X`, with a row for each scenario. It includes the intercept.

    Returns
    -------
    MetaRegression
        The ``coefficients``, their ``covariance`` and ``df``, and the residual ``tau2``.

    References
    ----------
    Knapp and Hartung (2003). Improved tests for a random effects meta-regression with a single
    covariate. Statistics in Medicine 22, 2693-2710.

    Examples
    --------
    >>> fit = meta_regression([1.0, 2.1, 2.9], [0.1] * 3, [[1, 0], [1, 1], [1, 2]])
    >>> fit.coefficients.round(2).tolist()
    [1.05, 0.95]
    """
    y, v = _checked(estimates, variances)
    matrix = np.asarray(design, dtype=float)
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise ValueError("design must be a matrix of finite numbers, with a row for each estimate.")
    same_length(estimates=y, design=matrix)
    if (df := len(y) - matrix.shape[1]) < 1 or np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        raise ValueError("design needs independent columns, and fewer of them than rows.")
    tau2 = _reml(y, v, matrix)
    fit = _fit(y, v, matrix, tau2)
    return MetaRegression(fit.coefficients, fit.covariance * fit.q / df, df, tau2)
