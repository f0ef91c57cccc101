"""Letting one plain rule settle the easy rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cmi_utils.tabular.base import ProbabilityClassifier, class_probabilities
from cmi_utils.tabular.catalogue import make_classifier
from cmi_utils.tabular.folds import take


@dataclass(frozen=True)
class Bound:
    """Rows whose value in `column` lies beyond `value` belong to the class at position `label`."""

    column: int
    is_upper: bool
    value: float
    label: int
    rows: int

    def decides(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.column] > self.value if self.is_upper else X[:, self.column] < self.value


class RuleGateClassifier(ProbabilityClassifier):
    """Rows at either end of one column get the class that all training rows there have.

    The column is the one whose pure ends hold the most rows. Each bound steps back by `margin` of
    its end's rows, and must still cover `min_rows` and be too long a run to be chance. `estimator`
    trains only on the rows in between, of which there must be `min_rows` as well. Where no rule
    holds, `bounds_` is empty and this equals `estimator`.
    """

    def __init__(
        self,
        estimator: Any = "logistic",
        min_rows: int = 30,
        margin: float = 0.1,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.min_rows = min_rows
        self.margin = margin
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y = self._checked(X, y)
        rules = [self._bounds(X, y, column) for column in range(X.shape[1])]
        self.bounds_ = max(rules, key=lambda bounds: sum(bound.rows for bound in bounds))
        rest = self._undecided(X)
        self.estimator_ = make_classifier(self.estimator, len(rest), self.random_state)
        self.estimator_.fit(X[rest], y[rest], take(groups, rest))
        self.shares_ = np.bincount(y) / len(y)
        return self

    def _bounds(self, X: np.ndarray, y: np.ndarray, column: int) -> list[Bound]:
        bounds: list[Bound] = []
        room = len(y) - self.min_rows
        for is_upper, sign in ((False, 1), (True, -1)):
            values = sign * X[:, column]
            label = y[values.argmin()]
            pure = (values < values[y != label].min(initial=np.inf)).sum()
            reach = min(int(pure * (1 - self.margin)), room, len(y) - 1)
            edge = np.sort(values)[max(reach, 0)]
            rows = int((values < edge).sum())
            # The chance of such a run at any end of any column, were the order random.
            chance = 2 * X.shape[1] * np.mean(y == label) ** rows
            if rows >= self.min_rows and chance < 0.01:
                bounds.append(Bound(column, is_upper, float(sign * edge), int(label), rows))
                room -= rows
        return bounds

    def _undecided(self, X: np.ndarray) -> np.ndarray:
        decided = [np.zeros(len(X), bool), *(bound.decides(X) for bound in self.bounds_)]
        return np.flatnonzero(~np.any(decided, axis=0))

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        classes = len(self.classes_)
        probabilities = np.zeros((len(X), classes))
        for bound in self.bounds_:
            # A rule that held for n rows is not certain: it is as if one more row were unknown.
            counts = bound.rows * np.eye(classes)[bound.label] + self.shares_
            probabilities[bound.decides(X)] = counts / counts.sum()
        if len(rest := self._undecided(X)):
            probabilities[rest] = class_probabilities(self.estimator_, X[rest], classes)
        return probabilities
