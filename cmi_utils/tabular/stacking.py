"""A stack of any depth whose layers are given."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cmi_utils.tabular.base import (
    ProbabilityClassifier,
    as_features,
    class_probabilities,
    nominal_columns,
)
from cmi_utils.tabular.catalogue import make_classifier
from cmi_utils.tabular.folds import Split, grouped_splits
from cmi_utils.tabular.sampling import AdaptiveSMOTE


class LayeredStackClassifier(ProbabilityClassifier):
    """Each layer learns from the out-of-fold probabilities of the one before it.

    Models are names from `names.CLASSIFIERS` or estimators. With `smote`, the first layer trains
    on rows that SMOTE-NC balanced inside each fold. With `passthrough`, the final model also sees
    the columns. Unlike scikit-learn's `StackingClassifier`, it keeps groups and identical rows
    in one fold, and accepts a fold that lacks a class.
    """

    def __init__(
        self,
        layers: Sequence[Sequence[Any]] = (("knn", "logistic", "random_forest"),),
        final_estimator: Any = "logistic",
        passthrough: bool = False,
        smote: bool = False,
        cv: int = 3,
        random_state: int | None = None,
    ) -> None:
        self.layers = layers
        self.final_estimator = final_estimator
        self.passthrough = passthrough
        self.smote = smote
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        matrix, y = self._checked(X, y)
        seed = self.random_state
        splits = grouped_splits(matrix, y, groups, self.cv, seed)
        inputs, nominal = matrix, nominal_columns(X) if self.smote else None
        self.layers_ = []
        for models in self.layers:
            self.layers_.append(fit_layer(models, inputs, y, nominal, seed))
            inputs, nominal = (
                as_features(out_of_fold(models, inputs, y, splits, nominal, seed)),
                None,
            )
        self.final_estimator_ = make_classifier(self.final_estimator, len(y), seed)
        self.final_estimator_.fit(self._final_inputs(matrix, inputs), y, groups)
        return self

    def _final_inputs(self, X: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.c_[X, predictions] if self.passthrough else predictions

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        inputs = X
        for models in self.layers_:
            inputs = as_features([model.predict_proba(inputs) for model in models])
        return self.final_estimator_.predict_proba(self._final_inputs(X, inputs))


def fit_layer(
    models: Sequence[Any], X: np.ndarray, y: np.ndarray, nominal: np.ndarray | None, seed: Any
) -> list[Any]:
    """Fit each model. Given `nominal`, the mask of categories, SMOTE-NC balances the rows first."""
    rows = len(y)
    if nominal is not None:
        X, y = AdaptiveSMOTE(random_state=seed).resample(X, y, nominal)
    return [make_classifier(model, rows, seed).fit(X, y) for model in models]


def out_of_fold(
    models: Sequence[Any],
    X: np.ndarray,
    y: np.ndarray,
    splits: list[Split],
    nominal: np.ndarray | None,
    seed: int | None,
) -> list[np.ndarray]:
    """Each model's probabilities for every row, from a fit that did not see that row."""
    classes = y.max() + 1
    probabilities = np.zeros((len(models), len(y), classes))
    for train, scored in splits:
        for position, model in enumerate(fit_layer(models, X[train], y[train], nominal, seed)):
            probabilities[position, scored] = class_probabilities(model, X[scored], classes)
    return list(probabilities)
