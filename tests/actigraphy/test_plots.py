from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from cmi_utils.actigraphy import plots
from cmi_utils.actigraphy.cohort import measure_recordings
from cmi_utils.actigraphy.recordings import find_recordings
from cmi_utils.actigraphy.sample import make_recording


def drawn(figure):
    figure.savefig(BytesIO(), format="png", dpi=40)
    return figure.axes[0]


def test_the_actogram_marks_sleep_and_non_wear():
    axes = drawn(plots.plot_actogram(make_recording(3, non_wear=[(44, 58)])))
    expected = [[(22.5, row), (31, row)] for row in (0, 2)]
    np.testing.assert_allclose(axes.collections[0].get_segments(), expected, atol=0.05)
    non_wear = ~axes.images[0].get_array().mask & axes.images[1].get_array().mask
    assert (non_wear.sum(axis=1) * plots.CELL_MINUTES / 60).tolist() == [0, 14, 0]


@pytest.mark.parametrize("plot", [plots.plot_days, plots.plot_actogram])
@pytest.mark.parametrize("rows", [0, 1])
def test_tiny_recordings_are_drawn(plot, rows):
    axes = drawn(plot(make_recording(1)[:rows]))
    assert len(axes.get_yticks()) == rows


def test_a_cohort_is_drawn_by_class(series):
    found = measure_recordings(find_recordings(series), "all")
    classes = pd.Series({"12345678": 2.0, "00105258": 0.0, "055156e2": np.nan, "other": 3.0})
    axes = drawn(plots.plot_average_day(found.profiles, classes))
    assert [line.get_label() for line in axes.lines] == ["0 (n = 1)", "2 (n = 1)"]
    assert drawn(plots.plot_quality(found.measures)).get_xlim() == (0, 3)


@pytest.mark.parametrize("features", ["winner", "all"])
def test_an_empty_cohort_says_so(features):
    found = measure_recordings({}, features)
    assert drawn(plots.plot_average_day(found.profiles, pd.Series(dtype=float))).texts
    assert drawn(plots.plot_quality(found.measures)).texts
