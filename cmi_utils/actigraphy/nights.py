"""Finding each night's sleep from the arm's angle, after van Hees (2015 and 2018)."""

from dataclasses import dataclass

import numpy as np

from cmi_utils.actigraphy.columns import CUT_OFF, NO_SLEEP_WINDOW, NOT_WORN_OVERNIGHT, VALID
from cmi_utils.actigraphy.compiled import compiled
from cmi_utils.actigraphy.schema import EPOCHS_PER_DAY, EPOCHS_PER_HOUR, EPOCHS_PER_MINUTE
from cmi_utils.actigraphy.timeline import Timeline

NOON = 12
# Without this demand, a quiet evening would pass for the sleep of whoever takes the device off.
OVERNIGHT_START, OVERNIGHT_HOURS, MIN_OVERNIGHT_WEAR = 23, 8, 6

HALF_MEDIAN = 5 * EPOCHS_PER_MINUTE // 2
MEDIAN_EPOCHS = 2 * HALF_MEDIAN + 1
QUANTILE, MULTIPLIER, LOWEST_DEGREES, HIGHEST_DEGREES = 0.1, 15, 0.13, 0.50
THRESHOLD_PRECISION = 0.001
MIN_BLOCK, MAX_BREAK = 30 * EPOCHS_PER_MINUTE, 60 * EPOCHS_PER_MINUTE
POSTURE_DEGREES, MIN_INACTIVITY = 5, 5 * EPOCHS_PER_MINUTE
EDGE_MARGIN = 5 * EPOCHS_PER_MINUTE


@dataclass
class Nights:
    """One value for each day's night, which runs from its noon to the next. NaN if excluded."""

    exclusions: np.ndarray
    onset: np.ndarray  # hours from the day's midnight, so from 12 to 36
    waking: np.ndarray
    sleep_hours: np.ndarray
    inactive_hours: np.ndarray


def find_nights(timeline: Timeline) -> Nights:
    noons = timeline.midnights + NOON * EPOCHS_PER_HOUR
    exclusions = timeline.exclusions(
        timeline.wear_hours_from(noons, 24), timeline.logged_hours_from(noons, 24)
    )
    bedtimes = timeline.midnights + OVERNIGHT_START * EPOCHS_PER_HOUR
    taken_off = timeline.wear_hours_from(bedtimes, OVERNIGHT_HOURS) < MIN_OVERNIGHT_WEAR
    exclusions[taken_off & (exclusions == VALID)] = NOT_WORN_OVERNIGHT

    worn = (exclusions == VALID).nonzero()[0]
    angles = timeline.lay_out("anglez", noons[worn])
    padded = np.full(EPOCHS_PER_DAY + MEDIAN_EPOCHS, np.nan, np.float32)
    found, cut_off = np.zeros((len(worn), 4)), np.zeros(len(worn), bool)
    _search_nights(angles, padded, np.empty(len(padded), np.int32), found, cut_off)
    exclusions[worn[cut_off]] = CUT_OFF
    exclusions[worn[found[:, 0] == found[:, 1]]] = NO_SLEEP_WINDOW

    hours = np.full((timeline.days, 4), np.nan)
    hours[exclusions == VALID] = found[exclusions[worn] == VALID] / EPOCHS_PER_HOUR
    onset, waking, sleep, inactive = hours.T
    return Nights(exclusions, onset + NOON, waking + NOON, sleep, inactive)


@compiled
def _search_nights(
    angles: np.ndarray,
    padded: np.ndarray,
    below: np.ndarray,
    found: np.ndarray,
    cut_off: np.ndarray,
) -> None:
    """Fill each night's row of `found` with its onset, waking, sleep and inactivity, in epochs.

    `padded` and `below` are scratch space. `cut_off` marks a window that borders on non-wear.
    """
    changes = padded[HALF_MEDIAN + 1 : HALF_MEDIAN + 1 + EPOCHS_PER_DAY]
    for night in range(len(angles)):
        angle = angles[night]
        worn = 0
        for epoch in range(EPOCHS_PER_DAY - 1):
            change = abs(angle[epoch + 1] - angle[epoch])
            changes[epoch + 1] = change
            worn += change == change
        changes[0] = changes[1]

        _count_still(padded, _threshold(padded, worn, below), below)
        onset, waking = _longest_rest(below)
        for step in range(1, EDGE_MARGIN + 1):
            before, after = max(onset - step, 0), min(waking + step, EPOCHS_PER_DAY) - 1
            cut_off[night] |= (angle[before] != angle[before]) | (angle[after] != angle[after])
        found[night, 0], found[night, 1] = onset, waking
        found[night, 2], found[night, 3] = _sustained_inactivity(changes, onset, waking)


@compiled
def _count_still(padded: np.ndarray, degrees: float, below: np.ndarray) -> int:
    """Count the epochs whose rolling median change is below `degrees`.

    A median is below a level when most of its window is, so nothing needs sorting.
    `below` is left with the running count of changes below the level.
    """
    level, count = np.float32(degrees), 0
    for epoch in range(len(padded)):
        count += padded[epoch] < level
        below[epoch] = count
    still = 0
    for epoch in range(EPOCHS_PER_DAY):
        still += below[epoch + MEDIAN_EPOCHS] - below[epoch] > HALF_MEDIAN
    return still


@compiled
def _threshold(padded: np.ndarray, worn: int, below: np.ndarray) -> float:
    """A multiple of the rolling median's low quantile, clamped, and found by bisection."""
    low, high, wanted = LOWEST_DEGREES, HIGHEST_DEGREES, QUANTILE * worn
    if _count_still(padded, low / MULTIPLIER, below) >= wanted:
        return low
    if _count_still(padded, high / MULTIPLIER, below) < wanted:
        return high
    while high - low > THRESHOLD_PRECISION:
        middle = (low + high) / 2
        if _count_still(padded, middle / MULTIPLIER, below) >= wanted:
            high = middle
        else:
            low = middle
    return high


@compiled
def _longest_rest(below: np.ndarray) -> tuple[int, int]:
    """Join the long still blocks across short breaks, and return the longest result."""
    onset = waking = block_start = rest_start = 0
    rest_stop = -MAX_BREAK
    for epoch in range(EPOCHS_PER_DAY + 1):
        if epoch < EPOCHS_PER_DAY and below[epoch + MEDIAN_EPOCHS] - below[epoch] > HALF_MEDIAN:
            continue
        if epoch - block_start > MIN_BLOCK:
            if block_start - rest_stop >= MAX_BREAK:
                rest_start = block_start
            rest_stop = epoch
            if rest_stop - rest_start > waking - onset:
                onset, waking = rest_start, rest_stop
        block_start = epoch + 1
    return onset, waking


@compiled
def _sustained_inactivity(changes: np.ndarray, onset: int, waking: int) -> tuple[int, int]:
    """The epochs in long spells without a change of posture: in the window, and in all."""
    inside = total = start = 0
    for epoch in range(EPOCHS_PER_DAY + 1):
        moved = epoch == EPOCHS_PER_DAY or not changes[epoch] < POSTURE_DEGREES
        if moved & (epoch - start >= MIN_INACTIVITY):
            total += epoch - start
            inside += max(min(epoch, waking) - max(start, onset), 0)
        start = epoch if moved else start
    return inside, total
