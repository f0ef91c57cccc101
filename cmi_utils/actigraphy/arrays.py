"""Small array tools that the measures share. NaN stands for time without wear."""

import numpy as np

HOURS_PER_RADIAN = 24 / (2 * np.pi)


def known_mean(values: np.ndarray, axis: int | None = None, at_least: int = 1) -> np.ndarray:
    """The mean of the values that are not NaN, or NaN where fewer than `at_least` are."""
    known = values == values
    count = known.sum(axis)
    total = np.where(known, values, 0).sum(axis, dtype=np.float64)
    return total / np.where(count >= at_least, count, np.nan)


def true_runs(flags: np.ndarray, at_least: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The start and stop of each run of at least so many true values.

    >>> true_runs(np.array([True, False, True, True]), at_least=2)
    (array([2]), array([4]))
    """
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    starts, stops = edges[::2], edges[1::2]
    long = stops - starts >= at_least
    return starts[long], stops[long]


def clock_mean_and_spread(hours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The circular mean and standard deviation of clock times, along the last axis.

    >>> print(clock_mean_and_spread(np.array([23.0, 2.0]))[0].round(6))
    0.5
    """
    centre = np.exp(1j * hours / HOURS_PER_RADIAN).mean(axis=-1)
    spread = np.sqrt(2 * np.abs(np.log(np.abs(centre))))
    return clock_hour(np.angle(centre)), spread * HOURS_PER_RADIAN


def clock_hour(radians: np.ndarray) -> np.ndarray:
    """The time of day for an angle. Rounding keeps a hair before midnight from becoming 24."""
    return np.round(radians * HOURS_PER_RADIAN, 9) % 24
