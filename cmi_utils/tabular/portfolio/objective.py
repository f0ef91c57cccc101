"""One description of binary, multiclass and continuous targets, so that each model is written once.

Every model gives raw scores: a log-odds, a log-probability for each class, or a standardised value.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logsumexp, softmax


@dataclass(frozen=True)
class Objective:
    kind: Literal["binary", "multiclass", "regression"]
    outputs: int = 1

    def matrix(self, y: np.ndarray) -> np.ndarray:
        """The target with a column for each output."""
        columns = np.eye(self.outputs)[y] if self.kind == "multiclass" else y[:, None]
        return columns.astype(np.float32)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """Probabilities or values. Less the target, this is the gradient of `losses`."""
        if self.kind == "multiclass":
            return softmax(scores, axis=1)
        return expit(scores) if self.kind == "binary" else scores

    def outputs_of(self, scores: np.ndarray, unit: list[float]) -> np.ndarray:
        """A probability for each class, or one column in the target's `unit`: its mean and sd."""
        expected = self.expected(scores.astype(float))
        if self.kind == "binary":
            return np.c_[1 - expected, expected]
        return unit[0] + unit[1] * expected

    def scores(self, expected: np.ndarray, floor: float = 1e-3) -> np.ndarray:
        """The inverse of `expected`, kept finite by adding `floor` to each probability."""
        if self.kind == "multiclass":
            return np.log(expected + floor)
        if self.kind == "binary":
            return np.log((expected + floor) / (1 - expected + floor))
        return expected

    def losses(self, scores: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Each row's log loss, or half its squared error."""
        if self.kind == "multiclass":
            return logsumexp(scores, axis=1) - (scores * target).sum(axis=1)
        if self.kind == "binary":
            return (np.logaddexp(0, scores) - scores * target)[:, 0]
        return (scores - target)[:, 0] ** 2 / 2
