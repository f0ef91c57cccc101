"""Holdout blending."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cmi_utils.tabular.base import ProbabilityClassifier, as_features, class_probabilities
from cmi_utils.tabular.catalogue import make_classifier
from cmi_utils.tabular.folds import grouped_splits

PARTS = 20


class BlendingClassifier(ProbabilityClassifier):
    """Base models learn from one part; the final one from the rest and their predictions for it.

    Models are names from `names.CLASSIFIERS` or estimators. `holdout` is the final model's share
    of the rows, to the nearest twentieth; `holdout_indices_` lists them. Identical rows, and
    those of one group, stay on one side.
    """

    def __init__(
        self,
        estimators: Sequence[Any] = ("decision_tree", "knn"),
        final_estimator: Any = "logistic",
        holdout: float = 0.3,
        random_state: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.holdout = holdout
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y = self._checked(X, y)
        seed = self.random_state
        parts = [part for _, part in grouped_splits(X, y, groups, PARTS, seed)]
        count = np.clip(round(self.holdout * len(parts)), 1, len(parts) - 1)
        # Evenly spaced parts, because the rows of a tiny class are dealt to adjacent ones.
        held = np.sort(np.concatenate([parts[n * len(parts) // count] for n in range(count)]))
        rest = np.setdiff1d(np.arange(len(y)), held)
        self.estimators_ = [
            make_classifier(model, len(rest), seed).fit(X[rest], y[rest])
            for model in self.estimators
        ]
        self.final_estimator_ = make_classifier(self.final_estimator, len(held), seed)
        self.final_estimator_.fit(self._with_predictions(X[held]), y[held])
        self.holdout_indices_ = held
        return self

    def _with_predictions(self, X: np.ndarray) -> np.ndarray:
        classes = len(self.classes_)
        return np.c_[X, as_features([class_probabilities(m, X, classes) for m in self.estimators_])]

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        inputs = self._with_predictions(X)
        return class_probabilities(self.final_estimator_, inputs, len(self.classes_))
