"""The 24-hour rhythm of movement, from the valid days."""

import numpy as np

from cmi_utils.actigraphy.arrays import clock_hour, known_mean
from cmi_utils.actigraphy.columns import RHYTHM_COLUMNS
from cmi_utils.actigraphy.timeline import Timeline

MINUTES_FOR_AN_HOUR = 30
# Variation below this many mg is rounding, and has no rhythm.
FLAT_MG = 1e-3

_PHASE = 2 * np.pi * (np.arange(1440) + 0.5) / 1440
COSINOR_TERMS = np.stack([np.ones(1440), np.cos(_PHASE), np.sin(_PHASE)])


def measure_rhythm(timeline: Timeline) -> dict[str, float]:
    measures = dict.fromkeys(RHYTHM_COLUMNS, np.nan)
    if not timeline.has_enough_days:
        return measures
    minutes = timeline.minute_mg
    hours = known_mean(minutes.reshape(-1, 24, 60), axis=2, at_least=MINUTES_FOR_AN_HOUR)
    days_seen = (hours == hours).sum(axis=0)
    if not days_seen.all():  # a rhythm cannot be told from part of the clock
        return measures

    deviations = hours - known_mean(hours)
    variance = known_mean(deviations**2)
    if variance > FLAT_MG**2:
        in_line = np.full((timeline.days, 24), np.nan)
        in_line[timeline.valid_days] = hours
        measures["intradaily_variability"] = known_mean(np.diff(in_line.ravel()) ** 2) / variance
        if days_seen.min() >= 2:
            # Weighting each hour by its days keeps the ratio within 0 to 1 when some are missing.
            by_clock = days_seen @ known_mean(deviations, axis=0) ** 2 / days_seen.sum()
            measures["interdaily_stability"] = by_clock / variance
    measures |= _extreme_hours(timeline.average_day_mg) | _cosinor(minutes)
    if not variance > FLAT_MG**2:
        measures |= dict.fromkeys(["l5_onset_hour", "m10_onset_hour", "cosinor_peak_hour"], np.nan)
    return measures


def _extreme_hours(average_day: np.ndarray) -> dict[str, float]:
    wrapped = np.concatenate([[np.nan], average_day, average_day])
    known = wrapped == wrapped
    running = np.array([np.where(known, wrapped, 0), known]).cumsum(axis=1)

    def means_over(hours: int) -> np.ndarray:
        total, count = running[:, hours * 60 : hours * 60 + 1440] - running[:, :1440]
        return (total / count).round(6)  # so that the earliest of equal windows wins

    five, ten = means_over(5), means_over(10)
    quietest, busiest = five.min(), ten.max()
    return {
        "l5_mg": quietest,
        "l5_onset_hour": five.argmin() / 60,
        "m10_mg": busiest,
        "m10_onset_hour": ten.argmax() / 60,
        "relative_amplitude": (busiest - quietest) / (busiest + quietest) if busiest else np.nan,
    }


def _cosinor(minute_mg: np.ndarray) -> dict[str, float]:
    """Least squares over all worn minutes, which needs only their sums by time of day."""
    logs = np.log(np.fmax(minute_mg, 0) + 1, dtype=np.float32).sum(axis=0, dtype=np.float64)
    weighted = COSINOR_TERMS * (minute_mg == minute_mg).sum(axis=0)
    mesor, cosine, sine = np.linalg.solve(weighted @ COSINOR_TERMS.T, COSINOR_TERMS @ logs)
    return {
        "cosinor_mesor": mesor,
        "cosinor_amplitude": np.hypot(cosine, sine),
        "cosinor_peak_hour": float(clock_hour(np.arctan2(sine, cosine))),
    }
