"""Row summaries, the rule gate and the diagnostics."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kurtosis
from sklearn.linear_model import LinearRegression, LogisticRegression

from cmi_utils.tabular import PairwiseComponents, RowSummaries, RuleGateClassifier
from cmi_utils.tabular.diagnostics import column_strength, shuffle_importance, variance_inflation

pytestmark = pytest.mark.filterwarnings("error")
READINGS = np.random.default_rng(0).normal(size=(50, 40))


def test_summaries_read_the_raw_readings_only():
    found = RowSummaries(levels=[0.5]).set_output(transform="pandas").fit_transform(READINGS)
    expected = {
        "minimum": READINGS.min(axis=1),
        "quantile 0.02": np.quantile(READINGS, 0.02, axis=1),
        "maximum": READINGS.max(axis=1),
        "mean": READINGS.mean(axis=1),
        "standard deviation": READINGS.std(axis=1),
        "kurtosis": kurtosis(READINGS, axis=1),
        "share below level 1": (READINGS < 0.5).mean(axis=1),
        "largest fall": -np.diff(READINGS).min(axis=1),
        "mean of stretch 2": READINGS[:, 5:10].mean(axis=1),
    }
    pd.testing.assert_frame_equal(found[list(expected)], pd.DataFrame(expected))


@settings(max_examples=20)
@given(st.integers(1, 40))
def test_a_short_row_equals_a_padded_one(length):
    summaries = RowSummaries(any_length=True).fit(READINGS)
    short = summaries.transform(READINGS[:, :length])
    padded = np.where(np.arange(40) < length, READINGS, np.nan)
    np.testing.assert_allclose(short, summaries.transform(padded), atol=1e-12)
    assert np.isfinite(short).all()


def test_an_empty_row_gets_typical_summaries():
    summaries = RowSummaries().fit(READINGS)
    typical = np.median(summaries.transform(READINGS), axis=0)
    np.testing.assert_allclose(summaries.transform(np.full((1, 40), np.inf))[0], typical)


def test_components_are_learnt_from_training_rows_alone():
    components = PairwiseComponents(3, random_state=0).fit(READINGS[:30, :5])
    together = components.transform(READINGS[:, :5])
    np.testing.assert_allclose(together[:30].mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(components.transform(READINGS[40:41, :5]), together[40:41])


def test_the_gate_learns_its_bounds_and_trains_on_the_rest():
    random = np.random.default_rng(0)
    X = random.random((1000, 3))
    y = np.where(X[:, 1] > 0.65, 1, np.where(X[:, 1] < 0.3, -1, np.where(X[:, 2] > 0.5, 1, -1)))
    gate = RuleGateClassifier().fit(X, y)
    low, high = gate.bounds_
    assert (low.column, high.column, low.label, high.label) == (1, 1, 0, 1)
    assert 0.25 < low.value < 0.3 and 0.65 < high.value < 0.7
    assert gate.estimator_.estimator_[0].n_samples_seen_ == 1000 - low.rows - high.rows
    assert gate.score(X, y) > 0.93
    assert gate.predict_proba(X).max(axis=1)[X[:, 1] > 0.7].max() < 1


def test_without_a_rule_the_gate_equals_its_model():
    y = np.arange(50) % 2
    gate = RuleGateClassifier(LogisticRegression(solver="newton-cg")).fit(READINGS, y)
    assert gate.bounds_ == []
    plain = LogisticRegression(solver="newton-cg").fit(READINGS, y)
    np.testing.assert_allclose(gate.predict_proba(READINGS), plain.predict_proba(READINGS))


def test_strength_finds_leaks_of_any_shape_and_not_ids():
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    y = (np.abs(x) > 1.5).astype(int)
    table = pd.DataFrame(
        {
            "bent": x,
            "word": np.where(y, "paid", "open"),
            "filled_in_later": np.where(y, random.random(1000), np.nan),
            "id": [f"row{n}" for n in range(1000)],
            "noise": random.random(1000),
        }
    )
    strength = column_strength(table, y, is_class=True)
    assert (strength[:3] > 0.95).all() and (strength[3:] < 0.1).all()


def test_variance_inflation_is_one_over_the_unexplained_share():
    table = pd.DataFrame(READINGS[:, :3]).assign(mix=lambda t: t[0] + t[1] + READINGS[:, 4], flat=1)
    explained = (
        LinearRegression().fit(READINGS[:, :3], table["mix"]).score(READINGS[:, :3], table["mix"])
    )
    assert variance_inflation(table)["mix"] == pytest.approx(1 / (1 - explained), rel=1e-4)


def test_importance_follows_what_the_model_uses():
    table = pd.DataFrame(READINGS[:, :3], columns=list("abc")).assign(word="x")
    importance = shuffle_importance(lambda t: (t.a + 5 * t.b).to_numpy(), table, list(table), 0)
    assert importance.index[:2].tolist() == ["b", "a"]
    assert importance[["c", "word"]].tolist() == [0, 0]
