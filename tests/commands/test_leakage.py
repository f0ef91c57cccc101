"""Whole runs in which a leak would show."""

import json

import numpy as np
import pandas as pd
import pytest
from support import QUICK, QUICK_WINNER, cmi, copy, read, read_as_text

from cmi_utils.competition.sample import write_sample
from cmi_utils.competition.schema import is_answer


def shuffle_answers(path, among):
    train = read_as_text(path)
    rows, answers = train.index[among(train)], [name for name in train if is_answer(name)]
    train.loc[rows, answers] = train.loc[
        np.random.default_rng(0).permutation(rows), answers
    ].to_numpy()
    train.to_csv(path, index=False)


def test_shuffled_answers_give_no_kappa(tmp_path):
    write_sample(tmp_path / "data", participants=6000, recordings=0)
    shuffle_answers(tmp_path / "data" / "train.csv", lambda train: train["sii"] != "")
    assert "There are no recordings" in cmi("run", "--out", "run", "--set", "folds=5", cwd=tmp_path)
    assert abs(json.loads((tmp_path / "run" / "metrics.json").read_text())["cv_kappa"]) < 0.05


@pytest.fixture(scope="module", params=["default", "winner"])
def baseline(request, sample, tmp_path_factory):
    home = tmp_path_factory.mktemp("baseline")
    recipe = QUICK_WINNER if request.param == "winner" else QUICK
    cmi("run", "--data", sample, "--out", "run", *recipe, cwd=home)
    return home / "run", recipe


def test_a_folds_answers_change_none_of_its_scores(baseline, sample, tmp_path):
    first, recipe = baseline
    before = read(first / "oof.csv")
    in_fold = before["fold"] == 0
    data = copy(sample, tmp_path / "data")
    shuffle_answers(data / "train.csv", lambda train: train["id"].isin(before["id"][in_fold]))
    cmi("run", "--out", "run", *recipe, "--set", f"fold_file={first / 'oof.csv'}", cwd=tmp_path)
    after = read(tmp_path / "run" / "oof.csv")
    models = list(json.loads((first / "parameters.json").read_text())["models"])
    assert not after["truth"][in_fold].equals(before["truth"][in_fold])
    pd.testing.assert_frame_equal(after[in_fold][models], before[in_fold][models], check_exact=True)
    assert not np.allclose(after[~in_fold][models], before[~in_fold][models])


def test_dropping_test_rows_changes_no_other_prediction(baseline, sample, tmp_path):
    first, recipe = baseline
    data = copy(sample, tmp_path / "data")
    for name in ("test.csv", "sample_submission.csv"):
        read_as_text(data / name)[1::3].to_csv(data / name, index=False)
    cmi("run", "--out", "run", *recipe, cwd=tmp_path)
    expected = read(first / "predictions.csv")[1::3].reset_index(drop=True)
    pd.testing.assert_frame_equal(read(tmp_path / "run" / "predictions.csv"), expected, rtol=1e-6)
