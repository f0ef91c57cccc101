"""The winning notebook's 74 statistics. Like that notebook, they ignore gaps and non-wear."""

import numpy as np

from cmi_utils.actigraphy.columns import CHANNELS, PERIODS, WINNER_COLUMNS
from cmi_utils.actigraphy.compiled import compiled
from cmi_utils.actigraphy.schema import HOUR_NANOSECONDS, MISSING, Recording, channel

ACTIVE_ENMO = np.float32(0.05)

# Positions in PERIODS. Rows from 06:00 to 07:00 and from 21:00 to 22:00 are in ALL alone.
ALL, NIGHT, DAY = range(3)
NIGHT_END, DAY_START, DAY_END, NIGHT_START = (hour * HOUR_NANOSECONDS for hour in (6, 7, 21, 22))

# Extremes of floats do not compile to vector instructions, but those of integers do. A float's
# rank is its bits, with all but the sign flipped if it is negative. These two ranks are NaNs.
LOWEST_RANK, HIGHEST_RANK = -(2**31), 2**31 - 1


def winner_statistics(recording: Recording) -> dict[str, float]:
    """Mean, spread, extremes and row-to-row change of four channels: overall, by night, by day."""
    time = channel(recording, "time_of_day")
    edges, periods = np.empty(len(time) + 1, np.int32), np.empty(len(time), np.int8)
    runs = _split_by_period(time, edges, periods)
    edges, periods = edges[: runs + 1], periods[:runs]

    # Per channel and period: the count, sum and sum of squares of the values, then of their changes
    sums = np.zeros((len(CHANNELS), len(PERIODS), 2, 3))
    origins = np.zeros((len(CHANNELS), 1))
    ranks = np.full((len(CHANNELS), len(PERIODS), 2), (LOWEST_RANK, HIGHEST_RANK), np.int32)
    for index, name in enumerate(CHANNELS):
        values = channel(recording, name)
        bits = values.view(np.int32)
        origins[index] = _add_moments(values, bits, edges, periods, sums[index], ranks[index])

    extremes = (ranks ^ (ranks >> 31 & HIGHEST_RANK)).view(np.float32)
    count, total, squares = sums.transpose(3, 2, 0, 1)
    flags, flagged = _count_and_sum_from(channel(recording, "non-wear_flag"), np.float32(-np.inf))
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total / count
        spread = np.sqrt(np.maximum(squares - total * mean, 0) / (count - 1))
    spread[count < 2] = np.nan
    table = [
        mean[0] + origins,
        spread[0],
        extremes[..., 0],
        extremes[..., 1],
        mean[1],
        spread[1],
    ]
    statistics = [
        flagged / flags if flags else np.nan,
        _count_and_sum_from(channel(recording, "enmo"), ACTIVE_ENMO)[1],
        *np.stack(table, axis=-1).ravel().tolist(),
    ]
    return dict(zip(WINNER_COLUMNS, statistics, strict=True))


@compiled
def _split_by_period(time: np.ndarray, edges: np.ndarray, periods: np.ndarray) -> int:
    """Cut the rows into runs that lie in one period each, and return how many there are."""
    runs, start, stop = 0, 0, 0
    for row in range(len(time)):
        now = time[row]
        if start <= now < stop:
            continue
        if now == MISSING:
            period, start, stop = ALL, MISSING, MISSING + 1
        elif now < NIGHT_END:
            period, start, stop = NIGHT, 0, NIGHT_END
        elif now < DAY_START:
            period, start, stop = ALL, NIGHT_END, DAY_START
        elif now < DAY_END:
            period, start, stop = DAY, DAY_START, DAY_END
        elif now < NIGHT_START:
            period, start, stop = ALL, DAY_END, NIGHT_START
        else:
            period, start, stop = NIGHT, NIGHT_START, 2**62
        edges[runs], periods[runs] = row, period
        runs += 1
    edges[runs] = len(time)
    return runs


@compiled
def _add_moments(
    values: np.ndarray,
    bits: np.ndarray,
    edges: np.ndarray,
    periods: np.ndarray,
    sums: np.ndarray,
    ranks: np.ndarray,
) -> float:
    """Fill `sums` and `ranks`. Return the origin, taken off the values to keep squares exact."""
    origin = 0.0
    for row in range(len(values)):
        if abs(values[row]) < np.inf:
            origin = np.float64(values[row])
            break
    last_night = last_day = np.float32(np.nan)
    for run in range(len(periods)):
        start, stop, period = edges[run], edges[run + 1], periods[run]
        rows = values[start:stop]
        count = changes = 0
        total = squares = change_total = change_squares = 0.0
        for row in range(1, len(rows)):
            value = np.float64(rows[row]) - origin
            change = np.float64(rows[row] - rows[row - 1])
            count += value == value
            changes += change == change
            value = value if value == value else np.float64(0)
            change = change if change == change else np.float64(0)
            total += value
            squares += value * value
            change_total += change
            change_squares += change * change
        first = np.float64(rows[0]) - origin
        if first == first:
            count, total, squares = count + 1, total + first, squares + first * first

        high, low, patterns = np.int32(LOWEST_RANK), np.int32(HIGHEST_RANK), bits[start:stop]
        for row in range(len(rows)):
            rank = np.int32(patterns[row] ^ (patterns[row] >> 31 & HIGHEST_RANK))
            known = rows[row] == rows[row]
            high = max(high, rank if known else np.int32(LOWEST_RANK))
            low = min(low, rank if known else np.int32(HIGHEST_RANK))

        # A period's rows are joined end to end, so one change leads from its last run into this.
        for target in range(3):
            if target == ALL:
                before = values[start - 1] if start else np.float32(np.nan)
            elif target == period:
                before = last_night if period == NIGHT else last_day
            else:
                continue
            jump = np.float64(rows[0] - before)
            known = jump == jump
            jump = jump if known else np.float64(0)
            sums[target, 0, 0] += count
            sums[target, 0, 1] += total
            sums[target, 0, 2] += squares
            sums[target, 1, 0] += changes + known
            sums[target, 1, 1] += change_total + jump
            sums[target, 1, 2] += change_squares + jump * jump
            ranks[target, 0] = max(ranks[target, 0], high)
            ranks[target, 1] = min(ranks[target, 1], low)
        last_night = rows[-1] if period == NIGHT else last_night
        last_day = rows[-1] if period == DAY else last_day
    return origin


@compiled
def _count_and_sum_from(values: np.ndarray, lowest: np.float32) -> tuple[int, float]:
    count, total = 0, 0.0
    for row in range(len(values)):
        counts = values[row] >= lowest
        count += counts
        total += np.float64(values[row]) if counts else 0.0
    return count, total
