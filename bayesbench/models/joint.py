r"""One joint distribution for many methods that agrees with what is said of each pair.

Think of each method's error as a point, with the distance between two points the standard error
of their contrast. Any set of points gives a valid covariance in which contrasts add up. Pairs
fitted separately need not be exactly consistent, so the points match the distances as nearly as
possible in relative terms; a very noisy method then cannot disturb the others. They minimise

.. math:: \sum_{i<j} (\|x_i - x_j\| - SE_{ij})^2 / SE_{ij}^2

by SMACOF, a method of multidimensional scaling. Using it to build a covariance is our own idea.

References
----------
de Leeuw and Mair (2009). Multidimensional scaling using majorization: SMACOF in R. Journal of
Statistical Software 31(3), 1-30.
"""

import numpy as np

from bayesbench.base.arrays import Floats

# SMACOF stops once distances match, or points stop moving, to this relative tolerance.
_TOLERANCE = 1e-4
_ITERATIONS = 100


def distances(points: Floats) -> Floats:
    """The distance between every two rows."""
    return np.asarray(np.sqrt([((points - point) ** 2).sum(axis=1) for point in points]))


def loadings(own_se: Floats, pair_se: Floats) -> Floats:
    """Return ``L`` such that ``L @ normal noise`` has these SDs, singly and for differences."""
    wanted = np.block([[pair_se, own_se[:, None]], [own_se, 0]])
    if not wanted.any():
        return np.zeros((len(own_se), 1))
    # Methods whose contrast has no error at all share a point.
    first = (wanted <= 1e-13 * np.minimum.outer(wanted[-1], wanted[-1])).argmax(axis=1)
    distinct, position = np.unique(first, return_inverse=True)
    unit = np.median(wanted[wanted > 0])
    points = unit * _embed(wanted[np.ix_(distinct, distinct)] / unit)[position]
    return np.asarray(points[:-1] - points[-1])


def _embed(wanted: Floats) -> Floats:
    """Start from the exact solution if there is one, then descend the relative stress (SMACOF)."""
    anchor = np.median(wanted, axis=1).argmin()
    radius = wanted[anchor]
    lengths = np.outer(radius, radius)
    cosine = (radius[:, None] ** 2 + radius**2 - wanted**2) / np.where(lengths > 0, 2 * lengths, 1)
    values, vectors = np.linalg.eigh(np.where(lengths > 0, np.clip(cosine, -1, 1), 0.0))
    # The symmetric root does not depend on the signs or order of the eigenvectors.
    directions = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    norms = np.maximum(np.linalg.norm(directions, axis=1), 1e-300)
    points: Floats = directions * (radius / norms)[:, None]

    weight = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    # Distances come from differences of squares, so they keep only half of their digits.
    negligible = 1e-7 * radius.min(initial=1, where=radius > 0)
    inverse, slack = None, negligible + _TOLERANCE * wanted
    for _ in range(_ITERATIONS):
        gram = points @ points.T
        squares = gram.diagonal()
        found = np.sqrt(np.maximum(squares[:, None] + squares - 2 * gram, 0))
        if (np.abs(found - wanted) <= slack).all():
            break
        if inverse is None:
            inverse = _grounded_inverse(weight, anchor)
        pull = np.divide(weight * wanted, found, out=np.zeros_like(found), where=found > 0)
        points, previous = inverse @ (_laplacian(pull) @ points), points
        if (np.abs(points - previous).max(axis=1) <= _TOLERANCE * radius).all():
            break
    return points


def reconciled(contrasts: Floats, se: Floats) -> Floats:
    """Values whose differences match ``contrasts`` best, by precision-weighted least squares."""
    # A contrast with no error gets a weight that dominates, but is finite.
    floor = 1e-4 * se.min(initial=np.inf, where=se > 0) if se.any() else 1.0
    weight = (floor / np.maximum(se, floor)) ** 2
    np.fill_diagonal(weight, 0)
    anchor = np.median(se, axis=1).argmin()
    return _grounded_inverse(weight, anchor) @ (weight * contrasts).sum(axis=1)


def _laplacian(weight: Floats) -> Floats:
    return np.asarray(np.diag(weight.sum(axis=1)) - weight)


def _grounded_inverse(weight: Floats, anchor: np.intp) -> Floats:
    """Invert the Laplacian with one value held at zero, scaling it first for accuracy."""
    others = np.arange(len(weight)) != anchor
    free = np.ix_(others, others)
    matrix = _laplacian(weight)[free]
    inverse_root = np.diag(matrix) ** -0.5
    scale = np.outer(inverse_root, inverse_root)
    inverse = np.zeros_like(weight)
    inverse[free] = np.linalg.pinv(matrix * scale, hermitian=True) * scale
    return inverse
