import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, balanced_accuracy_score, cohen_kappa_score, f1_score

from cmi_utils.tabular.folds import assign_folds, row_groups, subsample
from cmi_utils.tabular.thresholds import best_threshold, threshold_curve, top_k

seeds = st.integers(0, 1000)


@given(seeds, st.integers(2, 8))
def test_identical_rows_and_groups_share_a_fold(seed, folds):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.random(300), "word": random.choice(["a", "b", None], 300)})
    X = pd.concat([X, X[:30]], ignore_index=True)
    person = random.integers(150, size=len(X))
    y = random.integers(2, size=len(X))
    fold = assign_folds(y, row_groups(X, person), folds, seed)
    assert (fold[:30] == fold[300:]).all()
    assert pd.Series(fold).groupby(person).nunique().max() == 1
    assert set(fold) == set(range(folds))


@given(seeds, st.integers(2, 8))
def test_folds_are_stratified(seed, folds):
    y = np.random.default_rng(seed).choice(3, 200, p=[0.8, 0.17, 0.03])
    counts = pd.crosstab(y, assign_folds(y, np.arange(200), folds, seed))
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1


def test_a_large_group_does_not_unbalance_the_folds():
    groups = np.r_[np.zeros(180, int), np.arange(1, 821)]
    sizes = np.bincount(assign_folds(np.zeros(1000), groups, 5, 0))
    assert sizes.max() - sizes.min() <= 2


def test_rows_of_a_table_with_few_distinct_rows_are_split_freely():
    assert len(set(row_groups(np.array([[0], [1]] * 50)))) == 100


def test_equal_rows_do_not_chain_all_groups_into_one():
    people = np.repeat(np.arange(20), 5)
    assert row_groups(np.tile(np.arange(5), 20)[:, None], people).tolist() == people.tolist()


def test_a_subsample_keeps_shares_and_tiny_classes():
    y = np.repeat([0, 1, 2], [9000, 996, 4])
    assert np.bincount(y[subsample(y, 1000, 0)]).tolist() == [900, 100, 4]


@given(seeds)
def test_threshold_curves_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    truth, scores = np.r_[0, 1, random.integers(2, size=30)], random.integers(4, size=32) / 4
    references = {
        "f1": f1_score,
        "accuracy": accuracy_score,
        "balanced_accuracy": balanced_accuracy_score,
        "kappa": cohen_kappa_score,
    }
    metric = list(references)[seed % 4]
    thresholds, values = threshold_curve(truth, scores, metric)
    expected = [references[metric](truth, scores >= threshold) for threshold in thresholds]
    np.testing.assert_allclose(values, expected, atol=1e-12)
    assert best_threshold(truth, scores, metric) == thresholds[np.argmax(values)]


@given(st.lists(st.sampled_from([0.1, 0.5, 0.9]), max_size=20), st.integers(0, 30))
def test_a_wanted_count_is_met_exactly_and_ties_go_to_earlier_rows(scores, count):
    ranked = sorted(range(len(scores)), key=lambda row: (-scores[row], row))
    assert np.flatnonzero(top_k(scores, count)).tolist() == sorted(ranked[:count])
