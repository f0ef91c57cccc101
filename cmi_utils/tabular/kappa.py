"""Quadratic weighted kappa, quick enough for searches and bootstraps."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike


def quadratic_kappa(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Kappa between two arrays of class numbers; 0 where neither varies.

    With squared weights it needs only moments: 2 cov / (var + var + squared gap in means).

    >>> round(quadratic_kappa([0, 1, 2, 3], [0, 1, 2, 2]), 3)
    0.875
    """
    truth, predicted = np.asarray(truth, float), np.asarray(predicted, float)
    by_chance = np.mean(truth**2) + np.mean(predicted**2) - 2 * truth.mean() * predicted.mean()
    return float(1 - np.mean((truth - predicted) ** 2) / by_chance) if by_chance > 1e-12 else 0.0


def bootstrap_interval(
    statistic: Callable[[np.ndarray], float], rows: int, seed: int = 0, draws: int = 1000
) -> tuple[float, float]:
    """The 95% percentile interval of `statistic`, which takes the row positions of one draw."""
    random = np.random.default_rng(seed)
    values = [statistic(random.integers(rows, size=rows)) for _ in range(draws)]
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)
