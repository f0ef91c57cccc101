"""A grid search that settles a few settings at a time."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid

from cmi_utils.tabular.base import AnyLabelClassifier, ProbabilityClassifier, class_probabilities
from cmi_utils.tabular.folds import grouped_splits, subsample, take
from cmi_utils.tabular.names import SEARCH_ROWS


class StagedSearchClassifier(ProbabilityClassifier):
    """Search each grid of `stages` in turn, keeping the winners of the earlier ones.

    The cost is the sum of the grids' sizes, not their product. Settings are judged by the Brier
    score on at most `search_rows` rows. `best_params_` holds the winners, with which `estimator`
    is then fitted to all rows.
    """

    def __init__(
        self,
        estimator: Any,
        stages: Sequence[Mapping[str, Sequence[Any]]] = (),
        cv: int = 3,
        search_rows: int | None = SEARCH_ROWS,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.stages = stages
        self.cv = cv
        self.search_rows = search_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y = self._checked(X, y)
        rows = subsample(y, self.search_rows, self.random_state)
        splits = grouped_splits(X[rows], y[rows], take(groups, rows), self.cv, self.random_state)
        scoring = partial(_brier_skill, classes=len(self.classes_))
        model = AnyLabelClassifier(clone(self.estimator))
        self.best_params_: dict[str, Any] = {}
        for stage in self.stages:
            trials = list(ParameterGrid(dict(stage)))
            best = 0
            if len(trials) > 1:
                grid = [{f"estimator__{k}": [v] for k, v in trial.items()} for trial in trials]
                options = {"cv": splits, "scoring": scoring, "refit": False, "error_score": "raise"}
                best = GridSearchCV(model, grid, **options).fit(X[rows], y[rows]).best_index_
            self.best_params_ |= trials[best]
            model.estimator.set_params(**trials[best])
        self.best_estimator_ = model.fit(X, y)
        return self

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.best_estimator_.predict_proba(X)


def _brier_skill(model: Any, X: np.ndarray, y: np.ndarray, classes: int) -> float:
    """Higher is better. scikit-learn's scorers fail where a fold lacks a class."""
    return -float(np.mean((class_probabilities(model, X, classes) - np.eye(classes)[y]) ** 2))
