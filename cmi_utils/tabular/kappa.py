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
    return float(_from_moments(np.mean((truth - predicted) ** 2), by_chance))


def bootstrap_interval(
    statistic: Callable[[np.ndarray], float], rows: int, seed: int = 0, draws: int = 1000
) -> tuple[float, float]:
    """The 95% percentile interval of `statistic`, which takes the row positions of one draw."""
    random = np.random.default_rng(seed)
    values = [statistic(random.integers(rows, size=rows)) for _ in range(draws)]
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)


def bootstrap_kappas(
    truth: np.ndarray, predictions: np.ndarray, seed: int = 0, draws: int = 1000
) -> np.ndarray:
    """Kappa of every prediction (rows on the last axis) in the same resamples (the first axis)."""
    rows, random = len(truth), np.random.default_rng(seed)
    flat = predictions.reshape(-1, rows).astype(float)
    terms = np.vstack([truth, truth**2, flat, flat**2, (flat - truth) ** 2])
    means = np.array(
        [
            terms @ np.bincount(random.integers(rows, size=rows), minlength=rows)
            for _ in range(draws)
        ]
    )
    true, true_square = means[:, :1] / rows, means[:, 1:2] / rows
    predicted, predicted_square, error = np.split(means[:, 2:] / rows, 3, axis=1)
    kappas = _from_moments(error, true_square + predicted_square - 2 * true * predicted)
    return kappas.reshape(draws, *predictions.shape[:-1])


def _from_moments(error: np.ndarray, error_by_chance: np.ndarray) -> np.ndarray:
    return np.where(error_by_chance > 1e-12, 1 - error / np.maximum(error_by_chance, 1e-12), 0.0)
