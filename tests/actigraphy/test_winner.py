import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmi_utils.actigraphy.cohort import measure_recordings
from cmi_utils.actigraphy.columns import WINNER_COLUMNS
from cmi_utils.actigraphy.recordings import find_recordings
from cmi_utils.actigraphy.sample import make_recording
from cmi_utils.actigraphy.winner import winner_statistics

HOUR = 3600 * 10**9
CHANNELS = ["enmo", "anglez", "light", "battery_voltage"]


def by_pandas(recording):
    """The same definitions, written the slow and plain way."""
    hour = recording["time_of_day"] // HOUR
    periods = {"all": slice(None), "night": (hour > 21) | (hour < 6), "day": hour.between(7, 20)}
    expected = {
        "non_wear_flag_mean": recording["non-wear_flag"].mean(),
        "enmo_active_sum": recording.loc[recording["enmo"] >= 0.05, "enmo"].sum(),
    }
    for name in CHANNELS:
        for period, rows in periods.items():
            values = recording.loc[rows, name].astype(float)
            for kind in ("mean", "std", "max", "min"):
                expected[f"{name}_{period}_{kind}"] = values.agg(kind)
            for kind in ("mean", "std"):
                expected[f"{name}_{period}_diff_{kind}"] = values.diff().agg(kind)
    return pd.Series(expected, dtype=float)


def assert_matches(found, recording):
    pd.testing.assert_series_equal(
        pd.Series(found, dtype=float), by_pandas(recording), rtol=1e-5, atol=1e-4, check_names=False
    )


def test_there_are_74_in_a_fixed_order():
    recording = make_recording(days=2, gaps=[(25, 28)], non_wear=[(40, 45)])
    found = winner_statistics(recording)
    assert list(found) == WINNER_COLUMNS
    assert len(found) == 74
    assert_matches(found, recording)


times = st.builds(
    lambda hour, nudge: hour * HOUR + nudge,
    st.sampled_from([1, 6, 7, 12, 21, 22, 23]),
    st.sampled_from([-1, 0, 1]),
)
readings = st.floats(-90, 90, width=32) | st.sampled_from([np.nan, 0.05, 0.0])


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(times, *[readings] * 5), max_size=12))
def test_short_unordered_recordings_with_missing_values(rows):
    types = {"time_of_day": "int64"} | dict.fromkeys([*CHANNELS, "non-wear_flag"], "float32")
    recording = pd.DataFrame(rows, columns=list(types)).astype(types)
    assert_matches(winner_statistics(recording), recording)


def test_long_runs_with_missing_values_and_times():
    recording = make_recording(days=1).astype({"time_of_day": float})
    recording = recording.mask(np.random.default_rng(0).random(recording.shape) < 0.1)
    assert_matches(winner_statistics(recording), recording)


def test_a_constant_channel_has_no_spread():
    found = winner_statistics(make_recording(days=1).assign(battery_voltage=np.float32(4175.17)))
    assert found["battery_voltage_night_std"] == 0


@pytest.mark.skipif("CMI_SHARED" not in os.environ, reason="needs the real recordings")
def test_real_recordings():
    recordings = find_recordings(Path(os.environ["CMI_SHARED"], "data/cmi/series_train.parquet"))
    found = measure_recordings(recordings, "winner").measures
    assert len(found)
    for participant, (path,) in recordings.items():
        assert_matches(found.loc[participant].to_dict(), pd.read_parquet(path))
