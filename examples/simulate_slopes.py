"""The simulation behind the example study: five estimators of a regression slope.

    python examples/simulate_slopes.py results.csv.gz

Each data set is y = x + error, with the slope 1 as the truth. The grid crosses three sample sizes
with four kinds of error. Every estimator sees the same data sets, and every data set has its own
seed. The iterative estimators get a fixed budget of steps, and a run that uses it up is a failure.
"""

import itertools
import sys
import time

import numpy as np
import pandas as pd
from scipy import optimize, stats

TRUE_SLOPE = 1.0
SAMPLE_SIZES = (20, 50, 200)
REPLICATES = 100
MOST_STEPS = 40

ERRORS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_t(3, size=n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
    "outliers": lambda rng, n: rng.normal(size=n) * np.where(rng.random(n) < 0.1, 4, 1),
}


def least_squares(design, y, weights=1.0):
    root = np.sqrt(weights * np.ones(len(y)))
    return np.linalg.lstsq(design * root[:, None], y * root)[0]


def slope_se(design, error_variance):
    return np.sqrt(error_variance * np.linalg.inv(design.T @ design)[1, 1])


def ols(design, y):
    coefficients = least_squares(design, y)
    residual = y - design @ coefficients
    return coefficients[1], slope_se(design, residual @ residual / (len(y) - 2))


def m_estimate(design, y, weight):
    """Iteratively reweighted least squares, with Huber's standard error."""
    coefficients = least_squares(design, y)
    for _ in range(MOST_STEPS):
        residual = y - design @ coefficients
        scale = np.median(np.abs(residual)) / 0.6745
        z = residual / scale
        previous, coefficients = coefficients, least_squares(design, y, weight(z))
        if np.abs(coefficients - previous).max() < 1e-6:
            influence = z * weight(z)
            slope = ((z + 1e-6) * weight(z + 1e-6) - influence) / 1e-6
            variance = scale**2 * (influence @ influence) / (len(y) - 2) / slope.mean() ** 2
            return coefficients[1], slope_se(design, variance)
    return np.nan, np.nan


def huber(design, y):
    return m_estimate(design, y, lambda z: 1.345 / np.maximum(np.abs(z), 1.345))


def bisquare(design, y):
    return m_estimate(design, y, lambda z: np.maximum(1 - (z / 4.685) ** 2, 0) ** 2)


def lad(design, y):
    """Least absolute deviations through its dual, with a kernel estimate of the error density."""
    solution = optimize.linprog(-y, A_eq=design.T, b_eq=[0, 0], bounds=(-1, 1))
    coefficients = -solution.eqlin.marginals
    density = stats.gaussian_kde(y - design @ coefficients)(0)[0]
    return coefficients[1], slope_se(design, 1 / (2 * density) ** 2)


def theil_sen(design, y):
    fit = stats.theilslopes(y, design[:, 1])
    return fit.slope, (fit.high_slope - fit.low_slope) / (2 * 1.96)


def simulate():
    rows = []
    grid = itertools.product(SAMPLE_SIZES, ERRORS)
    for (scenario, (n, errors)), seed in itertools.product(enumerate(grid), range(REPLICATES)):
        rng = np.random.default_rng([scenario, seed])
        design = np.column_stack([np.ones(n), rng.normal(size=n)])
        y = TRUE_SLOPE * design[:, 1] + ERRORS[errors](rng, n)
        for estimator in (ols, huber, bisquare, lad, theil_sen):
            start = time.perf_counter()
            estimate, se = estimator(design, y)
            seconds = time.perf_counter() - start
            rows.append((n, errors, seed + 1, estimator.__name__, estimate, se, seconds))
    table = pd.DataFrame(
        rows, columns=["n", "errors", "seed", "method", "estimate", "se", "seconds"]
    )
    miss = table["estimate"] - TRUE_SLOPE
    covered = miss.abs() <= stats.t.ppf(0.975, table["n"] - 2) * table["se"]
    return table.assign(sqerr=miss**2, covered=covered.astype(float).where(miss.notna()))


if __name__ == "__main__":
    simulate().to_csv(sys.argv[1], index=False, float_format="%.5g")
